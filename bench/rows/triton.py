"""Kernels written in Triton against our built-in operators, in the client's environment."""

from functools import partial

from bench.answers import start_in
from bench.contest import Contest, Row, Side


def contest(name: str) -> Contest:
    ours, peer = (
        Side(way, start_in("triton", "bench.triton_kernels", name, way))
        for way in ("triton", "built-in")
    )
    return Contest(ours, [peer])


ROWS = [
    Row(f"triton-{name.replace('_', '-')}", partial(contest, name), 0.5)
    for name in ("add", "softmax", "layer_norm", "matmul", "attention")
]
