"""Judges the floating types of 8 and 4 bits in float64, by a table of each type's values."""

import math

import pytest
import torch
import torch.nn.functional as F
import torch_npu

E4M3, E5M2, E8M0 = torch.float8_e4m3fn, torch.float8_e5m2, torch.float8_e8m0fnu
HIF8, E2M1, E1M2 = torch_npu.hifloat8, torch_npu.float4_e2m1fn_x2, torch_npu.float4_e1m2fn_x2
MX_SCALE = torch_npu.float8_e8m0fnu
BYTES = torch.arange(256).to(torch.uint8)
NAMES = {E4M3: "e4m3", E5M2: "e5m2", E8M0: "e8m0", HIF8: "hif8", E2M1: "e2m1", E1M2: "e1m2"}


def each(*dtypes):
    return pytest.mark.parametrize("dtype", dtypes, ids=NAMES.get)


@pytest.fixture(autouse=True, scope="module")
def _arithmetic_alone():
    """Replaces the fixture that turns the chip's rules off."""


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)


def hifloat8(byte):
    special = {0x00: 0, 0x80: math.nan, 0x6F: math.inf, 0xEF: -math.inf}
    if byte in special:
        return special[byte]
    sign, bits = (-1) ** (byte >> 7), f"{byte & 127:07b}"
    for prefix, length in ("11", 4), ("10", 3), ("01", 2), ("001", 1), ("0001", 0):
        if bits.startswith(prefix):
            field, mantissa = bits[len(prefix) :][:length], bits[len(prefix) + length :]
            exponent = (-1) ** int(field[0]) * int("1" + field[1:], 2) if field else 0
            return sign * int("1" + mantissa, 2) * 2.0 ** (exponent - len(mantissa))
    return sign * 2.0 ** (int(bits, 2) - 23)


def signed(*magnitudes):
    return torch.tensor([*magnitudes, *(-x for x in magnitudes)]).double()


VALUES = {dtype: BYTES.view(dtype).double() for dtype in (E4M3, E5M2, E8M0)} | {
    HIF8: torch.tensor([hifloat8(byte) for byte in range(256)]).double(),
    E2M1: signed(0, 0.5, 1, 1.5, 2, 3, 4, 6),
    E1M2: signed(0, 0.25, 0.5, 0.75, 1, 1.25, 1.5, 1.75),
}


def top(dtype):
    return VALUES[dtype].nan_to_num(0, 0, 0).max().item()


def decoded(stored, dtype):
    codes = stored.view(torch.uint8).long()
    if dtype in (E2M1, E1M2):
        codes = torch.stack([codes & 15, codes >> 4], -1).flatten(-2)
    return VALUES[dtype][codes]


def nearest(real, dtype, mode=None):
    """Saturates. Zero is at an even place of the magnitudes, as its code is even."""
    mode = mode or ("round" if dtype == HIF8 else "rint")
    grid = VALUES[dtype].nan_to_num(0, 0, 0).abs().unique()
    size = real.double().abs().clamp(max=grid[-1]).contiguous()
    upper = torch.searchsorted(grid, size)
    low, high = grid[(upper - 1).clamp(min=0)], grid[upper]
    if mode == "floor":
        rises = (real < 0) | (size == high)
    else:
        wins_ties = (upper % 2 == 0) | (mode == "round")
        rises = (2 * size > low + high) | (2 * size == low + high) & wins_ties
    return torch.where(rises, high, low).copysign(real)


def assert_same(got, expected):
    torch.testing.assert_close(got.double(), expected.double(), rtol=0, atol=0, equal_nan=True)


def assert_nearest(got, levels, dtype, slack=1e-5):
    """Levels that were computed in float32 may fall on either side of a tie."""
    smaller, larger = (nearest(levels * (1 + change), dtype) for change in (-slack, slack))
    assert got.shape == levels.shape
    assert ((got == smaller) | (got == larger)).all()


def assert_sums(got, expected):
    tolerance = {torch.float32: 1e-5, torch.float16: 1e-3, torch.bfloat16: 8e-3}[got.dtype]
    scale = expected.abs().max().item()
    torch.testing.assert_close(got.double(), expected, rtol=tolerance, atol=1e-5 * scale)


def critical_floats():
    """Every bfloat16, which includes each value and tie of each type, and the floats beside it."""
    bits = torch.arange(-(1 << 15), 1 << 15, dtype=torch.int32) << 16
    return torch.cat([bits, bits + 1, bits - 1]).view(torch.float32)


def operand(dtype, *shape):
    """Random finite values as they are stored, and as float64."""
    if dtype in (E2M1, E1M2):
        stored = torch.randint(256, (*shape[:-1], shape[-1] // 2), dtype=torch.uint8)
    else:
        usable = BYTES[VALUES[dtype].abs() <= 16]
        stored = usable[torch.randint(len(usable), shape)]
    return stored.view(dtype) if dtype in (E4M3, E5M2) else stored, decoded(stored, dtype)


def named(dtype):
    """torch_npu must be told the type of a tensor of bytes."""
    return None if dtype in (E4M3, E5M2) else dtype


def mx_scales(*shape):
    """Paired scales for rows of this shape, and the factor of each element."""
    stored = torch.randint(122, 130, (*shape[:-1], -(-shape[-1] // 64), 2), dtype=torch.uint8)
    return stored, decoded(stored, E8M0).flatten(-2).repeat_interleave(32, -1)[..., : shape[-1]]


def microscaled(x, dtype, axis=-1, block=32, rounds_up=False, mode=None):
    """The values, and the paired scales."""
    rows = x.double().movedim(axis, -1)
    length = rows.shape[-1]
    blocks = F.pad(rows, (0, -length % (2 * block))).unflatten(-1, (-1, block))
    largest = blocks.abs().amax(-1, keepdim=True)
    if rounds_up:
        exponent = (largest / top(dtype)).log2().ceil()
    else:
        exponent = largest.log2().floor() - math.floor(math.log2(top(dtype)))
    scale = exponent.clamp(min=-127).exp2()
    values = nearest((blocks / scale).float(), dtype, mode).flatten(-2)[..., :length]
    pairs = scale.squeeze(-1).unflatten(-1, (-1, 2))
    return values.movedim(-1, axis), pairs.movedim(-2, axis % x.dim())


def assert_microscaled(values, scale, expected, dtype):
    assert_same(decoded(scale, E8M0), expected[1])
    assert_same(decoded(values, dtype), expected[0])
