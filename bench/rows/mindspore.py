"""A ResNet-50 training step in MindSpore's graph mode: Ascend against its CPU back end.

The peer takes over a minute a step on two cores, so run it with --rounds 1.
"""

from functools import partial

from bench.answers import start_in
from bench.contest import Contest, Row, Side


def contest(batch: int, side: int) -> Contest:
    sides = [
        Side(name, start_in("mindspore", "bench.mindspore_resnet", device, batch, side))
        for name, device in (("npu", "Ascend"), ("mindspore", "CPU"))
    ]
    # Both sides have taken the same number of steps, over which rounding errors add up.
    return Contest(sides[0], sides[1:], tolerance=2e-2)


ROWS = [Row("mindspore-resnet50-train", partial(contest, 8, 224), 1.5)]
