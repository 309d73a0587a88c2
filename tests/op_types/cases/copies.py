from . import case, randn

x = randn(3, 4)
case("Identity", [x], x)
case("CastLike", [x, randn(2).half()], x.half())
