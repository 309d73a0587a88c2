import math

import pytest
import torch
from against_cpu import FLOATS, INTEGERS, check, quick, sample, shapes
from hypothesis import given
from hypothesis import strategies as st

TYPES = st.sampled_from((*FLOATS, *INTEGERS))


def awkward(*shape, dtype):
    """Many ties, and for floating types NaN, infinities and both zeros."""
    x = sample(*shape, dtype=torch.int8 if dtype.is_signed else dtype).to(dtype)
    if dtype.is_floating_point:
        for old, new in ((9, math.nan), (-9, -math.nan), (8, math.inf), (-8, -math.inf), (1, -0.0)):
            x[x == old] = new
    return x


def some_dim(data, shape):
    return data.draw(st.integers(-1, max(len(shape), 1) - 1))


@quick
@given(shape=shapes(), dtype=TYPES, descending=st.booleans(), data=st.data())
def test_sort_is_stable(shape, dtype, descending, data):
    x = awkward(*shape, dtype=dtype)
    check(torch.sort, x, dim=some_dim(data, shape), descending=descending, stable=True)


@pytest.mark.parametrize("descending", [False, True])
@pytest.mark.parametrize("length", [127, 128, 5000])
def test_long_lines(length, descending):
    wide = torch.randint(
        -(2**63), 2**63 - 1, (2, length), generator=torch.Generator().manual_seed(0)
    )
    lines = [wide, wide * 0, sample(2, length), awkward(2, length, dtype=torch.float16)]
    for x in lines:
        check(torch.sort, x, descending=descending, stable=True)


@pytest.mark.parametrize("largest", [False, True])
@pytest.mark.parametrize("k", [0, 1, 7, 500, 1000])
def test_topk_takes_the_first_of_equal_values(k, largest):
    def reference(x, k, dim, largest):
        return [part[:k] for part in x.sort(dim=dim, descending=largest, stable=True)]

    check(torch.topk, awkward(1000, 3, dtype=torch.float32), k, 0, largest, reference=reference)


@pytest.mark.parametrize("function", [torch.median, torch.nanmedian])
@quick
@given(shape=shapes(min_side=1), dtype=TYPES, data=st.data())
def test_medians(function, shape, dtype, data):
    dim = some_dim(data, shape)
    check(lambda x: (function(x), function(x, dim).values), awkward(*shape, dtype=dtype))


def test_order_statistics_have_gradients():
    check(
        lambda x: (x.kthvalue(3, 1), x.median(0, True), x.topk(2), x.sort(0)),
        sample(5, 6),
        grad=True,
    )


@quick
@given(shape=shapes(1, 3), count=st.integers(0, 9), dtype=TYPES, right=st.booleans())
def test_searchsorted(shape, count, dtype, right):
    rows = sample(*shape, dtype=dtype)
    ordered, sorter = rows.sort(stable=True)
    values = sample(*shape[:-1], count, dtype=dtype, seed=1)
    check(torch.searchsorted, ordered, values, right=right, strided=False)
    check(torch.searchsorted, rows, values, right=right, sorter=sorter, strided=False)
    check(torch.bucketize, 0.5, rows.flatten().sort().values, out_int32=True, strided=False)


@pytest.mark.parametrize("function", [torch.unique, torch.unique_consecutive])
@quick
@given(shape=shapes(1, 3, min_side=1), dtype=TYPES, data=st.data())
def test_unique(function, shape, dtype, data):
    x = (sample(*shape, dtype=torch.uint8) // 7).to(dtype)
    dim = data.draw(st.sampled_from([None, *range(-1, len(shape))]))
    check(function, x, return_inverse=True, return_counts=True, dim=dim)


def test_unique_of_nothing_and_of_nan():
    check(torch.unique, torch.empty(0, 3), return_inverse=True, return_counts=True)
    check(torch.unique, torch.tensor([math.nan, 0, -0.0, math.nan, 1]), return_counts=True)


def test_isin():
    x = sample(6, 50, dtype=torch.int64)
    check(lambda x: (torch.isin(x, 3), torch.isin(3, x, invert=True), torch.isin(x, x[0] * 2)), x)


def test_histograms():
    check(torch.histc, awkward(3000, dtype=torch.float32), 8, -4, 4)
    check(torch.histc, sample(3000, dtype=torch.int8).float(), 9)
    ids = sample(3000, dtype=torch.uint8).long()
    check(torch.bincount, ids, minlength=12)
    check(torch.bincount, ids, sample(3000, dtype=torch.int8) / 4)


def test_a_bad_k_is_refused():
    with pytest.raises(RuntimeError, match=r"k must be in \[1, 4\], but is 5"):
        sample(4).npu().kthvalue(5)


@pytest.mark.parametrize("largest", [False, True])
@pytest.mark.parametrize("k", [1, 7, 100])
def test_the_few_extremes_of_long_lines_come_as_a_stable_sort_has_them(k, largest):
    lines = (sample(6, 5000) * 4).round()
    lines[1], lines[2] = lines[1].sort().values, lines[2].sort(descending=True).values
    lines[3, ::50], lines[4, :4990], lines[5] = torch.nan, torch.nan, 0
    expected = lines.sort(stable=True, descending=largest).indices[:, :k]
    assert torch.equal(lines.npu().topk(k, largest=largest).indices.cpu(), expected)
    extreme = torch.argmax if largest else torch.argmin
    assert torch.equal(extreme(lines.npu(), 1).cpu(), extreme(lines, 1))


@pytest.mark.parametrize("spread", [2, 3000])
def test_unique_of_many_values(spread):
    values = (sample(20_000) * spread).round()
    for x in (values, values.long() << 40):
        found = torch.unique(x.npu(), return_inverse=True, return_counts=True)
        expected = torch.unique(x, return_inverse=True, return_counts=True)
        assert all(torch.equal(ours.cpu(), theirs) for ours, theirs in zip(found, expected))


def test_minus_one_comes_first_among_integers_that_are_sorted_as_floats():
    integers = torch.tensor([5, -1, 1 << 30, 0, -1, 3] * 100, dtype=torch.int32)
    order = integers.npu().view(torch.float32).sort(stable=True).indices
    assert torch.equal(order.cpu(), integers.sort(stable=True).indices)
