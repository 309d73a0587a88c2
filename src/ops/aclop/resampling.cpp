// GE types that resize images, or sample them at given places.

#include "ops/aclop/operation.h"
#include "ops/resampling/grid_sample.h"
#include "ops/resampling/resize.h"
#include "ops/shape/shape.h"

namespace uncanny::ops {
namespace {

ResizeMethod tensorflow_method(const Operation& op, Interpolation interpolation) {
  ResizeMethod method{.interpolation = interpolation,
                      .coordinates = CoordinateMode::Asymmetric,
                      .arithmetic = PositionArithmetic::PyTorch};
  if (op.flag("align_corners")) {
    method.coordinates = CoordinateMode::AlignCorners;
    method.rounding = NearestRounding::PreferCeil;
  } else if (op.flag("half_pixel_centers")) {
    method.coordinates = interpolation == Interpolation::Nearest ? CoordinateMode::TfHalfPixelForNn
                                                                 : CoordinateMode::HalfPixel;
    method.cubic_coefficient = -0.5;
    method.exclude_outside = interpolation == Interpolation::Cubic;
  }
  return method;
}

ResizeMethod linear_method(const Operation& op) {
  const std::string mode = op.text("mode");
  const std::string coordinates = op.text("coordinate_transformation_mode", "half_pixel");
  require(mode == "linear" && (coordinates == "half_pixel" || coordinates == "align_corners"),
          "the mode must be linear, with half_pixel or align_corners, but is {:?} with {:?}", mode,
          coordinates);
  return {Interpolation::Linear,
          coordinates == "half_pixel" ? CoordinateMode::HalfPixel : CoordinateMode::AlignCorners};
}

std::vector<ResizeAxis> image_axes(const Tensor& resized) {
  require_rank(resized, 4);
  return {{resized.shape[2]}, {resized.shape[3]}};
}

void store_resized(const Operation& op, const ResizeMethod& method) {
  store(op.output(0), resize(op.input(0), image_axes(op.output(0)), method));
}

void store_resize_gradient(const Operation& op, const ResizeMethod& method) {
  // The gradient of a line may come as that of an image of one row.
  const auto as_image = [](const Tensor& x) { return x.rank() == 3 ? x.unsqueeze(2) : x; };
  const Tensor gradient = as_image(op.input(0));
  const Tensor out = as_image(op.output(0));
  require_rank(out, 4);
  store(out, resize_backward(gradient, out.shape.slice(2), image_axes(gradient), method));
}

RoiSampling roi_sampling(const Operation& op) {
  return {op.integer("pooled_height"), op.integer("pooled_width"), op.real("spatial_scale"),
          op.integer("sample_num", 2), box_edges_from(op.integer("roi_end_mode", 1))};
}

}  // namespace

GE_TYPE(ResizeBilinearV2) { store_resized(op, tensorflow_method(op, Interpolation::Linear)); }

GE_TYPE(ResizeNearestNeighborV2) {
  store_resized(op, tensorflow_method(op, Interpolation::Nearest));
}

GE_TYPE(ResizeBicubic) { store_resized(op, tensorflow_method(op, Interpolation::Cubic)); }
GE_ALIAS(CustResizeBicubic, ResizeBicubic)

GE_TYPE(ResizeD) { store_resized(op, linear_method(op)); }

GE_TYPE(ResizeBilinearV2Grad) {
  store_resize_gradient(op, tensorflow_method(op, Interpolation::Linear));
}

GE_TYPE(ResizeNearestNeighborV2Grad) {
  store_resize_gradient(op, tensorflow_method(op, Interpolation::Nearest));
}

GE_TYPE(ResizeBicubicGrad) {
  store_resize_gradient(op, tensorflow_method(op, Interpolation::Cubic));
}

GE_TYPE(ResizeGradD) { store_resize_gradient(op, linear_method(op)); }

GE_TYPE(ROIAlign) { store(op.output(0), roi_align(op.input(0), op.input(1), roi_sampling(op))); }

GE_TYPE(ROIAlignGrad) {
  store(op.output(0),
        roi_align_backward(op.input(0), op.input(1), op.output(0).shape, roi_sampling(op)));
}

GE_TYPE(CustAffineGrid) {
  store(op.output(0), affine_grid(op.input(0), op.ints(1), op.flag("align_corners")));
}

/// The grid is linear in theta, and the identity map gives the points that it multiplies.
GE_TYPE(CustAffineGridGrad) {
  const Tensor& gradient = op.input(0);
  const int64_t rank = gradient.size(-1);
  const Tensor identity = identity_matrix(rank, rank + 1, DType::Float32);
  const Tensor grid =
      affine_grid(identity.unsqueeze(0), Dims(op.ints(1)).with(0, 1), op.flag("align_corners"));
  const Tensor points = pad(grid.reshape({-1, rank}), {0}, {1}, 1);
  store(op.output(0),
        sum(gradient.reshape({gradient.size(0), -1, rank, 1}) * points.unsqueeze(1), {1}));
}

}  // namespace uncanny::ops
