"""Arguments that torchair's converters drop, against PyTorch on the CPU."""

import torch
import torch.nn.functional as F
import torch_npu
from torch import randn

from .compiled import check, compile_for_npu


def test_gelu_by_tanh():
    def function(x):
        return {"tanh": F.gelu(x, approximate="tanh"), "exact": F.gelu(x)}

    check(function, [torch.linspace(-4, 4, 64)], grad=True, tolerance=1e-5)


def test_a_pools_indices():
    def function(x):
        values, indices = F.max_pool2d(x, (3, 2), 2, (1, 0), ceil_mode=True, return_indices=True)
        return {"values": values, "indices": indices}

    check(function, [randn(2, 3, 8, 9)], grad=True)


def test_interleaved_rotation():
    def function(x, cos, sin):
        if x.device.type == "npu":
            return {"y": torch_npu.npu_rotary_mul(x, cos, sin, "interleave")}
        turned = torch.stack([-x[..., 1::2], x[..., ::2]], -1).flatten(-2)
        return {"y": x * cos + turned * sin}

    check(function, [randn(2, 4, 3, 64), randn(1, 4, 1, 64), randn(1, 4, 1, 64)], grad=True)


def test_attentions_bias():
    def function(q, k, v, bias):
        if q.device.type == "npu":
            return {"y": torch_npu.npu_fusion_attention(q, k, v, 2, "BNSD", pse=bias)[0]}
        return {"y": (q @ k.mT + bias).softmax(-1) @ v}

    check(function, [*randn(3, 1, 2, 8, 16), randn(1, 2, 8, 8)])


def test_draws_with_replacement():
    weights = torch.tensor([1.0, 1e-9, 1e-9, 1e-9]).npu()
    draw = compile_for_npu(lambda x, again: x.multinomial(4, again), fullgraph=True)
    assert draw(weights, True).tolist() == [0] * 4
    assert sorted(draw(weights, False).tolist()) == [0, 1, 2, 3]
