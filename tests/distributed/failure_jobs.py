"""Jobs that go wrong. Each rank prints the error that it gets."""

import contextlib
import os
import re
import signal
import subprocess
import threading
import time

import pytest
import torch
import torch.distributed as dist

# torch_npu's watchdog would otherwise end a rank before it could print its error.
NO_WATCHDOG = {"HCCL_ASYNC_ERROR_HANDLING": 0}


def report(rank, collective):
    with pytest.raises(RuntimeError) as caught:
        collective()
        torch.npu.synchronize()
    os.write(1, f"<rank {rank}>{caught.value}</rank {rank}>\n".encode())


def errors_in(output):
    """By rank, what `report` printed."""
    return dict(re.findall(r"<rank (\d+)>(.*?)</rank \1>", output, re.DOTALL))


def ones(count=8, dtype=torch.float32):
    return torch.ones(count, dtype=dtype).npu()


def warm_up():
    dist.all_reduce(ones())
    torch.npu.synchronize()


def reduce_for_ever():
    x = ones(4 << 20)
    while True:
        dist.all_reduce(x, dist.ReduceOp.MAX)
        torch.npu.synchronize()


def disagree_on_type(rank, size):
    report(rank, lambda: dist.all_reduce(ones(dtype=torch.int32 if rank == 1 else torch.float32)))


def disagree_on_call(rank, size):
    report(rank, lambda: dist.all_reduce(ones(9)) if rank == 0 else dist.broadcast(ones(), rank))


def pass_down(x, rank, size, group):
    if rank < size - 1:
        dist.recv(x, rank + 1, group=group)
    if rank > 0:
        dist.send(x, rank - 1, group=group)


def last_rank_faults(rank, size):
    """Before each call in turn. A fault ends a communicator, so each has a group of its own."""
    last = size - 1
    calls = [
        lambda x, group: dist.all_reduce(x, group=group),
        lambda x, group: dist.reduce(x, 0, group=group),
        lambda x, group: dist.broadcast(x, last, group=group),
        lambda x, group: dist.broadcast(x, 0, group=group),
        lambda x, group: dist.all_gather_into_tensor(x.repeat(size), x, group=group),
        lambda x, group: dist.reduce_scatter_tensor(x, x.repeat(size), group=group),
        lambda x, group: dist.scatter(x, [x] * size if rank == last else None, last, group=group),
        lambda x, group: dist.all_to_all_single(x.repeat(size), x.repeat(size), group=group),
        lambda x, group: pass_down(x, rank, size, group),
    ]
    index = torch.tensor([9 if rank == last else 0]).npu()
    for call in calls:
        group, x = dist.new_group(), ones()
        call(x, group)
        torch.npu.synchronize()
        x[index]
        with pytest.raises(RuntimeError, match="out of range") as caught:
            call(x.mul_(2), group)
            torch.npu.synchronize()
        assert rank == last or re.search(
            rf"rank {last}( of the job\))? has failed", str(caught.value)
        )
        with contextlib.suppress(RuntimeError):  # If a query raised, the fault is still pending.
            torch.npu.synchronize()
    warm_up()


def interrupted_until_the_last_rank_comes(rank, size):
    gloo = dist.new_group(backend="gloo")
    warm_up()
    x = ones()
    if rank == size - 1:
        dist.barrier(gloo)
        dist.all_reduce(x)
    else:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        dist.all_reduce(x)
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
            x.cpu()
        dist.barrier(gloo)
    assert x.tolist() == [size] * 8


def interrupted_and_leaving(rank, size):
    gloo = dist.new_group(backend="gloo")
    group = dist.new_group()
    dist.all_reduce(ones(), group=group)
    torch.npu.synchronize()
    if rank == 0:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        dist.all_reduce(ones(), group=group)
        with pytest.raises(RuntimeError, match="dropped after SIGINT"):
            try:
                threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
                torch.npu.synchronize()
            finally:
                dist.destroy_process_group(group)
    dist.barrier(gloo)
    if rank != 0:
        report(rank, lambda: dist.all_reduce(ones(), group=group))


def last_rank_dies(rank, size):
    warm_up()
    if rank == size - 1:
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGKILL)).start()
    report(rank, reduce_for_ever)


def last_rank_never_joins(rank, size):
    if rank != size - 1:
        report(rank, lambda: dist.all_reduce(ones()))


def last_rank_is_late_and_agrees(rank, size):
    time.sleep(rank)
    x = ones(dtype=torch.int32)
    dist.all_reduce(x)
    assert x.tolist() == [size] * 8


def last_rank_stays_away(rank, size):
    gloo = dist.new_group(backend="gloo")
    warm_up()
    if rank != size - 1:
        report(rank, lambda: dist.all_reduce(ones()))
    dist.barrier(gloo)


def link_is_cut(rank, size):
    warm_up()
    if rank == 0:
        command = ["ip", "link", "set", os.environ["HCCL_SOCKET_IFNAME"], "down"]
        threading.Timer(0.3, subprocess.check_call, (command,)).start()
    report(rank, reduce_for_ever)
    # Leaving at once would race with the neighbour's own finding.
    time.sleep(1)
