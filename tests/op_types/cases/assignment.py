from . import case, randn

variable, value = randn(3, 4), randn(3, 4)
case("AssignAdd", [variable, value], variable + value).updating(ref=variable + value)
