"""When two results count as the same."""

import math

import torch
from torch.testing._comparison import default_tolerances
from torch.testing._internal.common_device_type import precisionOverride, toleranceOverride

# A result may stray from the float64 one by this many times what the CPU's own result does.
CPU_ERROR_FACTOR = 4
# Below this, the absolute tolerance would ask for bits that float32 has not.
SMALLEST_SCALE = 1e-32


class MismatchError(Exception):
    """The device's result differs from the reference."""


def entry_tolerance(op, dtype):
    """The widest (rtol, atol) that the entry's own overrides give to this type."""
    rtol = atol = 0.0
    for info in op.decorators:
        if dtype not in (getattr(info, "dtypes", None) or [dtype]):
            continue
        if getattr(info, "device_type", None) not in (None, "cpu", "cuda"):
            continue
        for decorator in getattr(info, "decorators", [info]):
            if isinstance(decorator, toleranceOverride) and dtype in decorator.d:
                rtol = max(rtol, decorator.d[dtype].rtol)
                atol = max(atol, decorator.d[dtype].atol)
            elif isinstance(decorator, precisionOverride) and dtype in decorator.d:
                atol = max(atol, decorator.d[dtype])
    return rtol, atol


def _widened(tensor):
    return tensor.to(torch.complex128 if tensor.is_complex() else torch.float64)


def _is_inexact(tensor):
    return tensor.is_floating_point() or tensor.is_complex()


def _tolerance(actual, expected, override):
    return tuple(map(max, default_tolerances(actual, expected), override))


def compare_values(actual, expected, override, compute_exact, *, elementwise, extreme=False):
    """Raises MismatchError unless `actual` is as good as `expected`, the CPU's result.

    `compute_exact()` gives the float64 result, or None. It is called only if the two differ.
    For `extreme` samples, the absolute tolerance follows the results' magnitude. And where elements
    are combined, the order of the sums decides between an infinity and NaN, so either will do.
    """
    if actual.dtype == expected.dtype != torch.complex32 and torch.equal(actual, expected):
        return
    if _is_inexact(expected):
        rtol, atol = _tolerance(actual, expected, override)
        got, reference = _widened(actual), _widened(expected)
        got = got.to(reference.dtype)
        if extreme and reference.numel() > 0:
            largest = reference.abs().nan_to_num(0, 0).max().item()
            atol *= max(min(largest, 1) if elementwise else largest, SMALLEST_SCALE)
        good = torch.isclose(got, reference, rtol, atol, equal_nan=True)
        exact = None if good.all() else compute_exact()
        if exact is not None and exact.shape == expected.shape:
            exact = exact.to(reference.dtype)
            cpu_error = (reference - exact).abs().nan_to_num(0, 0, 0)
            # Where elements are combined, the CPU's luck on one of them says nothing.
            allowance = CPU_ERROR_FACTOR * (cpu_error if elementwise else cpu_error.max())
            limit = atol + rtol * exact.abs() + allowance
            good |= exact.isfinite() & ((got - exact).abs() <= limit)
            good |= got == exact.to(expected.dtype)
        if extreme and not elementwise:
            good |= ~got.isfinite() & (reference.isnan() | (got.isnan() & ~reference.isfinite()))
    else:
        good = actual == expected
        exact = None if good.all() else compute_exact()
        if exact is not None and exact.shape == expected.shape:
            good |= actual == exact
    if not good.all():
        plainly_wrong = ~good & (expected == expected)
        first = tuple((plainly_wrong if plainly_wrong.any() else ~good).nonzero()[0].tolist())
        raise MismatchError(
            f"{int((~good).sum())} of {good.numel()} values differ, at {list(first)} "
            f"{actual[first].item():.8g} for {expected[first].item():.8g}"
        )


def compare_distributions(actual, expected, override, independent_draws):
    """A two-sample Kolmogorov-Smirnov test at a level of 5e-5 that forgives rounding."""
    if expected.numel() == 0:
        return
    rtol, atol = _tolerance(actual, expected, override)
    ours, theirs = (x.double().flatten().nan_to_num().sort().values for x in (actual, expected))

    def excess(a, b):
        reach = a + 4 * (atol + rtol * a.abs())
        return (torch.arange(1, len(a) + 1) - torch.searchsorted(b, reach, right=True)).max().item()

    distance = max(excess(ours, theirs), excess(theirs, ours)) / len(ours)
    if distance > 2.3 * math.sqrt(2 / independent_draws):
        raise MismatchError(f"random values have another distribution (distance {distance:.2f})")
