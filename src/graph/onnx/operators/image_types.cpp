// ONNX's resampling of images.

#include <algorithm>
#include <cmath>

#include "ops/resampling/grid_sample.h"
#include "ops/resampling/resize.h"
#include "ops/schema/declare.h"

namespace uncanny::graph {

using namespace ops;

namespace {

constexpr const char* kCoordinateModes =
    "half_pixel half_pixel_symmetric pytorch_half_pixel tf_half_pixel_for_nn asymmetric "
    "align_corners tf_crop_and_resize";

/// The last is the rule of opset 10, which had no name for it.
constexpr const char* kRoundings =
    "round_prefer_floor round_prefer_ceil floor ceil ceil_if_shrinking";

Interpolation interpolation_named(std::string_view mode) {
  using enum Interpolation;
  return from_name<Interpolation>("mode", mode,
                                  {{"nearest", Nearest}, {"linear", Linear}, {"cubic", Cubic}});
}

CoordinateMode coordinates_named(std::string_view mode) {
  using enum CoordinateMode;
  return from_name<CoordinateMode>("coordinate_transformation_mode", mode,
                                   {{"half_pixel", HalfPixel},
                                    {"half_pixel_symmetric", HalfPixelSymmetric},
                                    {"pytorch_half_pixel", PytorchHalfPixel},
                                    {"tf_half_pixel_for_nn", TfHalfPixelForNn},
                                    {"asymmetric", Asymmetric},
                                    {"align_corners", AlignCorners},
                                    {"tf_crop_and_resize", TfCropAndResize}});
}

NearestRounding rounding_named(std::string_view mode) {
  using enum NearestRounding;
  return from_name<NearestRounding>("nearest_mode", mode,
                                    {{"round_prefer_floor", PreferFloor},
                                     {"round_prefer_ceil", PreferCeil},
                                     {"floor", Floor},
                                     {"ceil", Ceil},
                                     {"ceil_if_shrinking", CeilIfShrinking}});
}

int64_t whole_length(double length) {
  require(length >= 0 && length < 0x1p28, "a resized dimension cannot have the length {}", length);
  return static_cast<int64_t>(length);
}

void resize_to_sizes(const Dims& sizes, std::string_view policy, const Dims& axes,
                     std::vector<ResizeAxis>& targets) {
  require(sizes.size() == axes.size(), "sizes must have {} values, but is {}", axes.size(), sizes);
  double scale = policy == "not_larger" ? HUGE_VAL : 0;
  for (int i = 0; i < axes.size(); ++i) {
    const double ratio = static_cast<double>(sizes[i]) / static_cast<double>(targets[axes[i]].size);
    scale = policy == "not_larger" ? std::min(scale, ratio) : std::max(scale, ratio);
  }
  for (int i = 0; i < axes.size(); ++i) {
    ResizeAxis& target = targets[axes[i]];
    if (policy != "stretch") target.scale = scale;
    target.size = policy == "stretch"
                      ? checked_length(sizes[i], "a size")
                      : whole_length(scale * static_cast<double>(target.size) + 0.5);
  }
}

void resize_by_scales(const Array& scales, const Dims& axes, std::vector<ResizeAxis>& targets) {
  require(scales.numel() == axes.size(), "scales must have {} values, but has shape {}",
          axes.size(), scales.shape);
  for (int i = 0; i < axes.size(); ++i) {
    ResizeAxis& target = targets[axes[i]];
    target.scale = scales.at(i).real();
    // In float32, as the scale is given: 10 * 0.7f is 7 there, and just under 7 in double.
    target.size = whole_length(static_cast<float>(target.size) * static_cast<float>(target.scale));
  }
}

/// The batch and the channels nearly always stay as they are.
void drop_leading_axes_that_stay(const Dims& shape, std::vector<ResizeAxis>& targets) {
  const auto stays = [](const ResizeAxis& axis, int64_t length) {
    return axis.size == length && (axis.scale == 0 || axis.scale == 1) && axis.start == 0 &&
           axis.end == 1;
  };
  while (targets.size() > 1 && stays(targets[0], shape[-std::ssize(targets)])) {
    targets.erase(targets.begin());
  }
}

}  // namespace

OP_TYPE(OnnxResize, (In, x), (AnyIn, roi), (AnyIn, scales), (AnyIn, sizes), (Out, y),
        (Choice, mode, "nearest linear cubic"),
        (Choice, coordinate_transformation_mode, kCoordinateModes),
        (Choice, nearest_mode, kRoundings), (Real, cubic_coeff_a, -0.75), (Flag, antialias, false),
        (Flag, exclude_outside, false), (Real, extrapolation_value, 0), (Maybe<DimList>, axes),
        (Choice, keep_aspect_ratio_policy, "stretch not_larger not_smaller"), (ExactFrom, roi)) {
  require_rank(x, 1, Dims::kCapacity);
  const Dims resized = axes ? wrap_axes(*axes, x.rank()) : axis_range(0, x.rank());
  ResizeMethod method{.interpolation = interpolation_named(mode),
                      .coordinates = coordinates_named(coordinate_transformation_mode),
                      .rounding = rounding_named(nearest_mode),
                      .cubic_coefficient = cubic_coeff_a,
                      .antialias = antialias,
                      .exclude_outside = exclude_outside,
                      .extrapolation_value = extrapolation_value};
  if (mode == "nearest") method.arithmetic = PositionArithmetic::OnnxRuntime;
  std::vector<ResizeAxis> targets;
  for (const int64_t length : x.shape) targets.push_back({length});
  if (sizes && sizes.shape().product() > 0) {
    resize_to_sizes(sizes.dims(), keep_aspect_ratio_policy, resized, targets);
  } else {
    resize_by_scales(scales.values(), resized, targets);
  }
  for (int i = 0; i < resized.size() && method.coordinates == CoordinateMode::TfCropAndResize;
       ++i) {
    targets[resized[i]].start = roi.values().at(i).real();
    targets[resized[i]].end = roi.values().at(resized.size() + i).real();
  }
  for (ResizeAxis& target : targets) {
    // The corners align by the whole lengths, whatever scale gave them.
    if (method.coordinates == CoordinateMode::AlignCorners) target.scale = 0;
  }
  drop_leading_axes_that_stay(x.shape, targets);
  return resize(x, targets, method);
}

OP_TYPE(OnnxGridSample, (In, x), (In, grid), (Out, y), (Choice, mode, "linear nearest cubic"),
        (Choice, padding_mode, "zeros border reflection"), (Flag, align_corners, false)) {
  using enum GridPadding;
  const auto padding =
      from_name<GridPadding>("padding_mode", padding_mode,
                             {{"zeros", Zeros}, {"border", Border}, {"reflection", Reflection}});
  return grid_sample(x, grid, {interpolation_named(mode), padding, align_corners});
}

OP_TYPE(OnnxAffineGrid, (In, theta), (DimsIn, size), (Out, grid), (Flag, align_corners, false),
        (Like, AffineGrid)) {
  return affine_grid(theta, size, align_corners);
}

OP_TYPE(OnnxRoiAlign, (In, x), (In, rois), (In, batch_indices), (Out, y), (Int, output_height, 1),
        (Int, output_width, 1), (Real, spatial_scale, 1), (Int, sampling_ratio, 0),
        (Choice, coordinate_transformation_mode, "half_pixel output_half_pixel"),
        (Choice, mode, "avg max")) {
  const bool is_aligned = coordinate_transformation_mode == "half_pixel";
  const RoiSampling sampling{.height = output_height,
                             .width = output_width,
                             .spatial_scale = spatial_scale,
                             .samples = sampling_ratio,
                             .edges = is_aligned ? BoxEdges::Aligned : BoxEdges::Plain,
                             .takes_largest = mode == "max"};
  return roi_align(x, cat({eval(batch_indices, x.dtype).unsqueeze(1), dense(rois, x.dtype)}, 1),
                   sampling);
}

}  // namespace uncanny::graph
