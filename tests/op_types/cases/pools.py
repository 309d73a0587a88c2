from functools import partial

import torch
import torch.nn.functional as F

from . import case, gradients, randn

image, volume = randn(2, 3, 7, 6), randn(1, 2, 4, 7, 6)


def in_both_layouts(name, function, x, kernel, stride, gradient_inputs=None, **attributes):
    """Cases of a pool and of its gradient, whose inputs are made from x, y and y's gradient."""
    spatial = "DHW"[5 - x.dim() :]
    for layout, axis in [(f"NC{spatial}", 1), (f"N{spatial}C", -1)]:
        given, y, upstream, of_x = (t.movedim(1, axis) for t in (x, *gradients(function, x)))
        ksize, strides = ([1, 1, *v] if axis == 1 else [1, *v, 1] for v in (kernel, stride))
        window = {"ksize": ksize, "strides": strides, "data_format": layout} | attributes
        case(name, [given], y, **window)
        if name == "MaxPool3D":
            window.pop("ceil_mode", None)
        if gradient_inputs:
            case(name + "Grad", gradient_inputs(given, y, upstream), of_x, **window)


def tensors(*all_three):
    return list(all_three)


def shape_and_gradient(x, _, upstream):
    return [tuple(x.shape), upstream]


# SAME pads 7 x 6 by (1, 1) and (0, 1) for a window of 3 and a stride of 2.
SAME = (0, 1, 1, 1)


def max_same(x):
    return F.max_pool2d(F.pad(x, SAME, value=-torch.inf), 3, 2)


def average_same(x):
    return F.avg_pool2d(F.pad(x, SAME), 3, 2) / F.avg_pool2d(F.pad(torch.ones_like(x), SAME), 3, 2)


for pool, same, inputs, (name, versioned), versioned_inputs in [
    (F.max_pool2d, max_same, tensors, ("MaxPool", "MaxPoolV3"), None),
    (F.avg_pool2d, average_same, shape_and_gradient, ("AvgPool", "AvgPoolV2"), shape_and_gradient),
]:
    valid = partial(pool, kernel_size=(3, 2), stride=(2, 1))
    for function, window, mode in [
        (valid, ((3, 2), (2, 1)), "VALID"),
        (same, ((3, 3), (2, 2)), "SAME"),
    ]:
        in_both_layouts(name, function, image, *window, inputs, padding=mode)
        in_both_layouts(versioned, function, image, *window, versioned_inputs, padding_mode=mode)
    whole = partial(pool, kernel_size=(7, 6))
    in_both_layouts(versioned, whole, image, (1, 1), (1, 1), versioned_inputs, global_pooling=True)
    padded = partial(pool, kernel_size=3, stride=2, padding=(0, 1), ceil_mode=True)
    settings = {"pads": [0, 0, 1, 1], "ceil_mode": True}
    if versioned == "AvgPoolV2":
        settings["exclusive"] = False
    in_both_layouts(versioned, padded, image, (3, 3), (2, 2), versioned_inputs, **settings)
    case(versioned, [image.half()], valid(image.half()), ksize=[1, 1, 3, 2], strides=[1, 1, 2, 1])

fifths = partial(F.avg_pool2d, kernel_size=2, divisor_override=5)
in_both_layouts("AvgPoolV2", fifths, image, (2, 2), (2, 2), shape_and_gradient, divisor_override=5)
# torch_npu's pads for a last window that ceil_mode drops.
case(
    "AvgPoolV2",
    [image],
    F.avg_pool2d(image, 1, 2, ceil_mode=True),
    ksize=[1, 1, 1, 1],
    strides=[1, 1, 2, 2],
    pads=[0, 0, 0, -1],
    ceil_mode=True,
)

KERNEL, STRIDE, PADDING, PAIRS = (2, 3, 3), (1, 2, 2), (1, 0, 1), [1, 1, 0, 0, 1, 1]
for settings in [{"ceil_mode": True}, {"count_include_pad": False}, {"divisor_override": 5}]:
    pool = partial(F.avg_pool3d, kernel_size=KERNEL, stride=STRIDE, padding=PADDING, **settings)
    in_both_layouts(
        "AvgPool3D", pool, volume, KERNEL, STRIDE, shape_and_gradient, pads=PAIRS, **settings
    )

pool = partial(F.max_pool3d, kernel_size=KERNEL, stride=STRIDE)
for function, settings in [
    (pool, {"padding": "VALID"}),
    (lambda x: pool(F.pad(x, (*SAME, 0, 1), value=-torch.inf)), {"padding": "SAME"}),
    (partial(pool, padding=PADDING), {"padding": "CALCULATED"}),
    (partial(pool, padding=PADDING, ceil_mode=True), {"padding": "CALCULATED", "ceil_mode": 1}),
]:
    in_both_layouts("MaxPool3D", function, volume, KERNEL, STRIDE, tensors, pads=PAIRS, **settings)
case(
    "MaxPool3D",
    [volume[0]],
    pool(volume[0], dilation=(2, 1, 2)),
    ksize=KERNEL,
    strides=STRIDE,
    dilation=[1, 1, 2, 1, 2],
    data_format="NCDHW",
)


