import torch

from . import case, rand, randn


def random_boxes(count):
    low = rand(count, 2) * 4
    return torch.cat([low, low + rand(count, 2) * 4 + 1], 1)


def area(box, margin=0):
    return (box[..., 2] - box[..., 0] + margin).relu() * (box[..., 3] - box[..., 1] + margin).relu()


def shared(a, b, margin=0):
    return area(
        torch.cat([a[..., :2].maximum(b[..., :2]), a[..., 2:].minimum(b[..., 2:])], -1), margin
    )


def iou(a, b, margin=0):
    return shared(a, b, margin) / (area(a, margin) + area(b, margin) - shared(a, b, margin))


def centre_and_size(box, margin=0):
    return (box[..., :2] + box[..., 2:]) / 2, box[..., 2:] - box[..., :2] + margin


boxes, truths = random_boxes(3), random_boxes(3)
case("Iou", [boxes, truths[:2]], iou(truths[:2, None], boxes, 1))
case("Iou", [boxes.half(), truths.half()], iou(truths, boxes, 1)[:, None].half(), aligned=True)
case(
    "Iou",
    [boxes, truths],
    shared(truths[:, None], boxes) / area(truths[:, None]),
    mode="iof",
    eps=0.0,
)

(centre, size), (true_centre, true_size) = centre_and_size(boxes, 1), centre_and_size(truths, 1)
coding = {"means": [0.5, 0.25, 0.0, -0.25], "stds": [2.0, 1.0, 0.5, 4.0]}
deltas = torch.cat([(true_centre - centre) / size, (true_size / size).log()], 1)
coded = (deltas - torch.tensor(coding["means"])) / torch.tensor(coding["stds"])
case("BoundingBoxEncode", [boxes, truths], coded, **coding)
case("BoundingBoxEncode", [boxes.half(), truths.half()], deltas.half())
case(
    "BoundingBoxDecode",
    [boxes, coded],
    truths.minimum(torch.tensor([5, 4, 5, 4])),
    max_shape=[5, 6],
    **coding,
)
inputs = [torch.tensor([[10, 10, 13, 13]]).half(), torch.tensor([[0, 0, 9, -9]]).half()]
case(
    "BoundingBoxDecode",
    inputs,
    torch.tensor([[8, 11, 15, 12]]).half(),
    max_shape=[99, 99],
    wh_ratio_clip=0.5,
)

candidates = torch.tensor([[0.0, 0, 7, 3], [0, 0, 3, 7], [-1, 0, 1, 1]])
case("CheckValid", [candidates, torch.tensor([2.0, 4, 2])], torch.tensor([True, False, False]))

# The third box overlaps only the second, which is removed.
chain = torch.tensor([[0.0, 0, 4, 4, 0.9], [2, 0, 6, 4, 0.8], [4, 0, 8, 4, 0.7]])
outputs = [chain, torch.arange(3, dtype=torch.int32), torch.tensor([1, 0, 1], dtype=torch.uint8)]
case("NMSWithMask", [torch.cat([chain, randn(3, 3)], 1)], outputs, iou_threshold=0.25)
