"""Quantising, dequantising, and products of quantised matrices."""

import pytest
import torch
import torch_npu
from against_cpu import check, quick, sample
from hypothesis import given
from hypothesis import strategies as st

sides = st.integers(1, 40)


def levels(*shape, seed=0):
    return sample(*shape, dtype=torch.int8, seed=seed)


def test_static_quantisation_saturates():
    x, scale, zero = sample(5, 8) * 50, torch.linspace(0.25, 2, 8), levels(8).int()

    def divided(x, scale, zero, *_):
        return ((x / scale).round() + zero).clamp(-128, 127)

    def multiplied(x, scale, zero, *_):
        return (x * scale + zero).round().clamp(-128, 127)

    check(torch_npu.npu_quantize, x, scale, zero, torch.qint8, 1, reference=divided)
    check(
        torch_npu.npu_quantize, x, scale, zero.float(), torch.qint8, -1, False, reference=multiplied
    )


def test_four_bits_there_and_back():
    def there_and_back(x, one):
        packed = torch_npu.npu_quantize(x, one, None, torch.quint4x2, -1, False)
        return torch_npu.npu_anti_quant(packed, one / 2, offset=one)

    check(
        there_and_back,
        levels(3, 16).float(),
        torch.ones(1),
        reference=lambda x, _: (x.clamp(-8, 7) + 1) / 2,
    )


def test_dynamic_quantisation():
    def reference(x, smooth_scales):
        scale = (x * smooth_scales).abs().amax(-1) / 127
        return (x * smooth_scales / scale[..., None]).nan_to_num().round(), scale

    x = sample(2, 5, 33).half()
    x[0, 1] = 0
    check(torch_npu.npu_dynamic_quant, x, smooth_scales=sample(33).half(), reference=reference)


def test_an_asymmetric_range_is_used_whole():
    x = sample(4, 50).half() + 3
    values, scale, offset = (t.cpu() for t in torch_npu.npu_dynamic_quant_asymmetric(x.npu()))
    assert (values.amin(1) == -128).all() and (values.amax(1) == 127).all()
    assert (((values - offset[:, None]) * scale[:, None] - x).abs() <= 0.501 * scale[:, None]).all()


def test_fake_quantisation():
    def per_channel(x, zero):
        scale = torch.tensor([0.125, 0.25, 0.5], device=x.device)
        return torch.fake_quantize_per_channel_affine(x.float(), scale, zero, 1, 0, 15)

    check(per_channel, sample(4, 3, 5), torch.tensor([8, 3, 0], dtype=torch.int32), grad=True)


@quick
@given(sides, sides, sides, st.sampled_from([torch.int32, torch.float32]))
def test_quant_matmul(rows, depth, columns, bias_type):
    def reference(x, weight, scale, pertoken_scale, bias, **_):
        early, late = (0, bias) if bias.is_floating_point() else (bias, 0)
        return (x.double() @ weight.double() + early) * scale * pertoken_scale[:, None] + late

    operands = levels(rows, depth), levels(depth, columns, seed=1), sample(columns)
    options = {"pertoken_scale": sample(rows), "bias": sample(columns, dtype=bias_type)}
    check(
        torch_npu.npu_quant_matmul,
        *operands,
        **options,
        output_dtype=torch.bfloat16,
        reference=reference,
    )


def test_a_packed_scale_carries_its_offset():
    def fused(x, weight, scale, offset):
        return torch_npu.npu_quant_matmul(x, weight, torch_npu.npu_trans_quant_param(scale, offset))

    def reference(x, weight, scale, offset):
        return (x.double() @ weight.double() * scale + offset).round().clamp(-128, 127)

    operands = (
        levels(5, 9),
        levels(9, 3, seed=1),
        torch.tensor([0.25, -1.5, 2]),
        torch.tensor([-7.0, 0, 100]),
    )
    check(fused, *operands, reference=reference)
    check(
        lambda *a: torch_npu.npu_quant_matmul(*a[:3], offset=a[3]), *operands, reference=reference
    )


def test_long_integer_sums_are_exact():
    x, weight = 118 + levels(3, 5000), 118 + levels(5000, 4, seed=1)
    got = torch_npu.npu_quant_matmul(
        x.npu(), weight.npu(), torch.ones(1).npu(), output_dtype=torch.int32
    )
    assert torch.equal(got.cpu(), x.int() @ weight.int())


@pytest.mark.parametrize("packing", ["none", "columns", "depth"])
@pytest.mark.parametrize("group", [0, 32])
def test_weight_only_matmul(packing, group):
    def fused(x, weight, scale, offset, bias):
        pack = torch_npu.npu_convert_weight_to_int4pack
        if packing == "columns":
            weight = pack(weight.int().contiguous())
        elif packing == "depth":
            weight = pack(weight.int().T.contiguous()).T
        return torch_npu.npu_weight_quant_batchmatmul(
            x, weight, scale, offset, None, None, bias, group
        )

    def reference(x, weight, scale, offset, bias):
        row = torch.arange(72) // (group or 72)
        return x @ ((weight + offset[row]) * scale[row]) + bias

    scale, offset = (levels(3 if group else 1, 16, seed=seed).half() / 8 for seed in (1, 2))
    operands = sample(5, 72).half(), levels(72, 16).clamp(-8, 7), scale, offset, sample(16).half()
    check(fused, *operands, reference=reference)


@pytest.mark.parametrize("transposed", [False, True])
def test_integer_sums_over_the_whole_range_with_cached_weights(transposed):
    generator = torch.Generator().manual_seed(0)
    x, weight = (torch.randint(-128, 128, (n, 301), generator=generator).char() for n in (37, 150))
    on_card = weight.npu().T if transposed else weight.T.contiguous().npu()
    for turn in range(5):
        if turn == 3:
            on_card[7].fill_(-128)
            weight[:, 7] = -128
        got = torch_npu.npu_quant_matmul(
            x.npu(), on_card, torch.ones(1).npu(), output_dtype=torch.int32
        )
        assert torch.equal(got.cpu(), x.int() @ weight.T.int())


def test_refusals():
    x, weight = levels(4, 8).npu(), levels(8, 6).npu()
    with pytest.raises(RuntimeError, match="scale must have 1 or 6 values"):
        torch_npu.npu_quant_matmul(x, weight, torch.ones(5).npu())
