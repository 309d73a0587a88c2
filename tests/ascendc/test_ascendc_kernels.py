"""Correct kernels against PyTorch on the CPU, and faulty ones against the line at fault."""

import ctypes
import os
import re
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import torch
import torch.nn.functional as F
import torch_npu  # noqa: F401

import acl
from tests.runtime.programs import run, run_torch
from uncanny import kernels

HERE = Path(__file__).parent
EXAMPLES = HERE.parents[1] / "examples" / "ascendc"
FAULTY = HERE / "kernels" / "faulty.asc"
DEVICE_TO_HOST = 2
load = cache(kernels.load)
checking = os.environ.get("UNCANNY_CHECK") == "1"


@pytest.fixture(scope="module", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if not checking:
            patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


def randn(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


@pytest.mark.parametrize(("length", "blocks"), [(1, 1), (4097, 8), (100_003, 7), (300_001, 100)])
def test_add_with_a_ragged_tail(length, blocks):
    x, y = randn(2, length)
    z = torch.zeros(length + 8).npu()
    load(EXAMPLES / "add.asc").add[blocks](x.npu(), y.npu(), z, length)
    assert torch.equal(z.cpu(), F.pad(x + y, (0, 8)))


def test_a_damaged_file_in_the_cache_is_built_again(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "first"))
    kernels.load(EXAMPLES / "add.asc")
    (whole,) = tmp_path.rglob("*.so")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "second"))
    damaged = tmp_path / "second" / whole.relative_to(tmp_path / "first")
    damaged.parent.mkdir(parents=True)
    damaged.write_bytes(whole.read_bytes()[:5000])
    x, z = torch.ones(8).npu(), torch.zeros(8).npu()
    kernels.load(EXAMPLES / "add.asc").add[1](x, x, z, 8)
    assert z.tolist() == [2] * 8
    mended = damaged.stat().st_ino
    kernels.load(EXAMPLES / "add.asc")
    assert damaged.stat().st_ino == mended


@pytest.mark.parametrize("shape", [(1, 1), (50, 77), (3, 5000)])
def test_softmax(shape):
    x, y = randn(*shape), torch.empty(shape).npu()
    load(EXAMPLES / "softmax.asc").softmax[8](x.npu(), y, *shape)
    torch.testing.assert_close(y.cpu(), x.softmax(1))


@pytest.mark.parametrize(("m", "n", "k"), [(100, 136, 50), (7, 400, 33)])
def test_matmul_with_an_activation(m, n, k):
    module = load(EXAMPLES / "matmul_leaky_relu.asc")
    tiling = torch.zeros(256, dtype=torch.uint8)
    assert module.host.make_tiling(m, n, k, 6, ctypes.c_void_p(tiling.data_ptr())) > 0
    a, b, bias, c = randn(m, k).half(), randn(k, n).half(), randn(n), torch.empty(m, n).npu()
    module.matmul_leaky_relu[3](a.npu(), b.npu(), bias.npu(), c, tiling.npu())
    torch.testing.assert_close(c.cpu(), F.leaky_relu(a.double() @ b.double() + bias).float())


# In the order of instructions.asc's programs.
PROGRAMS = {
    "rint": torch.round,
    "floor": torch.floor,
    "ceil": torch.ceil,
    "round": lambda x: (x.abs() + 0.5).floor() * x.sign(),
    "trunc": torch.trunc,
    "leading lanes": lambda x: 3 * x * (torch.arange(256) % 64 < 20),
    "odd lanes": lambda x: x.abs() * (torch.arange(256) % 2),
    "strides": lambda x: x.view(16, 2, 8)[:, 0] + x[:8],
    "select": lambda x: x.where(x > 0.5, -1),
    "block sums": lambda x: x.view(32, 8).sum(1),
    "repeat maxima": lambda x: x.view(4, 64)[:, :50].amax(1),
    "minimum and index": lambda x: torch.stack([x[:200].min(), x[:200].argmin()]),
    "gather mask": lambda x: x[1::4],
    "gather": lambda x: x.flip(0),
    "brcb": lambda x: x[:32].repeat_interleave(8),
    "broadcast": lambda x: x[:4].repeat_interleave(64),
    "sort": lambda x: x[:64].sort(descending=True).values,
    "axpy": lambda x: (x.half() + x.half() * 0.8125).float(),
    "merge": lambda x: x[:64].sort(descending=True).values,
    "operator": lambda x: x[:64] * x[64:128],
    "index then value": lambda x: torch.stack([x[:64].argmax(), x[:64].max()]),
    "only index": lambda x: x.view(4, 64).argmin(1).float(),
}