def mask_of(indices):
    """For a window of 3 x 2 with the stride, the padding and the dilation below."""
    outputs = indices.shape[2:].numel()
    mask = torch.zeros(2, 3, 6, -(-outputs // 16) + 1, dtype=torch.int32)
    for n, c, i, j in torch.ones_like(indices).nonzero().tolist():
        row, column = divmod(indices[n, c, i, j].item(), 6)
        word, bit = divmod(i * indices.shape[3] + j, 16)
        mask[n, c, (row - i + 1) * 2 + (column - 2 * j) // 2, word] |= 1 << bit
    return mask.to(torch.uint16)


lists = {"ksize": [3, 2], "strides": [1, 2], "pads": [1, 0], "dilation": [1, 2]}
pool = partial(F.max_pool2d, kernel_size=(3, 2), stride=(1, 2), padding=(1, 0), dilation=(1, 2))
y, indices = pool(image, ceil_mode=True, return_indices=True)
_, upstream, of_x = gradients(partial(pool, ceil_mode=True), image)
window = {name: [1, *values, 1] for name, values in lists.items()} | {"ceil_mode": True}
case("MaxPoolWithArgmaxV1", [image], [y, mask_of(indices)], **window)
case("MaxPoolWithArgmaxV1", [image[0].half()], y[0].half(), **window)
case("MaxPoolGradWithArgmaxV1", [image, upstream, mask_of(indices)], of_x, **window)
window["dilations"] = window.pop("dilation")
case("MaxPoolGradWithArgmaxV1", [image[0], upstream[0]], of_x[0], **window)
window = lists | {"ceil_mode": True}
case("MaxPoolWithArgmaxV3", [image], [y, indices.int()], **window)
case("MaxPoolWithArgmaxV3", [image], [y, indices], dtype=torch.int64, **window)
case("MaxPoolGradWithArgmaxV3", [image, upstream, indices], of_x, **window)

window = {"ksize": KERNEL, "strides": STRIDE, "pads": PADDING, "dilation": (2, 1, 1)}
pool = partial(F.max_pool3d, kernel_size=KERNEL, stride=STRIDE, padding=PADDING, dilation=(2, 1, 1))
y, indices = pool(volume, ceil_mode=True, return_indices=True)
_, upstream, of_x = gradients(partial(pool, ceil_mode=True), volume)
window["ceil_mode"] = True
case("MaxPool3DWithArgmaxV2", [volume], [y, indices.int()], **window)
case("MaxPool3DWithArgmaxV2", [volume], [y, indices], dtype=torch.int64, **window)
case("CustMaxPool3DWithArgmax", [volume], [y, indices], **window)
case("CustMaxPool3DWithArgmax", [volume], [y, indices.int()], argmax_type="int32", **window)
case("CustMaxPool3DGradWithArgmax", [volume, upstream, indices], of_x, **window)

y, upstream, of_x = gradients(lambda x: F.adaptive_avg_pool2d(x, (3, 6)), image)
case("AdaptiveAvgPool2d", [image], y, output_size=[3, 6])
case("AdaptiveAvgPool2d", [image.half()], image.mean((2, 3), True).half(), output_size=[1, 1])
case("AdaptiveAvgPool2dGrad", [upstream], of_x, orig_input_shape=list(image.shape))
case("CustAdaptiveAvgPool2D", [image[0]], y[0], output_size=[3, -1])
case("CustAdaptiveAvgPool2DGrad", [upstream, tuple(image.shape)], of_x)
y, upstream, of_x = gradients(lambda x: F.adaptive_avg_pool3d(x, (4, 3, 4)), volume)
case("CustAdaptiveAvgPool3d", [volume], y, output_size=[-1, 3, 4])
case("CustAdaptiveAvgPool3dGrad", [upstream, tuple(volume.shape)], of_x)

y, indices = F.adaptive_max_pool2d(image, (3, 4), return_indices=True)
_, upstream, of_x = gradients(lambda x: F.adaptive_max_pool2d(x, (3, 4)), image)
case("AdaptiveMaxPool2d", [image], [y, indices], output_size=[3, 4])
case("CustAdaptiveMaxPool2dGrad", [upstream, image, indices], of_x)

for name, pool, unpool, x in [
    ("CustMaxUnpool2D", F.max_pool2d, F.max_unpool2d, image[..., 1:, :]),
    ("CustMaxUnpool3D", F.max_pool3d, F.max_unpool3d, volume[..., 1:, :]),
]:
    y, indices = pool(x, 2, 2, 1, return_indices=True)
    rank = x.dim() - 2
    window = {"ksize": [1, 1] + [2] * rank, "strides": [1, 1] + [2] * rank, "pads": [1] * x.dim()}
    undo = partial(unpool, indices=indices, kernel_size=2, stride=2, padding=1)
    spread, upstream, of_y = gradients(undo, y)
    case(name, [y, indices], spread, **window)
    larger = [*x.shape[:-1], x.shape[-1] + 1]
    case(name, [y, indices], undo(y, output_size=larger), output_shape=larger, **window)
    case(name + "Grad", [y, upstream, indices], of_y, **window)
