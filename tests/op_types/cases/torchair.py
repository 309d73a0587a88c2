from . import case, randn

a, b = randn(3, 4, 5), randn(3, 5, 2)
case("MatMulGrad", [a, b, randn(3, 4, 2)], a @ b)
case("MatMulGrad", [a, b, randn(4, 2)], (a @ b).sum(0))
