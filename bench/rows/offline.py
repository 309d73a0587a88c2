"""Converted models in float32, against the faster of ONNX Runtime and OpenVINO, and after aoe."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial

from bench.contest import Contest, Row
from bench.networks import NETWORKS
from bench.offline import export, om_side, onnxruntime_side, openvino_side
from bench.workload import Workload


def contest(make: Callable[[], Workload], tuned: bool) -> Contest:
    work = make()
    data = work.data.numpy()
    with tempfile.TemporaryDirectory() as folder:
        source = export(work.model, work.data, folder)
        if tuned:
            return Contest(om_side(source, data, "tuned", True), [om_side(source, data, "untuned")])
        peers = [onnxruntime_side(source, data), openvino_side(source, data)]
        return Contest(om_side(source, data), peers, flops=work.count_flops())


def network_rows(name: str, make: Callable[[int], Workload]) -> Iterator[Row]:
    for batch in (1, 8):
        yield Row(f"om-{name}-b{batch}", partial(contest, partial(make, batch), tuned=False))
    yield Row(f"aoe-{name}-b1", partial(contest, partial(make, 1), tuned=True), target=0)


ROWS = [row for name, make in NETWORKS.items() for row in network_rows(name, make)]
