import torch

from . import case, on_host

case("Range", [2**60, 2**60 + 7, 3], 2**60 + torch.tensor([0, 3, 6]))
case("Range", [1.0, -1.0, -0.75], torch.arange(1, -1, -0.75))
case("Range", [on_host(1, torch.int32), 3.5, 1], torch.tensor([1, 2, 3], dtype=torch.int32))
case("Range", [3, 1, 1], torch.arange(0))

steps = torch.arange(4.0)
case("RangeD", [steps.half()], 1 + steps.half() / 2, start=1.0, limit=2.5, delta=0.5)
case("RangeD", [steps.int()], 7 - 2 * steps.int(), start=7.0, limit=1.0, delta=-2.0)
case("LinSpace", [torch.tensor(-1.0), torch.tensor(2.0), 5], torch.linspace(-1, 2, 5))
case("LinSpace", [3, 8, 1], torch.tensor([3.0]))
powers = torch.logspace(-1, 2, 4, base=3)
case("CustLogSpace", [-1.0, 2.0], powers.half(), steps=4, base=3, dtype=torch.float16)
case("LogSpaceD", [steps], powers, start=-1.0, end=2.0, steps=4, base=3.0)
case("LogSpaceD", [steps.half()], powers.half(), start=-1.0, end=2.0, steps=4, base=3.0, dtype=0)
