import math

import torch

from . import case, gradients, rand, randn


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
    shared(truths[:, None], boxes) / area(truths[:, None], 0.25),
    mode="iof",
    eps=0.25,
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


def int32(*values):
    return torch.tensor(values, dtype=torch.int32)


inputs = [chain[:, :4].flip(0), torch.tensor([0.7, 0.8, 0.9])]
case("NonMaxSuppressionV4", [*inputs, 5, 0.25, 0.5], [int32(2, 0), int32(2)[0]])
case(
    "NonMaxSuppressionV4",
    [*inputs, 4, 0.5, 0.75],
    [int32(2, 1, 0, 0), int32(2)[0]],
    pad_to_max_output_size=True,
)


def detections(boxes, scores, images, size):
    """The outputs for these (box, class) survivors of each image."""
    rows = boxes.new_zeros(len(images), size, 6)
    for image, kept in enumerate(images):
        for place, (box, label) in enumerate(kept):
            corners = boxes[image, box, label % boxes.shape[2]]
            rows[image, place] = torch.tensor([*corners, scores[image, box, label], label])
    return [rows[..., :4], rows[..., 4], rows[..., 5], int32(*map(len, images))]


scores = torch.tensor([[0.9, 0.2], [0.8, 0.85], [0.7, 0.1]]).expand(2, 3, 2)
one_each = chain[:, None, :4].expand(2, 3, 1, 4)
limits = {
    "score_threshold": 0.15,
    "iou_threshold": 0.25,
    "max_size_per_class": 3,
    "max_total_size": 7,
}
outputs = detections(one_each, scores, [[(0, 0), (1, 1), (2, 0)], [(0, 0), (0, 1)]], 7)
case("BatchMultiClassNonMaxSuppression", [one_each, scores, None, int32(3, 1)], outputs, **limits)
by_class = torch.cat([one_each, one_each + 20], 2).half()
outputs = detections(by_class, scores, [[(0, 0), (1, 1)]] * 2, 2)
case(
    "BatchMultiClassNonMaxSuppression",
    [by_class, scores.half()],
    outputs,
    **limits | {"max_total_size": 2},
)


def aspect_gap(a, b):
    first, second = (torch.atan2(*centre_and_size(box)[1].unbind(-1)) for box in (a, b))
    return second - first


def overlap_score(name, a, b):
    hull = torch.cat([a[..., :2].minimum(b[..., :2]), a[..., 2:].maximum(b[..., 2:])], -1)
    if name == "GIoU":
        return iou(a, b) - 1 + (area(a) + area(b) - shared(a, b)) / area(hull)
    distance = (centre_and_size(a)[0] - centre_and_size(b)[0]).square().sum(-1)
    score = iou(a, b) - distance / centre_and_size(hull)[1].square().sum(-1)
    mismatch = (2 / math.pi * aspect_gap(a, b)) ** 2
    weight = (mismatch / (1 - iou(a, b) + mismatch)).detach()
    return score - weight * mismatch if name == "CIoU" else score


def overlap_cases(name, trans, is_cross):
    def paired(*columns):
        a, b = (
            torch.cat([x[:2] - x[2:] / 2, x[:2] + x[2:] / 2]).T if trans else x.T for x in columns
        )
        return a, b[:, None] if is_cross else b[None]

    rows = [random_boxes(5), random_boxes(4 if is_cross else 5)]
    inputs = [(torch.cat(centre_and_size(each), 1) if trans else each).T for each in rows]
    score, upstream, *results = gradients(lambda *x: overlap_score(name, *paired(*x)), *inputs)
    outputs = [score, aspect_gap(*paired(*inputs))] if name == "CIoU" else [score]
    case(name, inputs, outputs, trans=trans, is_cross=is_cross)
    case(
        name,
        [x.half() for x in inputs],
        [y.half() for y in outputs],
        trans=trans,
        is_cross=is_cross,
    )
    case(f"{name}Grad", [upstream.squeeze(0), *inputs], results, trans=trans, is_cross=is_cross)


for name in ("GIoU", "DIoU", "CIoU"):
    overlap_cases(name, trans=True, is_cross=False)
    overlap_cases(name, trans=False, is_cross=True)

flags = torch.zeros(2, 3, 2, dtype=torch.uint8)
flags[0, 2] = flags[1, 0] = 1
centred_in_cells = torch.tensor([[8.0, 0, 10, 6], [0, 9, 2, 11]])
case(
    "AnchorResponseFlags",
    [centred_in_cells],
    flags.flatten(),
    featmap_size=[2, 3],
    strides=[4, 8],
    num_base_anchors=2,
)

# The second truth's best overlap is too small, and the last truth is beyond num_gts.
overlaps = torch.tensor(
    [[0.4, 0.4, 0.1, 0.4, 0], [0, 0, 0.2, 0, 0], [0, 0, 0, 0.9, 0.6], [0.1, 0, 0.3, 0, 0]]
)
best = [
    each.int() if i % 2 else each for i, each in enumerate([*overlaps.max(0), *overlaps.max(1)])
]
inputs = [
    torch.full((5,), -1.0),
    overlaps,
    torch.tensor([1, 1, 1, 0, 1], dtype=torch.uint8),
    *best,
    3,
]
for to_all, assigned in [(True, [1.0, 1, -1, -1, 3]), (False, [1.0, -1, -1, -1, 3])]:
    case(
        "GridAssignPositive",
        inputs,
        torch.tensor(assigned),
        pos_iou_thr=0.5,
        min_pos_iou=0.25,
        gt_max_assign_all=to_all,
    )

(centre, size), (true_centre, true_size) = centre_and_size(boxes), centre_and_size(truths)
stride = int32(1, 8, 16)
place = ((true_centre - centre) / stride[:, None] + 0.5).clamp(1e-6, 1 - 1e-6)
case("YoloBoxesEncode", [boxes, truths, stride], torch.cat([place, (true_size / size).log()], 1))


def pooled_by_position(x, rois):
    """Two channels of 2 x 2 bins, for features at half the regions' scale."""

    def pixels(low, high, part):
        start, size = low / 2, (high + 1 - low) / 4
        return slice(math.floor(start + part * size), math.ceil(start + (part + 1) * size))

    means = [
        x[int(image), channel, pixels(y1, y2, channel // 2 % 2), pixels(x1, x2, channel % 2)]
        for image, x1, y1, x2, y2 in rois.mT.flatten(0, 1).tolist()
        for channel in range(8)
    ]
    return torch.stack([each.sum() / max(each.numel(), 1) for each in means]).view(-1, 2, 2, 2)


x = randn(2, 8, 4, 5)
rois = torch.tensor([[[0.0, 0, 1, 6, 7], [0, 3, 2, 4, 4]], [[1, 2, 0, 9, 5], [1, 6, 4, 19, 9]]]).mT
pooling = {"spatial_scale": 0.5, "output_dim": 2, "group_size": 2}
y, upstream, dx = gradients(lambda x: pooled_by_position(x, rois), x)
case("PSROIPoolingV2", [x, rois], y, **pooling)
case("PSROIPoolingV2", [x.half(), rois.half()], y.half(), **pooling)
case("PSROIPoolingGradV2D", [upstream, rois], dx, input_size=[4, 5], **pooling)
