"""Triton kernels against PyTorch on the CPU. test_triton.py runs this in the client's environment.

The client builds a launcher for each list of parameter types, so most kernels share one.
"""

import ctypes
import inspect
import struct

import pytest
import torch
import torch.nn.functional as F
import torch_npu  # noqa: F401
import triton
import triton.language as tl

HERE = "kernel_cases.py"


def launch(kernel, grid, x, y, shape, n=3, **constants):
    out = torch.zeros(shape, dtype=x.dtype).npu()
    kernel[grid](x.npu(), y.npu(), out, n, **constants)
    torch.npu.synchronize()
    return out.cpu()


def line_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel.fn)
    return f"{HERE}:{first + next(i for i, line in enumerate(lines) if text in line)}"


@triton.jit
def high_halves(x, y, out, n):
    i = tl.arange(0, 8)
    tl.store(out + i, tl.umulhi(tl.load(x + i), tl.load(y + i)))
    tl.store(out + 8, tl.randint(0, n - 3).to(out.dtype.element_ty))


def test_umulhi_is_unsigned_and_so_random_numbers_are_those_of_philox():
    x, y = torch.randint(-(2**31), 2**31, (2, 8), dtype=torch.int32, generator=torch.manual_seed(0))
    got = [word % 2**32 for word in launch(high_halves, (1,), x, y, 9).tolist()]
    assert got[:8] == [(a % 2**32) * (b % 2**32) >> 32 for a, b in zip(x.tolist(), y.tolist())]
    assert got[8] == 0x6627E8D5  # Philox4x32-10's published answer for a key and counter of zeros.


@triton.jit
def chain(x, y, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    a, b = tl.load(x + i, i < n), tl.load(y + i, i < n)
    tl.store(out + i, tl.where(a > b, a * a, a - b), i < n)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16, torch.int32])
def test_every_bit_of_a_masked_chain(dtype):
    torch.manual_seed(0)
    x, y = (torch.randn(2, 1001) * 10.0 ** torch.randint(-8, 4, (2, 1001))).to(dtype)
    if dtype.is_floating_point:
        x[:3] = torch.tensor([torch.nan, torch.inf, -0.0])
    got = launch(chain, (4,), x, y, 1024, 1001, BLOCK=256)
    expected = torch.where(x > y, x * x, x - y)
    torch.testing.assert_close(got[:1001], expected, rtol=0, atol=0, equal_nan=True)
    assert not got[1001:].any()


def test_a_result_too_large_for_the_caches():
    x, y = torch.randn(2, 7_000_001)
    got = launch(chain, (6994,), x, y, len(x), len(x), BLOCK=1001)
    assert got.equal(torch.where(x > y, x * x, x - y))


@triton.jit
def powers(x, y, out, n):
    i = tl.arange(0, 512)
    tl.store(out + i, tl.exp2(tl.load(x + i)))
    tl.store(out + 512 + i, tl.log(tl.exp(tl.load(y + i)) + 1))


def test_transcendental_functions_over_their_range():
    x, y = torch.linspace(-160, 140, 512), torch.linspace(-3, 80, 512)
    x[:3] = torch.tensor([torch.nan, torch.inf, -torch.inf])
    expected = torch.cat([x.double().exp2(), y.double().exp().log1p()]).float()
    got = launch(powers, (1,), x, y, 1024)
    torch.testing.assert_close(got, expected, rtol=2e-6, atol=1e-44, equal_nan=True)


@triton.jit
def along(x, y, out, n, ROWS: tl.constexpr, COLUMNS: tl.constexpr, AXIS: tl.constexpr):
    places = tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]
    tile = tl.load(x + places)
    spread = tl.max(tile, AXIS, keep_dims=True) - tl.sum(tile, AXIS, keep_dims=True)
    position = tl.argmin(tile, AXIS, keep_dims=True)
    tl.store(out + places, tl.cumsum(tile, AXIS) + spread + position)