@pytest.mark.parametrize("program", PROGRAMS)
def test_vector_instructions(program):
    x, y = 3 * randn(256), torch.empty(256).npu()
    x[:4] = torch.tensor([0.5, 1.5, 2.5, -2.5])
    load(HERE / "kernels" / "instructions.asc").run_program[1](
        x.npu(), y, list(PROGRAMS).index(program)
    )
    expected = PROGRAMS[program](x).flatten()
    torch.testing.assert_close(y.cpu(), F.pad(expected, (0, 256 - len(expected))))


@pytest.mark.skipif(checking, reason="the checks refuse it")
def test_a_tensor_with_no_memory_overlaps_the_first_buffer():
    x, y = randn(256), torch.empty(256).npu()
    load(HERE / "kernels" / "instructions.asc").run_program[1](x.npu(), y, len(PROGRAMS))
    assert torch.equal(y.cpu(), x.abs())


def test_forty_blocks_add_atomically_and_meet():
    total, copies = (torch.zeros(size, dtype=torch.int32).npu() for size in (8, 40))
    load(HERE / "kernels" / "instructions.asc").share_a_total[40](total, copies)
    assert copies.tolist() == [sum(range(40))] * 40


def test_parameters_may_be_unnamed_and_integers_numpys():
    out = torch.zeros(1, dtype=torch.int32).npu()
    load(HERE / "kernels" / "instructions.asc").ignore_some[1](None, 1, 0.5, out, np.int64(7))
    assert out.item() == 7


def test_the_cube_signals_its_vector_cores():
    a, b, c = randn(32, 48).half(), randn(48, 16).half(), torch.empty(32, 16).npu()
    load(HERE / "kernels" / "instructions.asc").negated_product[1](a.npu(), b.npu(), c)
    torch.testing.assert_close(c.cpu(), -(a.double() @ b.double()).float())


def padded(rows, width):
    return F.pad(rows, (0, width - rows.shape[1]))


def softmax_statistics(rows):
    top = rows.amax(1)
    return torch.cat([(rows - top[:, None]).exp().sum(1), top]).repeat_interleave(8)


def joined(x):
    """Four rows that come in two parts."""
    return torch.cat([x[:4, :29], x[4:, :29]], 1)


def levels(x, scale=20, offset=1.5):
    return (x.half() * scale + offset).round().clamp(-128, 127).to(torch.int8)


def nibbles(pairs):
    return torch.stack([pairs << 4 >> 4, pairs >> 4], -1)


