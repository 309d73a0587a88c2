import torch

from . import Judged, case, gradients, rand, randint, randn

HALF = torch.float16


def placed(names, **given):
    """Inputs in the order of `names`, with None for those left out."""
    assert given.keys() <= set(names.split())
    return [given.get(name) for name in names.split()]


def scores_of(q, k, scale=1.0, bias=0.0, hidden=None):
    """Operands are [batch, heads, length, width]."""
    k = k.float().repeat_interleave(q.shape[1] // k.shape[1], 1)
    scores = q.float() @ k.mT * scale + bias
    return scores if hidden is None else scores.masked_fill(hidden, -torch.inf)


def attend(q, k, v, kept=1.0, **options):
    v = v.float().repeat_interleave(q.shape[1] // v.shape[1], 1)
    return ((scores_of(q, k, **options).softmax(-1) * kept) @ v).to(q.dtype)


def statistics(scores):
    largest = scores.amax(-1, keepdim=True)
    total = (scores - largest).exp().sum(-1, keepdim=True)
    return [each.expand(*each.shape[:-1], 8) for each in (largest, total)]


def merged(heads):
    return heads.transpose(1, 2).flatten(2)


def outside(rows, columns, before, after):
    distance = torch.arange(columns) - torch.arange(rows)[:, None]
    return (distance < -before) | (distance > after)


def bits(flags):
    return (flags.reshape(-1, 8) << torch.arange(8)).sum(1).to(torch.uint8)


# Training

FLASH = "q k v pse drop padding mask prefix q_ends k_ends"
FLASH_GRAD = "q k v dy pse drop padding mask max sum softmax out prefix q_ends k_ends"
FUSION = "q k v pse padding mask q_ends k_ends sink"
FUSION_GRAD = "q k v dy pse padding mask max sum softmax out seed offset q_ends k_ends sink"


def flash_cases(forward, operands, saved, pse=None, more=None, **attributes):
    """The type and its gradient. `forward` takes the operands, and then any `pse`."""
    differentiated = [*operands, *([] if pse is None else [pse])]
    out, dy, *expected = gradients(forward, *differentiated)
    given = dict(zip("qkv", operands), pse=pse, **(more or {}))
    nothing = out.new_empty(0)
    case("FlashAttentionScore", placed(FLASH, **given), [*saved, nothing, out], **attributes)
    inputs = placed(FLASH_GRAD, **given, dy=dy, max=saved[0], sum=saved[1], out=out)
    case("FlashAttentionScoreGrad", inputs, [*expected, nothing][:4], **attributes)
    if "drop" not in given:
        fusion_cases(given, dy, out, saved, [*expected, nothing][:4], **attributes)


def fusion_cases(given, dy, out, saved, expected, scale=1.0, **attributes):
    """The same through the types that torchair finds by the name of torch_npu's operator."""
    given = dict(given)
    if prefix := given.pop("prefix", None):
        attributes["prefix"] = prefix
    if attributes["input_layout"] == "TND":
        attributes["softmax_layout"] = "same_as_input"
    inputs, no_seed = placed(FUSION, **given), torch.zeros(1, dtype=torch.int64)
    outputs = [out, *saved, out.new_empty(0), no_seed, no_seed]
    case("NpuFusionAttentionV3", inputs, outputs, scale=scale, **attributes)
    inputs = placed(FUSION_GRAD, **given, dy=dy, max=saved[0], sum=saved[1], out=out)
    outputs = [*expected, torch.zeros(())][:5]
    case("NpuFusionAttentionGradV3", inputs, outputs, scale_value=scale, **attributes)


q, k, v = randn(2, 2, 4, 8), randn(2, 1, 4, 8), randn(2, 1, 4, 8)
pse, keep, band = randn(2, 2, 4, 4), randint(0, 2, 2, 2, 4, 4), outside(4, 4, 1, 0)
flash_cases(
    lambda q, k, v, pse: attend(q, k, v, keep / 0.5, scale=0.25, bias=pse / 4, hidden=band),
    [q, k, v],
    statistics(scores_of(q, k, 0.25, pse / 4, band)),
    pse,
    {"drop": bits(keep), "mask": band},
    scale_value=0.25,
    keep_prob=0.5,
    pre_tockens=1,
    next_tockens=0,
    head_num=2,
    input_layout="BNSD",
)


def scores_with_sink(q, k, pse, sink):
    """The sink is one more key, whose value is zero."""
    scores = scores_of(q, k, 0.25, pse / 4, outside(4, 4, 1, 1))
    return torch.cat([scores, sink[:, None, None].expand(2, 2, 4, 1)], -1)


sink = randn(2)
out, dy, *expected = gradients(
    lambda q, k, v, *rest: scores_with_sink(q, k, *rest).softmax(-1)[..., :4] @ v,
    q,
    k,
    v,
    pse,
    sink,
)
fusion_cases(
    {"q": q, "k": k, "v": v, "pse": pse, "mask": outside(4, 4, 1, 1), "sink": sink},
    dy,
    out,
    statistics(scores_with_sink(q, k, pse, sink)),
    expected,
    scale=0.25,
    pre_tockens=1,
    next_tockens=1,
    head_num=2,
    input_layout="BNSD",
)

past_prefix = outside(4, 4, 4, 0) & (torch.arange(4) >= 2)
flash_cases(
    lambda *x: merged(
        attend(*(each.unflatten(2, (-1, 8)).transpose(1, 2) for each in x), hidden=past_prefix)
    ),
    [merged(each).half() for each in (q / 4, k, v)],
    statistics(scores_of((q / 4).half(), k.half(), hidden=past_prefix)),
    more={"mask": past_prefix.expand(2, 1, 4, 4), "prefix": (2, 2)},
    head_num=2,
    input_layout="BSH",
    sparse_mode=5,
)

# Two sequences, of one token and of three, under a single head.
apart = (torch.arange(4) > 0) != (torch.arange(4) > 0)[:, None]
packed = [randn(4, 1, 8) for _ in range(3)]
as_heads = [each.transpose(0, 1)[None] for each in packed]
flash_cases(
    lambda *x: attend(*(each.transpose(0, 1)[None] for each in x), hidden=apart)[0].transpose(0, 1),
    packed,
    [each.reshape(4, 1, 8) for each in statistics(scores_of(*as_heads[:2], hidden=apart))],
    more={"q_ends": (1, 4), "k_ends": (1, 4)},
    head_num=1,
    input_layout="TND",
)

# Inference

q, k, v = (randn(2, heads, 4, 8, dtype=HALF) for heads in (4, 2, 2))
pse = randn(2, 4, 4, 4, dtype=HALF)
heads = {"num_heads": 4, "num_key_value_heads": 2, "input_layout": "BNSD"}
triangle = outside(2048, 2048, 2048, 0)
out_scale, out_offset = torch.tensor([20.0]), torch.tensor([3.0])


def quantised(out):
    """Rounding on the way may move a value to the next level."""
    levels = out.float() * out_scale + out_offset
    return Judged(out.to(torch.int8), lambda actual: (actual - levels).abs().max() < 0.6)


PROMPT = "q k v pse mask q_lengths k_lengths _ _ _ scale offset"
case(
    "PromptFlashAttention",
    [q, k, v, pse, outside(4, 4, 1, 1)],
    attend(q, k, v, scale=0.25, bias=pse, hidden=outside(4, 4, 1, 1)),
    scale_value=0.25,
    pre_tokens=1,
    next_tokens=1,
    **heads,
)
short = attend(q[:, :, :2], k[:, :, :3], v[:, :, :3], hidden=outside(2, 3, 4, 1))
case(
    "PromptFlashAttention",
    placed(PROMPT, q=q, k=k, v=v, mask=triangle, q_lengths=(2, 2), k_lengths=(3, 3)),
    torch.cat([short, torch.zeros_like(short)], 2),
    sparse_mode=3,
    **heads,
)
case(
    "PromptFlashAttention",
    placed(PROMPT, q=merged(q), k=merged(k), v=merged(v), scale=out_scale, offset=out_offset),
    quantised(merged(attend(q, k, v))),
    num_heads=4,
    num_key_value_heads=2,
)

one = q[:, :, :1]
k8, v8 = (randint(-9, 9, 2, 2, 4, 8, dtype=torch.int8) for _ in range(2))
factors, shifts = (rand(2, 2, 1, 8) / 8).half(), randint(-2, 3, 2, 2, 1, 8).half()
real_k, real_v = ((each + shifts[i]) * factors[i] for i, each in enumerate((k8, v8)))
table = torch.tensor([[1], [0]], dtype=torch.int32)
first_key = (torch.arange(4) == 0).expand(2, 1, 1, 4)

INCRE = "q k v pse mask lengths _ _ _ scale offset factors shifts table"
case(
    "IncreFlashAttention",
    [one, list(k.split(1)), list(v.split(1)), pse[:, :, :1], first_key],
    attend(one, k, v, scale=0.25, bias=pse[:, :, :1], hidden=first_key),
    scale_value=0.25,
    **heads,
)
case(
    "IncreFlashAttention",
    placed(
        INCRE, q=one, k=[k8], v=[v8], lengths=(3, 3), factors=factors, shifts=shifts, table=table
    ),
    attend(one, real_k.flip(0)[:, :, :3], real_v.flip(0)[:, :, :3]),
    block_size=4,
    **heads,
)
case(
    "IncreFlashAttention",
    placed(INCRE, q=one, k=[k], v=[v], scale=out_scale, offset=out_offset),
    quantised(attend(one, k, v)),
    **heads,
)

FUSED = """q k v pse mask q_lengths k_lengths _ _ _ scale offset factors shifts table _ _ k_factors
k_shifts v_factors v_shifts shared_k shared_v shared_length q_rope k_rope _ _ sink"""


def fused_case(expected, attributes=None, q=q, k=k, v=v, **given):
    inputs = placed(FUSED, q=q, k=[k], v=[v], **given)
    case("FusedInferAttentionScore", inputs, expected, **heads, **(attributes or {}))


options = {"scale": 0.25, "bias": pse, "hidden": outside(4, 4, 1, 0)}
fused_case(
    [attend(q, k, v, **options), scores_of(q, k, **options).logsumexp(-1, keepdim=True)],
    {"scale": 0.25, "pre_tokens": 1, "next_tokens": 0, "sparse_mode": 4, "softmax_lse_flag": True},
    pse=pse,
    mask=triangle,
    q_lengths=(4, 4),
)
fused_case([quantised(attend(q, k, v)), torch.empty(0)], scale=out_scale, offset=out_offset)
by_head = factors[..., :1].contiguous(), shifts[..., :1].contiguous()
real_k, real_v = ((each + by_head[1][i]) * by_head[0][i] for i, each in enumerate((k8, v8)))
fused_case(
    attend(q, real_k.flip(0)[:, :, :3], real_v.flip(0)[:, :, :3]),
    {"block_size": 4, "antiquant_mode": 2},
    k=k8,
    v=v8,
    k_lengths=(3, 3),
    factors=by_head[0],
    shifts=by_head[1],
    table=table,
)
fused_case(
    attend(q, real_k, real_v),
    {"key_antiquant_mode": 2, "value_antiquant_mode": 2},
    k=k8,
    v=v8,
    k_factors=by_head[0][0],
    k_shifts=by_head[1][0],
    v_factors=by_head[0][1],
    v_shifts=by_head[1][1],
)
shared = randn(1, 2, 3, 8, dtype=HALF), randn(1, 2, 3, 8, dtype=HALF)
whole = (torch.cat([s[:, :, :2].expand(2, -1, -1, -1), own], 2) for s, own in zip(shared, (k, v)))
fused_case(attend(q, *whole), shared_k=shared[0], shared_v=shared[1], shared_length=(2,))
q_rope, k_rope, sink = randn(2, 4, 4, 2, dtype=HALF), randn(2, 2, 4, 2, dtype=HALF), randn(4)
scores = scores_of(torch.cat([q, q_rope], 3), torch.cat([k, k_rope], 3))
weights = torch.cat([scores, sink[:, None, None].expand(2, 4, 4, 1)], 3).softmax(3)[..., :4]
fused_case(
    (weights @ v.float().repeat_interleave(2, 1)).half(), q_rope=q_rope, k_rope=k_rope, sink=sink
)

# With every score in memory


def rows(heads):
    return merged(heads).flatten(0, 1)


q, k, v, bias = randn(2, 2, 4, 3), randn(2, 2, 4, 3), randn(2, 2, 4, 3), randn(2, 1, 4, 4)
weights, quarter = scores_of(q, k, 0.25, bias).softmax(-1), torch.tensor(0.25)
for mask, kept, probability in (None, 1.0, 1.0), (keep.flatten().to(torch.uint8), keep * 2, 0.5):
    out, dy, dq, dk, dv = gradients(
        lambda *x, m=kept: attend(*x, m, scale=0.25, bias=bias), q, k, v
    )
    case(
        "AttentionScore",
        [q, k, v, bias, quarter, mask],
        [rows(out), weights],
        keep_prob=probability,
    )
    case(
        "AttentionScoreGrad",
        [weights, dy, v, k, q, quarter, mask],
        [rows(dv), rows(dq), rows(dk)],
        keep_prob=probability,
    )
halves = [each.half() for each in (q, k, v, bias, quarter)]
case(
    "AttentionScore", halves, [rows(attend(q, k, v, scale=0.25, bias=bias)).half(), weights.half()]
)

x, kernels, biases = randn(4, 3), [randn(3, 5) for _ in range(3)], [randn(5) for _ in range(3)]
_, dy, dx, *of_parameters = gradients(
    lambda x, *p: torch.stack([x @ w + b for w, b in zip(p[:3], p[3:])]), x, *kernels, *biases
)
case("AttentionQKVGradX", [x, *dy, *kernels], x + dx)
case("AttentionQKVGradW", [x, *dy], of_parameters)


def multi_head(xq, xk, xv, wq, wk, wv, wo, bq, bk, bv, bo):
    q, k, v = (
        (x @ w.T + b).reshape(2, 4, 2, 3).transpose(1, 2)
        for x, w, b in ((xq, wq, bq), (xk, wk, bk), (xv, wv, bv))
    )
    q = q / 3**0.5
    weights = (q @ k.mT + bias).softmax(-1)
    context = rows(weights * keep * 2 @ v)
    return context @ wo.T + bo, q, k, v, weights, weights * keep * 2, context


xs, ws, bs = ([randn(*s) / 2 for _ in range(n)] for n, s in ((3, (8, 6)), (4, (6, 6)), (4, (6,))))
y, *saved = multi_head(*xs, *ws, *bs)
_, dy, *each = gradients(lambda *x: multi_head(*x)[0], *xs, *ws, *bs)
sizes = {"attn_head_num": 2, "attn_dim_per_head": 3, "src_len": 4, "tgt_len": 4, "keep_prob": 0.5}
case(
    "MultiHeadAttention",
    [*xs, *ws[:3], bias, ws[3], *bs, bits(keep)],
    [y, bits(keep), *saved],
    softmax_use_float=True,
    **sizes,
)
case(
    "MultiHeadAttentionGrad",
    [*xs, *ws, *saved, dy, bits(keep)],
    [*each[3:7], *each[:3], *(b[None] for b in each[7:])],
    **sizes,
)
