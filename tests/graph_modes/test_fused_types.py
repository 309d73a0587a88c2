"""torch_npu's quantised, mixture-of-experts and attention operators, in compiled graphs."""

import pytest
import torch
import torch.nn.functional as F
import torch_npu
from torch import randint, randn

from .compiled import compile_for_npu


def run(function, *inputs, dynamic=False):
    compiled = compile_for_npu(function, fullgraph=True, dynamic=dynamic)
    return [each.cpu() for each in compiled(*(x.npu() for x in inputs))]


def assert_near(actual, expected, tolerance):
    """Within a fraction of each result's largest value, since one rounding can move a level."""
    for position, (ours, theirs) in enumerate(zip(actual, expected, strict=True)):
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape), position
        error = (ours.double() - theirs.double()).abs().max()
        assert error <= tolerance * theirs.double().abs().max(), position


def packed(levels):
    nibbles = levels.long().unflatten(-1, (-1, 8)) & 15
    return (nibbles << 4 * torch.arange(8)).sum(-1).int()


@pytest.mark.parametrize("dynamic", [False, True])
def test_a_mixture_of_experts(dynamic):
    def layer(x, logits, up, down):
        weights, experts, _ = torch_npu.npu_moe_gating_top_k(logits, 2, norm_type=1)
        rows, places, counts, _ = torch_npu.npu_moe_init_routing_v2(
            x,
            experts,
            expert_num=4,
            active_expert_range=[0, 4],
            expert_tokens_num_type=1,
            expert_tokens_num_flag=True,
        )
        options = {"group_list": counts, "group_list_type": 1, "group_type": 0, "split_item": 2}
        hidden = torch_npu.npu_swiglu(torch_npu.npu_grouped_matmul([rows], [up], **options)[0])
        outputs = torch_npu.npu_grouped_matmul([hidden], [down], **options)[0]
        routed = torch_npu.npu_moe_finalize_routing(
            outputs, x, None, None, weights, places, None, 2
        )
        shared = torch_npu.npu_ffn(x, up[0], down[0].repeat(2, 1), "silu")

        best, chosen, numbers = torch_npu.npu_moe_gating_top_k_softmax(logits, None, 2)
        *_, in_order = torch_npu.npu_moe_init_routing(x, numbers, chosen, 6)
        return routed, shared, best, torch_npu.npu_moe_compute_expert_tokens(in_order, 4)

    inputs = [
        each.half() for each in (randn(6, 16), randn(6, 4), randn(4, 16, 16), randn(4, 8, 16))
    ]
    x, logits, up, down = (each.float() for each in inputs)
    scores, experts = logits.sigmoid().topk(2)
    gate, value = torch.einsum("td,tkdh->tkh", x, up[experts]).chunk(2, -1)
    outputs = torch.einsum("tkh,tkhd->tkd", F.silu(gate) * value, down[experts])
    expected = [
        (x + (outputs * (scores / scores.sum(1, keepdim=True))[..., None]).sum(1)).half(),
        (F.silu(x @ up[0]) @ down[0].repeat(2, 1)).half(),
        logits.softmax(1).topk(2).values.half(),
        experts.flatten().bincount(minlength=4).cumsum(0).int(),
    ]
    assert_near(run(layer, *inputs, dynamic=dynamic), expected, 4e-3)


