import torch

from . import case, randn

variable, value = randn(3, 4), randn(3, 4)
case("Assign", [variable, value], value).updating(ref=value)
case("Assign", [variable.half(), value], value.half()).updating(ref=value.half())
case("Assign", [torch.tensor(3), torch.tensor([4])], torch.tensor(4)).updating(ref=torch.tensor(4))
case("AssignAdd", [variable, value], variable + value).updating(ref=variable + value)
case("AssignSub", [variable, value], variable - value).updating(var=variable - value)
