from . import case, randn

x = randn(2, 4, 5)
case("Tril", [x], x.tril(1), diagonal=1)
case("Triu", [x.half()], x.half().triu(-2), diagonal=-2)
