"""The operators of vllm-ascend's extension, against float64. test_vllm.py runs these."""

import pytest
import torch
import torch_npu  # noqa: F401
import triton
import triton.language as tl
from vllm_ascend.utils import enable_custom_op

from tests.ops.fused import assert_levels, by_token, on_npu, refused, rms_norm

assert enable_custom_op()
OPERATORS = torch.ops._C_ascend


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def assert_close(got, expected, tolerance=4e-3):
    torch.testing.assert_close(got.cpu().double(), expected, atol=tolerance, rtol=tolerance)


@triton.jit
def in_a_later_tritons_syntax(out, n, SIZES: tl.constexpr):
    block: tl.constexpr = min(SIZES[0], SIZES[1], 64)
    i = tl.arange(0, block)
    tl.store(out + i, max(i, n, 2))


def test_its_kernels_may_use_a_later_tritons_syntax():
    out = torch.zeros(10, dtype=torch.int32).npu()
    in_a_later_tritons_syntax[(1,)](out, 3, (16, 8))
    assert out.tolist() == [3, 3, 3, 3, 4, 5, 6, 7, 0, 0]


def test_a_norm_with_a_residual_and_a_bias():
    (x, residual), (gamma, beta) = torch.randn(2, 5, 64).half(), torch.randn(2, 64).half()
    y, _, total = on_npu(OPERATORS.npu_add_rms_norm_bias, x, residual, gamma, beta, 1e-6)
    assert total.equal(x + residual)
    assert_close(y, rms_norm(total, gamma) + beta)


def swiglu(x, limit):
    gate, other = x.chunk(2, -1)
    if limit:
        gate, other = gate.clamp(max=limit), other.clamp(-limit, limit)
    return torch.nn.functional.silu(gate) * other


@pytest.mark.parametrize("limit", [0, 0.5])
def test_the_limit_on_swiglu_is_applied(limit):
    x, weight = (torch.randint(-99, 99, shape).to(torch.int8) for shape in [(6, 64), (2, 64, 128)])
    scale, token_scale, ends = torch.rand(2, 128) / 1e4, torch.rand(6) + 0.5, torch.tensor([2, 6])
    sums = torch.cat([x[:2].double() @ weight[0].double(), x[2:].double() @ weight[1].double()])
    real = sums * scale[[0, 0, 1, 1, 1, 1]] * token_scale[:, None]
    levels, row_scale = by_token(swiglu(real, limit))
    for operator, weights, scales in [
        (OPERATORS.grouped_matmul_swiglu_quant_weight_nz, weight, scale),
        (OPERATORS.grouped_matmul_swiglu_quant_weight_nz_tensor_list, [*weight], [*scale]),
        (OPERATORS.grouped_matmul_swiglu_quant_v2, [weight], [scale]),
    ]:
        got = on_npu(operator, x, weights, scales, token_scale, ends, swiglu_limit=limit)
        assert_levels(got[0], levels)
        assert_close(got[1], row_scale, 1e-6)

    scales = {"weight_scale": scale[:1], "activation_scale": token_scale[:2]}
    modes = {"quant_mode": 1, "swiglu_mode": 1, "clamp_limit": limit}
    got = on_npu(OPERATORS.npu_dequant_swiglu_quant, sums[:2].int(), **scales | modes)
    assert_levels(got[0], levels[:2])


@pytest.mark.parametrize("by_sequence", [False, True])
def test_lora(by_sequence):
    x, y, down, up = (torch.randn(s).half() for s in [(5, 64), (5, 96), (3, 8, 64), (3, 32, 8)])
    adapters = torch.tensor([2, 2, -1, 0, 0])
    choice = [torch.tensor([2, -1, 0]), torch.tensor([2, 1, 2])] if by_sequence else [adapters]
    choice, kind = [each.npu() for each in choice], "sgmv" if by_sequence else "bgmv"
    low, out = torch.zeros(5, 8).npu(), y.npu()
    getattr(OPERATORS, f"{kind}_shrink")(x.npu(), down.npu(), *choice, low, 0.1)
    getattr(OPERATORS, f"{kind}_expand")(low, up.npu(), *choice, out, 16, 32)
    expected = y.double()
    for token, adapter in enumerate(adapters):
        if adapter >= 0:
            expected[token, 16:48] += (
                up[adapter].double() @ (down[adapter].double() @ x[token].double()) / 10
            )
    assert_close(out, expected)