# In the order of library.asc's programs. Each takes eight rows of 32.
LIBRARY = {
    "softmax": lambda x: padded(x[:, :29].softmax(1), 32),
    "softmax statistics": softmax_statistics,
    "layer norm": lambda x: padded(F.layer_norm(x[:, :29], [29], x[0, :29], x[1, :29], 0.5), 32),
    "rms norm": lambda x: F.rms_norm(x, [32], x[0], 0.5),
    "swiglu": lambda x: x[:4] * x[4:] * (2 * x[4:]).sigmoid(),
    "faster gelu": lambda x: x * (1.702 * x).sigmoid(),
    "mean": lambda x: x[:, :29].mean(1),
    "row sums": lambda x: x[:, :29].sum(1),
    "column maxima": lambda x: x.flatten()[: 8 * 29].view(8, 29).amax(0),
    "unpad": lambda x: x[:, :29],
    "select by bytes": lambda x: x.flatten().where(torch.arange(256) % 3 == 0, -1),
    "largest": lambda x: padded(x.view(4, 64)[:, :60].topk(5).values, 8),
    "places of smallest": lambda x: x.view(4, 64).topk(8, largest=False).indices.float(),
    "transpose": lambda x: x.view(16, 16).T,
    "gather blocks": lambda x: x.view(32, 8).flip(0),
    "proposals": lambda x: x[0].sort(descending=True).values,
    "asinh": torch.asinh,
    "xor": lambda x: (x[:4].floor().int() ^ x[4:].floor().int()).float(),
    "fused relu": lambda x: (2 * x[:4] + x[4:]).relu(),
    "last sum": lambda x: x.flatten()[:100].sum(),
    "dequantise": lambda x: x.floor() / 4,
    "row cumsum": lambda x: x.cumsum(1),
    "column cumsum": lambda x: torch.cat([x[:7].cumsum(0), x[:7].sum(0, keepdim=True)]),
    "geglu": lambda x: x[:4] * F.gelu(x[4:], approximate="tanh"),
    "flash step": lambda x: padded((x[4:, :29] - joined(x).amax(1, keepdim=True)).exp(), 32),
    "flash statistics": lambda x: torch.cat(
        [
            softmax_statistics(joined(x)),
            (x[:4, :29].amax(1) - joined(x).amax(1)).exp().repeat_interleave(8),
        ]
    ),
    "scale columns": lambda x: padded((x.floor() * x[0])[:, :29], 32),
    "scatter": lambda x: F.pad(x[:4].flatten().flip(0)[:, None], (1, 0)),
    "channels last": lambda x: x.view(2, 4, 2, 16).permute(0, 2, 3, 1),
    "channels first": lambda x: x.view(2, 2, 16, 4).permute(0, 3, 1, 2),
    "slices": lambda x: x[1::3].view(3, 4, 8)[:, 1::2],
    "placed by hand": lambda x: x[1, 8:].abs(),
    "raw binary": lambda x: torch.cat(
        [
            x[:2] + x[2:4],
            x[:2] - x[2, :8].repeat(4),
            x.view(32, 8)[:16:2].reshape(2, 32) * x[:2],
            x[:2].maximum(x[2:4]) / x[:2].minimum(x[2:4]),
        ]
    ),
    "raw scalars": lambda x: F.pad(
        (2 * x.view(4, 64)[::2] + 1).clamp(-3, 4), (0, 0, 0, 1), value=7
    ),
    "raw unary": lambda x: torch.cat(
        [x[:2].abs().sqrt(), x[:2].abs().log(), x[:2].exp(), x[:1].relu()]
    ),
    "raw casts": lambda x: torch.cat([x[:4].half().float(), x[:4].bfloat16().float()]),
    "raw reductions": lambda x: torch.cat(
        [
            *(
                F.pad(fold(x.view(4, 64), 1), (0, 4))
                for fold in (torch.sum, torch.amax, torch.amin)
            ),
            x[0, :8].repeat_interleave(8),
        ]
    ),
    "raw pointers": torch.neg,
    "log softmax": lambda x: padded(x[:, :29].double().softmax(1).log10().float(), 32),
    "known statistics": lambda x: (
        (x[4:].double() - x[:4].double().logsumexp(1, True)).exp().float()
    ),
    "older flash step": lambda x: padded(joined(x).softmax(1)[:, 29:], 32),
    "older flash factors": lambda x: joined(x).softmax(1)[:, :29].sum(1).repeat_interleave(8),
    "softmax grad": lambda x: torch.func.vjp(lambda z: z.softmax(1), x[4:])[1](x[:4])[0],
    "softmax grad sums": lambda x: (x[:4].double() * x[4:]).sum(1).float().repeat_interleave(8),
    "group norm": lambda x: padded(
        F.group_norm(x[:, :30].view(2, 4, 30), 2, x[0, :4], x[1, :4], 0.5).view(8, 30), 32
    ),
    "group statistics": lambda x: padded(
        torch.stack(torch.var_mean(x[:, :30].reshape(4, 60), 1, correction=0)[::-1]), 8
    ),
    "pad both sides": lambda x: F.pad(x.flatten()[: 8 * 29].view(8, 29), (1, 2), value=7),
    "pad over tail": lambda x: F.pad(x[:, :29], (0, 3), value=7),
    "quantise": lambda x: levels(x).float(),
    "quantise channels": lambda x: levels(x, x[0].half(), x[1].half()).float(),
    "dequantise by one": lambda x: x.floor() / 4,
    "dequantise by bits": lambda x: x.floor() * x.flatten()[:64:2],
    "restore groups": lambda x: (
        (levels(x).view(2, 4, 32) + x[:2, None].half()) * x[:2, None].half()
    ).float(),
    "restore nibbles": lambda x: (
        nibbles(levels(x)[:4]).view(16, 16) * x[0, :16, None].half()
    ).float(),
    "restore by numbers": lambda x: (levels(x).float() + 3) / 2,
}