def test_quantised_layers():
    def layers(x, weight, weight4, scale, factor):
        levels, token_scale = torch_npu.npu_dynamic_quant(x, smooth_scales=factor.half() / 16)
        levels4, token_scale4 = torch_npu.npu_dynamic_quant(x, dst_type=torch.quint4x2)
        fixed = torch_npu.npu_quantize(x, factor.half(), None, torch.qint8, -1, False)
        half = {"output_dtype": torch.float16}
        experts = {"group_list": torch.full([1], 5, device=x.device), "group_type": 0}
        return (
            torch_npu.npu_quant_matmul(levels, weight, scale, pertoken_scale=token_scale, **half),
            torch_npu.npu_quant_matmul(
                levels4, weight4, scale, pertoken_scale=token_scale4, **half
            ),
            torch_npu.npu_quant_matmul(
                fixed, weight, torch_npu.npu_trans_quant_param(scale), **half
            ),
            torch_npu.npu_weight_quant_batchmatmul(x, weight, scale.half()),
            torch_npu.npu_weight_quant_batchmatmul(x, weight4, scale.half()),
            torch_npu.npu_grouped_matmul(
                [levels],
                [weight[None]],
                scale=[scale[None]],
                per_token_scale=[token_scale],
                split_item=2,
                **experts,
                **half,
            )[0],
            torch_npu.npu_grouped_matmul(
                [x],
                [weight4[None]],
                antiquant_scale=[scale.half()[None]],
                antiquant_offset=[0 * scale.half()[None]],
                split_item=2,
                **experts,
            )[0],
            torch_npu.npu_anti_quant(weight4, scale, dst_dtype=torch.float16),
            torch_npu.npu_quantize(x, 1 / factor, None, torch.qint8, 1),
            levels4,
        )

    x, weight = randn(5, 32).half(), randint(-8, 8, (32, 16), dtype=torch.int8)
    scale, factor = torch.rand(16) + 0.5, torch.full([32], 16.0)
    real = weight * scale

    def rounded(top):
        step = x.float().abs().amax(1, keepdim=True) / top
        return (x / step).round(), step

    dynamic8, dynamic4 = (levels * step @ real for levels, step in map(rounded, (127, 7)))
    fixed, plain = (x * factor).round(), x.float() @ real
    expected = [dynamic8, dynamic4, fixed @ real, plain, plain, dynamic8, plain, real]
    *products, levels, levels4 = run(layers, x, weight, packed(weight), scale, factor)
    assert_near(products, [each.half() for each in expected], 4e-3)
    assert torch.equal(levels, fixed.to(torch.int8))
    assert torch.equal(levels4, packed(rounded(7)[0]))


def test_a_decoding_step_updates_its_paged_cache():
    def step(query, key, value, cos, sin, keys, values, slots, table):
        query, key = torch_npu.npu_apply_rotary_pos_emb(query, key, cos, sin, "BSND")
        torch_npu.npu_scatter_pa_kv_cache(key[:, 0], value, keys, values, slots, cache_mode="Norm")
        return torch_npu.npu_fused_infer_attention_score(
            query,
            keys.flatten(2),
            values.flatten(2),
            block_table=table,
            block_size=16,
            actual_seq_lengths_kv=[4, 4],
            num_heads=2,
            input_layout="BSND",
            scale=0.125,
        )[0]

    shapes = [(2, 1, 2, 64)] * 2 + [(2, 2, 64)] + [(2, 1, 1, 64)] * 2 + [(2, 16, 2, 64)] * 2
    query, key, value, cos, sin, keys, values = inputs = [randn(s).half() for s in shapes]
    ours = [x.npu() for x in (*inputs, torch.tensor([3, 19]).int(), torch.tensor([[0], [1]]).int())]
    actual = compile_for_npu(step, fullgraph=True)(*ours)

    query, key = (x * cos + torch.cat([-x[..., 32:], x[..., :32]], -1) * sin for x in (query, key))
    keys[:, 3], values[:, 3] = key[:, 0], value
    heads = (x.float().transpose(1, 2) for x in (query, keys[:, :4], values[:, :4]))
    expected = F.scaled_dot_product_attention(*heads).transpose(1, 2).half()
    assert_near([x.cpu() for x in (actual, *ours[5:7])], [expected, keys, values], 4e-3)


def test_the_limits_of_attention_hold():
    def attend(x):
        return torch_npu.npu_prompt_flash_attention(x, x, x, num_heads=1, input_layout="BNSD")

    with pytest.raises(RuntimeError, match="the head size must be at most 512"):
        compile_for_npu(attend, fullgraph=True)(randn(1, 1, 2, 520).half().npu())