@pytest.mark.parametrize("seed", range(6))
def test_reductions_and_scans(seed):
    torch.manual_seed(seed)
    (rows, columns), axis = torch.randint(2, 40, (2,)).tolist(), seed % 2
    x = torch.randn(rows, columns) if seed < 4 else torch.randint(1, 9, (rows, columns)).int()
    spread = x.amax(axis, True) - x.sum(axis, True)
    got = launch(along, (1,), x, x, x.shape, ROWS=rows, COLUMNS=columns, AXIS=axis)
    expected = x.cumsum(axis) + spread + x.argmin(axis, True)
    torch.testing.assert_close(got, expected.to(x.dtype))


@triton.jit
def product(x, y, out, n, SIDE: tl.constexpr):
    rows, columns = tl.arange(0, SIDE)[:, None], tl.arange(0, SIDE)[None, :]
    left, right = x + rows * n + columns, y + rows * n + columns
    sums = tl.zeros((SIDE, SIDE), tl.float32)
    for k in range(0, n, SIDE):
        a, b = tl.load(left, columns < n - k, 0.0), tl.load(right, columns < n - k, 0.0)
        sums = tl.dot(a, tl.trans(b), sums)
        left += SIDE
        right += SIDE
    tl.store(out + rows * SIDE + columns, sums)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("side", [16, 48])
def test_a_product_over_a_ragged_depth(dtype, side):
    x, y = torch.randint(-4, 5, (2, side, 101)).to(dtype)
    expected = (x.double() @ y.double().T).to(dtype)
    assert launch(product, (1,), x, y, (side, side), 101, SIDE=side).equal(expected)


@triton.jit
def fibonacci(x, y, out, n):
    i = tl.arange(0, 8)
    a, b = tl.load(x + i), tl.load(y + i)
    for _ in range(n):
        a, b = b, a + b
    while tl.max(a, 0) > 10:
        a, b = b / 2, a / 2
    tl.store(out + i, a - b)


def test_carried_tiles_change_all_at_once():
    x, y = torch.arange(8.0), torch.ones(8)
    a, b = x, y
    for _ in range(7):
        a, b = b, a + b
    while a.max() > 10:
        a, b = b / 2, a / 2
    assert launch(fibonacci, (1,), x, y, 8, 7).equal(a - b)


