"""Runs a fused convolution and sigmoid that is written in PTO tiles, and checks it on the CPU."""

from pathlib import Path

import torch
import torch_npu  # noqa: F401 (registers the device)

from uncanny import kernels

torch.manual_seed(0)
x = torch.randn(64, 32, 37).half()
weight = (torch.randn(64, 64, 3, 3) / 24).half()  # Any larger, and the sigmoid saturates.
bias = torch.randn(64)
expected = torch.nn.functional.conv2d(x.float(), weight.float(), bias).sigmoid().permute(1, 2, 0)

# The kernel wants channels last, and a block for each row of the output.
inputs = x.permute(1, 2, 0), weight.permute(2, 3, 1, 0), bias
sums = torch.empty(expected.shape, device="npu")
y = torch.empty_like(sums, dtype=torch.half)
kernel = kernels.load(Path(__file__).with_suffix(".cpp")).conv_sigmoid
kernel[len(y)](*(each.contiguous().npu() for each in inputs), sums, y, x.shape[-1])
print(f"Largest difference from cpu: {(y.cpu() - expected).abs().max():.1e}")
