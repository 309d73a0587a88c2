import torch

from . import case, on_host

case("Range", [2**60, 2**60 + 7, 3], 2**60 + torch.tensor([0, 3, 6]))
case("Range", [1.0, -1.0, -0.75], torch.arange(1, -1, -0.75))
case("Range", [on_host(1, torch.int32), 3.5, 1], torch.tensor([1, 2, 3], dtype=torch.int32))
case("Range", [3, 1, 1], torch.arange(0))
