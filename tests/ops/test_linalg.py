"""Factorisations, solvers, distances and Fourier transforms."""

import math

import pytest
import torch
from against_cpu import check, quick, sample
from hypothesis import given
from hypothesis import strategies as st

sides = st.integers(1, 20)


def well_conditioned(*shape):
    return sample(*shape) / 4 + 3 * torch.eye(shape[-1])


def test_square_factorisations():
    a = well_conditioned(2, 9, 9)
    check(torch.inverse, a)
    check(torch.slogdet, -a)
    for upper in (False, True):
        check(torch.linalg.cholesky, a @ a.mT, upper=upper)


@quick
@given(side=st.integers(1, 160), seed=st.integers(0, 99))
def test_matrices_of_several_panels(side, seed):
    """Their rows are shuffled, so that elimination must swap them."""
    order = torch.randperm(side, generator=torch.Generator().manual_seed(seed))
    a = sample(side, side, dtype=torch.float64, seed=seed) / side + torch.eye(side)
    check(torch.inverse, a[order].float())
    check(torch.linalg.cholesky, (a @ a.T).float())


@pytest.mark.parametrize("side", [3, 60])
def test_a_repeated_row_makes_a_matrix_singular(side):
    a = sample(side, side)
    a[-1] = a[0]
    with pytest.raises(RuntimeError, match="singular"):
        torch.inverse(a.npu())
        torch.npu.synchronize()


@quick
@given(rows=st.integers(3, 130), others=st.integers(8, 140), depth=st.sampled_from([1, 7, 300]))
def test_distances_between_close_rows_keep_their_digits(rows, others, depth):
    a, b = sample(2, rows, depth) + 100, sample(others, depth, seed=1) + 100
    for p in (1.0, 2.0):
        check(torch.cdist, a, b, p, compute_mode="donot_use_mm_for_euclid_dist")


def test_complex_matrices_are_refused():
    with pytest.raises(RuntimeError, match="self not implemented for DT_COMPLEX64"):
        torch.linalg.qr(sample(3, 3, dtype=torch.complex64).npu())


def test_svd_of_a_matrix_of_low_rank():
    a = sample(30, 3) @ sample(3, 20)
    u, s, vh = (t.cpu() for t in torch.linalg.svd(a.npu(), full_matrices=False))
    torch.testing.assert_close(s, torch.linalg.svdvals(a.double()).float())
    torch.testing.assert_close(u * s @ vh, a)
    torch.testing.assert_close(u.T @ u, torch.eye(20))


def test_a_singular_matrix_has_no_sign():
    check(torch.slogdet, torch.tensor([[1.0, 2.0], [2.0, 4.0]]))


@pytest.mark.parametrize(
    ("function", "message"),
    [(torch.inverse, "singular"), (torch.linalg.cholesky, "not positive-definite")],
)
def test_a_matrix_without_a_factor_faults(function, message):
    with pytest.raises(RuntimeError, match=message):
        function(torch.zeros(3, 3).npu())
        torch.npu.synchronize()


@quick
@given(sides, sides, st.sampled_from(["reduced", "complete", "r"]))
def test_qr(rows, columns, mode):
    check(torch.linalg.qr, sample(2, rows, columns), mode=mode)


@quick
@given(sides, sides, st.booleans())
def test_svd_rebuilds_its_input(rows, columns, full):
    def rebuilt(a):
        u, s, vh = torch.linalg.svd(a, full_matrices=full)
        count = s.shape[-1]
        return s, u[..., :count] * s[..., None, :] @ vh[..., :count, :], u.mT @ u, vh @ vh.mT

    check(rebuilt, sample(2, rows, columns))


@quick
@given(sides, st.booleans(), st.booleans(), st.booleans())
def test_triangular_solve(side, upper, transpose, unit):
    a, b = well_conditioned(side, side), sample(2, side, 3)
    check(torch.triangular_solve, b, a, upper, transpose, unit)


def test_products_of_vectors():
    check(torch.linalg.cross, sample(4, 3, 5), sample(1, 3, 5, seed=1), dim=1, grad=True)
    check(torch.addr, sample(5), sample(4), sample(5, seed=1), beta=0.5, alpha=2, grad=True)
    check(torch.addr, torch.full((4, 5), math.nan), sample(4), sample(5), beta=0)


@pytest.mark.parametrize("p", [0, 0.5, 1, 2, 3, math.inf])
def test_distances(p):
    def distances(a, b):
        return torch.cdist(a.contiguous(), b.contiguous(), p)  # Or torch_npu refuses the gradient.

    check(distances, sample(2, 5, 7), sample(2, 6, 7, seed=1), grad=True, tolerance=1e-4)
    check(torch.pdist, sample(6, 4), p=p)


@quick
@given(st.integers(1, 40), st.integers(1, 9), st.booleans(), st.booleans())
def test_stft(length, hop, normalized, onesided):
    def spectra(signal, window):
        options = {"normalized": normalized, "onesided": onesided, "return_complex": True}
        result = torch.stft(signal, length, hop, len(window), window, center=False, **options)
        return torch.view_as_real(result)

    check(spectra, sample(2, 64), sample((length + 1) // 2))


def test_fft():
    check(lambda x: torch.view_as_real(torch.fft.rfft(x)), sample(3, 30))
    check(lambda x: torch.fft.irfft2(torch.fft.rfft2(x)), sample(2, 6, 8))


@pytest.mark.parametrize("shape", [(6, 6), (40, 25), (25, 40)])
def test_small_singular_values_keep_their_digits(shape):
    a = sample(*shape) * torch.logspace(0, -9, shape[1])
    expected = torch.linalg.svdvals(a.double()).float()
    torch.testing.assert_close(torch.linalg.svdvals(a.npu()).cpu(), expected, rtol=1e-5, atol=0)
