"""Outputs that torch_npu describes with another shape than the type's inputs lead to."""

from tests.runtime.programs import run_torch

THROUGH_ACLOP = """
import torch.nn.functional as F

torch.npu.set_compile_mode(jit_compile=True)
torch.npu.config.allow_internal_format = False


def scaled_views(x, factors):
    x[0].mul_(factors[0])
    x[-1].mul_(factors[1])  # Described from this address, the storage ends outside its allocation.
    x.view(-1).mul_(factors.flatten().repeat(2))
    torch.mul(factors, factors, out=x[1:3])
    torch.bmm(x[0, :6].view(1, 2, 3), x[3, :6].view(1, 3, 2), out=x[1, 4:8].view(1, 2, 2))
    return x.cpu()


x, factors = torch.randn(4, 1 << 20), torch.randn(2, 1 << 20)
torch.testing.assert_close(scaled_views(x.npu(), factors.npu()), scaled_views(x, factors))


def input_gradient(transpose, x, filters):
    y = transpose(x.requires_grad_(), filters, output_padding=2, dilation=3)
    return torch.autograd.grad(y, x, y.detach())[0].cpu()


for rank, transpose in [(2, F.conv_transpose2d), (3, F.conv_transpose3d)]:
    x, filters = torch.randn(2, 3, *[2] * rank), torch.randn(3, 2, *[2] * rank)
    actual = input_gradient(transpose, x.npu(), filters.npu())
    torch.testing.assert_close(actual, input_gradient(transpose, x, filters), atol=1e-4, rtol=1e-4)

volume = torch.randn(1, 2, 3, 6, 5)
window = {"padding": 1, "dilation": (1, 2, 1), "ceil_mode": True}
pooled = F.max_pool3d(volume.npu(), 3, **window)
torch.testing.assert_close(pooled.cpu(), F.max_pool3d(volume, 3, **window))

# The strides of these statistics are not in the call, so any write would miss them.
strided = [torch.ones(6).npu()[::2] for _ in range(2)]
try:
    F.batch_norm(torch.randn(2, 3).npu(), *strided, training=True).cpu()
    raise AssertionError("it was not refused")
except RuntimeError as error:
    assert "output 1 must have shape [3]" in str(error), error
"""


def test_outputs_that_are_views_or_leave_out_windows():
    run_torch(THROUGH_ACLOP, UNCANNY_RULES="off")  # A rule refuses dilated max pooling.
