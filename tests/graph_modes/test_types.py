"""The types that torchair emits. Compiling is what takes the time, so each graph has many."""

import pytest
import torch
import torch.nn.functional as F
import torch_npu
from torch import randn

from .compiled import check, compile_for_npu


def test_arithmetic():
    def function(x, y, n):
        unit, positive = x.tanh() * 0.9, x.abs() + 0.5
        names = ["abs", "sin", "cos", "sinh", "cosh", "asinh", "atan", "erf", "exp", "expm1", "neg"]
        return {
            **{name: getattr(x, name)() for name in [*names, "floor", "ceil", "round", "sign"]},
            **{name: getattr(unit, name)() for name in ["asin", "acos", "atanh", "tan", "erfinv"]},
            **{name: getattr(positive, name)() for name in ["log", "log2", "log10", "log1p"]},
            **{name: getattr(positive, name)() for name in ["sqrt", "rsqrt", "reciprocal"]},
            **{name: getattr(x, name)(y) for name in ["lt", "le", "gt", "ge", "eq", "ne"]},
            "scaled sums": x.add(y, alpha=2) - (3 - y),
            "updates": x.addcmul(y, y, value=0.5) + x.addcdiv(y, positive, value=2),
            "lerp": x.lerp(y, 0.25),
            "powers": positive**y + x**2 + 2**y,
            "extremes": x.maximum(y) - x.minimum(y),
            "clamps": x.clamp(-0.5, 0.5) + x.clamp(min=y) + x.clamp(max=0.1),
            "division": (n - 5) // 3 + (n - 5) % 3 + (n - 5).div(3, rounding_mode="trunc"),
            "bits": (n & (n + 3)) | ~n,
            "logic": ((x > 0) & (y > 0)) | ~(x > y),
            "masks": torch.where(x > y, x, y).masked_fill(y > 1, -2),
            "non-finite": (x / (n % 2)).nan_to_num(1.0, 2.0, 3.0),
            "casts": x.half().float() + x.long(),
            "bytes": n.view(torch.uint8).sum(-1),
            "ranges": torch.arange(2, 12, 2, device=x.device) * torch.ones_like(x),
        }

    check(function, [randn(3, 5), randn(5), torch.arange(15).view(3, 5)])


def test_activations_and_their_gradients():
    def function(x, slope):
        names = ["relu", "relu6", "gelu", "elu", "hardswish", "hardsigmoid", "logsigmoid"]
        return {
            **{name: getattr(F, name)(x) for name in [*names, "sigmoid", "tanh", "glu"]},
            # torchair has no converter for the gradients of these two.
            "silu and mish": F.silu(x.detach()) + F.mish(x.detach()),
            "leaky": F.leaky_relu(x, 0.2),
            "prelu": F.prelu(x, slope),
            "threshold": F.threshold(x, 0.5, 2.0),
            "softmax": x.softmax(1),
            "log_softmax": x.log_softmax(-1),
        }

    check(function, [randn(2, 3, 8) * 3, randn(3)], grad=True)


def test_shapes_and_indexing_and_their_gradients():
    def function(x, table, ids):
        first, rest = x.split([1, 3], 1)
        return {
            "views": x.permute(2, 0, 1).reshape(6, -1).t()[1:, ::2] * 2,
            "select": x[1, :, -2] + x.unbind(2)[3][0],
            "joins": torch.cat([rest, first], 1) + torch.stack(x.chunk(2), 0)[0],
            "expand": first.expand(-1, 4, -1).flip(0, 2) + first.repeat(2, 1, 4, 1),
            "triangles": x.tril(1) - x.triu(2),
            "pad": F.pad(x, (1, 2, 0, -1), value=0.5),
            "reflect": F.pad(x, (2, 1, 1, 0), mode="reflect"),
            "replicate": F.pad(x, (2, 1), mode="replicate"),
            "embedding": F.embedding(ids, table, padding_idx=1),
            "gather": table.gather(0, ids),
            "index_select": x.index_select(2, ids[0]),
            "scatter": table.scatter_add(0, ids, x[0, :2, :3]),
            "cumsum": x.cumsum(1),
        }

    ids = torch.tensor([[4, 1, 0], [2, 2, 4]])
    check(function, [randn(2, 4, 6), randn(5, 3), ids], grad=True)


def test_reductions_and_searches():
    def function(x, ids):
        values, indices = x.max(1)
        return {
            "sums": x.sum((0, 2), keepdim=True) + x.mean(-1, keepdim=True) + x.sum() + x.max(),
            "extremes": values + indices + x.argmax(1) + x.argmin(1, keepdim=True)[:, 0],
            "deviation": x.std(1),
            "norms": torch.linalg.vector_norm(x, dim=2) + torch.linalg.vector_norm(x, 1),
            "logsumexp": x.logsumexp(1),
            "any": (x > 1).any(2) | (x > -9).all(),
            "topk": torch.add(*x.topk(2, dim=1)),
            "sort": torch.add(*x.sort(1, descending=True)),
            "search": torch.searchsorted(x[0].sort()[0], x[1]),
            "index": x[:, ids, ids],
            "index_add": x.index_add(1, ids, x[:, :3]),
            "unfold": x.as_strided((3, 4), (2, 1), 1) + 1,
        }

    check(function, [randn(2, 4, 6), torch.tensor([3, 0, 3])])


