import itertools
import math
from functools import partial

import torch
import torch.nn.functional as F

from . import case, gradients, on_host, randint, randn

image, volume, SIZE = randn(2, 2, 4, 5), randn(1, 2, 3, 4, 5), (7, 3)


def by_formula(x, position, weight, radius, excludes=False):
    """Resizes to SIZE, from an output's position and a pixel's weight at a distance from it."""
    for axis, outputs in zip((2, 3), SIZE):
        inputs = x.shape[axis]
        matrix = torch.zeros(outputs, inputs)
        for output in range(outputs):
            centre = position(output, inputs, outputs)
            for pixel in range(math.floor(centre) - radius + 1, math.floor(centre) + radius + 1):
                if not excludes or 0 <= pixel < inputs:
                    matrix[output, min(max(pixel, 0), inputs - 1)] += weight(abs(pixel - centre))
        x = (x.movedim(axis, -1) @ matrix.T / matrix.sum(1)).movedim(-1, axis)
    return x


def tent(distance):
    return 1 - distance


def cubic(a, d):
    return ((a + 2) * d - (a + 3)) * d * d + 1 if d <= 1 else a * (((d - 5) * d + 8) * d - 4)


def asymmetric(output, inputs, outputs):
    return output * inputs / outputs


def half_pixel(output, inputs, outputs):
    return (output + 0.5) * inputs / outputs - 0.5


def nearest_corner(output, inputs, outputs):
    return math.floor(output * (inputs - 1) / (outputs - 1) + 0.5)


def interpolated(mode, **options):
    return partial(F.interpolate, size=SIZE, mode=mode, **options)


def formula(position, weight, radius, excludes=False):
    return partial(by_formula, position=position, weight=weight, radius=radius, excludes=excludes)


sharp_cubic = formula(half_pixel, partial(cubic, -0.5), 2, excludes=True)
ALIGNED, CENTRED = {"align_corners": True}, {"half_pixel_centers": True}
for name, function, flags in [
    ("ResizeNearestNeighborV2", interpolated("nearest"), {}),
    ("ResizeNearestNeighborV2", interpolated("nearest-exact"), CENTRED),
    ("ResizeNearestNeighborV2", formula(nearest_corner, tent, 1), ALIGNED),
    ("ResizeBilinearV2", formula(asymmetric, tent, 1), {}),
    ("ResizeBilinearV2", interpolated("bilinear"), CENTRED),
    ("ResizeBilinearV2", interpolated("bilinear", **ALIGNED), ALIGNED),
    ("ResizeBicubic", formula(asymmetric, partial(cubic, -0.75), 2), {}),
    ("ResizeBicubic", sharp_cubic, CENTRED),
    ("ResizeBicubic", interpolated("bicubic", **ALIGNED), ALIGNED),
]:
    y, upstream, of_x = gradients(function, image)
    case(name, [image, SIZE], y, **flags)
    if "Nearest" in name:
        case(name + "Grad", [upstream, (4, 5)], of_x, **flags)
        continue
    case(name + "Grad", [upstream, image], of_x, **flags)
    case(name, [image.half(), SIZE], function(image.half().float()), **flags)
    case(name, [image.half(), SIZE], y.half(), dtype=torch.float16, **flags)
    if name == "ResizeBicubic":
        case("CustResizeBicubic", [image, SIZE], y, **flags)

COORDINATES = "coordinate_transformation_mode"
TORCH_NPU_NEAREST = {COORDINATES: "pytorch_half_pixel", "nearest_mode": "floor"}
for function, settings in [
    (interpolated("nearest"), TORCH_NPU_NEAREST),
    (interpolated("bilinear", **ALIGNED), {"mode": "linear", COORDINATES: "align_corners"}),
    (sharp_cubic, {"mode": "cubic", "cubic_coeff_a": -0.5, "exclude_outside": 1}),
]:
    y, upstream, of_x = gradients(function, image)
    case("Resize", [image, None, None, tuple(y.shape)], y, **settings)
    case("ResizeD", [image], y, sizes=SIZE, **settings)
    case("ResizeGrad", [upstream, None, None, tuple(image.shape)], of_x, **settings)
    case("ResizeGradD", [upstream], of_x, original_size=list(image.shape), **settings)

scales, CUBIC = [1.625, 0.75], {"mode": "cubic"}
y, upstream, of_x = gradients(partial(F.interpolate, scale_factor=scales, mode="bicubic"), image)
all_scales = on_host([1.0, 1.0, *scales])
case("Resize", [image, None, all_scales], y, **CUBIC)
case("ResizeGrad", [upstream, None, all_scales, tuple(image.shape)], of_x, **CUBIC)
case("ResizeD", [image], y, sizes=list(y.shape[2:]), scales=scales, data_format="", **CUBIC)
case(
    "ResizeGradD",
    [upstream.permute(2, 3, 0, 1)],
    of_x.permute(2, 3, 0, 1).reshape(image.shape),
    original_size=list(image.shape),
    scales=scales,
    data_format="HWNC",
    **CUBIC,
)