def test_a_norm_that_also_gives_float32():
    x, gamma = torch.randn(5, 64).half(), torch.randn(64).half()
    y, wide = on_npu(OPERATORS.npu_rms_norm_cast, x, gamma, 1e-6)
    assert_close(y, rms_norm(x, gamma))
    assert wide.equal(y.float())


def test_a_quantised_norm():
    x, (gamma, smoothing, beta) = torch.randn(5, 64).half(), torch.randn(3, 64).half()
    got = on_npu(OPERATORS.npu_rms_norm_dynamic_quant, x, gamma, smoothing, beta, 1e-6)
    levels, scale = by_token((rms_norm(x, gamma) + beta) * smoothing)
    assert_levels(got[0], levels)
    assert_close(got[1], scale, 1e-6)


@pytest.mark.parametrize("backwards", [False, True])
def test_a_part_of_each_head_is_rotated(backwards):
    x, angles = torch.randn(3, 1, 2, 16), torch.randn(3, 1, 1, 4)
    tables = [each.repeat_interleave(2, -1).npu() for each in (angles.cos(), angles.sin())]
    got, expected = x.npu(), x.double()
    OPERATORS.inplace_partial_rotary_mul(got, *tables, "interleave", [4, 12], backwards)
    pairs = torch.view_as_complex(expected[..., 4:12].unflatten(-1, (4, 2)))
    pairs *= torch.exp(angles.double() * (-1j if backwards else 1j))
    assert_close(got, expected, 1e-5)
    with refused("partialSlice must be a start and an end within the 16 columns"):
        OPERATORS.inplace_partial_rotary_mul(got, *tables, "interleave", [12, 20], backwards)


def test_a_scatter_skips_padding_and_the_gaps_between_rows():
    expected, rows = torch.randn(6, 8), torch.randn(3, 4)
    memory = expected.npu()
    places = torch.tensor([[4], [-1], [0]]).npu()
    OPERATORS.npu_scatter_nd_update_sk(memory[:, 2:6], places, rows.npu())
    expected[[4, 0], 2:6] = rows[[0, 2]]
    assert memory.cpu().equal(expected)


def test_a_cache_with_its_heads_first():
    expected, tokens = torch.randn(2, 3, 2, 4, 16).half(), torch.randn(2, 3, 2, 16).half()
    caches, slots = expected.npu(), torch.tensor([9, -1, 2]).int().npu()
    modes = {"cache_mode": "Norm", "scatter_mode": "NHSD"}
    OPERATORS.npu_scatter_pa_kv_cache(*tokens.npu(), *caches, slots, **modes)
    expected[:, 2, :, 1], expected[:, 0, :, 2] = tokens[:, 0], tokens[:, 2]
    assert caches.cpu().equal(expected)


def test_blocks_from_several_ranks_are_interleaved():
    expected = torch.randn(3, 2, 8, 4, 16).half()
    received, blocks = expected.npu(), torch.tensor([2, 0])
    for block in blocks:
        for kind in range(2):
            shares = [share.flatten() for share in expected[block, kind].chunk(2, 1)]
            received[block, kind] = torch.cat(shares).view(8, 4, 16).npu()
    keys, values = received.unbind(1)
    OPERATORS.transpose_kv_cache_by_block([keys], [values], blocks.npu(), 8, 4, 16, 2, 1)
    assert received.cpu().equal(expected)


