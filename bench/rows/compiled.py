"""torch.compile's "npu" backend, against our own .om file and the default backend on the CPU."""

import copy
import tempfile
from collections.abc import Callable, Iterator
from functools import partial

import torch
from torch import Tensor

from bench.contest import Contest, Row, Side
from bench.eager import NPU, eager_side
from bench.offline import export, om_side
from bench.workload import Workload, infer, vision


def npu_side(work: Workload) -> Side:
    model = copy.deepcopy(work.model).to(NPU)
    compiled = torch.compile(model, backend="npu", mode="reduce-overhead", dynamic=False)
    return eager_side(NPU, partial(infer, compiled, work.data.to(NPU)))


def inductor_side(work: Workload) -> Side:
    model = copy.deepcopy(work.model)
    compiled = torch.compile(model, dynamic=False, options={"freezing": True})
    return eager_side("cpu", partial(infer, compiled, work.data), name="inductor")


def against_om(work: Workload) -> Contest:
    with tempfile.TemporaryDirectory() as folder:
        peer = om_side(export(work.model, work.data, folder), work.data.numpy(), "our om")
    return Contest(npu_side(work), [peer], flops=work.count_flops())


def against_inductor(work: Workload) -> Contest:
    return Contest(npu_side(work), [inductor_side(work)], flops=work.count_flops())


def first_call(work: Workload) -> Contest:
    """Compiling included, and with nothing from an earlier run in the peer's cache."""
    from torch._inductor.utils import fresh_cache

    peer = inductor_side(work)

    def from_nothing() -> Tensor:
        with fresh_cache():
            return peer.run()

    return Contest(npu_side(work), [Side(peer.name, from_nothing)], repeats=False)


def prepare(contest: Callable[[Workload], Contest], name: str, batch: int) -> Contest:
    torch.compiler.reset()
    return contest(vision(name, batch))


def model_rows(name: str) -> Iterator[Row]:
    for batch in (1, 16):
        row = f"compile-{name}-b{batch}"
        yield Row(row, partial(prepare, against_inductor, name, batch))
        yield Row(f"{row}-vs-om", partial(prepare, against_om, name, batch), 1 / 1.1)
    yield Row(f"compile-{name}-first-call", partial(prepare, first_call, name, 1))


ROWS = [*model_rows("resnet18"), *model_rows("resnet50")]