@pytest.mark.parametrize("name", LIBRARY)
def test_library_functions(name):
    x, y = 3 * randn(8, 32), torch.empty(256).npu()
    load(HERE / "kernels" / "library.asc").run_program[1](x.npu(), y, list(LIBRARY).index(name))
    expected = LIBRARY[name](x).flatten()
    torch.testing.assert_close(y.cpu(), F.pad(expected, (0, 256 - len(expected))))


@pytest.mark.parametrize("polls", [False, True])
def test_blocks_wait_for_one_another(polls):
    total, signals = (torch.zeros(size, dtype=torch.int32).npu() for size in (1, 64))
    load(HERE / "kernels" / "library.asc").count_down[7](total, signals, polls)
    assert total.item() == 43210


def test_a_scaled_product_of_bytes_in_strips():
    a, b, c = (
        (4 * randn(32, 64)).char(),
        (4 * randn(48, 64)).char(),
        torch.zeros(32, 48).half().npu(),
    )
    load(HERE / "kernels" / "library.asc").scaled_product[1](a.npu(), b.npu(), c)
    assert torch.equal(c.cpu(), (a.float() @ b.float().T / 8).half())


def test_a_vector_kernel_beside_a_mixed_one_and_named_like_a_c_function():
    cores = torch.zeros(4, dtype=torch.int32).npu()
    load(HERE / "kernels" / "library.asc").hypot[2](cores)
    assert cores.tolist() == [1, 1, 0, 0]


def test_a_file_with_a_text_for_each_kind_of_core():
    out = torch.zeros(3, dtype=torch.int32).npu()
    load(HERE / "kernels" / "halves.asc").describe[1](out, None)
    assert out.tolist() == [100, 10, 11]


# In the order of cube.asc's routes.
ROUTES = (
    *("images", "turned image", "squares", "older fixpipe"),
    *("constants", "bias table", "first row", "raw"),
    *("older strips", "older matrices"),
)


@pytest.mark.parametrize(
    ("route", "dtype"),
    [
        *((route, torch.half) for route in ROUTES),
        *((route, torch.float) for route in ("images", "turned image")),
        ("squares", torch.int8),
    ],
)
def test_routes_through_the_cube(route, dtype):
    a, b = (4 * randn(32, 64)).to(dtype), (4 * randn(64, 32).flip(0)).to(dtype)
    before = randn(32, 32).to(torch.float if dtype.is_floating_point else torch.int32)
    c, given = before.npu(), a.T.contiguous() if route == "turned image" else a
    load(HERE / "kernels" / "cube.asc").product[1](
        given.npu(), b.npu(), c, ROUTES.index(route), a.element_size()
    )
    if route == "constants":
        a[:16], b[:16] = 1, 3
    expected = a.double() @ b.double() + before[0] * (route == "bias table")
    if route == "first row":  # Of each fractal, and those run down the columns.
        firsts = expected[::16].view(2, 2, 16).transpose(0, 1)
        expected = torch.cat([firsts.reshape(2, 32), before[2:]])
    if route == "older strips":  # The first 16 rows of each strip, with gaps left for the rest.
        strips = expected[:16].view(16, 2, 16).transpose(0, 1).relu()
        expected = torch.cat([strips, before.view(2, 32, 16)[:, 16:]], 1).view(32, 32)
    torch.testing.assert_close(c.cpu(), expected.to(c.dtype), atol=1e-3, rtol=1e-5)


@pytest.mark.parametrize("heads_inside", [False, True])
def test_a_batch_of_products(heads_inside):
    a, b, bias = randn(4, 32, 64).half(), randn(2, 32, 64).half(), randn(4, 1, 32)
    expected = a.double() @ b.double().mT.repeat_interleave(2, 0) + bias
    if heads_inside:
        a, b, expected = (each.transpose(0, 1).contiguous() for each in (a, b, expected))
    c = torch.empty(expected.shape).npu()
    load(HERE / "kernels" / "cube.asc").batch[1](a.npu(), b.npu(), bias.npu(), c, heads_inside)
    torch.testing.assert_close(c.cpu(), expected.float())


