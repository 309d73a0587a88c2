import torch
from torch.nn import functional

from . import case, gradients, randn

for data_format in ["NHWC", "NCHW", "NDHWC", "NCDHW"]:
    axis = 1 if data_format.startswith("NC") else -1
    x = randn(*[2, 3, 2, 4, 5][: len(data_format)]).half()
    last = x.movedim(axis, -1)
    bias = randn(x.shape[axis]).half()
    case("BiasAdd", [x, bias], (last + bias).movedim(-1, axis), data_format=data_format)
    case("BiasAddGrad", [x], last.flatten(0, -2).sum(0), data_format=data_format)

x = randn(2, 5, 2, 3)
settings = {"depth_radius": 1, "bias": 2.0, "alpha": 0.5, "beta": 0.75}
# PyTorch divides alpha by the number of neighbours.
y, dy, dx = gradients(lambda x: functional.local_response_norm(x, 3, 1.5, 0.75, 2), x)
case("LRN", [x.half()], y.half(), **settings)
case("LRN", [x], functional.local_response_norm(x, 19, 19, 0.5), depth_radius=9)
case("LRNGrad", [dy, x, y], dx, **settings)

x, lengths = randn(2, 3, 6), torch.tensor([4, 6], dtype=torch.int32)
for kind, axes in [("per_feature", 1), ("all_features", (0, 1))]:
    statistics = [torch.std_mean(row[:, :n], axes, keepdim=True) for row, n in zip(x, lengths)]
    y = torch.stack([(row - mean) / (std + 0.125) for row, (std, mean) in zip(x, statistics)])
    case("NormalizeBatch", [x, lengths], y, normalize_type=kind, epsilon=0.125)
