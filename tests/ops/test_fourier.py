"""torch.fft along one axis, which torch_npu sends to libasdsip."""

import pytest
import torch
from against_cpu import quick, sample
from hypothesis import given
from hypothesis import strategies as st

FROM_COMPLEX = (torch.fft.fft, torch.fft.ifft, torch.fft.irfft, torch.fft.hfft)
FROM_REAL = (torch.fft.rfft, torch.fft.ihfft, torch.fft.fft)


def check_all(shape, **options):
    for functions, dtype in (FROM_COMPLEX, torch.complex64), (FROM_REAL, torch.float32):
        x = sample(*shape, dtype=dtype)
        for function in functions:
            expected = function(x.to(torch.promote_types(dtype, torch.float64)), **options)
            got = function(x.npu(), **options).cpu()
            assert got.shape == expected.shape
            assert (got - expected).abs().max() <= 2e-6 * expected.abs().max(), function


@quick
@given(
    st.integers(1, 20),
    st.integers(2, 70),
    st.sampled_from([0, 1]),
    st.sampled_from(["backward", "ortho"]),
)
def test_any_length_and_axis(rows, length, axis, norm):
    check_all((rows + 1, rows + 1), n=length, dim=axis, norm=norm)


@pytest.mark.parametrize(
    "shape", [(40, 1024), (3, 2 * 3 * 5 * 7 * 11), (5, 1009), (1, 65537), (1, 1 << 17)]
)
def test_long_rows_and_large_primes(shape):
    check_all(shape)


def test_a_nan_stays_in_its_row():
    x = sample(9, 64)
    x[4, 5] = torch.nan
    assert torch.fft.rfft(x.npu()).cpu().isnan().any(1).tolist() == [i == 4 for i in range(9)]


def test_many_shapes_on_two_streams_with_no_wait():
    """torch_npu shares a handle between streams, and keeps only a few handles."""
    x, streams, results = sample(8, 64), (torch.npu.Stream(), torch.npu.Stream()), []
    given = x.npu()
    torch.npu.synchronize()
    for i in range(200):
        with torch.npu.stream(streams[i % 2]):
            results.append(torch.fft.rfft(given * i, n=8 + i // 2 % 40))
    torch.npu.synchronize()
    for i, got in enumerate(results):
        expected = torch.fft.rfft(x * i, n=8 + i // 2 % 40)
        torch.testing.assert_close(got.cpu(), expected, rtol=1e-4, atol=1e-2)