@pytest.mark.parametrize("transposed", [False, True])
def test_a_product_whose_right_side_the_kernel_fetches(transposed):
    a, b, c = randn(32, 64).half(), randn(2, 64, 32).half(), torch.empty(32, 32).npu()
    given = b.mT.contiguous() if transposed else b
    load(HERE / "kernels" / "cube.asc").product_by_callback[1](a.npu(), given.npu(), c, transposed)
    torch.testing.assert_close(c.cpu(), (a.double() @ b[1].double()).float())


@cache
def language():
    return kernels.load(HERE / "kernels" / "language.asc", {"HAVE_WORKSPACE": 1, "HAVE_TILING": 1})


# Whether a block has a cube core, a first vector core and a second.
CORES = {
    "meets": [0, 1, 0],
    "asks": [0, 1, 0],
    "asks_and_meets": [1, 1, 1],
    "only_cube": [1, 0, 0],
    "mixed_stage": [1, 1, 1],
    "plain_stage": [0, 1, 0],
    "only_the_words": [0, 1, 0],
    "marked_vector": [0, 1, 0],
    "marked_mixed": [1, 1, 0],
    "stated_for_key": [1, 1, 0],
    "raw_flags": [1, 1, 1],
}


@pytest.mark.parametrize("name", CORES)
def test_the_cores_follow_from_what_a_kernel_does(name):
    cores = torch.zeros(3, dtype=torch.int32).npu()
    getattr(language(), name)[1](cores)
    assert cores.tolist() == CORES[name]


@pytest.mark.parametrize(("way", "expected"), [("place", [0, 1, 0]), ("mark", [0, 0, 1])])
def test_the_workspace_needs_no_name(way, expected):
    arguments = torch.zeros(3, 32, dtype=torch.uint8).npu()
    getattr(language(), f"workspace_by_{way}")[1](*arguments)
    assert arguments[:, 0].tolist() == expected


def test_a_table_that_is_compiled_into_the_kernel():
    out = torch.zeros(8).npu()
    language().copy_table[1](out)
    assert out.tolist() == [2, 3, 4, 5, 6, 0, 0, 0]


def test_reading_through_parentheses_is_no_race():
    x, y = torch.tensor([21], dtype=torch.int32).npu(), torch.zeros(4, dtype=torch.int32).npu()
    language().read_by_parentheses[4](torch.tensor([16, 0, 0, x.data_ptr()]).npu(), y)
    assert y.tolist() == [42] * 4


ALWAYS_FOUND = {
    "misaligned": "12 bytes past a 32-byte boundary",  # vllm-project/vllm-ascend#3955
    "uses_the_excess": "the Unified Buffer holds 196608",  # tile-ai/tilelang-ascend#159
    "frees_through_other_pipes": "does not belong to the queue",
    "past_the_allocation": "address exception.*nothing is allocated",
    "past_the_buffers": "out of bounds|of a local tensor",
    "never_allocated": "AllocTensor",
    "never_freed": "deadlock.*FreeTensor",
    "never_queued": "deadlock.*EnQue",
    "never_set": "deadlock.*MTE2_V",
    "skips_a_barrier": "deadlock.*block 1 has ended",
    "never_signalled": "deadlock.*IBSet",
    "polls_for_ever": "deadlock.*over and over",
    "writes_a_constant": "constant that is compiled into the kernel",
}
FOUND_WHEN_CHECKING = {
    "over_capacity": "the Unified Buffer holds 196608",
    "past_a_local_tensor": "bytes 0 to 288 of a local tensor that has 256",
    "past_a_global_tensor": "of a global tensor that has 128",
    "computes_in_no_memory": "has no memory",
    "drops_a_tail": "drops the last 20 bytes",
    "reads_unwritten": "nothing has written",
    "races_between_pipes": r"DataCopy at \S+faulty.asc:\d+ writes on pipe MTE2",
    "never_waited_for": "nothing waits for this flag",
    "fills_while_loading": r"InitConstValue at \S+ writes on pipe MTE2",
    "races_through_parentheses": r"that block \d writes at",
    "races_between_blocks": r"that block \d writes at",
}
FAULTS = ALWAYS_FOUND | (FOUND_WHEN_CHECKING if checking else {})


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_reported_at_its_line(name):
    lines = FAULTY.read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if text.endswith(f"// {name}"))
    getattr(load(FAULTY), name)[2](torch.zeros(64).npu())
    with pytest.raises(RuntimeError) as caught:
        torch.npu.synchronize()
    for pattern in ("507035", name, rf"block \d: \S+faulty.asc:{line}:", FAULTS[name]):
        assert re.search(pattern, str(caught.value), re.DOTALL)


