"""Compiled graphs, where a card would do otherwise."""

from tests.runtime.programs import run_torch

ON_A_310P = """
import pytest

x = torch.tensor([1.0, 257.0]).npu()
for dynamic in (False, True):
    def through(dtype):
        torch.compiler.reset()
        return torch.compile(lambda x: (x.to(dtype) * 2).float(), backend="npu", dynamic=dynamic)(x)

    with pytest.raises(RuntimeError, match="not implemented for DT_BFLOAT16"):
        through(torch.bfloat16)
    assert through(torch.float16).tolist() == [2, 514]
"""


def test_a_310p_has_no_bfloat16():
    run_torch(ON_A_310P, UNCANNY_SOC="310P")


def test_each_repair_of_torchairs_graphs_is_announced_once():
    body = """
model = torch.nn.Sequential(torch.nn.BatchNorm2d(2), torch.nn.Linear(4, 4, bias=False)).npu()
compiled = torch.compile(model, backend="npu")
for _ in range(2):
    compiled(torch.randn(3, 2, 4, 4).npu()).sum().backward()
torch.npu.synchronize()
"""
    said = run_torch(body).stderr
    assert said.count("[torchair-batch-norm:") == said.count("[torchair-gradient:") == 1
