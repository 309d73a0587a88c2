"""Fused attention, as a card refused it in a public report or does by the manual."""

import pytest
import torch
import torch_npu

from tests.rules.cases import Case, Sound, attend, heads


def fusion_attention(query, key, value, hidden):
    return torch_npu.npu_fusion_attention(query, key, value, 2, "BNSD", atten_mask=hidden)[0]


def packed_attention(query, key, value, length):
    lengths = {"actual_seq_lengths": [length], "actual_seq_lengths_kv": [length]}
    return torch_npu.npu_fused_infer_attention_score(
        query, key, value, num_heads=2, input_layout="TND", **lengths
    )[0]


def packed_reference(query, key, value, length):
    return attend(*(x.transpose(0, 1) for x in (query, key, value))).transpose(0, 1)


def batched_attention(query, key, value, lengths):
    return torch_npu.npu_fused_infer_attention_score(
        query, key, value, num_heads=2, input_layout="BNSD", actual_seq_lengths_kv=lengths
    )[0]


def short_mask(*shape):
    """A padding mask that lacks the axis of the queries."""
    padding = torch.arange(6) > 3
    return Case(
        "561103.*EZ9999.*unsupported atten_mask shape",
        fusion_attention,
        (*heads(2, 2, 6, 16), padding.expand(shape).contiguous()),
        (*heads(2, 2, 6, 16), padding.expand(2, 1, 6, 6).contiguous()),
        attend,
    )


def padded_training_attention(query, key, value, ends):
    lengths = {"actual_seq_qlen": ends, "actual_seq_kvlen": ends}
    return torch_npu.npu_fusion_attention(query, key, value, 2, "TND", **lengths)[0][: ends[0]]


def attend_to_halves(query, both, prepare):
    key, value = map(prepare, both.chunk(2, -1))
    return packed_attention(query, key, value, 8)


def attend_to_halves_v2(query, both, prepare):
    key, value = map(prepare, both.chunk(2, -1))
    lengths = {"actual_seq_qlen": [8], "actual_seq_kvlen": [8]}
    return torch_npu.npu_fused_infer_attention_score_v2(
        query, key, value, num_query_heads=2, input_layout="TND", **lengths
    )[0]


def strided_keys(function):
    query, both = heads(8, 2, 128)[0], heads(8, 2, 256)[1]
    return Case(
        "must be contiguous.*with strides",
        function,
        (query, both, lambda x: x),
        (query, both, torch.Tensor.contiguous),
        lambda query, both, prepare: packed_reference(query, *both.chunk(2, -1), 8),
    )


def paged_attention(query, key, value, table):
    """Each of two tokens attends to a page."""
    lengths = {"actual_seq_lengths": [1, 2], "actual_seq_lengths_kv": [16, 16]}
    pages = {"block_table": table, "block_size": 16}
    return torch_npu.npu_fused_infer_attention_score(
        query, key, value, num_heads=1, input_layout="TND", **lengths, **pages
    )[0]


def training(**call):
    return torch_npu.npu_fusion_attention(head_num=2, input_layout="BNSD", **call)[0]


def prompt(query, **call):
    layout = {"num_heads": query.shape[1], "num_key_value_heads": 1, "input_layout": "BNSD"}
    return torch_npu.npu_prompt_flash_attention(query, next_tokens=2**31 - 1, **layout, **call)


def with_bias(query, key, value, pse=0, pse_shift=0):
    return (query @ key.mT + pse + pse_shift).softmax(-1) @ value


def decode(**call):
    """One token attends to the first 16 slots of its one page."""
    layout = {"num_heads": 1, "input_layout": "BSND", "actual_seq_lengths_kv": [16]}
    return torch_npu.npu_fused_infer_attention_score(**layout, **call)[0]


def latent(**call):
    return torch_npu.npu_fused_infer_attention_score(num_heads=1, input_layout="BNSD", **call)[0]


def latent_reference(query, key, value, query_rope, key_rope):
    return attend(torch.cat([query, query_rope], -1), torch.cat([key, key_rope], -1), value)


def named(*shape, names=("query", "key", "value")):
    return dict(zip(names, heads(*shape), strict=False))


def pages(*shape):
    return named(*shape, names=("key", "value"))


def rotary_parts(width):
    return named(1, 1, 2, width, names=("query_rope", "key_rope"))


