"""UNCANNY_RULES, the rules of other chips, and `uncanny rules`."""

import sys

import pytest

from tests.runtime.programs import run, run_torch

RULES = [sys.executable, "-m", "uncanny", "rules"]

BREACHES = """
x = torch.linspace(-1, 1, 6, dtype=torch.float64)
for _ in range(3):
    torch.testing.assert_close(x.npu().expm1().cpu(), x.expm1())
torch.testing.assert_close(x.npu().repeat_interleave(2).cpu(), x.repeat_interleave(2))

q, padding = torch.rand(2, 2, 6, 16), torch.arange(6).expand(2, 1, 1, 6) > 3
fused = torch_npu.npu_fusion_attention(*[q.npu()] * 3, 2, "BNSD", atten_mask=padding.npu())[0]
torch.testing.assert_close(fused.cpu(), (q @ q.mT).masked_fill(padding, -1e9).softmax(-1) @ q)
"""


def test_one_run_with_warnings_computes_and_lists_every_breach():
    announced, listed = run_torch(BREACHES, UNCANNY_RULES="warn").stderr.split("would have refused")
    assert announced.count("rules: aclnnExpm1") == 1
    assert "Found at or just before <string>:" in announced
    assert "3 x aclnnExpm1: Tensor self not implemented for DT_DOUBLE" in listed
    assert "1 x aclnnRepeatInterleaveInt" in listed
    assert "attenMask is DT_BOOL[2, 1, 1, 6]" in listed


@pytest.mark.parametrize(
    ("chip", "has_rule", "has_bfloat16"),
    [("910B", True, True), ("910A", True, False), ("950", False, True)],
)
def test_the_listing_follows_the_chip(chip, has_rule, has_bfloat16):
    # It also fails if a rule names an operator or a tensor that does not exist.
    listing = run(RULES, UNCANNY_SOC=chip).stdout
    assert ("sgl-project/sglang#29011" in listing) == has_rule
    assert ("DT_BFLOAT16" in listing) == has_bfloat16


def test_the_listing_can_be_narrowed():
    listing = run([*RULES, "expm1"]).stdout
    assert (
        "Expm1\n    self: [DT_FLOAT, DT_FLOAT16, DT_INT64, DT_BOOL, DT_BFLOAT16] [types]\n"
        in listing
    )
    assert "Matmul" not in listing
    assert "no operator" in run([*RULES, "nothing"], status=1).stderr


def test_the_listing_has_the_rules_of_types():
    listing = run([*RULES, "LogicalAnd", "--soc", "910A"]).stdout
    assert "LogicalAnd\n    in aclop and graphs, x1, x2: [DT_BOOL] [types]\n" in listing


def test_another_chip_is_shown_by_its_differences():
    listing = run([*RULES, "--soc", "310P"]).stdout
    assert "operators\n    also refuses DT_BFLOAT16\n" in listing
    assert "[keep-float32]" in listing and "[inner-sizes]" not in listing
    assert "[inner-sizes]" in run([*RULES, "--soc", "310P", "--all"]).stdout
    assert "has the rules of a 910B" in run([*RULES, "--soc", "910B1"]).stdout
    assert "--soc must be one of" in run([*RULES, "--soc", "A100"], status=1).stderr


def test_gemmas_norm_is_absent_from_the_950():
    """sgl-project/sglang#32745"""
    body = """
import pytest
x, gamma = torch.rand(4, 64), torch.rand(64)
with pytest.raises(RuntimeError, match="does not support opType .GemmaRmsNorm"):
    torch_npu.npu_gemma_rms_norm(x.npu(), gamma.npu())
normed = torch_npu.npu_rms_norm(x.npu(), gamma.npu() + 1)[0]
torch.testing.assert_close(normed.cpu(), torch.rms_norm(x, [64], gamma + 1, 1e-6))
"""
    run_torch(body, UNCANNY_SOC="950")


def test_blocked_weights_of_awkward_sizes():
    """vllm-project/vllm-ascend#10014 and sgl-project/sglang#21209"""
    body = """
import pytest
torch.npu.config.allow_internal_format = True
def ones(*shape, blocked=False):
    return torch_npu.npu_format_cast(torch.ones(shape).half().npu(), 29 if blocked else 2)

with pytest.raises(RuntimeError, match="more than one row and column"):
    torch.nn.functional.linear(ones(3, 32), ones(1, 32, blocked=True))
assert torch.nn.functional.linear(ones(3, 32), ones(2, 32, blocked=True)).cpu().eq(32).all()

groups = {"split_item": 2, "group_type": 0, "group_list": torch.tensor([1, 2]).npu()}
[product] = torch_npu.npu_grouped_matmul([ones(2, 40)], [ones(2, 40, 16, blocked=True)], **groups)
assert product.cpu().eq(40).all()
"""
    assert "[blocked-alignment:" in run_torch(body).stderr
