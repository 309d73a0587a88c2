import numpy as np
import torch

from . import case, randint, randn

a, b = randint(-2, 3, 3, 4).float(), randint(-2, 3, 4).float()
for name, function in {
    "Equal": torch.eq,
    "NotEqual": torch.ne,
    "Less": torch.lt,
    "LessEqual": torch.le,
    "Greater": torch.gt,
    "GreaterEqual": torch.ge,
    "Maximum": torch.maximum,
    "Minimum": torch.minimum,
    "CustHeaviside": torch.heaviside,
}.items():
    case(name, [a, b], function(a, b))
    case(name, [a.int(), b.int()], function(a.int(), b.int()))

for other in a.clone(), a.flip(0), a[:1]:
    case("TensorEqual", [a, other], torch.tensor([a.equal(other)]))
case("ApproximateEqual", [a, b], (a - b).abs() < 1.5, tolerance=1.5)

odd = torch.tensor([torch.nan, torch.inf, -torch.inf, 1, 10, 0])
near = torch.tensor([torch.nan, torch.inf, torch.inf, 1.3, 11, 1])
case("IsClose", [odd, near], odd.isclose(near))
loose = {"rtol": 0.1, "atol": 0.25, "equal_nan": True}
case("IsClose", [odd, near], odd.isclose(near, **loose), **loose)
case("IsNan", [odd], odd.isnan())
case("IsInf", [odd], odd.isinf())
case("IsFinite", [odd], odd.isfinite())
for x in odd, odd.half(), a.int():
    case("NanToNum", [x], x.nan_to_num(2, 3, -4), nan=2.0, posinf=3.0, neginf=-4.0)

p, q = a > 0, b >= 0
case("LogicalNot", [p], ~p)
case("LogicalAnd", [p, q], p & q)
case("LogicalOr", [p, q], p | q)
case("LogicalXor", [p, q], p ^ q)

m, n = randint(-99, 99, 3, 4, dtype=torch.int16), randint(0, 9, 4, dtype=torch.int16)
case("Invert", [m], ~m)
case("BitwiseAnd", [m, n], m & n)
case("BitwiseOr", [m, n], m | n)
case("BitwiseXor", [m, n], m ^ n)
case("LeftShift", [m, n], m << n)
case("RightShift", [m, n], m >> n)
case("CustLcm", [m, n], m.lcm(n))
case("PopulationCount", [torch.tensor([0, 7, -1]).short()], torch.tensor([0, 3, 16]).byte())

signed = randn(29)
packed = torch.from_numpy(np.packbits(signed.numpy() >= 0, bitorder="little"))
case("SignBitsPack", [signed], packed.reshape(2, 2), size=2)
signs = torch.from_numpy(np.unpackbits(packed.numpy(), bitorder="little")).half() * 2 - 1
case("SignBitsUnpack", [packed], signs.reshape(2, 16), size=2, dtype=torch.float16)

dy = randn(3, 4).half()
for name, first in ("MaximumGrad", a >= b), ("MinimumGrad", a <= b):
    case(name, [dy, a.half(), b.half()], [dy * first, (dy * ~first).sum(0)])

x = randn(3, 4)
case("ClipByValue", [x.half(), -0.5, 0.25], x.half().clamp(-0.5, 0.25))
case("ClipByValue", [x, b, a], x.clamp(b, a))
case("ClipByValue", [x, None, 0.25], x.clamp(max=0.25))
case("ClipByValue", [x.half(), b], x.clamp(min=b).half())
case("Select", [p, x, a], x.where(p, a))
case("SelectV2", [q, x, 2.0], x.where(q, 2.0))
case("MaskedFill", [x.half(), q, 2.0], x.half().masked_fill(q, 2))
