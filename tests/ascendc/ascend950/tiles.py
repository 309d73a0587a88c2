"""PTO's moves and flags between the cores of a 950's block."""

import pytest
from torch.testing import assert_close

from uncanny import kernels

from .launching import FOLDER, check_fault, output_of, randn


@pytest.fixture(scope="module")
def tiles():
    return kernels.load(FOLDER / "tiles.asc")


def test_tiles_go_to_the_cube_and_back(tiles):
    x = randn(3, 32, 32).half()
    expected = 4 * x.double() @ x.double()
    assert_close(
        output_of(tiles.squares, x, x.shape, blocks=3), expected.float(), atol=1e-4, rtol=0
    )


def test_a_flag_reaches_only_its_own_vector_core(tiles):
    check_fault(tiles, "tiles.asc", "signals_the_other_core", "deadlock")
