"""Each output of a convolution, and of its gradients, depends on its own window alone.

The shapes are those for which Winograd's method, which mixes whole tiles, is the quickest.
"""

import pytest
import torch
import torch_npu  # noqa: F401
from against_cpu import FLOATS, quick, sample
from hypothesis import given, settings
from hypothesis import strategies as st
from torch.nn import functional

INF, NAN = float("inf"), float("nan")


def convolve(x, w):
    return functional.conv2d(x, w, padding=1)


def with_gradients(function, x, w, gradient, device):
    leaves = [each.detach().to(device).requires_grad_() for each in (x, w)]
    output = function(*leaves)
    found = torch.autograd.grad(output, leaves, gradient.to(device))
    return [each.detach().cpu() for each in (output, *found)]


def assert_true_to_windows(function, x, w, gradient):
    """Each error is small beside the magnitudes of the terms that the element itself sums."""
    operands = [each.double() for each in (x, w, gradient)]
    magnitudes = [each.abs().nan_to_num(0, 0) for each in operands]
    kind = torch.finfo(x.dtype)
    for got, exact, terms in zip(
        with_gradients(function, x, w, gradient, "npu"),
        with_gradients(function, *operands, "cpu"),
        with_gradients(function, *magnitudes, "cpu"),
        strict=True,
    ):
        bound = 2e-5 * terms + kind.eps * exact.abs() + kind.tiny * kind.eps * (terms > 0)
        rounded = exact.to(got.dtype)
        right = exact.isfinite() & ((got - exact).abs() <= bound)
        right |= (got == rounded) | (got.isnan() & rounded.isnan())
        assert right.all(), (
            f"{got[~right][:5]} for {exact[~right][:5]}, at {(~right).nonzero()[:5]}"
        )


def disturbed(images, how, seed):
    """Away from the border, where back ends differ on whether padding times inf is NaN."""
    images, generator = images.clone(), torch.Generator().manual_seed(seed)
    y, x = (int(torch.randint(2, side - 2, (), generator=generator)) for side in images.shape[2:])
    per_pixel = torch.rand(images[:, :1].shape, generator=generator)
    if how == "hole":
        images[..., y:, :x] = 0
    elif how == "sparse":
        images *= per_pixel < 0.05
    elif how == "faint":
        images[..., :y, x:] *= 1e-6
    elif how == "spread":
        images *= 10 ** (12 * per_pixel - 9)
    elif how == "pixel":
        images[-1, :, y, x] *= 1e4
    elif how is not None:
        images[0, 3, y, x] = torch.tensor(how).to(images.dtype)
    return images


DISTURBANCES = ["hole", "sparse", "faint", "spread", "pixel", 1e4, 1e6, 1e20, 3e37, INF, -INF, NAN]


@settings(quick, max_examples=60)
@given(
    st.sampled_from(FLOATS),
    st.sampled_from([(1, 64, 64, 20, 23), (3, 40, 70, 13, 9), (1, 128, 96, 7, 7)]),
    st.sampled_from(DISTURBANCES),
    st.booleans(),
    st.integers(0, 99),
)
def test_a_pixel_reaches_only_its_own_outputs(dtype, sizes, how, backward, seed):
    batch, ins, outs, *sides = sizes
    x = disturbed(sample(batch, ins, *sides, seed=1).to(dtype), None if backward else how, seed)
    dy = disturbed(sample(batch, outs, *sides, seed=2).to(dtype), how if backward else None, seed)
    assert_true_to_windows(convolve, x, (sample(outs, ins, 3, 3) / 24).to(dtype), dy)


def test_a_large_channel_with_small_weights_hides_no_outlier():
    x, w = disturbed(sample(1, 64, 20, 20), 1e5, 0), sample(64, 64, 3, 3, seed=1)
    x[:, 0] = 1e8
    w[:, 0] *= 1e-8
    assert_true_to_windows(convolve, x, w, sample(1, 64, 20, 20, seed=2))


MASKS = {
    "causal": torch.tensor([[1.0, 1, 1], [1, 0, 0], [0, 0, 0]]),
    "nearly causal": torch.tensor([[1.0, 1, 1], [1, 1e-9, 1e-9], [1e-9, 1e-9, 1e-9]]),
    "by channel": torch.ones(64, 64).tril()[..., None, None],
    "centre by channel": functional.pad(torch.ones(64, 64, 1, 1).tril(), [1] * 4, value=1),
}


@pytest.mark.parametrize("mask", MASKS.values(), ids=MASKS)
def test_masked_weights_leave_no_trace(mask):
    x, dy = torch.zeros(2, 1, 64, 20, 20)
    x[0, 40, 9, 9] = dy[0, 20, 13, 13] = 1
    assert_true_to_windows(convolve, x, sample(64, 64, 3, 3) * mask, dy)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize("weights", ["ones", "integers", "sixteenths", "one counting filter"])
def test_counts_are_exact(dtype, weights):
    x, dy = (sample(2, 64, 20, 20, dtype=torch.bool, seed=seed).to(dtype) for seed in (1, 2))
    odd = 2 * sample(64, 64, 3, 3, dtype=torch.int8) + 1
    w = {"integers": odd, "sixteenths": odd / 16}.get(weights, torch.ones(odd.shape)).to(dtype)
    got = with_gradients(convolve, x, w, dy, "npu")
    exact = with_gradients(convolve, x.double(), w.double(), dy.double(), "cpu")
    if weights == "one counting filter":
        w[1:] = sample(63, 64, 3, 3)
        got, exact = [convolve(x.npu(), w.npu()).cpu()[:, 0]], [exact[0][:, 0]]
    assert all(torch.equal(a, b.to(dtype)) for a, b in zip(got, exact, strict=True))


@pytest.mark.parametrize("column", [0, -1])
def test_an_infinity_on_the_border_stays_out_of_other_taps_gradients(column):
    x, w, dy = sample(2, 8, 9, 9), sample(8, 1, 3, 3), sample(2, 8, 9, 9, seed=1)
    x[0, 2, 4, column] = INF
    assert_true_to_windows(lambda x, w: functional.conv2d(x, w, padding=1, groups=8), x, w, dy)


def test_a_transposed_convolution_keeps_to_its_windows():
    x, w = disturbed(sample(1, 64, 20, 20), 1e9, 0), sample(64, 64, 3, 3, seed=1)
    dy = disturbed(sample(1, 64, 22, 22, seed=2), "hole", 1)
    assert_true_to_windows(functional.conv_transpose2d, x, w, dy)
