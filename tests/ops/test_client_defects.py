"""Calls that torch_npu gets wrong by itself, against the CPU."""

import pytest
import torch
import torch.nn.functional as F
from against_cpu import check, sample
from torch import nn

from tests.runtime.programs import run_torch


def test_gelu_keeps_its_approximation():
    x = torch.linspace(-4, 4, 64)
    check(lambda x: F.gelu(x, approximate="tanh"), x, grad=True, tolerance=1e-5)


@pytest.mark.parametrize("function", [torch.det, torch.logdet, lambda x: x.slogdet()[1]])
def test_the_determinant_of_a_view(function):
    check(lambda x: function(x[:, ::2]), sample(3, 6) / 4 + torch.eye(6)[::2], grad=True)


@pytest.mark.parametrize("reduction", ["none", "mean"])
def test_a_soft_target_has_a_gradient(reduction):
    def loss(logits, target):
        weight = torch.tensor([0.5, 2.0, 1.0], device=logits.device)
        return F.binary_cross_entropy_with_logits(
            logits, target, weight, reduction=reduction, pos_weight=weight + 1
        )

    check(loss, sample(4, 3), sample(4, 3, seed=1).sigmoid(), grad=True)


@pytest.mark.parametrize("bidirectional", [False, True])
@pytest.mark.parametrize("packed", [False, True])
def test_dropout_between_an_lstms_layers(packed, bidirectional):
    def last_state(module, x):
        return module(nn.utils.rnn.pack_padded_sequence(x, [5, 3, 1]) if packed else x)[1]

    # With everything dropped, the result is not random.
    module, x = nn.LSTM(4, 6, 3, dropout=1.0, bidirectional=bidirectional), sample(5, 3, 4)
    expected = last_state(module, x)
    torch.testing.assert_close(last_state(module.npu(), x.npu()), expected, check_device=False)


def test_a_950_refuses_to_drop_a_sink():
    program = """
        q, sink = torch.ones(1, 2, 4, 16).half().npu(), torch.ones(2).npu()
        print(torch_npu.npu_fusion_attention(q, q, q, 2, "BNSD")[0].mean().item())
        torch_npu.npu_fusion_attention(q, q, q, 2, "BNSD", sink=sink)
    """
    result = run_torch(program, status=1, UNCANNY_SOC="950PR")
    assert result.stdout.startswith("1.0\n")
    assert "drops `sink`: use npu_fusion_attention_v2" in result.stderr
