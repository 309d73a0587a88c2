"""What a benchmark row is, and how it is timed."""

import math
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch

from .machine import Machine

# Longer than any side's threads spin after their work, so that none slows the next side.
PAUSE_SECONDS = 0.25

Times = list[list[float]]  # By round, and then by contest.


@dataclass(frozen=True)
class Side:
    name: str
    run: Callable[[], Any]  # Timed. Returns a tensor or an array, once the work is finished.
    before: Callable[[], Any] = lambda: None  # Not timed.


@dataclass(frozen=True)
class Contest:
    ours: Side
    peers: Sequence[Side]  # The fastest one counts.
    flops: float = 0  # For a row that arithmetic bounds.
    bytes_moved: float = 0  # For a row that memory bounds.
    tolerance: float = 1e-4  # Of the relative L2 error.
    expected: Any = None  # The right values, if the first peer does not compute them.
    repeats: bool = True  # If not, each side runs once: for what only a first run does.


@dataclass(frozen=True)
class Row:
    name: str
    prepare: Callable[[], Contest | list[Contest]]  # Of several, the geometric mean counts.
    target: float = 1.0  # The least ratio that we aim at.


@dataclass(frozen=True)
class Result:
    name: str
    seconds: float
    peer: str
    peer_seconds: float
    ratio: float
    spread: tuple[float, float]  # The lowest and the highest ratio of a single round.
    target: float
    limit: str | None
    share_of_limit: float | None
    error: float
    values_agree: bool


def best_time(side: Side, runs: int = 2) -> tuple[float, Any]:
    """The best of the runs: the first also wakes the threads and fills the caches."""
    best = math.inf
    for _ in range(runs):
        side.before()
        start = time.perf_counter()
        values = side.run()
        best = min(best, time.perf_counter() - start)
    return best, values


def _relative_error(actual: Any, expected: Any) -> float:
    actual, expected = (torch.as_tensor(x).detach().cpu() for x in (actual, expected))
    wide = torch.complex128 if expected.is_complex() else torch.float64
    actual, expected = actual.to(wide), expected.to(wide)
    if actual.shape != expected.shape:
        return math.inf
    return float((actual - expected).norm() / expected.norm())


def _hold(contests: list[Contest], rounds: int) -> tuple[list[Times], list[float]]:
    """Each side's times, ours first, and our error in each contest."""
    teams = list(zip(*([contest.ours, *contest.peers] for contest in contests)))
    all_times: list[Times] = [[] for _ in teams]
    repeats = contests[0].repeats
    for _ in range(rounds if repeats else 1):
        values = []
        for team, times in zip(teams, all_times):
            time.sleep(PAUSE_SECONDS)
            turns = [best_time(side, 2 if repeats else 1) for side in team]
            times.append([seconds for seconds, _ in turns])
            values.append([result for _, result in turns])
    errors = [
        _relative_error(ours, peer if contest.expected is None else contest.expected)
        for contest, ours, peer in zip(contests, *values[:2])
    ]
    return all_times, errors


def _mean_of_best(times: Times) -> float:
    return statistics.geometric_mean(map(min, zip(*times)))


def measure(row: Row, machine: Machine, rounds: int) -> Result:
    torch.manual_seed(0)
    prepared = row.prepare()
    contests = prepared if isinstance(prepared, list) else [prepared]
    (our_times, *times_of_peers), errors = _hold(contests, rounds)
    contest = contests[0]
    peer, peer_times = min(zip(contest.peers, times_of_peers), key=lambda p: _mean_of_best(p[1]))
    seconds, peer_seconds = _mean_of_best(our_times), _mean_of_best(peer_times)
    ratios = [
        statistics.geometric_mean(theirs) / statistics.geometric_mean(ours)
        for ours, theirs in zip(our_times, peer_times)
    ]
    limit, share = None, None
    if contest.flops:
        limit, share = "FMA", contest.flops / seconds / machine.flops_per_second
    elif contest.bytes_moved:
        limit, share = "memory", contest.bytes_moved / seconds / machine.bytes_per_second
    return Result(
        name=row.name,
        seconds=seconds,
        peer=peer.name,
        peer_seconds=peer_seconds,
        ratio=peer_seconds / seconds,
        spread=(min(ratios), max(ratios)),
        target=row.target,
        limit=limit,
        share_of_limit=share,
        error=max(errors),
        values_agree=all(error <= each.tolerance for error, each in zip(errors, contests)),
    )
