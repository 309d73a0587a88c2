import torch

from . import case, randn

x = randn(2, 4, 3)
index = torch.tensor([[3, 0], [-1, 1]])
case("GatherV2", [x, index, 1], x[:, index])
case("GatherV2", [x.half(), -1, 1], x.half()[:, -1])
case("GatherV2", [x, index.int(), 1], x[torch.arange(2)[:, None], index], batch_dims=1)
case("GatherV2D", [x, index], x[:, index], axis=1)
case("Gather", [x[0], index], x[0][index])
case("Gather", [x, index], x[torch.arange(2)[:, None], index], batch_dims=1)
case("GatherNd", [x, torch.tensor([[1, 3], [0, 2]])], x[[1, 0], [3, 2]])
places = torch.tensor([[[2], [0]], [[1], [1]]])
case("GatherElements", [x, places], x.gather(2, places), dim=2)

first, last = torch.tensor([1, 0, 1]), torch.tensor([[2], [-1]])
case("IndexByTensor", [x, [first, last]], x[first, :, last], indices_mask=[1, 0, 1])
case("IndexByTensor", [x, [first]], x[first])
case("Index", [x, (0, 1, 1), (2, 2, 3), [first, last]], x[:, first, last])

chosen = x > 0
case("MaskedSelect", [x.half(), chosen[0]], x.half()[:, chosen[0]].flatten())
case("NonZero", [x.relu()], chosen.nonzero())
case("NonZero", [chosen], chosen.nonzero().T.int(), transpose=True, dtype=torch.int32)

turned = torch.stack([x[0, [2, 1, 0, 3]], x[1, [1, 0, 2, 3]]])
lengths = torch.tensor([3, 2])
case("ReverseSequence", [x, lengths], turned, seq_dim=1)
case(
    "ReverseSequence", [x.transpose(0, 1), lengths], turned.transpose(0, 1), seq_dim=0, batch_dim=1
)
