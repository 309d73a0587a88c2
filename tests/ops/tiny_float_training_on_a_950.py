"""The quantisers that train experts. test_tiny_floats.py runs these as a 950."""

import itertools

import pytest
import torch
import torch.nn.functional as F
import torch_npu

from tests.ops.fused import on_npu
from tests.ops.tiny_float_judge import (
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
    decoded,
    each,
    microscaled,
)


def microscaled_groups(x, ends, dtype, **options):
    """Along the rows, each group by itself."""
    values = torch.zeros(x.shape, dtype=torch.float64)
    scale = torch.full((len(x) // 64 + len(ends), x.shape[1], 2), 2.0**-127, dtype=torch.float64)
    for group, (first, end) in enumerate(itertools.pairwise([0, *ends])):
        if first < end:
            values[first:end], pairs = microscaled(x[first:end], dtype, 0, **options)
            scale[first // 64 + group :][: len(pairs)] = pairs
    return values, scale


@each(E4M3, E2M1)
def test_microscaling_of_groups_keeps_them_apart(dtype):
    for _ in range(5):
        ends = [*sorted(torch.randint(0, 200, (3,)).tolist() * 2)[1:], 200]
        x = (torch.randn(200, 6) * torch.randint(-9, 9, (200, 1)).exp2()).bfloat16()
        index = torch.tensor(ends, dtype=torch.int32)
        got = on_npu(torch_npu.npu_grouped_dynamic_mx_quant, x, index, dst_type=dtype)
        assert_microscaled(*got, microscaled_groups(x, ends, dtype), dtype)


@each(E5M2, E2M1)
def test_microscaling_of_squares(dtype):
    x = (torch.randn(2, 70, 100) * torch.randint(-6, 6, (2, 70, 1)).exp2()).half()
    values, by_row, by_column = on_npu(torch_npu.npu_dynamic_block_mx_quant, x, dst_type=dtype)
    by_row, by_column = decoded(by_row, E8M0).flatten(-2), decoded(by_column, E8M0)
    for image, y, column in itertools.product(range(2), range(3), range(4)):
        rows, columns = slice(32 * y, 32 * y + 32), slice(32 * column, 32 * column + 32)
        square = x[image, rows, columns]
        levels, scale = microscaled(square.flatten(), dtype, block=1024)
        assert_same(decoded(values, dtype)[image, rows, columns].flatten(), levels)
        assert (by_row[image, rows, column] == scale[0, 0]).all()
        assert (by_column[image, y // 2, columns, y % 2] == scale[0, 0]).all()


@pytest.mark.parametrize("rows", [1, 128])
def test_blocks_of_groups(rows):
    x, ends = torch.randn(2, 300, 130).half(), [140, 140, 150, 300]
    index = torch.tensor(ends, dtype=torch.int32)
    quantize = torch_npu.npu_grouped_dynamic_block_quant
    values, scale = on_npu(quantize, x, index, dst_type=E4M3, row_block_size=rows)
    expected = torch.zeros(2, 300 // rows + 4, 2)
    for group, (first, end) in enumerate(itertools.pairwise([0, *ends])):
        for place, row in enumerate(range(first, end, rows), first // rows + group):
            for column, columns in enumerate([slice(128), slice(128, None)]):
                at = (slice(None), slice(row, min(row + rows, end)), columns)
                factor = x[at].float().abs().amax((1, 2), keepdim=True) / 448
                expected[:, place, column] = factor.flatten()
                assert_nearest(decoded(values, E4M3)[at], x[at].double() / factor, E4M3)
    torch.testing.assert_close(scale, expected)


@pytest.mark.parametrize("ends", [[9], [2, 2, 9]])
def test_quantising_that_also_finds_the_largest_magnitudes(ends):
    x, scale = torch.randn(9, 3, 20).half(), torch.tensor([300.0, 5, 0.25])[: len(ends)]
    values, largest = on_npu(
        torch_npu.npu_quant_max, x, scale, dst_dtype=E4M3, group_list=torch.tensor(ends)
    )
    for group, (first, end) in enumerate(itertools.pairwise([0, *ends])):
        assert_nearest(decoded(values, E4M3)[first:end], x[first:end].double() * scale[group], E4M3)
        assert largest[group] == max(x[first:end].abs().flatten().tolist(), default=0)


@pytest.mark.parametrize(("left", "ends"), [(True, [3, 70]), (False, None)])
def test_a_swiglu_and_its_gradient_along_both_axes(left, ends):
    x, grad = torch.randn(70, 128).bfloat16(), torch.randn(70, 64).bfloat16()
    wide = x.double().requires_grad_()
    gate, value = wide.chunk(2, 1)[:: 1 if left else -1]
    result = F.silu(gate) * value
    result.backward(grad.double())
    options = {"activate_left": left, "scale_alg": 1, "dst_type": E4M3}
    options["group_index"] = ends and torch.tensor(ends)
    for function, inputs, real in [
        (torch_npu.npu_swiglu_mx_quant_with_dual_axis, [x], result.detach()),
        (torch_npu._npu_swiglu_backward_mx_quant_with_dual_axis, [x, grad], wide.grad),
    ]:
        got, real = on_npu(function, *inputs, **options), real.bfloat16()
        assert_microscaled(*got[:2], microscaled(real, E4M3, rounds_up=True), E4M3)
        by_column = microscaled_groups(real, ends or [70], E4M3, rounds_up=True)
        assert_microscaled(*got[2:], by_column, E4M3)


def test_a_swiglu_with_a_scale_for_each_group():
    x, weight = torch.randn(8, 32), torch.randn(8, 1)
    options = {"quant_mode": 3, "clamp_limit": 1.0, "dst_type_max": 15.0, "output_origin": True}
    counts = torch.tensor([3, 5])
    quantize = torch_npu.npu_swiglu_group_quant
    values, scale, origin = on_npu(quantize, x, weight=weight, group_index=counts, **options)
    gate, value = x.double().chunk(2, 1)
    real = F.silu(gate.clamp(max=1)) * value.clamp(-1, 1) * weight
    expected = torch.stack([group.abs().max() / 15 for group in real.split([3, 5])])
    torch.testing.assert_close(origin, real.float())
    torch.testing.assert_close(scale, expected.float())
    assert_nearest(decoded(values, HIF8), real / expected.repeat_interleave(counts)[:, None], HIF8)
