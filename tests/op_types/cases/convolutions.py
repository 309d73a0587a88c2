import torch
import torch.nn.functional as F

from . import case, gradients, rand, randint, randn

for rank, convolve, transpose in [
    (2, F.conv2d, F.conv_transpose2d),
    (3, F.conv3d, F.conv_transpose3d),
]:
    x, filters, bias = randn(2, 4, *[4, 6, 7][-rank:]), randn(6, 2, *[2] * rank), randn(6)
    stride, dilation = [1, 2, 3][-rank:], [1, 1, 2][-rank:]
    pairs = [(0, 1), (1, 0), (2, 1)][-rank:]
    steps = {"strides": [1, 1, *stride], "dilations": [1, 1, *dilation]}
    window = {**steps, "pads": [each for pair in pairs for each in pair], "groups": 2}

    def padded(x, filters, bias=None, pairs=pairs, stride=stride, dilation=dilation, f=convolve):
        amounts = [each for pair in reversed(pairs) for each in pair]
        return f(F.pad(x, amounts), filters, bias, stride, 0, dilation, 2)

    name = f"Conv{rank}D"
    y, upstream, of_x, of_filters = gradients(padded, x, filters)
    case(name, [x, filters], y, **window)
    case(name, [x, filters, bias], padded(x, filters, bias), **window)
    halves = [x.half(), filters.half(), bias.half()]
    case(name, halves, padded(*(each.float() for each in halves)).half(), **window)
    onnx_pads = [pair[side] for side in (0, 1) for pair in pairs]
    case(name, [x, filters], y, **steps, pads=onnx_pads, group=2)
    levels = [randint(-128, 128, *each.shape, dtype=torch.int8) for each in (x, filters)]
    case(name, levels, padded(*(each.double() for each in levels)).int(), **window)
    case(name + "BackpropInput", [tuple(x.shape), filters, upstream], of_x, **window)
    case(name + "BackpropFilter", [x, tuple(filters.shape), upstream], of_filters, **window)
    if rank == 2:
        case("Conv2DBackpropInputD", [filters, upstream], of_x, input_size=[*x.shape], **window)
        sizes = {"filter_size": [*filters.shape]}
        case("Conv2DBackpropFilterD", [x, upstream], of_filters, **sizes, **window)

    # As torch_npu takes the gradient of a transposed convolution, with output_padding > stride.
    def lengthened(x, filters, f=transpose):
        return f(x, filters, output_padding=2, dilation=3)

    source, weights = randn(2, 3, *[2] * rank), randn(3, 2, *[2] * rank)
    _, of_y, _, of_weights = gradients(lengthened, source, weights)
    spaced = {"strides": [1] * (rank + 2), "dilations": [1, 1, *[3] * rank], "pads": [0] * 2 * rank}
    case(name + "BackpropFilter", [of_y, tuple(weights.shape), source], of_weights, **spaced)

    extra, shift = [0, 1, 2][-rank:], randn(4)
    y = transpose(upstream, filters, shift, stride, 1, extra, 2, dilation)
    window["pads"] = [1] * 2 * rank
    case(name + "Transpose", [tuple(y.shape), upstream, filters, shift], y, **window)
    unknown = (0,) * y.dim()
    window["output_padding"] = [0, 0, *extra]
    case(name + "Transpose", [unknown, upstream, filters, shift], y, **window)

x, filters, bias = randn(2, 3, 6, 7), randn(2, 3, 2, 2), randn(6)
window = {"strides": [1, 1, 2, 1], "dilations": [1, 1, 1, 2], "pads": [1, 1, 0, 0]}


def depthwise(x, filters):
    return F.conv2d(x, filters.transpose(0, 1).reshape(6, 1, 2, 2), bias, (2, 1), (1, 0), (1, 2), 3)


y, upstream, of_x, of_filters = gradients(depthwise, x, filters)
case("DepthwiseConv2D", [x, filters, bias], y, **window)
case("DepthwiseConv2DBackpropInput", [tuple(x.shape), filters, upstream], of_x, **window)
case("DepthwiseConv2DBackpropFilter", [x, tuple(filters.shape), upstream], of_filters, **window)

x, filters = (randint(-128, 128, *s, dtype=torch.int8) for s in [(1, 4, 5, 6), (4, 2, 2, 2)])
bias, scale = randint(-99, 99, 4, dtype=torch.int32), rand(4) / 1024
sums = F.conv2d(x.double(), filters.double(), bias.double(), (2, 1), (1, 0), (1, 2), 2)
scaled = sums * scale[:, None, None]
for factors, dtype in [(scale, torch.float32), (scale.view(torch.int32).long(), torch.float16)]:
    inputs = [x, filters, factors, bias]
    case("QuantConv2D", inputs, scaled.to(dtype), dtype=dtype, groups=2, **window)


def deformed(x, offsets):
    """Two groups, a kernel of 2 x 3, and `window`. A pixel's weight is a tent around a point."""
    across, down, mask = offsets.unflatten(1, (3, 2, 2, 3)).permute(1, 0, 2, 5, 3, 6, 4)
    rows = down + (2 * torch.arange(3)[:, None] + torch.arange(2) - 1)[:, :, None, None]
    columns = across + torch.arange(2)[:, None] + 2 * torch.arange(3)

    def tent(points, length):
        return (1 - (points[..., None] - torch.arange(length)).abs()).relu()

    weights = tent(rows, 5)[..., :, None] * tent(columns, 6)[..., None, :] * mask[..., None, None]
    samples = torch.einsum("ngchw,ngijklhw->ngcijkl", x.unflatten(1, (2, -1)), weights)
    return samples.reshape(2, 4, 6, 6)


x, offsets = randn(2, 4, 5, 6), randn(2, 36, 3, 2)
y, upstream, *of_inputs = gradients(deformed, x, offsets)
first = window | {"ksize": [2, 3], "deformable_groups": 2}
last = first | {"strides": [1, 2, 1, 1], "dilations": [1, 1, 2, 1], "data_format": "NHWC"}
for attributes, order in [(first, (0, 1, 2, 3)), (last, (0, 2, 3, 1))]:
    grad, *inputs = (each.permute(order) for each in (upstream, x, offsets))
    case("DeformableOffsets", inputs, y.permute(order), **attributes)
    expected = [each.permute(order) for each in of_inputs]
    case("DeformableOffsetsGrad", [grad, *inputs], expected, **attributes)
halves = [each.half() for each in (upstream, x, offsets)]
y = deformed(*(each.float() for each in halves[1:]))
case("DeformableOffsets", halves[1:], y.half(), **first)
case("DeformableOffsetsGrad", halves, [each.half() for each in of_inputs], **first).within(3e-2)
