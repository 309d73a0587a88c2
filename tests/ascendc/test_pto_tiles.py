"""PTO's instructions against PyTorch on the CPU, and faulty kernels against the line at fault."""

import ctypes
import os
import re
import runpy
import sys
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
import torch_npu  # noqa: F401

from tests.runtime.programs import run
from uncanny import kernels
from uncanny.ascendc import driver
from uncanny.ascendc.options import Options

SOURCE = Path(__file__).parent / "kernels" / "tiles.asc"
EXAMPLE = Path(__file__).parents[2] / "examples" / "pto" / "conv_sigmoid.py"
TILE_ROWS, TILE_COLUMNS = 16, 96
REGIONS = [(1, 1), (5, 77), (TILE_ROWS, TILE_COLUMNS)]
checking = os.environ.get("UNCANNY_CHECK") == "1"


@pytest.fixture(scope="module")
def tiles(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        if not checking:  # The run with checks inherits this cache.
            patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield kernels.load(SOURCE)


def randn(*shape):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape)))


def check(kernel, inputs, sizes, expected, **tolerances):
    """The kernel writes its results one after another, and nothing past them."""
    counts = [each.numel() for each in expected]
    out = torch.zeros(sum(counts) + 8, dtype=expected[0].dtype).npu()
    kernel[1](*(each.contiguous().npu() for each in inputs), out, *sizes)
    *found, rest = out.cpu().split([*counts, 8])
    torch.testing.assert_close(found, [each.flatten() for each in expected], **tolerances)
    assert not rest.any()


@pytest.mark.parametrize("region", REGIONS)
def test_instructions_on_floats(tiles, region):
    a, b = randn(2, *region)
    b = b.abs() + 0.1
    column, row = b.sum(1, keepdim=True), b.sum(0)
    padding = (0, TILE_COLUMNS - region[1], 0, TILE_ROWS - region[0])
    expected = [
        *(a + b, a - b, a * b, a / b, a.maximum(b), a.minimum(b), a.abs(), a.exp(), a.relu()),
        *(b.log(), b.sqrt(), b.rsqrt(), 1 / b, a + 3, a - 3, a * 3, a / 3),
        *(a.clamp(min=0.5), a.clamp(max=0.5), F.leaky_relu(a, 0.25)),
        *(torch.full_like(a, 7), b, b + 2 * a),
        *(a.amax(1), a.amin(1), column, column.expand_as(a), a - column, a * column, a / column),
        *(a.amax(0), a.amin(0), row, row.expand_as(a), a - row, a * row),
        *(b.where(a < b, a), b.where(a >= 0.5, -1), a.T, a.half().float()),
        *(F.pad(a, padding, value=-torch.inf), F.pad(a, padding)),
    ]
    check(tiles.on_floats, (a, b), region, expected)


@pytest.mark.parametrize("region", REGIONS)
def test_instructions_on_integers(tiles, region):
    a, b = (randn(2, *region) * 1000).short()
    check(tiles.on_integers, (a, b), region, [a & b, a | b, a ^ b, ~a, a << 2, a >> 2])


def test_taxpy_rounds_a_product_of_halves_before_it_adds(tiles):
    a, b = randn(2, 4, 80).half()
    check(tiles.adds_a_multiple, (a, b), (), [b + a * 1.375], rtol=0, atol=0)


def test_sorting_and_gathering(tiles):
    x = randn(96)
    falling = x.sort(descending=True).values
    check(tiles.sorts_and_gathers, [x], (), [falling, falling, x[-1:], x[6::4]], rtol=0, atol=0)


def test_blocks_add_a_slice_of_four_axes_atomically(tiles):
    x, out = randn(2, 2, 4, 7), torch.ones(2, 2, 3, 5).npu()
    tiles.adds_a_slice[5](x.npu(), out)
    torch.testing.assert_close(out.cpu(), 1 + 5 * x[..., :3, :5])


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32", "int8"])
@pytest.mark.parametrize(("m", "n", "k"), [(32, 48, 64), (19, 35, 41), (1, 1, 1)])
def test_products(tiles, dtype, m, n, k):
    scale, sums = (20, torch.int32) if dtype == "int8" else (1, torch.float32)
    a, b = (randn(m + n, k) * scale).to(getattr(torch, dtype)).split([m, n])
    product = (a.double() @ b.double().T).to(sums)
    kernel = getattr(tiles, f"product_{dtype}")
    check(kernel, (a, b), (m, n, k), [product, product.relu()], rtol=1e-5, atol=1e-5)


