import math

import torch

from . import case


def columns(*rows):
    return torch.tensor(rows, dtype=torch.float32).T[None]


def with_corners(x):
    return torch.cat([x[:, :2] - x[:, 2:4] / 2, x[:, :2] + x[:, 2:4] / 2, x[:, 4:]], 1)


# A square shares an octagon with itself turned. The small square lies on the strip only if the
# strip turns from x towards y.
boxes = columns([0, 0, 2, 2, 0], [20, 20, 12, 2, 45])
queries = columns([0, 0, 2, 2, 45], [23, 23, 1, 1, 10], [1, 0, 2, 4, 90])
shared = torch.tensor([[[8 * (math.sqrt(2) - 1), 0, 4], [0, 1, 0]]])
own, others = torch.tensor([[4.0], [24]]), torch.tensor([4.0, 1, 8])
corners = [with_corners(boxes), with_corners(queries)]
case("RotatedOverlaps", [boxes, queries], shared)
case("RotatedOverlaps", [each.half() for each in corners], shared.half(), trans=True)
case("RotatedIou", [boxes, queries], shared / (own + others - shared))
case("RotatedIou", corners, shared / own, trans=True, mode="iof")

anchor, target = columns([0, 0, 4, 2, 45]), columns([2, 1, 4, 9, -45])
weight = [1.0, 2.0, 3.0, 4.0, 5.0]
deltas = columns([0.25, 2, math.log(0.5), math.log(4), -2])
case("RotatedBoxEncode", [anchor, target], deltas * columns(weight), weight=weight)
case("RotatedBoxEncode", [anchor.half(), target.half()], deltas.half())
case("RotatedBoxDecode", [anchor, deltas * columns(weight)], target, weight=weight)


def suppression(rows, kept, labels=0, **attributes):
    inputs = [rows, torch.tensor([0.5, 0.75, 0.25]), torch.tensor(labels, dtype=torch.int32)]
    outputs = [rows[kept], torch.tensor(kept, dtype=torch.int32)]
    case("RotatedNMS", inputs, outputs, iou_threshold=0.3, **attributes)


strips = columns([2, 2, 12, 2, 45], [0, 0, 12, 2, 45], [2, -2, 12, 2, 45])
suppression(strips[0].T, [1, 2])
suppression(strips[0].T, [1, 0], [0, 1, 1], score_threshold=0.3)
suppression(strips[0].T, [1], max_output_size=1)
suppression(with_corners(strips)[0].T, [1, 0], mode=1)
