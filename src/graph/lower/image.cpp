// Resampling of images.

#include <algorithm>
#include <cmath>

#include "graph/lower/families.h"
#include "ops/resampling/grid_sample.h"
#include "ops/resampling/resize.h"
#include "ops/shape/shape.h"

namespace uncanny::graph {
namespace {

ResizeMethod resize_method(const Attributes& attributes) {
  using enum Interpolation;
  using enum CoordinateMode;
  using enum NearestRounding;
  return {.interpolation = attributes.choice<Interpolation>(
              "mode", {{"nearest", Nearest}, {"linear", Linear}, {"cubic", Cubic}}),
          .coordinates = attributes.choice<CoordinateMode>(
              "coordinate_transformation_mode", {{"half_pixel", HalfPixel},
                                                 {"half_pixel_symmetric", HalfPixelSymmetric},
                                                 {"pytorch_half_pixel", PytorchHalfPixel},
                                                 {"tf_half_pixel_for_nn", TfHalfPixelForNn},
                                                 {"asymmetric", Asymmetric},
                                                 {"align_corners", AlignCorners},
                                                 {"tf_crop_and_resize", TfCropAndResize}}),
          .rounding = attributes.choice<NearestRounding>("nearest_mode",
                                                         {{"round_prefer_floor", PreferFloor},
                                                          {"round_prefer_ceil", PreferCeil},
                                                          {"floor", Floor},
                                                          {"ceil", Ceil},
                                                          {"ceil_if_shrinking", CeilIfShrinking}}),
          .cubic_coefficient = attributes.real("cubic_coeff_a", -0.75F),
          .antialias = attributes.flag("antialias"),
          .exclude_outside = attributes.flag("exclude_outside"),
          .extrapolation_value = attributes.real("extrapolation_value", 0)};
}

int64_t whole_length(double length) {
  require(length >= 0 && length < 0x1p28, "a resized dimension cannot have the length {}", length);
  return static_cast<int64_t>(length);
}

void resize_to_sizes(Site& s, const Dims& axes, std::vector<ResizeAxis>& targets) {
  const Dims sizes = dims_input(s, 3);
  require(sizes.size() == axes.size(), "sizes must have {} values, but is {}", axes.size(), sizes);
  const std::string_view policy =
      s.attributes.one_of("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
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

void resize_image(Site& s) {
  const Dims shape = s.shape(0);
  require(!shape.empty(), "its input must have at least one dimension");
  const Dims axes = s.attributes.has("axes")
                        ? wrap_axes(s.attributes.integers("axes"), shape.size())
                        : axis_range(0, shape.size());
  ResizeMethod method = resize_method(s.attributes);
  if (method.interpolation == Interpolation::Nearest)
    method.arithmetic = PositionArithmetic::OnnxRuntime;
  std::vector<ResizeAxis> targets;
  for (const int64_t length : shape) targets.push_back({length});
  if (s.has(3) && s.shape(3).product() > 0) {
    resize_to_sizes(s, axes, targets);
  } else {
    resize_by_scales(s.values(2), axes, targets);
  }
  for (int i = 0; i < axes.size() && method.coordinates == CoordinateMode::TfCropAndResize; ++i) {
    targets[axes[i]].start = s.values(1).at(i).real();
    targets[axes[i]].end = s.values(1).at(axes.size() + i).real();
  }
  for (ResizeAxis& target : targets) {
    // The corners align by the whole lengths, whatever scale gave them.
    if (method.coordinates == CoordinateMode::AlignCorners) target.scale = 0;
  }
  // The batch and the channels nearly always stay as they are.
  const auto stays = [](const ResizeAxis& axis, int64_t length) {
    return axis.size == length && (axis.scale == 0 || axis.scale == 1) && axis.start == 0 &&
           axis.end == 1;
  };
  while (targets.size() > 1 && stays(targets[0], shape[-std::ssize(targets)])) {
    targets.erase(targets.begin());
  }
  s.set(0, resize(s.tensor(0), targets, method));
}

void sample_grid(Site& s) {
  using enum Interpolation;
  const GridSampling sampling{
      s.attributes.choice<Interpolation>(
          "mode", {{"linear", Linear}, {"nearest", Nearest}, {"cubic", Cubic}}),
      grid_padding_of(s.attributes), s.attributes.flag("align_corners")};
  s.set(0, grid_sample(s.tensor(0), s.tensor(1), sampling));
}

void make_affine_grid(Site& s) {
  const Dims shape = dims_input(s, 1);
  s.set(0, affine_grid(s.tensor(0), shape, s.attributes.flag("align_corners")));
}

void align_regions(Site& s) {
  const Attributes& attributes = s.attributes;
  const bool aligned = attributes.one_of("coordinate_transformation_mode",
                                         {"half_pixel", "output_half_pixel"}) == "half_pixel";
  const RoiSampling sampling{.height = attributes.integer("output_height", 1),
                             .width = attributes.integer("output_width", 1),
                             .spatial_scale = attributes.real("spatial_scale", 1),
                             .samples = attributes.integer("sampling_ratio", 0),
                             .edges = aligned ? BoxEdges::Aligned : BoxEdges::Plain,
                             .takes_largest = attributes.one_of("mode", {"avg", "max"}) == "max"};
  const Tensor x = s.tensor(0);
  const Tensor rois =
      cat({eval(s.tensor(2), x.dtype).unsqueeze(1), dense(s.tensor(1), x.dtype)}, 1);
  s.set(0, roi_align(x, rois, sampling));
}

constexpr Operator kOperators[] = {
    {"AffineGrid", "AffineGrid", make_affine_grid},
    {"GridSample", "GridSample", sample_grid},
    {"Resize", "Resize", resize_image, kVector, 1},
    {"ROIAlign", "RoiAlign", align_regions},
};

}  // namespace

Operators image_operators() { return kOperators; }

}  // namespace uncanny::graph
