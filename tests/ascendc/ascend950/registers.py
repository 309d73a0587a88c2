"""The MicroAPI and float8 against PyTorch on the CPU."""

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

from uncanny import kernels

from .launching import FOLDER, check_fault, checking, output_of, randn


@pytest.fixture(scope="module")
def registers():
    return kernels.load(FOLDER / "registers.asc")


def check(kernel, x, expected, *numbers):
    """Each result fills a register, or is followed by zeros."""
    lanes = 256 // x.element_size()
    rows = torch.stack(
        [F.pad(each.to(x.dtype).flatten(), (0, lanes - each.numel())) for each in expected]
    )
    assert_close(output_of(kernel, x, rows.shape, *numbers, dtype=x.dtype), rows)


@pytest.mark.parametrize("dtype", ["float32", "float16", "int32"])
@pytest.mark.parametrize("count", [1, 37, 500])
def test_arithmetic(registers, dtype, count):
    x = (randn(4, 128 if dtype == "float16" else 64) * 8).round().to(getattr(torch, dtype))
    x[x == 0] = 1
    a, b = x[:2].double()
    on, mixed = torch.arange(len(a)) < count, torch.stack([a, b], 1).flatten()
    expected = [
        *(each * on for each in (a + b, a * b, -a, a.clamp(min=2), a.abs(), a / b)),
        *((a - b).where(on, 7), (7 + a * b) * on, a.where((a < b) & on, b)),
        *(a[on].sum(), a.view(8, -1).amax(1), *mixed.chunk(2), *x[:2].view(-1, 2).T),
    ]
    check(getattr(registers, f"on_{dtype}"), x, expected, count)


def test_loads_and_stores(registers):
    x = (randn(256) * 1e6).int()
    a, scattered = x[:64], torch.zeros(48)
    scattered[::3] = a[:16]
    expected = [
        *(x[3].expand(64), x[:8].repeat_interleave(8), x[8:16].repeat(8)),
        *(
            x.view(torch.int16)[:64].int() & 0xFFFF,
            x[1:128:2],
            *x[:128].view(64, 2).flip(1).chunk(2),
        ),
        *(a.short().view(torch.int32), x[:192:3], scattered, x[5:69]),
        *(F.pad(torch.cat([a[:10], x[64:67]]), (1, 0)), a[a > 0], 4 * (a > 0).sum().expand(64)),
        torch.stack([a.min(), a.argmin()]),
    ]
    check(registers.moves, x, expected)


def test_a_scope_counts_down_its_own_copy(registers):
    check(registers.counts_twice, torch.zeros(256).int(), [torch.ones(64), torch.ones(6)] * 2, 70)


def test_casts(registers):
    x = randn(4, 64) * 100
    x[:2, 0] = 1e6
    a, saturated = x[0], x[1].clamp(max=65504).half()
    halves = torch.stack([a.half(), saturated], 1).flatten()
    expected = halves, saturated.float(), a.floor().int(), a.ceil()
    found = output_of(registers.casts, x, (4, 256), dtype=torch.uint8)
    assert_close([*found], [each.view(torch.uint8) for each in expected])


@pytest.mark.parametrize("name", ["e4m3fn", "e5m2"])
def test_float8_has_every_value_and_rounds_ties_to_even(registers, name):
    dtype = getattr(torch, f"float8_{name}")
    codes = torch.arange(1024).to(torch.uint8)
    values = codes.view(dtype).float()
    assert_close(
        output_of(getattr(registers, f"from_{name}"), codes, 1024),
        values,
        rtol=0,
        atol=0,
        equal_nan=True,
    )
    finite = values.nan_to_num(0, 0, 0)
    x = finite.lerp(finite.roll(1), torch.tensor([0, 0.25, 0.5, 0.75]).repeat_interleave(256))
    found = output_of(getattr(registers, f"to_{name}"), x, 1024, dtype=torch.uint8)
    assert_close(found, x.to(dtype).view(torch.uint8))


def test_compact_copies_and_sorting(registers):
    x = (randn(10, 7) * 5).int()
    places = x[:, :5].flatten().argsort(descending=True, stable=True).int().view(10, 5)
    found = output_of(registers.packs_and_sorts, x, x.shape, dtype=torch.int32)
    assert_close(found, F.pad(places, (0, 2), value=-1))


def test_a_product_of_float8(registers):
    a, b = randn(16, 32).to(torch.float8_e4m3fn), randn(32, 16).view(16, 32).to(torch.float8_e5m2)
    x = torch.cat([a.view(torch.uint8), b.view(torch.uint8)])
    assert_close(output_of(registers.product, x, (16, 16)), a.float() @ b.float().T)


FAULTS = {"is_not_aligned": "4 bytes past a multiple of 32", "leaves_its_buffer": "out of bounds"}
FAULTS |= {"lacks_a_flag": "race between pipes.*MTE3_V"} if checking else {}


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_reported_at_its_line(registers, name):
    check_fault(registers, "registers.asc", name, FAULTS[name])