# torch_npu and MindSpore pass a line as an image of one row.
line = image[:, :, 0]
y, upstream, of_x = gradients(partial(F.interpolate, size=8, mode="linear"), line)
case("ResizeD", [line[:, :, None]], y[:, :, None], sizes=[8], scales=[1.6], mode="linear")
case("ResizeGradD", [upstream[:, :, None]], of_x, original_size=[2, 2, 5], mode="linear")
case("ResizeBilinearV2Grad", [upstream[:, :, None], line], of_x, **CENTRED)
levels = randint(0, 256, 1, 2, 1, 3, dtype=torch.uint8)
case(
    "Resize",
    [levels, (8.0,), (8.0,), (1, 2, 1, 8)],
    F.interpolate(levels, (1, 8)),
    **TORCH_NPU_NEAREST,
)

for name, mode, flags in [
    ("UpsampleNearest3d", "nearest", {}),
    ("UpsampleTrilinear3d", "trilinear", {}),
    ("UpsampleTrilinear3d", "trilinear", ALIGNED),
]:
    for ours, theirs, values in [
        ("output_size", "size", [5, 3, 7]),
        ("scales", "scale_factor", [1.5, 0.75, 1.75]),
    ]:
        function = partial(F.interpolate, mode=mode, **{theirs: values}, **flags)
        y, upstream, of_x = gradients(function, volume)
        settings = {ours: values} | flags
        case(name, [volume], y, **settings)
        case(name + "Grad", [upstream], of_x, input_size=list(volume.shape), **settings)

for name, x, grid, modes in [
    ("GridSampler2D", image, randn(2, 3, 2, 2), ["bilinear", "nearest", "bicubic"]),
    ("GridSampler3D", volume, randn(1, 2, 3, 2, 3), ["nearest", "bilinear", "bilinear"]),
]:
    for mode, padding, aligns in zip(
        modes, ["zeros", "border", "reflection"], [False, True, False]
    ):
        function = partial(F.grid_sample, mode=mode, padding_mode=padding, align_corners=aligns)
        y, upstream, *of_inputs = gradients(function, x, grid)
        settings = {"interpolation_mode": mode, "padding_mode": padding, "align_corners": aligns}
        case(name, [x, grid], y, **settings)
        case(name + "Grad", [upstream, x, grid], of_inputs, **settings)
    case(name + "Grad", [upstream, x, grid], [None, of_inputs[1]], **settings)

for theta, size, aligns in [
    (randn(2, 2, 3), (2, 1, 3, 4), False),
    (randn(1, 3, 4), (1, 1, 2, 3, 4), True),
]:
    y, upstream, of_theta = gradients(
        partial(F.affine_grid, size=size, align_corners=aligns), theta
    )
    case("AffineGrid", [theta, size], y.flatten(1, -2), align_corners=aligns)
    case("CustAffineGrid", [theta, size], y, align_corners=aligns)
    case("CustAffineGridGrad", [upstream, size], of_theta, align_corners=aligns)


def sampled(x, rows, columns, mode="bilinear"):
    """One image at each pair of a row and a column, in pixels."""
    down, across = torch.meshgrid(
        rows / (x.shape[1] - 1), columns / (x.shape[2] - 1), indexing="ij"
    )
    grid = torch.stack([across, down], -1) * 2 - 1
    return F.grid_sample(x[None], grid[None], mode, "border", align_corners=True)[0]


def aligned_bins(x):
    """The region below at half its size, in 2 x 3 bins of 3 x 3 samples."""
    rows = 0.5 + (torch.arange(6) + 0.5) / 6 * 2
    columns = 1 + (torch.arange(9) + 0.5) / 9 * 2.5
    return F.avg_pool2d(sampled(x[1], rows, columns), 3)[None]


rois = torch.tensor([[1.0, 2, 1, 7, 5]])
bins = {"pooled_height": 2, "pooled_width": 3, "spatial_scale": 0.5, "sample_num": 3}
y, upstream, of_x = gradients(aligned_bins, image)
case("ROIAlign", [image, rois], y, roi_end_mode=0, **bins)
case("ROIAlignGrad", [upstream, rois], of_x, xdiff_shape=list(image.shape), roi_end_mode=0, **bins)

boxes = torch.tensor([[0.1, 0.2, 0.8, 0.9], [0.9, -0.3, 0.2, 0.7]])
box_index = torch.tensor([1, 0], dtype=torch.int32)
for method, height in itertools.product(["bilinear", "nearest"], [1, 3]):
    crops = []
    for (top, left, bottom, right), index in zip(boxes, box_index):
        rows = torch.linspace(top, bottom, height) if height > 1 else (top + bottom)[None] / 2
        columns = torch.linspace(left, right, 4)
        crops.append(sampled(image[index], rows * 3, columns * 4, method).where(columns >= 0, 9))
    y, rest = torch.stack(crops), [boxes, box_index, (height, 4)]
    settings = {"method": method, "extrapolation_value": 9.0}
    case("CropAndResizeV2", [image, *rest], y, **settings)
    case("CropAndResizeV2", [image.half(), *rest], y.half(), dtype=torch.float16, **settings)
    case("CustCropAndResize", [image.movedim(1, -1), *rest], y.movedim(1, -1), **settings)

features, nearest, shares = randn(2, 5, 4), randint(0, 5, 2, 6, 3).int(), randn(2, 6, 3)
blended = (features[torch.arange(2)[:, None, None], nearest] * shares[..., None]).sum(2)
case("ThreeInterpolate", [features, nearest, shares], blended)
