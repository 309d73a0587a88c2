"""Casts, moves and quantisers. test_tiny_floats.py runs these as a 950.

PyTorch's cpu judges the casts of the types that it has.
"""

import itertools
import math

import pytest
import torch
import torch.nn.functional as F
import torch_npu

from tests.ops.fused import on_npu, refused, rms_norm
from tests.ops.tiny_float_judge import (
    BYTES,
    E1M2,
    E2M1,
    E4M3,
    E5M2,
    E8M0,
    HIF8,
    _arithmetic_alone,  # noqa: F401
    _seeded,  # noqa: F401
    assert_microscaled,
    assert_nearest,
    assert_same,
    assert_sums,
    critical_floats,
    decoded,
    each,
    microscaled,
    mx_scales,
    nearest,
    operand,
    top,
)


@each(E4M3, E5M2, E8M0)
def test_casts_are_those_of_the_cpu(dtype):
    halves = torch.arange(-(1 << 15), 1 << 15).short()
    integers = torch.arange(-600, 600)
    sources = [critical_floats(), halves.view(torch.half), halves.view(torch.bfloat16)]
    for source in [*sources, integers, integers.char(), integers > 0]:
        got, expected = on_npu(lambda x: x.to(dtype), source), source.to(dtype)
        assert_same(got, expected)
        numbers = ~expected.float().isnan()
        assert got.view(torch.uint8)[numbers].equal(expected.view(torch.uint8)[numbers])
    every = BYTES.view(dtype)
    for wider in torch.float32, torch.half, torch.bfloat16, torch.bool, E4M3, E5M2:
        assert_same(on_npu(lambda x, wider=wider: x.to(wider), every), every.to(wider))


@each(HIF8, E2M1, E1M2)
def test_casts_of_the_types_that_the_cpu_lacks(dtype):
    every = on_npu(torch_npu.npu_dtype_cast, BYTES, torch.float32, input_dtype=dtype)
    assert_same(every, decoded(BYTES, dtype))
    x = critical_floats()
    expected = nearest(x.nan_to_num(0), dtype)
    if dtype == HIF8:
        expected = torch.where(x.abs() >= 40960, x * math.inf, expected).where(~x.isnan(), math.nan)
    assert_same(decoded(on_npu(torch_npu.npu_dtype_cast, x, dtype), dtype), expected)


@each(E4M3, E5M2, E8M0)
def test_moving_keeps_every_bit(dtype):
    def put(x, rows):
        x = x.clone()
        x[rows] = x[:3].clone()
        return x

    x, rows = BYTES[torch.randperm(256)].view(16, 16), torch.tensor([5, 0, 9])
    for move in [
        lambda x, _: x.t().contiguous(),
        lambda x, _: x[1::3, 2:].clone(),
        lambda x, _: torch.cat([x, x.t()], 1),
        lambda x, _: torch.stack([x, x]),
        lambda x, rows: x[rows],
        lambda x, rows: x.index_select(1, rows),
        lambda x, rows: x.gather(0, rows[None]),
        lambda x, _: x.repeat(2, 1),
        put,
    ]:
        assert on_npu(move, x.view(dtype), rows).view(torch.uint8).equal(move(x, rows))


@each(E4M3, E5M2, HIF8)
@pytest.mark.parametrize("divides", [True, False])
def test_static_quantisation_saturates(dtype, divides):
    x = torch.randn(9, 40) * 10.0 ** torch.arange(-3, 6)[:, None]
    scale, offset = torch.rand(40) + 0.5, torch.zeros(40)
    got = on_npu(torch_npu.npu_quantize, x, scale, offset, dtype, -1, divides)
    assert_nearest(decoded(got, dtype), x.double() / scale if divides else x * scale, dtype)


@each(E4M3, E5M2, HIF8)
def test_dynamic_quantisation(dtype):
    x = torch.randn(5, 200).half()
    values, scale = on_npu(torch_npu.npu_dynamic_quant, x, dst_type=dtype)
    assert_sums(scale, x.double().abs().amax(1) / top(dtype))
    assert_nearest(decoded(values, dtype), x.double() / scale[:, None], dtype)

    mode = "round" if dtype == HIF8 else "rint"
    values, scale = on_npu(torch_npu.npu_dynamic_block_quant, x, dst_type=dtype, round_mode=mode)
    largest = torch.stack([part.abs().amax(1) for part in x.double().split(128, 1)], 1)
    assert_sums(scale, largest / top(dtype))
    levels = x.double() / scale.repeat_interleave(128, 1)[:, :200]
    assert_nearest(decoded(values, dtype), levels, dtype)


