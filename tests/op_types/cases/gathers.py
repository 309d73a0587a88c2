import torch

from . import case, randn

x = randn(2, 4, 3)
index = torch.tensor([[3, 0], [-1, 1]])
case("GatherV2", [x, index, 1], x[:, index])
case("GatherV2", [x.half(), -1, 1], x.half()[:, -1])
case("GatherV2", [x, index.int(), 1], x[torch.arange(2)[:, None], index], batch_dims=1)
