"""A gated residual and the modulated layer norm after it, as one Triton-Ascend kernel.

cann_bench has the same operator: total = x + gate * branch, and
y = layer_norm(total) * (1 + scale) + shift, with gate, scale and shift given for each batch.
"""

import torch
import torch_npu  # noqa: F401 (registers the device)
import triton
import triton.language as tl


@triton.jit
def gated_layer_norm(x, gate, branch, scale, shift, y, total, tokens, width, BLOCK: tl.constexpr):
    columns = tl.arange(0, BLOCK)
    inside = columns < width
    row = tl.program_id(0) * width + columns
    batch = tl.program_id(0) // tokens * width + columns

    gated = tl.load(gate + batch, inside, 0.0) * tl.load(branch + row, inside, 0.0)
    sums = tl.load(x + row, inside, 0.0) + gated
    centred = tl.where(inside, sums - tl.sum(sums, 0) / width, 0.0)
    normalised = centred * tl.rsqrt(tl.sum(centred * centred, 0) / width + 1e-6)
    factor = 1 + tl.load(scale + batch, inside, 0.0)
    tl.store(total + row, sums, inside)
    tl.store(y + row, normalised * factor + tl.load(shift + batch, inside, 0.0), inside)


batches, tokens, width = 2, 50, 1152
x, branch = torch.randn(2, batches, tokens, width)
gate, scale, shift = torch.randn(3, batches, 1, width)
y, total = torch.empty(2, *x.shape, device="npu")
inputs = (each.npu() for each in (x, gate, branch, scale, shift))
gated_layer_norm[(batches * tokens,)](*inputs, y, total, tokens, width, BLOCK=2048)

expected = torch.layer_norm(x + gate * branch, (width,), eps=1e-6) * (1 + scale) + shift
print("agrees with PyTorch:", torch.allclose(y.cpu(), expected, atol=1e-5))
