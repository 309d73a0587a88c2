"""test_tiny_floats.py runs these in a process that poses as a 950.

PyTorch's cpu judges the casts of the types that it has. Everything else is judged in float64, by
searching a table of each type's values.
"""

import itertools
import math

import pytest
import torch
import torch.nn.functional as F
import torch_npu

from tests.ops.fused import on_npu, refused, rms_norm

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


@each(E4M3, E5M2, HIF8)
def test_products_with_float_scales(dtype):
    (x, a), (weight, b) = operand(dtype, 7, 300), operand(dtype, 300, 140)
    rows, columns, bias = torch.rand(7), torch.rand(140), torch.randn(140)

    def product(scale, **options):
        types = {"x1_dtype": named(dtype), "x2_dtype": named(dtype), "output_dtype": torch.float32}
        return on_npu(torch_npu.npu_quant_matmul, x, weight, scale, **types, **options)

    assert_sums(product(torch.tensor([0.5])), a @ b / 2)
    assert_sums(
        product(columns, pertoken_scale=rows, bias=bias), a @ b * columns * rows[:, None] + bias
    )
    runs, squares = torch.rand(7, 3), torch.rand(3, 2)
    left = a * runs.repeat_interleave(128, 1)[:, :300]
    right = b * squares.repeat_interleave(128, 0).repeat_interleave(128, 1)[:300, :140]
    assert_sums(product(squares, pertoken_scale=runs, group_sizes=[1, 128, 128]), left @ right)
    with refused("must have 5 scales for blocks of 64"):
        product(squares, pertoken_scale=runs, group_sizes=[1, 128, 64])

    grouped = on_npu(
        torch_npu.npu_grouped_matmul,
        [x],
        [weight[None]],
        scale=[squares[None]],
        per_token_scale=[runs],
        group_list=torch.tensor([7]),
        split_item=2,
        group_type=0,
        output_dtype=torch.float32,
        x_dtype=named(dtype),
        weight_dtype=named(dtype),
    )
    assert_sums(grouped[0], left @ right)

    half, scale = torch.randn(3, 300).half(), columns.half()
    got = on_npu(
        torch_npu.npu_weight_quant_batchmatmul, half, weight, scale, weight_dtype=named(dtype)
    )
    assert_sums(got, half.double() @ (b * scale).half().double())


def test_scaled_mm():
    (x, a), (weight, b) = operand(E4M3, 16, 64), operand(E4M3, 32, 64)

    def product(x, weight, *scales):
        return torch._scaled_mm(x, weight.t(), *scales, out_dtype=torch.bfloat16)

    for scales in (torch.rand(()), torch.rand(())), (torch.rand(16, 1), torch.rand(1, 32)):
        assert_sums(on_npu(product, x, weight, *scales), a @ b.T * scales[0] * scales[1])


@each(E4M3, E2M1)
@pytest.mark.parametrize("depth", [32, 100, 192])
@pytest.mark.parametrize("tiled", [False, True], ids=["plain", "tiled"])
def test_microscaled_products(dtype, depth, tiled, internal_formats):
    (x, a), (x_scale, a_factor) = operand(dtype, 9, depth), mx_scales(9, depth)
    (weight, b), (scale, b_factor) = operand(dtype, 3, 24, depth), mx_scales(3, 24, depth)
    left, right = a * a_factor, (b * b_factor).mT

    def laid_out(weight):
        return (torch_npu.npu_format_cast(weight, 29) if tiled else weight).mT

    def single(x, weight, scale, x_scale):
        return torch_npu.npu_quant_matmul(
            x,
            laid_out(weight[1].clone() if tiled else weight[1]),
            scale[1].transpose(0, 1),
            pertoken_scale=x_scale,
            output_dtype=torch.bfloat16,
            x1_dtype=named(dtype),
            x2_dtype=named(dtype),
            scale_dtype=MX_SCALE,
            pertoken_scale_dtype=MX_SCALE,
            group_sizes=[1, 1, 32],
        )

    def grouped(x, weight, scale, x_scale):
        return torch_npu.npu_grouped_matmul(
            [x],
            [laid_out(weight)],
            scale=[scale.transpose(1, 2)],
            per_token_scale=[x_scale],
            group_list=torch.tensor([4, 4, 9]).npu(),
            split_item=2,
            group_type=0,
            output_dtype=torch.float32,
            x_dtype=named(dtype),
            weight_dtype=named(dtype),
            scale_dtype=MX_SCALE,
            per_token_scale_dtype=MX_SCALE,
        )[0]

    assert_sums(on_npu(single, x, weight, scale, x_scale), left @ right[1])
    expected = torch.cat([left[:4] @ right[0], left[4:] @ right[2]])
    assert_sums(on_npu(grouped, x, weight, scale, x_scale), expected)