def test_convolutions_and_pools_and_their_gradients():
    def function(x, w, bias, volume):
        return {
            "grouped": F.conv2d(x, w[:, :2], bias, (2, 1), (1, 2), (1, 2), groups=2),
            "1d": F.conv1d(x[:, :, 0], w[:, :, 0], padding=1),
            "3d": F.conv3d(volume, w[:, :, None], bias, padding=(0, 1, 0)),
            "transposed": F.conv_transpose2d(x, w, bias, 2, (1, 0), (1, 0)),
            "max": F.max_pool2d(x, (3, 2), 2, (1, 0), ceil_mode=True),
            "average": F.avg_pool2d(x, 3, (2, 1), (1, 0), count_include_pad=False),
            "adaptive": F.adaptive_avg_pool2d(x, (3, 2)),
            "nearest": F.interpolate(x, scale_factor=2),
            "grid": F.grid_sample(x, x[:, :2].permute(0, 2, 3, 1).tanh(), align_corners=False),
        }

    check(
        function, [randn(2, 4, 7, 8), randn(4, 4, 3, 3), randn(4), randn(1, 4, 2, 5, 5)], grad=True
    )


def test_norms_and_losses_and_their_gradients():
    def function(x, scale, shift, labels):
        mean, variance = shift.detach().clone(), scale.detach().abs() + 1
        rows = x.flatten(1)
        return {
            "frozen batch": F.batch_norm(x, mean.clone(), variance.clone(), scale, shift),
            "batch": F.batch_norm(x, mean, variance, scale, shift, training=True, momentum=0.3),
            "running mean": mean,
            "running variance": variance,
            "layer": F.layer_norm(x, (4,), scale, shift) + F.layer_norm(x, (3, 4)),
            "group": F.group_norm(x, 2, scale, shift),
            "cross entropy": F.cross_entropy(rows, labels, ignore_index=1),
            "each likelihood": F.nll_loss(rows, labels, reduction="none"),
            "squared error": F.mse_loss(x, x.flip(0)) + F.mse_loss(scale, shift, reduction="sum"),
        }

    check(function, [randn(3, 4, 3, 4), randn(4), randn(4), torch.tensor([7, 1, 30])], grad=True)


def test_products_and_their_gradients():
    def function(x, w, stack):
        return {
            "linear": F.linear(x, w, w[0]) + x @ w,
            "broadcast": x[:, None] @ stack + (w @ stack).sum(),
            "addmm": torch.addmm(w, w, w.t(), beta=0.5, alpha=2),
            "baddbmm": torch.baddbmm(x, x, stack[0, :2], beta=2),
        }

    check(function, [randn(2, 5, 4), randn(4, 4), randn(1, 3, 4, 4)], grad=True)


