import torch

from . import case, rand


def tensors():
    return [0.1 + 0.8 * each for each in (rand(2, 3), rand(4), rand())]


def reference(name, *operands, **options):
    return getattr(torch, f"_foreach_{name.lower()}")(*operands, **options)


a, b, c = tensors(), tensors(), tensors()
halves = [each.half() for each in a]
numbers = torch.tensor([0.5, 2, 0.25])

UNARY = """Abs ACos ASin ATan Cos Cosh Erf Erfc Exp Expm1 Log Log10 Log1p Log2 Neg Reciprocal
Sigmoid Sin Sinh Sqrt Tan Tanh"""
for name in UNARY.split():
    case(f"Foreach{name}", [a], reference(name, a))

for name in "Add", "Sub", "Mul", "Div", "Maximum", "Minimum", "Pow":
    case(f"Foreach{name}Scalar", [halves, 0.5], reference(name, halves, 0.5))
    case(f"Foreach{name}ScalarList", [a, numbers], reference(name, a, numbers.tolist()))
    if name in ("Add", "Sub"):
        case(f"Foreach{name}List", [a, b, 3.0], reference(name, a, b, alpha=3))
    else:
        case(f"Foreach{name}List", [a, b], reference(name, a, b))
case("ForeachPowScalar", [a, torch.tensor([1.5])], reference("pow", a, 1.5))
case("ForeachPowScalarAndTensor", [torch.tensor([3.0]), a], reference("pow", 3.0, a))

case("ForeachLerpScalar", [a, b, 0.75], reference("lerp", a, b, 0.75))
case("ForeachLerpList", [a, b, c], reference("lerp", a, b, c))
for name in "Addcmul", "Addcdiv":
    case(f"Foreach{name}Scalar", [a, b, c, 0.5], reference(name, a, b, c, 0.5))
    case(f"Foreach{name}ScalarList", [a, b, c, numbers], reference(name, a, b, c, numbers))

wide = [torch.tensor([-2.5, -1.25, 0.5, 1.75])]
for mode, name in {1: "round", 2: "floor", 3: "ceil", 4: "round", 5: "trunc", 7: "frac"}.items():
    case("ForeachRoundOffNumber", [wide, mode], reference(name, wide))
for order in 1, 2, torch.inf:
    case("ForeachNorm", [halves, order], reference("norm", halves, order))