def test_a_microscaled_layer_of_experts():
    tokens, experts = (
        torch.randn(6, 64).bfloat16(),
        torch.tensor([[1], [0], [1], [1], [0], [1]]).int(),
    )
    x, _, counts, x_scale = on_npu(
        torch_npu.npu_moe_init_routing_v2,
        tokens,
        experts,
        expert_num=2,
        active_expert_range=[0, 2],
        expert_tokens_num_flag=True,
        expert_tokens_num_type=1,
        quant_mode=3,
    )
    values, factor = microscaled(tokens[experts.flatten().argsort(stable=True)], E4M3)
    assert_microscaled(x, x_scale[:, None], (values, factor), E4M3)

    (weight, b), (scale, b_factor) = operand(E4M3, 2, 128, 64), mx_scales(2, 128, 64)
    left, right = values * factor.flatten(1).repeat_interleave(32, 1), (b * b_factor).mT
    gate, value = torch.cat([left[:2] @ right[0], left[2:] @ right[1]]).chunk(2, 1)
    got = on_npu(
        torch_npu.npu_grouped_matmul_swiglu_quant_v2,
        x,
        [weight.mT.contiguous()],
        [scale.transpose(1, 2).contiguous()],
        x_scale[:, None],
        counts.cumsum(0),
        dequant_mode=2,
        quant_mode=2,
        dequant_dtype=torch.float32,
        quant_dtype=E4M3,
        weight_scale_dtype=MX_SCALE,
        x_scale_dtype=MX_SCALE,
    )
    assert_microscaled(*got, microscaled(F.silu(gate) * value, E4M3), E4M3)


def test_microscaled_experts_add_into_their_tokens():
    (x, a), (x_scale, a_factor) = operand(E4M3, 4, 64), mx_scales(4, 64)
    (weight, b), (scale, b_factor) = operand(E4M3, 2, 32, 64), mx_scales(2, 32, 64)
    logit, owners = torch.rand(4), torch.tensor([1, 0, 0, 1])
    got = on_npu(
        torch_npu.npu_grouped_matmul_finalize_routing,
        x,
        weight.mT.contiguous(),
        torch.tensor([1, 3]),
        scale=scale.transpose(1, 2).contiguous(),
        pertoken_scale=x_scale,
        logit=logit,
        row_index=owners,
        output_bs=2,
        scale_dtype=MX_SCALE,
        pertoken_scale_dtype=MX_SCALE,
    )
    rows = torch.einsum("mk,mnk,m->mn", a * a_factor, (b * b_factor)[[0, 1, 1, 1]], logit.double())
    assert_sums(got, torch.zeros(2, 32).double().index_add(0, owners, rows))


@each(E4M3, E5M2)
def test_a_swiglu_and_a_cache_in_float8(dtype):
    x = torch.randn(3, 64).bfloat16()
    values, scale = on_npu(
        torch_npu.npu_dequant_swiglu_quant, x, activate_left=True, quant_mode=1, dst_type=dtype
    )
    real = F.silu(x[:, :32].double()) * x[:, 32:]
    assert_sums(scale, real.abs().amax(1) / top(dtype))
    assert_nearest(values.double(), real / scale[:, None], dtype)

    cache, steps = torch.zeros(3, 4, 64).to(dtype), torch.rand(64).bfloat16() + 1
    places = torch.tensor([2, 2, 2]).int()
    got = on_npu(
        torch_npu.npu_quant_scatter, cache, places, x[:, None], steps, None, -2, -1, "update", dtype
    )
    assert_nearest(got.double(), F.pad(x[:, None].double() / steps, (0, 0, 2, 1)), dtype)


def test_transposed_batches():
    (x, a), (weight, b) = operand(E4M3, 5, 3, 128), operand(E4M3, 3, 8, 128)
    (x_scale, a_factor), (scale, b_factor) = mx_scales(5, 3, 128), mx_scales(3, 8, 128)

    def product(weight, *scales, **options):
        options |= dict(zip(["x1_scale", "x2_scale"], scales, strict=True))
        return on_npu(
            torch_npu.npu_transpose_quant_batchmatmul, x, weight, torch.bfloat16, **options
        )

    expected = torch.einsum("mbk,bnk->mbn", a * a_factor, b * b_factor)
    x_scale, scale, mx = x_scale.view(E8M0), scale.view(E8M0), {"group_sizes": [0, 0, 32]}
    assert_sums(product(weight, x_scale, scale, perm_x2=[0, 2, 1], **mx), expected)
    assert_sums(
        product(weight.mT.contiguous(), x_scale, scale.transpose(1, 2).contiguous(), **mx), expected
    )
    rows, columns = torch.rand(5), torch.rand(8)
    expected = torch.einsum("mbk,bnk,m,n->mbn", a, b, rows.double(), columns.double())
    assert_sums(product(weight.mT.contiguous(), rows, columns), expected)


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
