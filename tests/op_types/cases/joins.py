import torch

from . import case, randn

a, b = randn(2, 3), randn(2, 1)
case("ConcatD", [[a, b]], torch.cat([a, b], 1), concat_dim=1, N=2)
case("ConcatD", [[]], torch.empty(0), concat_dim=0, N=0)
case("Concat", [-1, [a.half(), b.half()]], torch.cat([a, b], 1).half(), N=2)
case("ConcatV2", [[a, a], 0], torch.cat([a, a]), N=2)
case("ConcatV2", [[a[0], a[1, 1]], 0], torch.cat([a[0], a[1, 1:2]]), N=2)
case("Pack", [[a, -a]], torch.stack([a, -a], 1), axis=1, N=2)

x = randn(2, 6)
case("Unpack", [a], a.unbind(1), num=3, axis=1)
case("Split", [-1, x], x.chunk(3, -1), num_split=3)
case("SplitV", [x, (1, -1, 2), 1], x.split([1, 3, 2], 1), num_split=3)
case("SplitV", [x, (2, 0), 0], x.split([2, 0]), num_split=2)