BIAS = heads(1, 2, 16, 16)[0]
TRAINING = Sound(training, with_bias, **named(1, 2, 16, 16), pse=BIAS)
PROMPT = Sound(prompt, with_bias, query=BIAS, **pages(1, 1, 16, 16), pse_shift=BIAS)
DECODING = Sound(
    decode,
    lambda query, key, value, **_: attend(query, key, value),
    query=heads(1, 1, 1, 16)[2],
    **pages(1, 16, 16),
    block_table=torch.tensor([[0]]).int(),
    block_size=16,
)
LATENT = Sound(latent, latent_reference, **named(1, 1, 2, 128), **rotary_parts(64))
PAGED = (heads(2, 1, 128)[0], *heads(2, 16, 128)[1:])

CASES = {
    "huggingface/diffusers#13490": short_mask(2, 1, 1, 6),
    "huggingface/diffusers#14380": short_mask(2, 2, 1, 6),
    "vllm-project/vllm-omni#845": short_mask(1, 6),
    "vllm-project/vllm-ascend#6076": Case(
        "561002.*queryT must be equal to the last element",
        packed_attention,
        (*heads(8, 2, 128), 5),
        (*heads(8, 2, 128), 8),
        packed_reference,
    ),
    # The report was of 256, which vllm-ascend has since begun to send to cards.
    "vllm-project/vllm-ascend#9632": Case(
        "561002.*192, 128 or 64.*320",
        packed_attention,
        (*heads(8, 2, 320), 8),
        (*heads(8, 2, 256), 8),
        packed_reference,
    ),
    "vllm-project/vllm-ascend#8107": Case(
        "561002.*at least the batch size",
        batched_attention,
        (*heads(3, 2, 4, 16), [4, 4]),
        (*heads(3, 2, 4, 16), [4, 4, 4]),
        lambda query, key, value, lengths: attend(query, key, value),
    ),
    "vllm-project/vllm-ascend#5397": Case(
        "561002.*keyT and valueT must be equal to the last element",
        packed_attention,
        (heads(5, 2, 128)[0], *heads(8, 2, 128)[1:], 5),
        (*heads(5, 2, 128), 5),
        packed_reference,
    ),
    "vllm-project/vllm-ascend#10769": Case(
        "561002.*block table shape should",
        paged_attention,
        (*PAGED, torch.tensor([[0]]).int()),
        (*PAGED, torch.tensor([[0], [1]]).int()),
        lambda query, key, value, table: attend(query, key, value),
    ),
    "vllm-project/vllm-ascend#10956": Case(
        "or end with 0",
        padded_training_attention,
        (*heads(8, 2, 16), [5]),
        (*heads(8, 2, 16), [5, 0]),
        lambda query, key, value, ends: packed_reference(query[:5], key[:5], value[:5], 5),
    ),
    "vllm-project/vllm-ascend#11790": strided_keys(attend_to_halves),
    "vllm-project/vllm-ascend#13456": strided_keys(attend_to_halves_v2),
    "manual, wide values": TRAINING.but("value's head size", value=heads(1, 2, 16, 32)[0]),
    "manual, bias in training": TRAINING.but("pse must have the type", pse=torch.float32),
    "manual, bias of a prompt": PROMPT.but("pseShift must have the type", pse_shift=torch.bfloat16),
    "manual, heads for a key": PROMPT.but(
        "cannot be larger than 64", query=heads(1, 65, 16, 16)[0], pse_shift=None
    ),
    "manual, causal without a mask": PROMPT.but("attenMask must be given", sparse_mode=3),
    "manual, large pages": DECODING.but("larger than 1024", **pages(1, 2048, 16), block_size=2048),
    "manual, int8 pages": DECODING.but("multiple of 32", key=torch.int8, value=torch.int8),
    "manual, pages by heads": DECODING.but("cannot have 4 dimensions", **pages(1, 1, 16, 16)),
    "manual, mask of pages": DECODING.but(
        "a column for each slot",
        block_table=torch.tensor([[0, 0]]).int(),
        atten_mask=torch.zeros(1, 1, 1, 16).bool(),
    ),
    "manual, latent heads": LATENT.but("must be 512 or 128", **named(1, 1, 2, 64)),
    "manual, latent rotary part": LATENT.but("that of queryRope 64", **rotary_parts(32)),
}


@pytest.mark.parametrize("source", CASES)
def test_the_call_is_refused_and_its_twin_is_right(source):
    CASES[source].verify()