@pytest.mark.parametrize("hashed", [False, True])
def test_a_gate_with_image_tokens_and_replicas(hashed):
    x, (bias, image_bias) = torch.randn(4, 16), torch.randn(2, 16)
    ids, replicas = torch.tensor([-1, 101, 3, 1 if hashed else 102]), torch.randperm(48)
    by_id = torch.rand(5, 16).argsort()[:, :3].int() if hashed else None
    options = {"bias": bias, "input_ids": ids, "tid2eid": by_id, "bias_vl": image_bias}
    options |= {"image_sentinel_lo": 100, "image_sentinel_count": 2, "norm_type": 2}
    options |= {"expert_replica_routing_table": replicas.view(3, 16).int()}
    gate = OPERATORS.moe_gating_top_k_hash
    weights, experts, _ = on_npu(gate, x, 3, routed_scaling_factor=1.5, **options)
    for token, scores in enumerate(x.double().exp().log1p().sqrt()):
        chosen = (scores + (image_bias if token == 1 else bias)).topk(3).indices
        if hashed and token != 1:
            chosen = by_id[max(ids[token], 0)]
        assert experts[token].tolist() == replicas[token % 3 * 16 + chosen].tolist()
        assert_close(weights[token], 1.5 * scores[chosen] / scores[chosen].sum(), 1e-5)


def test_hyper_connections():
    x, phi = torch.randn(3, 4, 32).bfloat16(), torch.randn(24, 128) / 11
    alpha, bias, given = torch.rand(3), torch.randn(24), torch.rand(3, 4)
    options = {"hc_mult": 4, "hc_sinkhorn_iters": 3, "norm_eps": 1e-2, "hc_eps": 1e-3}
    logits = rms_norm(x.flatten(1), 1, 1e-2) @ phi.double().T
    logits = logits * alpha.repeat_interleave(torch.tensor([4, 4, 16])) + bias
    before, after = logits[:, :4].sigmoid() + 1e-3, 2 * logits[:, 4:8].sigmoid()
    between = logits[:, 8:].view(3, 4, 4).softmax(-1) + 1e-3
    for axis in [1, 2, 1, 2, 1]:
        between = between / (between.sum(axis, keepdim=True) + 1e-3)
    for shares, mix in [(before, None), (given.double(), given)]:
        y, *weights = on_npu(OPERATORS.npu_hc_pre_v3, x, phi, alpha, bias, mix, **options)
        assert_close(y, torch.einsum("ts,tsd->td", shares, x.double()))
        for got, expected in zip(weights, [after, between, before], strict=True):
            assert_close(got, expected, 1e-5)

    out = on_npu(OPERATORS.npu_hc_post, *[each[None] for each in (y, x, *weights[:2])])
    assert_close(out[0], between.mT @ x.double() + after[..., None] * y[:, None])


def test_situ_in_groups_that_overrun_the_rows():
    x, scale, token_scale = torch.randint(-99, 99, (5, 64)).int(), torch.rand(2, 64), torch.rand(5)
    options = {"weight_scale": scale, "activation_scale": token_scale, "beta": 4, "linear_beta": 25}
    options |= {"group_index": torch.tensor([2, 9]), "activate_left": True}
    got = on_npu(OPERATORS.dequant_situ_quant, x, quant_mode="dynamic", **options)
    gate, other = (x.double() * scale[[0, 0, 1, 1, 1]] * token_scale[:, None]).chunk(2, -1)
    levels, row_scale = by_token(100 * (gate / 4).tanh() * gate.sigmoid() * (other / 25).tanh())
    assert_levels(got[0], levels)
    assert_close(got[1], row_scale, 1e-6)
    with refused("quantMode must be dynamic"):
        on_npu(OPERATORS.dequant_situ_quant, x, quant_mode="static", **options)


