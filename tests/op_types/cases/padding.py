import torch
import torch.nn.functional as F

from . import case, gradients, on_host, randn

x = randn(1, 3, 4)
pairs, amounts = (0, 0, 2, 0, 1, 3), (1, 3, 2, 0)
case("Pad", [x, on_host([[0, 0], [2, 0], [1, 3]])], F.pad(x, amounts))
case("PadD", [x], F.pad(x, amounts), paddings=[[0, 0], [2, 0], [1, 3]])
case("PadV2", [x.half(), pairs, 1.5], F.pad(x.half(), amounts, value=1.5))
case("PadV3", [x, pairs, torch.tensor([1.5])], F.pad(x, amounts, value=1.5))
case("PadV3", [x, (0, 2, -1, 0, 0, 3)], F.pad(x, (-1, 3, 2, 0)), paddings_contiguous=False)

for mode, torch_mode in {"reflect": "reflect", "edge": "replicate", "circular": "circular"}.items():
    padded, upstream, gradient = gradients(lambda x, m=torch_mode: F.pad(x, amounts, m), x)
    case("PadV3", [x, pairs], padded, mode=mode)
    apart = (0, 2, 1, 0, 0, 3)
    case("PadV3Grad", [upstream.half(), pairs], gradient.half(), mode=mode)
    case("PadV3Grad", [upstream, apart], gradient, mode=mode, paddings_contiguous=False)

for mode, paddings, sources in [
    ("REFLECT", (0, 0, 0, 0, 2, 1), [2, 1, 0, 1, 2, 3, 2]),
    ("REFLECT", (0, 0, 0, 0, -1, 2), [1, 2, 3, 2, 1]),
    ("SYMMETRIC", (0, 0, 0, 0, 2, 1), [1, 0, 0, 1, 2, 3, 3]),
]:
    padded, upstream, gradient = gradients(lambda x, s=sources: x[..., s], x)
    case("MirrorPad", [x, paddings], padded, mode=mode)
    case("MirrorPadGrad", [upstream, paddings], gradient, mode=mode)
