"""Collectives inside graphs that torch.compile's "npu" backend has compiled, on two ranks."""

import contextlib
import os
import signal
import threading

import pytest
import torch
import torch.distributed as dist
import torch.distributed._functional_collectives as functional


def compiled(function, **options):
    return torch.compile(function, backend="npu", fullgraph=True, **options)


def data(rank, rows=6):
    return torch.arange(rows * 3.0).reshape(rows, 3) * (1 - 3 * rank) + rank


def each_collective(rank, size):
    world = dist.group.WORLD
    sent, received = ([1, 5], [1, 4]) if rank == 0 else ([4, 2], [5, 2])

    def graph(x):
        shared, uneven = x.clone(), x.new_empty(3, 3)
        dist.broadcast(shared, 1)
        if rank == 0:
            dist.send(x + 1, 1, tag=7)
            message = x
        else:
            message = torch.empty_like(x)
            dist.recv(message, 0, tag=7)
        ranks = list(range(size))
        return (
            functional.all_reduce(x * 2, "sum", world) + 1,
            functional.all_reduce(x[0].half(), "max", world),
            functional.all_reduce(x[:0], "sum", world),
            functional.all_gather_tensor(x.int(), 0, world),
            functional.reduce_scatter_tensor(x, "sum", 0, world),
            functional.all_to_all_single(x, None, None, world),
            functional.all_to_all_single(x, received, sent, world),
            shared,
            message,
            torch.ops.npu_define.allgather_in_tensor_uneven(
                x[: rank + 1], rank + 1, [1, 2], "", ranks, size, []
            ).view_as(uneven),
            torch.ops.npu_define.reduce_scatter_tensor_uneven(
                x, [2, 4], 2 + 2 * rank, "min", "", ranks, size, []
            ),
        )

    a, b = data(0), data(1)
    expected = (
        (a + b) * 2 + 1,
        torch.maximum(a, b)[0].half(),
        a[:0],
        torch.cat([a, b]).int(),
        (a + b).chunk(2)[rank],
        torch.cat([a.chunk(2)[rank], b.chunk(2)[rank]]),
        torch.cat([a.split([1, 5])[rank], b.split([4, 2])[rank]]),
        b,
        a + rank,
        torch.cat([a[:1], b[:2]]),
        torch.minimum(a, b).split([2, 4])[rank],
    )
    run = compiled(graph)
    for _ in range(2):
        torch.testing.assert_close([y.cpu() for y in run(data(rank).npu())], list(expected))


def total(x):
    return functional.all_reduce(x, "sum", dist.group.WORLD) * 1


def shapes_change(rank, size):
    """Only one rank uses a graph."""
    run = compiled(total, dynamic=True) if rank == 0 else total
    for rows in 3, 5, 3:
        assert run(data(rank, rows).npu()).cpu().equal(data(0, rows) + data(1, rows))


def order_with_eager_calls(rank, size):
    """The eager call is on a stream of its own, which one rank holds up."""
    run, x, y = compiled(total), data(rank).npu(), 10 * data(rank).npu()
    slow, side = torch.ones(1024, 1024).npu(), torch.npu.Stream()
    run(x)
    torch.npu.synchronize()
    with torch.npu.stream(side):
        for _ in range(8 * rank):
            slow @ slow
        work = dist.all_reduce(y, async_op=True)
    result = run(x)
    work.wait()
    assert result.cpu().equal(data(0) + data(1))
    assert y.cpu().equal(10 * (data(0) + data(1)))


def interrupted(rank, size):
    """Ctrl-C ends the wait, and the graph still finishes once the other rank comes."""
    gloo, run, x = dist.new_group(backend="gloo"), compiled(total), data(rank).npu()
    run(x).cpu()
    if rank == 0:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        result = run(x)
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
            result.cpu()
    dist.barrier(gloo)
    assert (result if rank == 0 else run(x)).cpu().equal(data(0) + data(1))


def faults(rank, size):
    """A fault ends a group only if one of its calls was still to come."""
    x, good, bad = data(rank).npu(), torch.tensor([0]).npu(), torch.tensor([9 * rank]).npu()
    for place in "before the graph", "before the call", "after the call":
        group = dist.new_group()

        def graph(x, first, second, group=group):
            summed = functional.all_reduce(x.index_select(0, first), "sum", group)
            return summed.index_select(0, second)

        torch.compiler.reset()
        run = compiled(graph)
        run(x, good, good).cpu()
        is_spared = rank == 0 and place == "after the call"
        cause = "out of range" if rank == 1 else "rank 1 has failed.*out of range"
        with contextlib.nullcontext() if is_spared else pytest.raises(RuntimeError, match=cause):
            if place == "before the graph":
                x[bad]
            run(x, bad if place == "before the call" else good, bad if "after" in place else good)
            torch.npu.synchronize()
        with contextlib.suppress(RuntimeError):  # If a query raised, the fault is still pending.
            torch.npu.synchronize()
    assert run(x, good, good).cpu().equal((data(0) + data(1))[:1])


def everything(rank, size):
    """In one job, since starting the compiler takes most of the time."""
    for job in each_collective, shapes_change, order_with_eager_calls, interrupted, faults:
        torch.compiler.reset()
        job(rank, size)
