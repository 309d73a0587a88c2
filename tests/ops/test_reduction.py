import itertools
import math

import pytest
import torch
from against_cpu import FLOATS, INTEGERS, check, quick, sample, shapes
from hypothesis import given
from hypothesis import strategies as st

TYPES = st.sampled_from((*FLOATS, *INTEGERS, torch.bool))


def axis_subsets(rank):
    sizes = range(1, rank + 1)
    return [axes for size in sizes for axes in itertools.combinations(range(rank), size)]


@pytest.mark.parametrize("dtype", [torch.float32, torch.int32])
@pytest.mark.parametrize("shape", [(3, 1, 5, 4), (2, 33, 67), (1031, 2, 3), (2, 3, 2050)])
def test_every_subset_of_axes_in_every_memory_order(shape, dtype):
    """Whole numbers add exactly, so a dropped or doubled element cannot hide."""
    x = sample(*shape, dtype=torch.int32).to(dtype)
    on_npu = x.npu()
    for order in itertools.permutations(range(x.dim())):
        for axes, function in itertools.product(axis_subsets(x.dim()), (torch.sum, torch.amax)):
            actual = function(on_npu.permute(order), axes).cpu()
            assert torch.equal(actual, function(x.permute(order), axes)), (order, axes)


@pytest.mark.parametrize(
    "length", [2**n + more for n in (8, 9, 10, 11, 15, 16) for more in (-1, 0, 1)]
)
@pytest.mark.parametrize("width", [1, 3])
def test_lengths_around_block_boundaries(length, width):
    x = sample(2, length, width, dtype=torch.int8).float()
    x[1, -1] = 10
    for function in (torch.sum, torch.amax, torch.argmax, torch.cumsum, torch.any):
        assert torch.equal(function(x.npu(), 1).cpu(), function(x, 1)), function


@pytest.mark.parametrize(
    "function",
    [torch.sum, torch.nansum, torch.prod, torch.all, torch.any],
    ids=lambda f: f.__name__,
)
@quick
@given(shape=shapes(max_side=3), dtype=TYPES, keepdim=st.booleans(), data=st.data())
def test_totals_take_any_shape_and_type(function, shape, dtype, keepdim, data):
    dim = data.draw(st.integers(-max(len(shape), 1), max(len(shape), 1) - 1))
    check(function, sample(*shape, dtype=dtype), dim, keepdim)


@pytest.mark.parametrize(
    "function", [torch.max, torch.min, torch.argmax, torch.cummax, torch.cummin, torch.cumsum]
)
@quick
@given(shape=shapes(min_side=1), dtype=TYPES, data=st.data())
def test_positions_and_scans_with_ties_and_nan(function, shape, dtype, data):
    x = sample(*shape, dtype=torch.uint8).to(dtype)
    if dtype.is_floating_point:
        x[x == 9] = math.nan
    if function is torch.argmax and dtype == torch.bool:
        x = x.byte()
    check(function, x, data.draw(st.integers(-1, max(len(shape), 1) - 1)))


STATISTICS = {
    "mean": lambda x: x.mean((0, 2)),
    "var_mean": lambda x: torch.var_mean(x, (0, 2), correction=2, keepdim=True),
    "std_mean": lambda x: torch.std_mean(x, 1),
    "std": lambda x: x.std(),
    "var": lambda x: x.var(-1, correction=0),
    "logsumexp": lambda x: x.logsumexp((1, 2)),
    "renorm": lambda x: x.renorm(2, 1, 5.0),
    "aminmax": lambda x: (x.amin(1), x.amax((0, 2)), x.max(), x.min()),
    "trace": lambda x: x[0].trace(),
    "cumprod": lambda x: x.cumprod(0),
    **{
        f"norm {p}": lambda x, p=p: torch.linalg.vector_norm(x, p, (0, 1))
        for p in (0, 1, 2, 3.5, -1, math.inf, -math.inf)
    },
}


@pytest.mark.parametrize("name", STATISTICS)
def test_statistics(name):
    check(STATISTICS[name], sample(4, 5, 9), grad=name != "norm 0")
    check(STATISTICS[name], sample(4, 5, 9, dtype=torch.bfloat16))


def test_complex_totals():
    x = sample(5, 700, dtype=torch.complex64)
    check(lambda x: (x.sum(1), x.mean(0), x.cumsum(1), x.norm()), x, strided=False, tolerance=1e-4)


def test_scans_across_column_tiles():
    x = sample(3, 5, 1100, dtype=torch.int32)
    check(lambda x: (x.cumsum(1), x.cummax(1), x.min(1)), x)


def test_variance_survives_a_large_mean():
    check(torch.var, sample(5000) + 1e4, tolerance=1e-4)


def test_logsumexp_of_infinities():
    x = torch.tensor([[-math.inf, -math.inf], [math.inf, 0], [1e4, 1e4], [math.nan, 0]])
    check(torch.logsumexp, x, 1)


def test_equal():
    x = sample(3, 4)
    assert torch.equal(x.npu(), x.npu())
    assert not torch.equal(x.npu(), x.flip(0).npu())
    assert not torch.equal(x.npu(), x.T.npu())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: x.amax(1), r"self has shape \[3, 0\], so there is no extreme"),
        (lambda x: x.max(1), r"self has shape \[3, 0\], so there is no extreme along dim 1"),
        (lambda x: x.cumsum(2), r"dim must be in \[-2, 1\], but is 2"),
    ],
)
def test_refusals_name_their_cause(call, message):
    with pytest.raises(RuntimeError, match=message):
        call(torch.empty(3, 0).npu())


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("scale", [1e37, 1e25, 1e18, 1e-25, 1e-36])
def test_deviations_of_very_large_and_very_small_values(dtype, scale):
    x = ((sample(3, 700) + 2) * scale).to(dtype)
    for function in torch.std, torch.var, lambda x: torch.stack(torch.std_mean(x, 1)):
        expected = function(x.double()).to(dtype)
        torch.testing.assert_close(
            function(x.npu()).cpu(), expected, rtol=4 * torch.finfo(dtype).eps, atol=0
        )
