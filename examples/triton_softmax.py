"""A Triton-Ascend kernel on npu tensors."""

import torch
import torch_npu  # noqa: F401 (registers the device)
import triton
import triton.language as tl


@triton.jit
def softmax(source, target, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    places = tl.program_id(0) * width + columns
    row = tl.load(source + places, mask=columns < width, other=-float("inf"))
    powers = tl.exp(row - tl.max(row, 0))
    tl.store(target + places, powers / tl.sum(powers, 0), mask=columns < width)


x = torch.randn(12, 100)
y = torch.empty_like(x, device="npu")
softmax[(len(x),)](x.npu(), y, x.shape[1], BLOCK=128)
print("agrees with torch.softmax:", torch.allclose(y.cpu(), x.softmax(1)))