@each(E4M3, E5M2, E2M1, E1M2)
def test_microscaling(dtype):
    algorithms = {E2M1: [0, 2], E1M2: [0]}.get(dtype, [0, 1])
    modes = ["rint", "floor", "round"] if dtype in (E2M1, E1M2) else ["rint"]
    for algorithm, mode, axis in itertools.product(algorithms, modes, [0, 1, -1]):
        shape = torch.randint(1, 6, (3,)) * 2
        shape[axis] = 2 * torch.randint(1, 90, ())
        x = (torch.randn(*shape) * 2.0 ** torch.randint(-130, 100, (shape[0], 1, 1))).bfloat16()
        x[:, 0] = 0
        block = 32 if algorithm else 32 * torch.randint(1, 3, ()).item()
        options = {"axis": axis, "round_mode": mode, "block_size": block, "scale_alg": algorithm}
        values, scale = on_npu(torch_npu.npu_dynamic_mx_quant, x, dst_type=dtype, **options)
        expected = microscaled(x, dtype, axis, block, algorithm > 0, mode)
        assert_microscaled(values, scale, expected, dtype)


def test_a_block_that_is_not_finite_has_the_scale_nan():
    x = torch.ones(128).half()
    x[3], x[70] = math.inf, math.nan
    for algorithm in 0, 1:
        values, scale = on_npu(
            torch_npu.npu_dynamic_mx_quant, x, dst_type=E4M3, scale_alg=algorithm
        )
        assert scale.flatten().tolist() == [255, 119, 255, 119]
        assert values.float().isnan().view(4, 32).all(1).tolist() == [True, False, True, False]


@each(E4M3, E2M1)
def test_microscaling_along_both_axes_and_back(dtype):
    x = torch.randn(70, 100).half()
    both = on_npu(torch_npu.npu_dynamic_mx_quant_with_dual_axis, x, dst_type=dtype)
    assert_microscaled(*both[:2], microscaled(x, dtype, -1), dtype)
    assert_microscaled(*both[2:], microscaled(x, dtype, -2), dtype)
    (values, real), (scale, factor) = operand(dtype, 3, 100), mx_scales(3, 100)
    source = torch_npu.float8_e4m3fn if dtype == E4M3 else dtype
    got = on_npu(
        torch_npu.npu_anti_mx_quant, values, scale, dst_type=torch.float32, src_type=source
    )
    assert_same(got, real * factor)


@each(E4M3, E2M1)
def test_microscaling_after_a_norm_or_a_swiglu(dtype):
    x, other, gamma, beta = (torch.randn(shape).bfloat16() for shape in [(4, 96), (4, 96), 96, 96])

    def expected(real, axis=-1):
        return microscaled(real.bfloat16(), dtype, axis)

    values, scale, _ = on_npu(
        torch_npu.npu_rms_norm_dynamic_mx_quant, x, gamma, beta=beta, dst_type=dtype
    )
    assert_microscaled(values, scale, expected(rms_norm(x, gamma) + beta), dtype)
    values, total, scale, _ = on_npu(
        torch_npu.npu_add_rms_norm_dynamic_mx_quant, x, other, gamma, dst_type=dtype
    )
    assert_same(total, x + other)
    assert_microscaled(values, scale, expected(rms_norm(x.double() + other, gamma)), dtype)

    def swiglu(**options):
        return on_npu(torch_npu.npu_swiglu_mx_quant, x, dst_type=dtype, **options)

    left, right = x.double().chunk(2, 1)
    assert_microscaled(*swiglu(axis=0), expected(F.silu(right) * left, 0), dtype)
    upper, lower = x.double().chunk(2, 0)
    assert_microscaled(
        *swiglu(activate_dim=0, activate_left=True), expected(F.silu(upper) * lower), dtype
    )
    gate, value = x[:, ::2].double().clamp(max=1), x[:, 1::2].double().clamp(-1, 1)
    clipped = gate * (1.5 * gate).sigmoid() * (value + 0.25) * (torch.arange(4) < 3)[:, None]
    got = swiglu(
        group_index=torch.tensor([1, 2]), swiglu_mode=1, clamp_limit=1, glu_alpha=1.5, glu_bias=0.25
    )
    assert_microscaled(*got, expected(clipped), dtype)


def test_padding_may_not_be_negative():
    x = torch.randn(4, 8).to(E4M3)
    assert_same(on_npu(F.pad, x, (1, 2)), F.pad(x.float(), (1, 2)))
    with pytest.raises(RuntimeError, match="padded by a negative amount"):
        on_npu(F.pad, x, (1, -2))


def test_bad_options_are_named():
    x = torch.ones(2, 64).half()
    for words, options in {
        "roundMode must be rint for DT_FLOAT8_E4M3FN": {"dst_type": E4M3, "round_mode": "floor"},
        "roundMode must be rint, floor or round": {"round_mode": "ceil"},
        "scaleAlg must be": {"scale_alg": 1},
        "dstTypeMax must be": {"scale_alg": 2, "dst_type_max": 13.0},
        "dstType must be": {"dst_type": HIF8},
    }.items():
        with refused(words):
            on_npu(torch_npu.npu_dynamic_mx_quant, x, **options)
