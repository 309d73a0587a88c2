"""ATB's operations through torch_npu, against compositions in float64."""

import itertools
import math

import pytest
import torch
import torch_npu
from fused import assert_levels, by_token, on_npu, rms_norm

HEADS, KEY_HEADS, WIDTH, PAGE = 4, 2, 32, 16
QUERY_LENGTHS, KEY_LENGTHS = [3, 1, 18], [20, 7, 35]
SCALE = 0.3
SIZES = {"num_heads": HEADS, "num_kv_heads": KEY_HEADS, "scale_value": SCALE}


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def randn(*shape, dtype=torch.float16):
    return torch.randn(shape).to(dtype)


def int8s(*shape):
    return torch.randint(-127, 128, shape, dtype=torch.int8)


def ints(values):
    return torch.tensor(values, dtype=torch.int32)


def assert_close(got, expected, tolerance=4e-3):
    torch.testing.assert_close(got.cpu().double(), expected, atol=tolerance, rtol=tolerance)


def attend(query, lengths, keys, values, causal=True, bias=None):
    """[tokens, heads, width] and [tokens, heads] log-sums. Keys and values are by sequence."""
    outputs, log_sums = [], []
    for i, (q, k, v) in enumerate(zip(query.double().split(lengths), keys, values)):
        k, v = (x.double().repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
        scores = torch.einsum("qhd,khd->hqk", q, k) * SCALE
        if bias is not None:
            scores += bias[i, :, : len(q), : len(k)]
        if causal:
            later = torch.ones(len(q), len(k)).triu(len(k) - len(q) + 1)
            scores.masked_fill_(later.bool(), -math.inf)
        outputs.append(torch.einsum("hqk,khd->qhd", scores.softmax(-1), v))
        log_sums.append(scores.logsumexp(-1).T)
    return torch.cat(outputs), torch.cat(log_sums)


def page_table():
    """Entries past a sequence's end are not pages at all."""
    table = torch.randperm(12, dtype=torch.int32)[:9].view(3, 3)
    return table.masked_fill(torch.arange(3) * PAGE >= ints(KEY_LENGTHS)[:, None], -7)


def cached(cache, table):
    return [cache[row.clamp(min=0)].flatten(0, 1)[:n] for row, n in zip(table, KEY_LENGTHS)]


def tiles(pages):
    """[pages, tokens, ...] with each token cut into tiles of 32 bytes."""
    return pages.flatten(2).unflatten(2, (-1, 32 // pages.itemsize)).transpose(1, 2).contiguous()


def tiled(pages):
    return torch_npu.npu_format_cast(tiles(pages).npu(), 29)


@pytest.mark.parametrize("mask_type", [4, 5, 6], ids=["distances", "roots", "left-aligned"])
def test_compressed_alibi(mask_type):
    shrink = torch.sqrt if mask_type == 5 else torch.clone
    slopes, places = 2.0 ** -torch.arange(HEADS), torch.arange(256.0)
    back, hidden = (
        (places[:, None] - places).clamp(min=0),
        torch.full((256, 256), -math.inf).triu(1),
    )
    mask, given = (
        (places.expand(HEADS, 256, 256), slopes) if mask_type == 6 else (shrink(back), -slopes)
    )
    alibi = {"mask": (mask + hidden).half().npu(), "slopes": given.npu()}

    def expected(keys, values):
        bias = torch.zeros(3, HEADS, 256, 256)
        for rows, queries, cached_keys in zip(bias, QUERY_LENGTHS, keys, strict=True):
            end = len(cached_keys)
            rows[:, :queries] = -slopes[:, None, None] * shrink(back[end - queries : end])
        return attend(query, QUERY_LENGTHS, keys, values, True, bias)[0]

    query, key, value = (randn(22, heads, WIDTH) for heads in (HEADS, 2, 2))
    out = torch.empty_like(query).npu()
    on_device = [x.npu() for x in (query, key, value)]
    torch_npu.atb._npu_flash_attention_v2(
        *on_device, QUERY_LENGTHS, mask_type=mask_type, out=out, **SIZES | alibi
    )
    assert_close(out, expected(key.split(QUERY_LENGTHS), value.split(QUERY_LENGTHS)))
    if mask_type == 6:
        return
    cache, table = randn(12, PAGE, 2, WIDTH), page_table()
    on_device = [x.npu() for x in (query, cache, cache, table)]
    name = "mask_type_alibi_compress" + "_sort" * (mask_type == 5)
    encode = torch_npu.atb.npu_self_attention_prefix_encoder
    got = encode(*on_device, QUERY_LENGTHS, KEY_LENGTHS, HEADS, SCALE, 2, mask_type=name, **alibi)
    assert_close(got, expected(cached(cache, table), cached(cache, table)))


@pytest.mark.usefixtures("internal_formats")
@pytest.mark.parametrize(("stored", "lengths_on"), [(torch.Tensor.npu, "cpu"), (tiled, "npu")])
def test_paged_attention(stored, lengths_on):
    keys, values, table = randn(12, PAGE, 2, WIDTH), randn(12, PAGE, 2, WIDTH), page_table()
    query = randn(22, HEADS, WIDTH)
    caches = {"key_cache": stored(keys), "value_cache": stored(values), "block_table": table.npu()}
    caches |= SIZES | {"context_lens": ints(KEY_LENGTHS).to(lengths_on)}
    keys, values = cached(keys, table), cached(values, table)

    out = torch.empty_like(query[:3]).npu()
    torch_npu._npu_paged_attention(query[:3].npu(), out=out, **caches)
    assert_close(out, attend(query[:3], [1, 1, 1], keys, values)[0])

    causal = torch.full((48, 48), -10000.0).triu(1).half()
    rows = torch.cat([causal[k - q : k] for q, k in zip(QUERY_LENGTHS, KEY_LENGTHS)])
    padded = torch.nn.functional.pad(rows, (0, 0, 0, 10))
    for function, mask in [
        (torch_npu._npu_paged_attention_splitfuse, stored(padded[None])),
        (torch_npu._npu_paged_attention_splitfuse_v2, causal.npu()),
    ]:
        out = torch.empty_like(query).npu()
        function(query.npu(), mask=mask, seq_len=ints(QUERY_LENGTHS), out=out, **caches)
        assert_close(out, attend(query, QUERY_LENGTHS, keys, values)[0])


def test_a_captured_call_reads_the_lengths_that_are_on_the_device_at_each_replay():
    cache, table, query = randn(12, PAGE, 2, WIDTH), page_table(), randn(3, HEADS, WIDTH)
    lengths, out = ints([1, 1, 1]).npu(), torch.empty_like(query).npu()
    on_device = [query.npu(), cache.npu(), cache.npu(), KEY_HEADS, HEADS, SCALE, table.npu()]
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        torch_npu._npu_paged_attention(*on_device, lengths, out)
    lengths.copy_(ints(KEY_LENGTHS))
    graph.replay()
    assert_close(out, attend(query, [1, 1, 1], cached(cache, table), cached(cache, table))[0])


def test_paged_attention_with_alibi_with_latent_values_and_in_int8():
    cache, table, query = randn(12, PAGE, 2, WIDTH), page_table(), randn(3, HEADS, WIDTH)
    keys, out, lengths = cached(cache, table), torch.empty_like(query).npu(), ints(KEY_LENGTHS)
    q, k, t, bias = query.npu(), cache.npu(), table.npu(), randn(3, HEADS, 1, 40)
    torch_npu.atb._npu_paged_attention_v2(
        q, k, t, KEY_LENGTHS, value_cache=k, mask=bias.npu(), mask_type=2, out=out, **SIZES
    )
    assert_close(out, attend(query, [1, 1, 1], keys, keys, bias=bias)[0])

    half = out[..., :16].contiguous()
    torch_npu._npu_paged_attention_mla(q, k, KEY_HEADS, HEADS, SCALE, t, lengths, 16, half)
    assert_close(half, attend(query, [1, 1, 1], keys, [x[..., :16] for x in keys])[0])

    cache, factors = int8s(*cache.shape), torch.rand(2, WIDTH) / 64
    k, f = cache.npu(), factors.flatten().npu()
    torch_npu._npu_paged_attention_quant(q, k, k, 2, HEADS, SCALE, t, lengths, 1, 1, f, f, out)
    keys = cached(cache * factors, table)
    assert_close(out, attend(query, [1, 1, 1], keys, keys)[0])


@pytest.mark.parametrize(("dtype", "hidden"), [(torch.float16, -math.inf), (torch.bfloat16, 1.0)])
def test_self_attention(dtype, hidden):
    query, key, value = (randn(22, heads, WIDTH, dtype=dtype) for heads in (HEADS, 2, 2))
    triangle, bias = torch.full((32, 32), hidden).triu(1).to(dtype).npu(), randn(3, HEADS, 20, 20)
    lengths, out = ints(QUERY_LENGTHS), torch.empty_like(query).npu()

    def check(function, causal, added=None, **arguments):
        function(query.npu(), key.npu(), value.npu(), out=out, **SIZES | arguments)
        keys, values = key.split(QUERY_LENGTHS), value.split(QUERY_LENGTHS)
        assert_close(out, attend(query, QUERY_LENGTHS, keys, values, causal, added)[0], 3e-2)

    check(torch_npu._npu_flash_attention_unpad, False, seq_len=lengths)
    check(torch_npu._npu_flash_attention, True, mask=triangle, seq_len=lengths)
    check(torch_npu._npu_flash_attention_v3, True, mask=triangle, seq_len=lengths, mask_type=3)
    alibi = {"mask": bias.to(dtype).npu(), "seq_len": QUERY_LENGTHS}
    check(torch_npu.atb._npu_flash_attention_v2, True, bias, **alibi)


def test_attention_over_a_cached_prefix():
    cache, table, query = randn(12, PAGE, 2, WIDTH), page_table(), randn(22, HEADS, WIDTH)
    expected = attend(query, QUERY_LENGTHS, cached(cache, table), cached(cache, table))[0]
    on_device = [x.npu() for x in (query, cache, cache, table)]
    out, triangle = torch.empty_like(query).npu(), torch.ones(128, 128).triu(1).half().npu()
    lengths = ints(QUERY_LENGTHS), ints(KEY_LENGTHS)
    torch_npu._npu_flash_attention_qlens(*on_device, triangle, *lengths, 2, HEADS, SCALE, out)
    assert_close(out, expected)
    encode = torch_npu.atb.npu_self_attention_prefix_encoder
    assert_close(encode(*on_device, QUERY_LENGTHS, KEY_LENGTHS, HEADS, SCALE, 2), expected)


@pytest.mark.usefixtures("internal_formats")
@pytest.mark.parametrize("mode", ["krope_ctkv", "nzcache", "int8_nzcache"])
def test_latent_attention(mode):
    query, rope, table = randn(3, HEADS, 64), randn(3, HEADS, 16), page_table()
    latent, key_rope = randn(12, PAGE, 1, 64), randn(12, PAGE, 1, 16)
    factors, options = torch.ones(2, HEADS, 1), {}
    if mode == "int8_nzcache":
        query, latent = int8s(*query.shape), int8s(*latent.shape)
        factors = torch.rand(2, HEADS, 1) * torch.tensor([2e-4, 1e-2]).view(2, 1, 1)
        options = dict(zip(("qk_descale", "pv_descale"), factors.squeeze(-1).npu()))
    stored = torch.Tensor.npu if mode == "krope_ctkv" else tiled
    tensors = query.npu(), rope.npu(), stored(latent), stored(key_rope), table.npu()
    got = torch_npu.atb.npu_multi_head_latent_attention(
        *tensors, KEY_LENGTHS, HEADS, SCALE, 1, cache_mode=mode, **options
    )
    keys = cached(torch.cat([latent, key_rope], -1), table)
    joined = torch.cat([query * factors[0], rope], -1)
    assert_close(got, attend(joined, [1, 1, 1], keys, cached(latent, table))[0] * factors[1])


def test_two_rings_give_attention_over_all_keys():
    query, parts = randn(22, HEADS, 48), [randn(n, HEADS, 80) for n in (62, 22)]
    earlier = {}
    for part, lengths, mask_type in [
        (parts[1], QUERY_LENGTHS, "mask_type_triu"),
        (parts[0], [QUERY_LENGTHS, KEY_LENGTHS], "no_mask"),
    ]:
        tensors = [*query.split([32, 16], -1), *part.split([32, 16, 32], -1), torch.ones(512, 512)]
        out, log_sums = torch_npu.atb.npu_ring_mla(
            *(x.half().npu() for x in tensors),
            *(ints(lengths), HEADS, HEADS),
            qk_scale=SCALE,
            mask_type=mask_type,
            **earlier,
        )
        earlier = {"pre_out": out, "prev_lse": log_sums, "calc_type": "calc_type_default"}
    joined = list(map(torch.cat, zip(parts[0].split(KEY_LENGTHS), parts[1].split(QUERY_LENGTHS))))
    keys, values = zip(*(x.split([48, 32], -1) for x in joined))
    expected = attend(query, QUERY_LENGTHS, keys, values)
    assert_close(out, expected[0])
    assert_close(log_sums, expected[1].T)


def rotated(x, cos, sin):
    first, second = x.double().chunk(2, -1)
    return x * cos[:, None] + torch.cat([-second, first], -1) * sin[:, None]


@pytest.mark.usefixtures("internal_formats")
def test_the_projections_before_latent_attention():
    x, slots, (cos, sin) = randn(3, 64), ints([17, -1, 2]), randn(2, 3, 64)
    down = randn(64), randn(64), int8s(512 + 64 + 32, 64), torch.rand(608) / 500
    up = randn(32), randn(32), int8s(2 * (16 + 64), 32), torch.rand(160) / 500
    gamma, absorbing = randn(512), randn(2, 16, 512) / 4

    def project(x, gamma, beta, weight, column_scale):
        levels, scale = by_token(rms_norm(x, gamma, 1e-5) + beta)
        return levels.round() @ weight.double().T * column_scale * scale[:, None]

    latent, key_rope, low = project(x, *down).split([512, 64, 32], -1)
    query, query_rope = project(low, *up).view(3, 2, 80).split([16, 64], -1)
    caches = [torch.zeros(2, PAGE, 1, width).half().npu() for width in (512, 64)]
    outs = [torch.empty(3, 2, width).half().npu() for width in (512, 64)]
    weights = [tiled(w[None]) if w.dim() == 2 else w.npu() for w in (*down, *up)]
    torch_npu.atb.npu_mla_preprocess(
        *(x.npu(), *weights, gamma.npu(), cos.npu(), sin.npu(), absorbing.npu()),
        *(*caches, slots.npu()),
        q_out0=outs[0],
        kv_cache_out0=caches[0],
        q_out1=outs[1],
        kv_cache_out1=caches[1],
    )
    assert_close(outs[0], torch.einsum("thd,hdl->thl", query, absorbing.double()))
    assert_close(outs[1], rotated(query_rope, cos, sin))
    rows = rms_norm(latent, gamma, 1e-5)[:, None], rotated(key_rope[:, None], cos, sin)
    for cache, tokens in zip(caches, rows):
        expected = torch.zeros(2 * PAGE, *tokens.shape[1:], dtype=torch.float64)
        expected[[17, 2]] = tokens[[0, 2]]
        assert_close(cache.flatten(0, 1), expected)


@pytest.mark.usefixtures("internal_formats")
@pytest.mark.parametrize("stored", [torch.Tensor.npu, tiled])
def test_what_is_written_to_a_cache_is_read_back(stored):
    table, tokens = page_table(), randn(2, sum(KEY_LENGTHS), 2, WIDTH)
    slots = torch.cat(cached(torch.arange(12 * PAGE).view(12, PAGE), table)).int()
    caches = [stored(torch.zeros(12, PAGE, 2, WIDTH).half()) for _ in tokens]
    torch_npu._npu_reshape_and_cache(*tokens.npu(), *caches, slots.npu())
    expected = torch.zeros(12 * PAGE, 2, WIDTH).half().index_copy(0, slots.long(), tokens[1])
    assert caches[1].cpu().equal(stored(expected.view(12, PAGE, 2, WIDTH)).cpu())
    key, value = (torch.empty_like(each).npu() for each in tokens)
    load = torch_npu.atb.npu_paged_cache_load
    load(*caches, table.npu(), ints(KEY_LENGTHS).npu(), key=key, value=value)
    assert torch.stack([key, value]).cpu().equal(tokens)


def test_rotary_embedding():
    positions, table, query, key = ints([4, 0, 2]), randn(5, WIDTH), randn(3, 128), randn(3, 64)
    cos, sin = (half.repeat(1, 2) for half in table[positions].double().chunk(2, -1))
    apart = torch.arange(WIDTH).view(-1, 2).T.flatten()
    for halves, order in [(True, torch.arange(WIDTH)), (False, apart)]:
        q, k = query.npu(), key.npu()
        torch_npu._npu_rotary_embedding(positions.npu(), q, k, WIDTH, table.npu(), halves)
        for got, x in [(q.cpu(), query), (k.cpu(), key)]:
            got, x = (each.view(3, -1, WIDTH)[..., order] for each in (got, x))
            assert_close(got, rotated(x, cos, sin))


def test_a_product_is_added_in_float32():
    x, weight, total = randn(40, 8), randn(40, 24), torch.randn(8, 24)
    out = total.npu()
    torch_npu._npu_matmul_add_fp32(x.npu(), weight.npu(), out)
    assert_close(out, total + x.double().T @ weight.double(), 1e-5)


def test_quantisation_alone_and_after_a_norm():
    x, gamma, beta, scale = randn(5, 64), randn(64), randn(64), torch.tensor([0.02]).half()
    out, offset = int8s(5, 64).npu(), int8s(1) // 8
    torch_npu._npu_quantize_per_tensor(x.npu(), scale.npu(), offset.npu(), out)
    assert_levels(out.cpu(), x.double() / scale + offset)
    torch_npu._npu_quant_rms_norm(*(t.npu() for t in (x, gamma, beta, scale, offset)), out, 1e-6)
    assert_levels(out.cpu(), (rms_norm(x, gamma) + beta) / scale + offset)


def within_best_groups(scores, summed, others):
    groups = scores.view(len(scores), 4, -1)
    merit = groups.topk(summed).values.sum(-1)
    return groups.where((merit >= merit.topk(2).values[:, -1:])[..., None], others).flatten(1)


@pytest.mark.parametrize("summed", [1, 3])
def test_experts_are_chosen_within_the_best_groups(summed):
    x, bias = torch.randn(6, 32), torch.randn(32) / 4
    scores = x.half().npu()
    torch_npu._npu_group_topk(scores, k=2, group_num=4, n=summed)
    assert_close(scores, within_best_groups(x.half().double(), summed, 0), 0)

    gate = {"group_num": 4, "group_topk": 2, "n": summed, "k": 3, "scale": 2.5}
    weights, experts = on_npu(torch_npu.atb.npu_fused_add_topk_div, x, bias, **gate)
    chosen = within_best_groups(x.sigmoid() + bias, summed, -math.inf).topk(3).indices
    assert experts.long().equal(chosen)
    assert_close(
        weights, 2.5 * torch.nn.functional.normalize(x.double().sigmoid().gather(1, chosen), 1)
    )

    copies = {"mapping_num": ints([2] * 32), "mapping_table": torch.arange(96).int().view(32, 3)}
    _, mapped = on_npu(
        torch_npu.atb.npu_fused_add_topk_div, x, bias, enable_expert_mapping=True, **gate | copies
    )
    assert (mapped // 3).long().equal(chosen)
    assert set(itertools.chain(*(mapped % 3).tolist())) == {0, 1}


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"context_lens": ints([49, 1, 1])}, "must lie within the 48 keys"),
        ({"num_kv_heads": 4}, "keyCache must have 4 heads"),
        ({"query": randn(3, HEADS, WIDTH, dtype=torch.bfloat16).npu}, "DT_BFLOAT16"),
    ],
)
def test_a_refusal_prints_its_cause(change, cause, capfd):
    query, cache = randn(3, HEADS, WIDTH).npu(), randn(12, PAGE, 2, WIDTH).npu()
    call = {"query": query, "key_cache": cache, "value_cache": cache, "out": query.clone()}
    call |= SIZES | {"block_table": page_table().npu(), "context_lens": ints(KEY_LENGTHS)}
    call |= {name: value() if callable(value) else value for name, value in change.items()}
    with pytest.raises(RuntimeError):
        torch_npu._npu_paged_attention(**call)
    assert cause in capfd.readouterr().err