@triton.jit
def gather(x, y, out, n):
    i = tl.arange(0, 8)
    places = tl.load(y + i)
    tl.store(out + i, tl.load(x + places, places < n, -1) + places // (places % 2))


def test_masked_out_lanes_may_point_anywhere_and_divide_by_zero():
    places = torch.tensor([1, 3, 2**31 - 1, 5, 0, 2**30, 7, 9], dtype=torch.int32)
    got = launch(gather, (1,), torch.arange(10, 20, dtype=torch.int32), places, 8, 9)
    odd = places % 2 == 1
    assert got[odd].equal((torch.where(places < 9, places + 10, -1) + places)[odd])


@triton.jit
def shared_writes(x, y, out, n):
    i = tl.arange(0, 64)
    tl.atomic_add(out + i, tl.load(x + i))
    tl.store(out + 64 + i, tl.load(y + i), i % 61 == tl.program_id(0) % 1000)


def test_atomic_additions_and_irregular_masks_lose_nothing():
    x, y = torch.ones(64), torch.arange(1.0, 65)
    assert launch(shared_writes, (4000,), x, y, 128).equal(torch.cat([x * 4000, y]))


@triton.jit
def masked_atomics(x, y, out, n, FORM: tl.constexpr):
    program = tl.program_id(0)
    i = program * 4 + tl.arange(0, 4)
    if FORM == "one row":
        rows = program + tl.arange(0, 1)[None, :]
        tl.atomic_add(out + i[:, None], tl.load(x + i[:, None], rows < n), rows < n)
    elif FORM == "scalar":
        for lane in tl.static_range(4):
            tl.atomic_add(out + program * 4 + lane, program * 4.0 + lane + 1, program < n)
    elif FORM == "wide":
        lanes = program + tl.zeros((4, 1), tl.int32)
        tl.atomic_add(out + i[:, None], i[:, None] + 1.0, lanes < n)
    elif FORM == "swap":
        tl.atomic_cas(out + i, tl.zeros((4,), tl.float32), tl.load(x + i, i < 4 * n, other=0.0))
    elif FORM == "old values":
        old = tl.atomic_xchg(out + i, i + 1.0, program < n)
        tl.atomic_add(out + i, old, program < n)
    else:
        tl.atomic_add(out + i, i + 1.0, i // 4 % 100000 < n)


@pytest.mark.parametrize("form", ["one row", "scalar", "wide", "swap", "old values", "irregular"])
def test_atomic_operations_obey_their_masks(form):
    x = torch.arange(1.0, 13)
    got = launch(masked_atomics, (1000,), x, x, 16, 3, FORM=form)
    assert got.equal(F.pad(x, (0, 4)))


@triton.jit
def tickets(x, y, out, n):
    i = tl.arange(0, 8)
    counters = x + tl.load(y + i)
    tl.store(out + i, tl.atomic_add(counters, tl.full((8,), 1, tl.int32)))
    tl.store(out + 8 + i, tl.atomic_cas(counters, tl.full((8,), 2, tl.int32), i + 10))
    tl.store(out + 16 + i, tl.load(counters))


def test_atomic_operations_on_scattered_addresses_give_the_old_values():
    places = torch.tensor([3, 1, 3, 0, 1, 3, 2, 5], dtype=torch.int32)
    got = launch(tickets, (1,), torch.zeros(8, dtype=torch.int32), places, (3, 8))
    assert got[0].tolist() == [0, 0, 1, 0, 1, 2, 0, 0]
    assert got[1].tolist() == [3, 2, 3, 1, 11, 3, 1, 1]
    assert got[2].tolist() == [3, 11, 3, 1, 11, 3, 1, 1]


@triton.jit
def shift_in_place(x, y, out, n, SHIFT: tl.constexpr):
    i = tl.arange(0, 64)
    old = tl.load(x + i, i < n, 7.0)
    for step in range(2):
        tl.store(y + SHIFT + i, old * 2 + step)
    tl.store(out + i, old)
    tl.store(out + 64 + i, tl.cumsum(tl.load(x + 128 + i), 0))


@pytest.mark.parametrize("shift", [0, 1, 63, 64])
@pytest.mark.parametrize("n", [64, 50])
def test_a_loaded_tile_is_a_copy(shift, n):
    values = torch.arange(256.0)
    x, out = values.npu(), torch.zeros(128).npu()
    shift_in_place[(1,)](x, x, out, n, shift)
    old = torch.where(values[:64] < n, values[:64], 7)
    assert out.cpu().equal(torch.cat([old, values[128:192].cumsum(0)]))
    values[shift : shift + 64] = old * 2 + 1
    assert x.cpu().equal(values)


def test_a_launch_is_captured_and_replayed():
    x, y, out = torch.ones(3, 8).npu()
    chain[(1,)](x, y, out, 8, BLOCK=8)
    graph = torch.npu.NPUGraph()
    with torch.npu.graph(graph):
        chain[(1,)](x, y, out, 8, BLOCK=8)
    x.fill_(5)
    graph.replay()
    assert out.tolist() == [25] * 8


def test_a_cached_weight_follows_a_kernels_writes():
    x, weight = torch.ones(16, 256).npu(), torch.ones(256, 256).npu()
    for _ in range(3):
        assert (x @ weight)[0, 0] == 256
    chain[(64,)](weight * 3, weight, weight, weight.numel(), BLOCK=1024)
    assert (x @ weight).eq(9 * 256).all()


@triton.jit
def far(x, y, out, n):
    i = tl.program_id(0).to(tl.int64) * n * n + tl.arange(0, 8)
    tl.store(out + tl.arange(0, 8), tl.load(x + i))


def test_an_unmasked_access_outside_memory_is_a_fault_at_its_line():
    x = torch.ones(8)
    assert launch(far, (1,), x, x, 8, 2**20).equal(x)
    with pytest.raises(RuntimeError) as fault:
        launch(far, (2,), x, x, 8, 2**20)
    assert "program (1, 0, 0)" in str(fault.value) and line_of(far, "load") in str(fault.value)


@triton.jit
def every_third(x, y, out, n):
    far = n.to(tl.int64) * n
    i = tl.arange(0, 8)
    mask = (i % 3 == 0) & (i < n % 4)
    values = tl.load(x + i * far, mask, 5.0) + tl.load(y + far, n < 0, 2.0)
    tl.store(out + i * far, values, mask)


def test_lanes_outside_memory_are_harmless_behind_any_mask():
    x = torch.ones(8)
    assert launch(every_third, (1,), x, x, 2, 2**20 + 2).tolist() == [3, 0]


@triton.jit
def folded_rows(x, y, out, n):
    rows, columns = tl.arange(0, 16)[:, None], tl.arange(0, 128)[None, :]
    mask = tl.where(rows // 2 < n, 1, 0).to(tl.int1)
    values = tl.load(x + (rows // 2) * 256 + (rows % 2) * 128 + columns, mask, 5.0)
    tl.store(out + rows * 128 + columns, values)


@triton.jit
def columns_first(x, y, out, n):
    rows, columns = tl.arange(0, 64)[None, :], tl.arange(0, 4)[:, None]
    values = tl.load(x + columns + 4 * rows, (columns < 0) | (rows < n), 5.0)
    tl.store(out + columns + 4 * rows, values)


@pytest.mark.parametrize(
    ("kernel", "size", "total", "options"),
    [(folded_rows, 256, 2048, {}), (columns_first, 4, 256, {"enable_linearize": True})],
)
def test_masked_lanes_may_leave_their_tensor_however_they_are_loaded(kernel, size, total, options):
    x = torch.randn(size)
    assert launch(kernel, (1,), x, x, total, 1, **options).equal(
        F.pad(x, (0, total - size), value=5)
    )


def test_a_fault_outlives_a_launcher_that_waits_and_ignores_it(monkeypatch):
    monkeypatch.setenv("TRITON_ENABLE_TASKQUEUE", "0")
    x = torch.ones(8)
    with pytest.raises(RuntimeError, match=r"program \(1, 0, 0\)"):
        launch(triton.jit(far.fn), (2,), x, x, 8, 2**20)


def test_blocks_must_fit_the_unified_buffer():
    x = torch.ones(16384)
    assert launch(chain, (1,), x * 2, x, 16384, 16384, BLOCK=8192)[0] == 4
    with pytest.raises(Exception, match=r"ub overflow, requires \d+ bits while 1572864 bits"):
        launch(chain, (1,), x, x, 16384, 16384, BLOCK=32768)


def test_libraries_can_ask_for_the_size_of_the_unified_buffer():
    from tbe.common import platform

    platform.set_current_compile_soc_info(torch.npu.get_device_name())
    assert 8 * platform.get_soc_spec("UB_SIZE") == 1572864
    with pytest.raises(RuntimeError, match="L0C_SIZE"):
        platform.get_soc_spec("NO_SUCH_SIZE")


@triton.jit
def centred_product(x, y, out, n, SIDE: tl.constexpr):
    rows, inner = tl.arange(0, SIDE), tl.arange(0, 16)
    tile = tl.load(x + rows[:, None] * 16 + inner[None, :])
    scores = tl.dot(tile, tl.trans(tile))
    squares = scores * scores
    tl.store(out + rows, tl.sum(squares + scores * tl.max(squares, 1)[:, None], 1))


def test_vector_work_on_a_product_may_overflow_the_unified_buffer(capfd):
    x = torch.ones(176, 16)
    assert launch(centred_product, (1,), x, x, 64, SIDE=64).eq(64 * 17 * 256).all()
    assert "overflow" not in capfd.readouterr().err
    launch(centred_product, (1,), x, x, 176, SIDE=176)
    assert "possible ub overflow" in capfd.readouterr().err


def test_a_kernel_runs_on_the_current_device():
    x, y, out = torch.ones(3, 8).to("npu:1")
    with torch.npu.device(1):
        chain[(1,)](x * 3, y, out, 8, BLOCK=8)
    assert out.tolist() == [9] * 8
    with pytest.raises(RuntimeError, match="runs on device 0, but an argument is in the memory"):
        chain[(1,)](x, y, out, 8, BLOCK=8)
        torch.npu.synchronize()


def test_a_grid_must_have_a_program_and_no_more_than_65535():
    x = torch.ones(8)
    assert launch(chain, (65535,), x * 2, x, 8, 8, BLOCK=8).eq(4).all()
    # As Inductor launches it, without the check of `triton.jit`.
    compiled = chain[(1,)](x.npu(), x.npu(), x.npu(), 8, BLOCK=8)
    with pytest.raises(RuntimeError, match="value 65536 for parameter coreDim"):
        compiled[(65536, 1, 1)](x.npu(), x.npu(), x.npu(), 8)
        torch.npu.synchronize()
    with pytest.raises(RuntimeError, match="coreDim"):
        launch(chain, (0,), x, x, 8, 8, BLOCK=8)


@triton.jit
def assembly(x, y, out, n):
    value = tl.load(x + tl.arange(0, 2))
    value = tl.inline_asm_elementwise("NOP", "=l,l", [value], tl.int32, True, 1)
    tl.store(out + tl.arange(0, 2), value)


def test_an_operation_that_we_lack_is_named_with_its_line():
    x = torch.ones(2, dtype=torch.int32)
    with pytest.raises(Exception, match=f"{line_of(assembly, 'inline_asm')}: llvm.inline_asm"):
        launch(assembly, (1,), x, x, 2)


def test_a_binary_loads_and_launches_through_ascendcl():
    x, y, out = torch.full((8,), 3.0).npu(), torch.ones(8).npu(), torch.zeros(8).npu()
    binary = chain[(1,)](x, y, torch.empty_like(x), 8, BLOCK=8).asm["npubin"]
    torch.npu.synchronize()
    acl, handle, kernel = ctypes.CDLL("libascendcl.so"), ctypes.c_void_p(), ctypes.c_void_p()
    size, none = ctypes.c_size_t, ctypes.c_size_t(0)
    assert not acl.aclrtBinaryLoadFromData(binary, size(len(binary)), None, ctypes.byref(handle))
    assert not acl.aclrtBinaryGetFunction(handle, b"chain", ctypes.byref(kernel))
    # The lock and the workspace come first, and the grid last.
    words = struct.pack("5Q4i", 0, 0, x.data_ptr(), y.data_ptr(), out.data_ptr(), 8, 1, 1, 1)
    start = acl.aclrtLaunchKernelWithHostArgs
    assert not start(kernel, 1, None, None, words, size(len(words)), None, none)
    assert not acl.aclrtSynchronizeDevice()
    assert out.tolist() == [9] * 8


def test_a_cards_binary_is_refused_by_name():
    acl, handle = ctypes.CDLL("libascendcl.so"), ctypes.c_void_p()
    acl.aclGetRecentErrMsg.restype = ctypes.c_char_p
    assert acl.aclrtBinaryLoadFromData(b"\x7fELF", ctypes.c_size_t(4), None, ctypes.byref(handle))
    assert b"a card's device binary" in acl.aclGetRecentErrMsg()


@triton.jit
def overlapping(x, y, out, n):
    i = tl.arange(0, 8)
    tl.store(out + tl.program_id(0) * n + i, tl.load(x + i))


def test_the_checker_passes_programs_with_ranges_of_their_own():
    # The kernel's arguments then lie in a segment of several mappings.
    _held = [torch.ones(2**18).npu() for _ in range(5)][-1]
    assert launch(overlapping, (2,), torch.ones(8), torch.ones(8), 16, 8).eq(1).all()


def test_the_checker_finds_programs_that_write_the_same_bytes():
    with pytest.raises(RuntimeError, match=f"{line_of(overlapping, 'store')}: race between"):
        launch(overlapping, (2,), torch.ones(8), torch.ones(8), 16, 7)


def test_an_access_that_leaves_its_tensor_faults():
    x = torch.ones(4096)
    assert launch(overlapping, (2,), x, x, 1032, 1024)[-1] == 1
    with pytest.raises(RuntimeError, match=f"{line_of(overlapping, 'store')}: .* leave its tensor"):
        launch(overlapping, (2,), x, x, 16, 1024)


def test_a_950s_tensor_is_not_taken_for_the_padding_of_its_neighbour():
    x, out = torch.ones(2048).npu(), torch.zeros(1024).npu()
    assert out.data_ptr() == x.data_ptr() + x.nbytes
    overlapping[(2,)](x, x, out, 512)
    assert out.cpu().nonzero().flatten().tolist() == [*range(8), *range(512, 520)]


def test_inductor_compiles_a_function():
    def function(x):
        return (x * 2 + 1).tanh().sum(1)

    x = torch.randn(4, 24)
    torch.testing.assert_close(torch.compile(function)(x.npu()).cpu(), function(x))


def test_inductor_gives_right_gradients_of_a_pool_and_a_half_precision_norm(monkeypatch, capfd):
    def gradient(function, x):
        x = x.detach().requires_grad_()
        function(x).backward(x.detach()[..., :4, :4])
        return x.grad.cpu().float()

    def function(x):
        return F.max_pool2d(F.layer_norm(x, (8,)), 3, 2, 1)

    monkeypatch.setenv("FAST_RUN_WITH_MAX_TILING_NUM", "1")
    torch.manual_seed(0)
    x = torch.randn(1, 2, 8, 8).bfloat16()
    expected, got = gradient(function, x), gradient(torch.compile(function), x.npu())
    assert (got - expected).norm() < 0.02 * expected.norm()
    said = capfd.readouterr().err
    assert "inductor-layer-norm" in said and "inductor-max-pool" in said


@triton.jit
def moves(x, y, out, n):
    i = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + i, tl.where(i % n == 0, tl.load(x + i), tl.load(y + i)))
    bits = tl.load(y + i).to(tl.int16, bitcast=True) ^ n.to(tl.int16)
    tl.store(out + 65536 + i, bits.to(out.dtype.element_ty, bitcast=True))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_halves_keep_every_bit_when_they_are_moved(dtype):
    bits = torch.arange(-32768, 32768).short()
    got = launch(moves, (64,), bits.view(dtype), bits.view(dtype), 2 * len(bits), 3)
    assert got.view(torch.int16).equal(torch.cat([bits, bits ^ 3]))


@triton.jit
def pieces(x, y, out, n):
    whole = tl.load(x + tl.arange(0, 64)) * 2
    for start in range(0, n, 48):
        piece = tl.extract_slice(whole, (start,), (48,), (1,))
        tl.store(out + start + tl.arange(0, 48), piece)


@triton.jit
def one_lane(x, y, out, n, MENDED: tl.constexpr):
    i = tl.program_id(0) * 8 + tl.arange(0, 8)
    tl.store(out + i, tl.load(x + i), (i >= n) & (i <= n) if MENDED else i == n)


def test_the_fault_of_a_mask_for_equality_says_how_to_mend_it():
    x = torch.arange(1.0, 17)
    assert launch(one_lane, (2,), x, x, 16, MENDED=True).equal(x * (x == 4))
    with pytest.raises(RuntimeError, match=r"write \(i >= k\) & \(i <= k\)"):
        launch(one_lane, (2,), x, x, 16, MENDED=False)


def test_a_slice_may_end_beyond_its_tile_but_not_start_there():
    x = torch.randn(64)
    got = launch(pieces, (1,), x, x, 144, 63)
    assert got[:64].equal(x * 2)
    assert got[64:96].isnan().all()
    with pytest.raises(RuntimeError, match="a slice reaches outside its tile"):
        launch(pieces, (1,), x, x, 144, 97)


def test_an_option_of_a_later_release():
    x, y = torch.randn(2, 256)
    got = launch(chain, (1,), x, y, 256, 255, BLOCK=256, has_auto_blockify_blacklist_op=True)
    assert got[:255].equal(torch.where(x > y, x * x, x - y)[:255])