@pytest.mark.parametrize("packed", [False, True])
def test_sparse_attention_and_its_statistics(packed):
    query, rope = torch.randn(1, 4, 576).half(), torch.randn(2, 16, 1, 64).half()
    levels, scales = torch.randint(-9, 9, (2, 16, 1, 512)).to(torch.int8), torch.rand(2, 16, 1, 4)
    latents = (levels * scales.repeat_interleave(128, -1)).half()
    chosen = torch.tensor([[[17, 3, 8, -1]]]).int()
    options = {"block_table": torch.tensor([[1, 0]]).int(), "layout_kv": "PA_BSND"}
    options |= {"actual_seq_lengths_query": torch.tensor([1]).int(), "layout_query": "TND"}
    options |= {"actual_seq_lengths_kv": torch.tensor([20]).int(), "sparse_block_size": 1}
    options |= {"attention_mode": 2, "return_softmax_lse": True}
    if packed:
        cache = torch.cat([levels, rope.view(torch.int8), scales.view(torch.int8)], -1)
        operator, inputs = OPERATORS.npu_kv_quant_sparse_flash_attention_vllm, [query, cache, cache]
        options |= {"key_quant_mode": 2, "value_quant_mode": 2, "quant_scale_repo_mode": 1}
    else:
        operator, inputs = OPERATORS.npu_sparse_flash_attention, [query[..., :512], *[latents] * 2]
        options |= {"query_rope": query[..., 512:], "key_rope": rope}
    out, maxima, sums = on_npu(operator, *inputs, chosen, 0.02, **options)
    keys = torch.cat([latents, rope], -1)[[0, 1, 1], [1, 3, 8], 0].double()
    scores = query.double() @ keys.T * 0.02
    assert_close(out, scores.softmax(-1) @ keys[:, :512])
    assert_close((maxima + sums.log())[0], scores.logsumexp(-1), 1e-5)
    if packed:
        with refused("ropeHeadDim must be 0 or 64"):
            on_npu(operator, *inputs, chosen, 0.02, rope_head_dim=32, **options)


def test_where_compressed_tokens_go():
    cos, sin = torch.randn(2, 32, 8)
    offsets, starts, pages = [0, 9, 10, 18], [3, 5, 4], [[7, 5], [2, 2], [3, 0]]
    requests = [torch.tensor(each).int() for each in (offsets, starts, pages)]
    got = on_npu(OPERATORS.compressor_metadata, cos, sin, *requests, 2, 2, 4, 6, 3)
    # The second request completes no run of four, and the third's last falls in the reserved page.
    assert got[2].tolist() == [[7, 0], [7, 1], [5, 0], [3, 1], [-1, 1], [-1, 1]]
    assert got[0].view(6, 8).equal(torch.cat([cos[[0, 4, 8, 4]], torch.ones(2, 8)]))
    assert got[1].view(6, 8).equal(torch.cat([sin[[0, 4, 8, 4]], torch.zeros(2, 8)]))


def test_the_chunked_delta_rule_equals_the_recurrence():
    (query, key), value = (
        torch.randn(2, 1, 1, 11, 8).double() / 3,
        torch.randn(1, 2, 11, 4).double(),
    )
    decay, states = -torch.rand(1, 2, 11).double(), torch.randn(2, 2, 8, 4)
    expected, last = torch.empty_like(value), states.double()
    for token in range(11):
        state, k = last[int(token >= 7)], key[0, :, token, None]
        state *= decay[0, :, token, None, None].exp()
        state += k.mT * (value[0, :, token, None] - k @ state)
        expected[0, :, token] = 0.5 * (query[0, :, token, None] @ state)[:, 0]

    # The earlier stages, which vllm-ascend has in Triton, solve each chunk's own dependencies.
    gates, w, u = torch.empty_like(decay), torch.empty(1, 2, 11, 8), torch.empty(1, 2, 11, 4)
    for chunk in [slice(0, 4), slice(4, 7), slice(7, 11)]:
        gates[..., chunk] = decay[..., chunk].cumsum(-1)
        g, k = gates[..., chunk, None], key[:, :, chunk]
        inverse = (torch.eye(k.shape[2]) + (k @ k.mT * (g - g.mT).exp()).tril(-1)).inverse()
        w[:, :, chunk], u[:, :, chunk] = inverse @ (k * g.exp()), inverse @ value[:, :, chunk]
    options = {"g": gates.float(), "cu_seqlens": [0, 7, 11], "chunk_size": 4}
    options |= {"chunk_indices": [0, 0, 0, 1, 1, 0]}
    ends = {"initial_state": states, "output_final_state": True}
    h, news, final = on_npu(
        OPERATORS.chunk_gated_delta_rule_fwd_h_vllm, key.float(), w, u, **options, **ends
    )
    got = on_npu(OPERATORS.chunk_fwd_o_vllm, query.float(), key.float(), news, h, 0.5, **options)
    assert_close(got, expected, 1e-5)
    assert_close(final, last, 1e-5)
