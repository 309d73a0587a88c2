"""Products, and the layers around them. test_tiny_floats.py runs these as a 950."""

import pytest
import torch
import torch.nn.functional as F
import torch_npu

from tests.ops.fused import on_npu, refused
from tests.ops.tiny_float_judge import (
    E2M1,
    E4M3,
    E5M2,
    E8M0,
    HIF8,
    MX_SCALE,
    _arithmetic_alone,  # noqa: F401
    _seeded,  # noqa: F401
    assert_microscaled,
    assert_nearest,
    assert_sums,
    each,
    microscaled,
    mx_scales,
    named,
    operand,
    top,
)


@each(E4M3, E5M2, HIF8)
def test_products_with_float_scales(dtype):
    (x, a), (weight, b) = operand(dtype, 7, 300), operand(dtype, 300, 140)
    rows, columns, bias = torch.rand(7), torch.rand(140), torch.randn(140)

    def product(scale, **options):
        types = {"x1_dtype": named(dtype), "x2_dtype": named(dtype), "output_dtype": torch.float32}
        return on_npu(torch_npu.npu_quant_matmul, x, weight, scale, **types, **options)

    assert_sums(product(torch.tensor([0.5])), a @ b / 2)
    assert_sums(
        product(columns, pertoken_scale=rows, bias=bias), a @ b * columns * rows[:, None] + bias
    )
    runs, squares = torch.rand(7, 3), torch.rand(3, 2)
    left = a * runs.repeat_interleave(128, 1)[:, :300]
    right = b * squares.repeat_interleave(128, 0).repeat_interleave(128, 1)[:300, :140]
    assert_sums(product(squares, pertoken_scale=runs, group_sizes=[1, 128, 128]), left @ right)
    with refused("must have 5 scales for blocks of 64"):
        product(squares, pertoken_scale=runs, group_sizes=[1, 128, 64])

    grouped = on_npu(
        torch_npu.npu_grouped_matmul,
        [x],
        [weight[None]],
        scale=[squares[None]],
        per_token_scale=[runs],
        group_list=torch.tensor([7]),
        split_item=2,
        group_type=0,
        output_dtype=torch.float32,
        x_dtype=named(dtype),
        weight_dtype=named(dtype),
    )
    assert_sums(grouped[0], left @ right)

    half, scale = torch.randn(3, 300).half(), columns.half()
    got = on_npu(
        torch_npu.npu_weight_quant_batchmatmul, half, weight, scale, weight_dtype=named(dtype)
    )
    assert_sums(got, half.double() @ (b * scale).half().double())


def test_scaled_mm():
    (x, a), (weight, b) = operand(E4M3, 16, 64), operand(E4M3, 32, 64)

    def product(x, weight, *scales):
        return torch._scaled_mm(x, weight.t(), *scales, out_dtype=torch.bfloat16)

    for scales in (torch.rand(()), torch.rand(())), (torch.rand(16, 1), torch.rand(1, 32)):
        assert_sums(on_npu(product, x, weight, *scales), a @ b.T * scales[0] * scales[1])


@each(E4M3, E2M1)
@pytest.mark.parametrize("depth", [32, 100, 192])
@pytest.mark.parametrize("tiled", [False, True], ids=["plain", "tiled"])
def test_microscaled_products(dtype, depth, tiled, internal_formats):
    (x, a), (x_scale, a_factor) = operand(dtype, 9, depth), mx_scales(9, depth)
    (weight, b), (scale, b_factor) = operand(dtype, 3, 24, depth), mx_scales(3, 24, depth)
    left, right = a * a_factor, (b * b_factor).mT

    def laid_out(weight):
        return (torch_npu.npu_format_cast(weight, 29) if tiled else weight).mT

    def single(x, weight, scale, x_scale):
        return torch_npu.npu_quant_matmul(
            x,
            laid_out(weight[1].clone() if tiled else weight[1]),
            scale[1].transpose(0, 1),
            pertoken_scale=x_scale,
            output_dtype=torch.bfloat16,
            x1_dtype=named(dtype),
            x2_dtype=named(dtype),
            scale_dtype=MX_SCALE,
            pertoken_scale_dtype=MX_SCALE,
            group_sizes=[1, 1, 32],
        )

    def grouped(x, weight, scale, x_scale):
        return torch_npu.npu_grouped_matmul(
            [x],
            [laid_out(weight)],
            scale=[scale.transpose(1, 2)],
            per_token_scale=[x_scale],
            group_list=torch.tensor([4, 4, 9]).npu(),
            split_item=2,
            group_type=0,
            output_dtype=torch.float32,
            x_dtype=named(dtype),
            weight_dtype=named(dtype),
            scale_dtype=MX_SCALE,
            per_token_scale_dtype=MX_SCALE,
        )[0]

    assert_sums(on_npu(single, x, weight, scale, x_scale), left @ right[1])
    expected = torch.cat([left[:4] @ right[0], left[4:] @ right[2]])
    assert_sums(on_npu(grouped, x, weight, scale, x_scale), expected)