@pytest.mark.slow
def test_dynamic_shapes_and_their_gradients():
    def function(x, w):
        batch, length, width = x.shape
        heads = (x @ w).view(batch, length, 2, width // 2).transpose(1, 2)
        steps = torch.arange(length, device=x.device)
        scores = (heads @ heads.transpose(2, 3)).masked_fill(steps[:, None] < steps, -1e9)
        mixed = (scores.softmax(-1) @ heads).transpose(1, 2).reshape(batch, length, width)
        return {"mixed": F.layer_norm(mixed, (width,), w[0]), "tail": x[:, 1:].sum(1) / length}

    cases = [[randn(batch, length, 8), randn(8, 8)] for batch, length in [(2, 5), (3, 7), (2, 5)]]
    check(function, *cases, grad=True, dynamic=True)


@pytest.mark.parametrize("dynamic", [False, True])
def test_inputs_that_are_written_keep_their_old_values_for_other_outputs(dynamic):
    def function(a, b):
        old = a + 1
        kept = a.clone()
        a.copy_(b * 2)
        b.copy_(kept)
        return old

    a, b = torch.arange(6.0).npu(), torch.ones(6).npu()
    old = compile_for_npu(function, dynamic=dynamic)(a, b)
    assert (old.tolist(), a.tolist(), b.tolist()) == (
        [1, 2, 3, 4, 5, 6],
        [2] * 6,
        [0, 1, 2, 3, 4, 5],
    )


def test_random_numbers_are_fresh_on_each_run_and_follow_the_seed():
    def function(x):
        return (
            F.dropout(x, 0.25),
            torch.randn(x.shape, device=x.device),
            torch.rand(x.shape, device=x.device),
        )

    compiled = compile_for_npu(function, fullgraph=True)
    x = torch.ones(100, 100).npu().requires_grad_()
    torch.manual_seed(0)
    first, second = compiled(x), compiled(x)
    torch.manual_seed(0)
    assert all(map(torch.equal, first, compiled(x)))
    assert not any(map(torch.equal, first, second))
    dropped, normal, uniform = first
    dropped.sum().backward()
    assert torch.equal(x.grad, dropped)
    moments = [(dropped == 0).float().mean(), dropped.mean(), normal.std(), uniform.mean()]
    assert [each.item() for each in moments] == pytest.approx([0.25, 1, 1, 0.5], abs=0.03)


def test_fused_operators_give_what_they_do_in_eager_mode():
    def function(x, scale, mask):
        heads = x.detach().transpose(1, 2).contiguous().half()
        cos, sin = x[:1, :, :1].cos(), x[:1, :, :1].sin()
        options = {"atten_mask": mask, "input_layout": "BNSD"}
        return (
            torch_npu.npu_fusion_attention(heads, heads, heads, 2, scale=0.1, **options)[0],
            torch_npu.npu_prompt_flash_attention(heads, heads, heads, num_heads=2, **options),
            torch_npu.npu_fused_infer_attention_score(heads, heads, heads, num_heads=2, **options)[
                0
            ],
            torch_npu.npu_incre_flash_attention(
                heads[:, :, :1], heads, heads, num_heads=2, input_layout="BNSD"
            ),
            torch_npu.npu_add_rms_norm(x.detach(), x.detach(), scale)[0],
            torch_npu.npu_gelu(x, approximate="tanh"),
            torch_npu.npu_rms_norm(x, scale)[0],
            torch_npu.npu_rotary_mul(x, cos, sin),
            torch_npu.npu_swiglu(x),
            torch_npu.npu_fast_gelu(x),
        )

    def with_gradient(run):
        leaf = x.clone().requires_grad_()
        results = run(leaf, scale, mask)
        return results, torch.autograd.grad(sum(y.square().sum() for y in results), leaf)

    x, scale, mask = (
        randn(2, 5, 2, 64).npu(),
        randn(64).npu(),
        torch.ones(5, 5).triu(1).bool().npu(),
    )
    actual = with_gradient(compile_for_npu(function, fullgraph=True))
    torch.testing.assert_close(actual, with_gradient(function), rtol=1e-4, atol=1e-4)


def test_a_cache_is_updated_in_place():
    def function(cache, positions, fresh):
        torch_npu.scatter_update_(cache, positions, fresh, 2)
        return cache.sum((1, 3))

    cache = torch.zeros(2, 1, 3, 16).npu()
    compiled = compile_for_npu(function, fullgraph=True)
    for positions in ([0, 2], [1, 0]):
        totals = compiled(cache, torch.tensor(positions).npu(), torch.ones(2, 1, 1, 16).npu())
    assert totals.tolist() == cache.sum((1, 3)).tolist() == [[16, 16, 0], [16, 0, 16]]


def test_foreach_functions():
    def function(a, b):
        pair, other = [a, b], [a * 2, b + 1]
        results = {
            "add": torch._foreach_add(pair, other, alpha=0.5),
            "mul": torch._foreach_mul(pair, 3.0),
            "div": torch._foreach_div(pair, [2.0, 4.0]),
            "lerp": torch._foreach_lerp(pair, other, 0.25),
            "addcmul": torch._foreach_addcmul(pair, other, other, 0.5),
            "exp": torch._foreach_exp(pair),
            "norm": torch._foreach_norm(pair),
        }
        return {f"{name} {i}": both[i] for name, both in results.items() for i in (0, 1)}

    check(function, [randn(3, 2), randn(4)])


def test_every_unknown_type_is_named_in_one_error():
    def function(x, counts):
        rotated = torch_npu.npu_kronecker_quant(x[None], x, x)[0]
        return rotated, torch_npu.npu_moe_re_routing(x, counts)[0]

    inputs = randn(8, 8).half().npu(), torch.full([2, 2], 2).npu()
    with pytest.raises(RuntimeError, match="lacks these types.*: FlatQuant, MoeReRouting"):
        compile_for_npu(function, fullgraph=True)(*inputs)


def test_an_index_out_of_range_is_reported_at_the_next_synchronisation():
    compiled = compile_for_npu(lambda table, ids: F.embedding(ids, table))
    table = randn(4, 2).npu()
    compiled(table, torch.tensor([9]).npu())
    with pytest.raises(RuntimeError, match="index 9 is out of range"):
        torch.npu.synchronize()
    assert torch.equal(compiled(table, torch.tensor([3]).npu()), table[3:])
