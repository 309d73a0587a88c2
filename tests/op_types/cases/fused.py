"""The types that fusion makes, and AIPP."""

import torch
import torch.nn.functional as F

from . import case, randint, randn

ACTIVATIONS = {
    "Relu": F.relu,
    "ClipByValue": lambda x: x.clamp(-0.5, 0.25),
    "LeakyRelu": lambda x: F.leaky_relu(x, 0.125),
    "Sigmoid": torch.sigmoid,
    "Tanh": torch.tanh,
    "Swish": F.silu,
    "HardSwish": F.hardswish,
    "Gelu": F.gelu,
    "GeluTanh": lambda x: F.gelu(x, approximate="tanh"),
}
PARAMETERS = {"activation_low": -0.5, "activation_high": 0.25, "activation_slope": 0.125}
PADDINGS = {"VALID": (0, 0), "SAME_UPPER": (0, 1), "SAME_LOWER": (1, 0)}

x, w, bias, residual = randn(1, 4, 6, 6), randn(2, 4, 3, 3), randn(2), randn(1, 2, 4, 4)
a, b = randn(2, 3, 4), randn(4, 2)
for name, function in ACTIVATIONS.items():
    settings = {"activation": name, **PARAMETERS}
    expected = function(F.conv2d(x, w, bias) + residual)
    case("FusedConvolution", [x, w, bias, residual], expected, **settings)
    case("FusedProduct", [a, b, bias, a[..., :2]], function(a @ b + bias + a[..., :2]), **settings)

grouped = F.conv2d(F.pad(x, (0, 2, 1, 1)), w[:, :2], None, (2, 1), dilation=(1, 2), groups=2)
window = {"strides": [2, 1], "dilations": [1, 2], "pads": [1, 0, 1, 2]}
case("FusedConvolution", [x, w[:, :2]], grouped, group=2, **window)
for mode, amounts in PADDINGS.items():
    expected = F.conv2d(F.pad(x, amounts * 2), w, stride=2)
    case("FusedConvolution", [x, w], expected, auto_pad=mode, strides=[2, 2])
case("FusedConvolution", [x, w], F.conv2d(x, w), _algorithm="winograd2")
many = randn(8, 4, 3, 3)
case("FusedConvolution", [x, many], F.conv2d(x, many), _layout="channels_last")
case("FusedConvolution", [x, many], F.conv2d(x, many), _layout="channels_last", _place=[0, 3, 20])
for place in ([0, 2, 12], [0, 6, 12], [0, -1, 5]):  # The last two cannot be met.
    case("ChannelConcat", [x, -x], torch.cat([x, -x], 1), _place=place)
wider = randn(3, 2, 4, 4)
case("FusedConvolution", [x, w, bias, wider], F.conv2d(x, w, bias) + wider)

expansion, taps, projection, biases = (
    randn(8, 4, 1, 1),
    randn(8, 1, 3, 3),
    randn(8, 8, 1, 1),
    randn(3, 8),
)
skipped = randn(1, 8, 3, 4)
for name, function in ACTIVATIONS.items():
    settings = {"activation": name, **PARAMETERS}
    settings |= {
        f"{side}_{key}": value
        for key, value in settings.items()
        for side in ("expansion", "projection")
    }
    expanded = F.pad(function(F.conv2d(x, expansion, biases[1])), (0, 2, 1, 1))
    filtered = function(F.conv2d(expanded, taps, biases[0], (2, 1), dilation=(1, 2), groups=8))
    expected = function(F.conv2d(filtered, projection, biases[2]) + skipped)
    operands = [x, taps, expansion, projection, *biases, skipped]
    case("DepthwiseChain", operands, expected, **settings, **window)
for mode, amounts in PADDINGS.items():
    expected = F.conv2d(F.pad(F.conv2d(x, expansion), amounts * 2), taps, stride=2, groups=8)
    settings = {"auto_pad": mode, "strides": [2, 2], "_layout": "channels_last"}
    case("DepthwiseChain", [x, taps, expansion], expected, **settings)

pixels, filters = (
    randint(0, 256, 1, 4, 6, 6, dtype=torch.uint8),
    randint(-128, 128, 8, 4, 3, 3, dtype=torch.int8),
)
step, steps, middle = (
    torch.tensor(2.0**-8),
    2.0 ** -randint(5, 8, 8).float(),
    torch.tensor(100, dtype=torch.uint8),
)
middles = randint(-3, 4, 8, dtype=torch.int8)
real_pixels = (pixels.float() - 100) * step
real_filters = (filters.float() - middles.view(8, 1, 1, 1)) * steps.view(8, 1, 1, 1)
operands = [pixels, filters, biases[0], step, middle, steps, middles]
for name, function in ACTIVATIONS.items():
    expected = function(F.conv2d(real_pixels, real_filters, biases[0]))
    case("QuantizedConvolution", operands, expected, activation=name, **PARAMETERS)
for mode, amounts in PADDINGS.items():
    expected = F.conv2d(F.pad(real_pixels, amounts * 2), real_filters, biases[0], stride=2)
    case("QuantizedConvolution", operands, expected, auto_pad=mode, strides=[2, 2])
