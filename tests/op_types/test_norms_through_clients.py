"""What the types for norms and losses do for particular callers, which one call cannot show."""

from tests.runtime.programs import run_torch

THROUGH_ACLOP = """
import torch.nn.functional as F

torch.npu.set_compile_mode(jit_compile=True)
torch.npu.config.allow_internal_format = True
FRACTAL_NZ = 29
table, rows = torch.randn(20, 18), torch.tensor([3, 1, 7])

# Renorm's output has room to spare in the first, and is blocked in the second.
limited = F.embedding(rows.npu(), table.npu(), max_norm=2.0)
torch.testing.assert_close(limited.cpu(), F.embedding(rows, table.clone(), max_norm=2.0))
blocked = torch_npu.npu_format_cast(table.npu(), FRACTAL_NZ)
torch.testing.assert_close(blocked.renorm(2, 0, 3).cpu(), table.renorm(2, 0, 3))


def void_gradient(scores, labels):
    loss = F.nll_loss(scores.requires_grad_(), labels, ignore_index=255)
    return torch.autograd.grad(loss, scores)[0].cpu()


images = torch.randn(1, 3, 2, 2), torch.tensor([[[0, 255], [2, 1]]])
torch.testing.assert_close(void_gradient(*(x.npu() for x in images)), void_gradient(*images))
"""

ON_A_950 = """
import torch.nn.functional as F

from tests.graph_modes.compiled import check


def norms(x, scale, shift):
    mean, variance = shift.detach().clone(), scale.detach().abs() + 1
    return {
        "frozen batch": F.batch_norm(x, mean.clone(), variance.clone(), scale, shift),
        "batch": F.batch_norm(x, mean, variance, scale, shift, training=True),
        "running variance": variance,
        "group": F.group_norm(x, 2, scale, shift),
        "deviation": x.detach().std(1),
    }


check(norms, [torch.randn(3, 4, 3, 2), torch.randn(4), torch.randn(4)], grad=True)
"""


def test_torch_npus_older_path():
    run_torch(THROUGH_ACLOP)


def test_torchair_picks_other_norms_for_a_950():
    run_torch(ON_A_950, UNCANNY_SOC="950")