def test_an_aligned_slice_buffers_that_fit_and_a_last_block_in_range_are_no_fault():
    # The twin of vllm-project/vllm-ascend#3955 and of tile-ai/tilelang-ascend#159.
    x = torch.zeros(64).npu()
    load(FAULTY).mended[1](x)
    assert x.tolist() == [0] * 56 + [1] * 8


def test_slips_that_a_card_forgives():
    x = torch.arange(5.0, 69).npu()
    load(FAULTY).forgiven[1](x, 0, 0, not checking)
    assert x[:9].tolist() == [5] * 8 + [13]


@pytest.mark.parametrize("has_whole_tail", [True, False])
def test_a_tail_block_that_runs_past_its_tensor(has_whole_tail):
    # vllm-project/vllm-ascend#3263, and its twin. PyTorch's allocator would leave room behind.
    torch.npu.init()
    address, status = acl.rt.malloc(400, 0)
    assert status == 0
    kernel = load(FAULTY).host["clears_in_tiles"]
    kernel.argtypes = ctypes.c_void_p, ctypes.c_uint32, ctypes.c_bool
    assert acl.rt.memset(address, 400, 1, 400) == 0
    kernel(address, 100, has_whole_tail)
    if has_whole_tail:
        assert re.search(r"faulty.asc:\d+.*address exception.*runs past", acl.get_recent_err_msg())
    else:
        found = np.ones(100, "float32")
        assert acl.rt.memcpy(found.ctypes.data, 400, address, 400, DEVICE_TO_HOST) == 0
        assert not found.any()
    assert acl.rt.free(address) == 0


@pytest.mark.skipif(checking, reason="this is the run that it starts")
def test_all_of_this_with_every_check_on():
    output = run([sys.executable, "-m", "pytest", "-q", __file__], UNCANNY_CHECK=1).stdout
    assert " passed" in output


@pytest.mark.skipif(checking, reason="it has a process of its own")
def test_the_times_two_operator():
    assert "equal to x * 2: True" in run([sys.executable, EXAMPLES / "times_two.py"]).stdout


def test_an_operator_raises_if_ctypes_cuts_its_pointers():
    kernel = load(EXAMPLES / "add.asc").host["add"]

    @kernels.operator("test::twice")
    def twice(x: torch.Tensor) -> torch.Tensor:
        y = torch.empty_like(x)
        # Device memory may start at a multiple of 4 GiB, which would be cut to a null pointer.
        kernel(x[8:].data_ptr(), x[8:].data_ptr(), y.data_ptr(), 8)
        return y

    with pytest.raises(Exception, match="cut to 32 bits"):
        twice(torch.ones(16).npu())
    kernel.argtypes = (*[ctypes.c_void_p] * 3, ctypes.c_uint32)
    assert twice(torch.ones(16).npu())[:8].tolist() == [2] * 8


def test_wrong_arguments_are_refused_by_position():
    add, x = load(EXAMPLES / "add.asc").add, torch.zeros(8).npu()
    with pytest.raises(ValueError, match="argument 2 of add: it must be a contiguous npu tensor"):
        add[1](x, x.cpu(), x, 8)
    with pytest.raises(ValueError, match="argument 4 of add"):
        add[1](x, x, x, -1)
    with pytest.raises(Exception, match="blocks must be from 1 to 65535"):
        add[0](x, x, x, 8)
    with pytest.raises(TypeError, match="number of blocks first"):
        add(x, x, x, 8)


ON_ANOTHER_DEVICE = f"""
from uncanny import kernels
x = torch.ones(8, device="npu:1")
torch.npu.synchronize(1)
torch.npu.set_device({{}})
kernels.load({str(EXAMPLES / "add.asc")!r}).add[1](x, x, torch.empty_like(x), 8)
torch.npu.synchronize()
"""


@pytest.mark.parametrize("current", [0, 1])
def test_an_argument_on_another_device_is_warned_of(current):
    said = run_torch(ON_ANOTHER_DEVICE.format(current), UNCANNY_DEVICES=2).stderr
    assert ("an argument is in the memory of device 1" in said) == (current == 0)
