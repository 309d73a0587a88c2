import torch

from . import case, randn

x = randn(2, 3, 4)
case("Shape", [x], torch.tensor([2, 3, 4], dtype=torch.int32))
case("Shape", [x], torch.tensor([2, 3, 4]), dtype=torch.int64)
case("Size", [x], torch.tensor(24, dtype=torch.int32))
case("Size", [x], torch.tensor(24), dtype=torch.int64)

case("Reshape", [x.half(), (4, -1)], x.half().reshape(4, 6))
case("Reshape", [x, (0, 4, 3)], x.reshape(2, 4, 3), allowzero=False)
case("Reshape", [x[:0], (3, 0)], x[:0].reshape(3, 0))
case("Flatten", [x], x.flatten(1))
case("Flatten", [x], x.flatten(0, 1), axis=-1)
case("FlattenV2", [x], x.flatten(0, 1), axis=0, end_axis=1)
thin = randn(1, 3, 1)
case("Squeeze", [thin], thin.squeeze())
case("Squeeze", [thin], thin.squeeze(-1), axis=[-1])
case("Unsqueeze", [x], x[None, ..., None], axes=[-1, 0])
case("ExpandDims", [x, -2], x.unsqueeze(-2))

case("Transpose", [x, (2, 0, 1)], x.permute(2, 0, 1))
case("TransposeD", [x], x.permute(1, 2, 0), perm=[1, 2, 0])
case("Permute", [x], x.permute(0, 2, 1), order=[0, -1, 1])
swap = {"perm": [1, 0, 2], "shape": [4, 2, 3]}
case("ConfusionTransposeD", [x], x.transpose(0, 1).reshape(4, 2, 3), transpose_first=True, **swap)
case("ConfusionTransposeD", [x], x.reshape(4, 2, 3).transpose(0, 1), transpose_first=False, **swap)

octets = x.view(torch.uint8)
case("Bitcast", [x], x.view(torch.int32), type=torch.int32)
case("Bitcast", [x], octets.unflatten(-1, (4, 4)), type=torch.uint8)
case("Bitcast", [x], octets, type=torch.uint8, keep_dim=True)
case("Bitcast", [octets.unflatten(-1, (4, 4))], x, type=torch.float32)
case("Bitcast", [octets], x, type=torch.float32, keep_dim=True)
case("IdentityN", [[x, thin.half()]], [x, thin.half()])