sums = F.conv2d(
    F.pad(real_pixels, (0, 2, 1, 1)), real_filters[:, :2], None, (2, 1), dilation=(1, 2), groups=2
)
operands = [pixels, filters[:, :2], None, *operands[3:], 8 * step, middle]
expected = ((sums / (8 * step)).round() + 100).clamp(0, 255).byte()
case("QuantizedConvolution", operands, expected, group=2, **window)
for addend in expected.flip(1), expected[:1, :, :1]:
    total = (expected.float() - 100) * 8 + (addend.float() - 100)
    residual = [*operands, addend, step, middle, 4 * step, middle]
    for rectifies in False, True:
        levels = ((total.relu() if rectifies else total) / 4).round() + 100
        options = {"group": 2, "rectifies_sum": rectifies, **window}
        case("QuantizedConvolution", residual, levels.clamp(0, 255).byte(), **options)

operands = [pixels[..., :4], filters[:, :, 0, 0], biases[0], step, middle, steps, middles]
expected = F.linear(real_pixels[..., :4], real_filters[:, :, 0, 0], biases[0])
case("QuantizedProduct", operands, expected, transpose_x2=True)

case("FusedProduct", [a.half(), b.half()], (a.half().float() @ b.half().float()).half())
case("FusedProduct", [a.mT, b.T], a @ b, transpose_x1=True, transpose_x2=True)
case("FusedProduct", [a[0], b, bias], a[0] @ b / 2 + 2 * bias, alpha=0.5, beta=2.0, no_batches=True)
case("FusedProduct", [a[0], b, None, a[..., :2]], a[0] @ b + a[..., :2])

scale, shift = randn(3, 4), randn(3, 4)
normalised = torch.native_layer_norm(a, (3, 4), scale, shift, 0.5)
case("FusedLayerNorm", [a, scale, shift], normalised, axis=1, epsilon=0.5)
case("FusedLayerNorm", [a, scale, shift], F.layer_norm(a, (4,)) * scale + shift)
case("FusedLayerNorm", [a.half()], F.layer_norm(a.half().float(), (4,)).half())

gate, branch, scale, shift = randn(2, 1, 4), randn(2, 3, 4), randn(2, 1, 4), randn(2, 1, 4)
total = a + gate * branch
expected = [F.layer_norm(total, (4,), eps=0.5) * (1 + scale) + shift, total]
case("GatedLayerNorm", [a, gate, branch, scale, shift], expected, epsilon=0.5)
case("GatedLayerNorm", [a, branch, gate, scale, shift], expected, epsilon=0.5)

query, keys, value, mask = randn(2, 3, 4), randn(2, 4, 5), randn(2, 5, 4), randn(3, 5)
mask[1] = -torch.inf
weights = (query @ keys / 2 + mask).softmax(-1)
case("SoftmaxAttention", [query, keys, value, mask], weights @ value, scale=0.5)
for rule in ("zero", "zero_if_hidden"):
    expected = weights.nan_to_num() @ value
    case("SoftmaxAttention", [query, keys, value, mask], expected, scale=0.5, undefined_rows=rule)

picture = randint(0, 256, 1, 4, 4, 4, dtype=torch.uint8)
levels = picture.float()
whole = {"crop": [0, 0, 4, 4], "mean": [0.0] * 3, "scale": [1.0] * 3}
cropped = (levels[:, 1:3, 2:, :3].flip(3) - torch.tensor([1, 2, 3])) * torch.tensor([0.5, 1, 2])
case(
    "Aipp",
    [picture[..., :3]],
    F.pad(cropped.movedim(3, 1), (0, 2, 1, 0), value=7),
    rbuv_swap_switch=True,
    crop=[1, 2, 2, 2],
    mean=[1.0, 2.0, 3.0],
    scale=[0.5, 1.0, 2.0],
    pads=[1, 0, 0, 2],
    padding_value=7.0,
)
case(
    "Aipp",
    [picture],
    levels[..., 1:].half(),
    input_format="XRGB8888_U8",
    ax_swap_switch=True,
    channels_last=True,
    dst_type=torch.float16,
    **whole,
)
grey = whole | {"mean": [0.0], "scale": [1.0]}
case("Aipp", [picture[..., :1]], levels[..., :1].movedim(3, 1), input_format="YUV400_U8", **grey)

planes = randint(0, 256, 1, 6, 4, 1, dtype=torch.uint8)
chroma = planes[:, 4:].reshape(1, 2, 2, 2).repeat_interleave(2, 1).repeat_interleave(2, 2)
yuv = torch.cat([planes[:, :4], chroma], 3) - torch.tensor([16, 128, 128])
matrix = torch.tensor([[298, 0, 409], [298, -100, -208], [298, 516, 0]])
case(
    "Aipp",
    [planes],
    (yuv @ matrix.T // 256 + torch.tensor([1, 2, 3])).clamp(0, 255).movedim(3, 1).float(),
    input_format="YUV420SP_U8",
    matrix=matrix.flatten().tolist(),
    input_bias=[16, 128, 128],
    output_bias=[1, 2, 3],
    **whole,
)

# As src/graph/fused/dynamic_aipp.h lays them out: 4 x 6 RGB with red and blue swapped, and halved.
source = torch.tensor([3, 4, 6, 1] + [0] * 25)
normalisation = torch.tensor([0.0] * 8 + [0.5] * 4, dtype=torch.float64).view(torch.int64)
rgb = randint(0, 256, 1, 4, 6, 3, dtype=torch.uint8)
case(
    "DynamicAipp",
    [rgb.flatten(), torch.cat([source, normalisation])],
    rgb.flip(3).half() / 2,
    shape=[1, 3, 4, 6],
    channels_last=True,
    dst_type=torch.float16,
)
