"""SIMT functions against PyTorch on the CPU."""

import pytest
import torch
from torch.testing import assert_close

from uncanny import kernels

from .launching import FOLDER, check_fault, checking, output_of, randn


@pytest.fixture(scope="module")
def simt():
    return kernels.load(FOLDER / "simt.asc")


def test_each_thread_of_each_block_has_its_own_index(simt):
    x = randn(1000)
    expected = x.floor().clamp(min=-1) + x.exp() * (x.abs() + 1).rsqrt()
    assert_close(output_of(simt.elementwise, x, 1000, 1000, blocks=3), expected)


def test_atomics(simt):
    x = (randn(1000).abs() * 2).int().clamp(max=6)
    found = output_of(simt.histogram, x, 11, dtype=torch.int32, blocks=5).tolist()
    assert found == [*x.bincount(minlength=8).tolist(), 6, 0b1111111, x.sum()]


def test_barriers(simt):
    x = randn(3, 100)
    assert_close(output_of(simt.running_sums, x, x.shape, blocks=3), x.cumsum(1))


def test_warp_operations(simt):
    x, lane = randn(2, 32), torch.arange(32)
    up, down = torch.where(lane < 2, lane, lane - 2), torch.where(lane % 16 == 15, lane, lane + 1)
    shuffled = [x[:, source] for source in (lane // 8 * 8 + 3, up, down, lane ^ 5)]
    shared = (
        x.sum(1),
        x.amax(1),
        (x * 9).int().amin(1),
        (x > 0).sum(1),
        (x > 2).any(1),
        (x < 2).all(1),
    )
    expected = torch.stack([*shuffled, *(each[:, None].expand(2, 32).float() for each in shared)])
    assert_close(output_of(simt.across_warps, x, expected.shape), expected)


def test_only_lanes_in_the_same_branch_and_turn_meet(simt):
    x = randn(16, 32)

    def sums(on):
        return (x * on).sum(1, keepdim=True) * on

    branches = sums((x >= -1) & (x < 0)) + sums((x >= 0) & (x <= 1))
    # Lane i counts down from i % 4 and skips 2, so the four turns have 24, 16, 16 and 8 lanes.
    counts = torch.tensor([24.0, 24 + 16, 16 + 16, 24 + 16 + 8]).repeat(16).view(2, 32)
    expected = torch.cat([branches, sums(x >= -1), counts])
    assert_close(output_of(simt.in_branches, x, expected.shape), expected)


FAULTS = {
    "skips_a_barrier": "deadlock: thread 0 waits at this barrier, but thread 70 has ended",
    "skips_a_shuffle": "thread 0: __shfl_xor reads lane 16, which never reaches it",
    "passes_its_bound": "257 threads, .* LAUNCH_BOUND of 256",
    "leaves_its_buffer": "thread 31: out of bounds.* of the Unified Buffer",
    "leaves_device_memory": "thread 0: address exception",
}
FAULTS |= (
    {"lacks_a_flag": "race between pipes.*MTE2"} if checking else {"polls_for_ever": "deadlock"}
)


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_reported_at_its_line(simt, name):
    check_fault(simt, "simt.asc", name, FAULTS[name])