def test_sums_are_rounded_on_their_way_to_l1(tiles):
    x = randn(32, 32).half()
    check(tiles.squares_into_l1, [x], (), [(x.double() @ x.double()).half()])


def test_barriers_across_cores(tiles):
    marks, counts = torch.zeros(18).int().npu(), torch.zeros(9).int().npu()
    pointers = torch.npu.current_stream().npu_stream, marks.data_ptr(), counts.data_ptr()
    tiles.host.launch_meets(3, *map(ctypes.c_void_p, pointers))
    assert counts.tolist() == [3 + 9] * 3 + [6 + 9] * 6


def test_an_answer_from_another_core_orders_pipes(tiles):
    check(
        tiles.is_ordered_by_an_answer, [], (), [torch.tensor([1.0, 2, 1, 2]).repeat_interleave(8)]
    )


@pytest.mark.usefixtures("tiles")
def test_the_example(capsys):
    runpy.run_path(str(EXAMPLE))
    assert float(capsys.readouterr().out.split()[-1]) < 5e-4


ALWAYS_FOUND = {
    "leaves_the_unified_buffer": "TLOAD: out of bounds.* of the Unified Buffer",
    "leaves_l0a": "TMOV: out of bounds.* of L0A",
    "is_not_aligned": "TEXPANDS: a tile is not aligned: it starts 8 bytes past",
    "has_no_address": "TEXPANDS: a tile has no address",
    "is_valid_past_its_edge": "TEXPANDS: a tile of 16 x 96 has a valid region of 17 x 8",
    "uses_vec_on_the_cube": "TEXPANDS: a cube core has no Unified Buffer",
}
FOUND_WHEN_CHECKING = {
    "lacks_a_flag_after_a_load": r"TEXP: race.*TLOAD at \S+tiles.asc:\d+.*PIPE_MTE2, PIPE_V,",
    "lacks_a_flag_before_a_product": r"TMATMUL: race.*TMOV at \S+:\d+.*PIPE_MTE1, PIPE_M,",
    "signals_on_the_wrong_pipe": "TEXPANDS: race.*TSTORE at .*PIPE_MTE3, PIPE_V,",
    "reads_what_is_unwritten": "TEXP: it reads local memory that nothing has written",
}
FAULTS = ALWAYS_FOUND | (FOUND_WHEN_CHECKING if checking else {})


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_reported_at_its_line(tiles, name):
    lines = SOURCE.read_text().splitlines()
    line = next(number for number, text in enumerate(lines, 1) if text.endswith(f"// {name}"))
    getattr(tiles, name)[1](torch.zeros(64).npu())
    with pytest.raises(RuntimeError) as caught:
        torch.npu.synchronize()
    assert re.search(rf"tiles.asc:{line}: {FAULTS[name]}", str(caught.value), re.DOTALL)


@pytest.mark.skipif(checking, reason="checks play no part in compiling")
def test_tiles_of_the_wrong_form_do_not_compile(tmp_path):
    mistakes = {
        "Tile<TileType::Vec, float, 4, 5> ragged;": "multiples of 32 bytes",
        "TileLeft<half, 20, 16> broken;": "whole fractals",
        "TADD(floats, floats, halves);": "TADD takes tiles of one type",
        "TMATMUL(floats, halves, halves);": "an Acc, a Left and a Right tile",
        "TRESHAPE(floats, halves);": "cannot change a tile's size",
    }
    source = tmp_path / "wrong.cpp"
    source.write_text(
        "#include <pto/pto-inst.hpp>\nusing namespace pto;\n"
        "Tile<TileType::Vec, float, 4, 16> floats;\nTile<TileType::Vec, half, 4, 16> halves;\n"
        "void f() {\n" + "\n".join(mistakes) + "\n}"
    )
    with pytest.raises(driver.CompilationError) as caught:
        driver.check_syntax(Options(), source)
    for line, message in enumerate(mistakes.values(), 6):
        # Some versions of g++ quote the line between the two.
        pattern = rf"wrong.cpp:{line}:(.*\n){{1,3}}.*assertion failed.*{message}"
        assert re.search(pattern, str(caught.value))


@pytest.mark.skipif(checking, reason="this is the run that it starts")
@pytest.mark.usefixtures("tiles")
def test_all_of_this_with_every_check_on():
    output = run([sys.executable, "-m", "pytest", "-q", __file__], UNCANNY_CHECK=1).stdout
    assert " passed" in output
