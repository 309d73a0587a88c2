import math

import torch
from torch import special

from . import case, gradients, rand, randn

x, fraction = 3 * randn(3, 4), 0.1 + 0.8 * rand(3, 4)
for names, operand in {
    "Abs Sign Floor Ceil Round Trunc Reciprocal Exp Expm1 Sin Cos Atan Sinh Cosh Asinh Erf Erfc": x,
    "Sqrt Rsqrt Log Log1p Tan Asin Acos Atanh Erfinv Digamma": fraction,
    "Acosh": 1 + fraction,
}.items():
    for name in names.split():
        for each in operand, operand.half():
            case(name, [each], getattr(torch, name.lower())(each))

ties = torch.tensor([0.5, 1.5, -2.5])
case("Rint", [ties], ties.round())
case("Round", [x], x.round(decimals=2), decimals=2)
case("Round", [10 * x], (10 * x).round(decimals=-1), decimals=-1)
case("Exp", [x], 3 ** (0.5 * x + 1), base=3.0, scale=0.5, shift=1.0)
for base in 2.0, 3.0, 10.0:
    expected = (0.5 * fraction + 1).log() / math.log(base)
    case("Log", [fraction], expected, base=base, scale=0.5, shift=1.0)

row = randn(4)
case("Atan2", [x, row], x.atan2(row))
case("Xlogy", [x.relu(), x.relu()], x.relu().xlogy(x.relu()))
case("LogAddExp", [40 * x, row], (40 * x).logaddexp(row))
case("LogAddExp", [x.half(), row.half()], x.half().logaddexp2(row.half()), base=2.0)
case("CustLogit", [fraction], fraction.logit())
case("CustLogit", [fraction.half()], fraction.half().float().logit(0.25).half(), eps=0.25)

z = torch.complex(x, fraction - 0.5)
case("Complex", [x, fraction - 0.5], z)
case("Real", [z], z.real)
case("Real", [x], x)
case("Imag", [z], z.imag)
case("Imag", [x], torch.zeros_like(x))
case("Angle", [z], z.angle())
case("ComplexAbs", [z], z.abs())
case("Conj", [z], z.conj().resolve_conj())

for name in "Abs", "Asin", "Acos", "Atan":
    _, dy, dx = gradients(getattr(torch, name.lower()), fraction - 0.5)
    case(f"{name}Grad", [fraction - 0.5, dy], dx)
for name in "Asinh", "Acosh", "Sqrt", "Rsqrt", "Reciprocal", "Inv":
    y, dy, dx = gradients(getattr(torch, name.lower(), torch.reciprocal), 1 + fraction)
    case(f"{name}Grad", [y, dy], dx)

big, shape = 2 + 3 * fraction, 1 + rand(4)
case("CustLgamma", [x], x.lgamma())
case("CustPolygamma", [2, big], big.polygamma(2))
y, dy, dx = gradients(lambda t: t.mvlgamma(3), big)
case("CustMvlgamma", [big], y, p=3)
case("CustMvlgammaGrad", [dy, big], dx, p=3)
case("CustIgamma", [shape, big], shape.igamma(big))
case("Igammac", [shape, big], shape.igammac(big))
above, below = ((shape.double() + step).igamma(big.double()) for step in (1e-5, -1e-5))
case("IgammaGradA", [shape, big], ((above - below) / 2e-5).float())
case("Betainc", [shape, torch.ones(4), fraction], fraction**shape)
case("Betainc", [torch.ones(4), shape, fraction], 1 - (1 - fraction) ** shape)
case("Zeta", [big, shape], special.zeta(big, shape))
case("BesselI0e", [x], special.i0e(x))
case("BesselI1e", [x], special.i1e(x))
case("CustBesselI0", [x], special.i0(x))
case("CustHypot", [x, row], x.hypot(row))
case("NextAfter", [x, row], x.nextafter(row)).within(1e-12)

for name, window in {
    "CustBartlettWindow": torch.bartlett_window,
    "CustBlackmanWindow": torch.blackman_window,
    "CustHammingWindow": torch.hamming_window,
}.items():
    case(name, [5], window(5))
    case(name, [1], window(1))
    case(name, [6], window(6, periodic=False).half(), periodic=False, dtype=torch.float16)
case("CustHammingWindow", [5], torch.hamming_window(5, True, 0.6, 0.3), alpha=0.6, beta=0.3)