def test_a_microscaled_layer_of_experts():
    tokens, experts = (
        torch.randn(6, 64).bfloat16(),
        torch.tensor([[1], [0], [1], [1], [0], [1]]).int(),
    )
    x, _, counts, x_scale = on_npu(
        torch_npu.npu_moe_init_routing_v2,
        tokens,
        experts,
        expert_num=2,
        active_expert_range=[0, 2],
        expert_tokens_num_flag=True,
        expert_tokens_num_type=1,
        quant_mode=3,
    )
    values, factor = microscaled(tokens[experts.flatten().argsort(stable=True)], E4M3)
    assert_microscaled(x, x_scale[:, None], (values, factor), E4M3)

    (weight, b), (scale, b_factor) = operand(E4M3, 2, 128, 64), mx_scales(2, 128, 64)
    left, right = values * factor.flatten(1).repeat_interleave(32, 1), (b * b_factor).mT
    gate, value = torch.cat([left[:2] @ right[0], left[2:] @ right[1]]).chunk(2, 1)
    got = on_npu(
        torch_npu.npu_grouped_matmul_swiglu_quant_v2,
        x,
        [weight.mT.contiguous()],
        [scale.transpose(1, 2).contiguous()],
        x_scale[:, None],
        counts.cumsum(0),
        dequant_mode=2,
        quant_mode=2,
        dequant_dtype=torch.float32,
        quant_dtype=E4M3,
        weight_scale_dtype=MX_SCALE,
        x_scale_dtype=MX_SCALE,
    )
    assert_microscaled(*got, microscaled(F.silu(gate) * value, E4M3), E4M3)


def test_microscaled_experts_add_into_their_tokens():
    (x, a), (x_scale, a_factor) = operand(E4M3, 4, 64), mx_scales(4, 64)
    (weight, b), (scale, b_factor) = operand(E4M3, 2, 32, 64), mx_scales(2, 32, 64)
    logit, owners = torch.rand(4), torch.tensor([1, 0, 0, 1])
    got = on_npu(
        torch_npu.npu_grouped_matmul_finalize_routing,
        x,
        weight.mT.contiguous(),
        torch.tensor([1, 3]),
        scale=scale.transpose(1, 2).contiguous(),
        pertoken_scale=x_scale,
        logit=logit,
        row_index=owners,
        output_bs=2,
        scale_dtype=MX_SCALE,
        pertoken_scale_dtype=MX_SCALE,
    )
    rows = torch.einsum("mk,mnk,m->mn", a * a_factor, (b * b_factor)[[0, 1, 1, 1]], logit.double())
    assert_sums(got, torch.zeros(2, 32).double().index_add(0, owners, rows))


@each(E4M3, E5M2)
def test_a_swiglu_and_a_cache_in_float8(dtype):
    x = torch.randn(3, 64).bfloat16()
    values, scale = on_npu(
        torch_npu.npu_dequant_swiglu_quant, x, activate_left=True, quant_mode=1, dst_type=dtype
    )
    real = F.silu(x[:, :32].double()) * x[:, 32:]
    assert_sums(scale, real.abs().amax(1) / top(dtype))
    assert_nearest(values.double(), real / scale[:, None], dtype)

    cache, steps = torch.zeros(3, 4, 64).to(dtype), torch.rand(64).bfloat16() + 1
    places = torch.tensor([2, 2, 2]).int()
    got = on_npu(
        torch_npu.npu_quant_scatter, cache, places, x[:, None], steps, None, -2, -1, "update", dtype
    )
    assert_nearest(got.double(), F.pad(x[:, None].double() / steps, (0, 0, 2, 1)), dtype)


def test_transposed_batches():
    (x, a), (weight, b) = operand(E4M3, 5, 3, 128), operand(E4M3, 3, 8, 128)
    (x_scale, a_factor), (scale, b_factor) = mx_scales(5, 3, 128), mx_scales(3, 8, 128)

    def product(weight, *scales, **options):
        options |= dict(zip(["x1_scale", "x2_scale"], scales, strict=True))
        return on_npu(
            torch_npu.npu_transpose_quant_batchmatmul, x, weight, torch.bfloat16, **options
        )

    expected = torch.einsum("mbk,bnk->mbn", a * a_factor, b * b_factor)
    x_scale, scale, mx = x_scale.view(E8M0), scale.view(E8M0), {"group_sizes": [0, 0, 32]}
    assert_sums(product(weight, x_scale, scale, perm_x2=[0, 2, 1], **mx), expected)
    assert_sums(
        product(weight.mT.contiguous(), x_scale, scale.transpose(1, 2).contiguous(), **mx), expected
    )
    rows, columns = torch.rand(5), torch.rand(8)
    expected = torch.einsum("mbk,bnk,m,n->mbn", a, b, rows.double(), columns.double())
    assert_sums(product(weight.mT.contiguous(), rows, columns), expected)
