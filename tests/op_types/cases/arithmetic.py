import torch

from . import case, rand, randint, randn

a, b, c = randn(3, 4), randn(4), randn(3, 1)
whole, divisors = torch.tensor([7, -7, 6, 2**25 + 1]).int(), torch.tensor([2, 2, -4, 1]).int()
for name, function in {
    "Add": torch.add,
    "Sub": torch.sub,
    "Mul": torch.mul,
    "FloorDiv": torch.floor_divide,
    "TruncateDiv": lambda x, y: x.div(y, rounding_mode="trunc"),
    "FloorMod": torch.remainder,
    "Mod": torch.fmod,
    "SquaredDifference": lambda x, y: (x - y) ** 2,
}.items():
    case(name, [a, b], function(a, b))
    case(name, [whole, divisors], function(whole, divisors))
case("Add", [a.half(), 0.5], a.half() + 0.5)
case("Neg", [a], -a)
case("Square", [a], a * a)

for x, value in (a, 2.5), (a.half(), 0.1), (whole, 3.0):
    number = value if x.is_floating_point() else int(value)
    case("Adds", [x], x + number, value=value)
    case("Muls", [x], x * number, value=value)
    case("Axpy", [x, x.flip(0)], x.add(x.flip(0), alpha=number), alpha=value)
case("AxpyV2", [a, b, torch.tensor(-2.0)], a - 2 * b)
case("Sxpy", [a, b, 3.0], a - 3 * b)
case("Sxpy", [a, b], a - b)

terms = randn(10, 3)
case("AddN", [list(terms)], terms.sum(0), N=10)
case("AddN", [list(terms.half())], terms.half().sum(0), N=10)
case("AddN", [[whole]], whole)

case("RealDiv", [a, b], a / b)
case("RealDiv", [whole, divisors], whole.div(divisors, rounding_mode="trunc"))
odd, some_zero = torch.tensor([torch.inf, 0, 3]), torch.tensor([0.0, 0, 2])
case("MulNoNan", [odd, some_zero], torch.tensor([0.0, 0, 6]))
case("DivNoNan", [odd, some_zero], torch.tensor([0.0, 0, 1.5]))
case("Xdivy", [odd, some_zero], torch.tensor([torch.inf, 0, 1.5]))

positive, small = rand(3, 4) + 0.5, randint(-3, 4, 5, dtype=torch.int32)
case("Pow", [positive, b], positive**b)
case("Pow", [a.half(), 2.0], a.half() ** 2)
case("Pow", [positive, -0.5], positive**-0.5)
case("Pow", [small, 3], small**3)
case("Pow", [small, torch.full((5,), 2.0)], small**2)

for x, y, z in (a, b, c), (a.half(), b.half(), c.half()):
    case("Addcmul", [x, y, z, torch.tensor([0.5])], x.addcmul(y, z, value=0.5))
    case("Addcdiv", [x, y, z, 0.5], x.addcdiv(y, z, value=0.5))
    case("Lerp", [x, y, z], x.lerp(y, z))
