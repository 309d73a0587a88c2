// The types that sample images at given places: on a grid, or within boxes.

#include "ops/indexing/selection.h"
#include "ops/resampling/grid_sample.h"
#include "ops/schema/declare.h"
#include "ops/shape/shape.h"

namespace uncanny::ops {
namespace {

GridSampling grid_sampling(const Tensor& x, int rank, std::string_view interpolation,
                           std::string_view padding, bool align_corners) {
  using enum Interpolation;
  using enum GridPadding;
  require_rank(x, rank + 2);
  return {
      from_name<Interpolation>("interpolation_mode", interpolation,
                               {{"bilinear", Linear}, {"nearest", Nearest}, {"bicubic", Cubic}}),
      from_name<GridPadding>("padding_mode", padding,
                             {{"zeros", Zeros}, {"border", Border}, {"reflection", Reflection}}),
      align_corners};
}

Results grid_gradients(const Tensor& gradient, const Tensor& x, const Tensor& grid,
                       const GridSampling& sampling, bool wants_x, bool wants_grid) {
  return {wants_x ? grid_sample_input_gradient(gradient, x, grid, sampling) : Tensor{},
          wants_grid ? grid_sample_grid_gradient(gradient, x, grid, sampling) : Tensor{}};
}

Tensor checked_affine_grid(const Tensor& theta, const Dims& shape, bool align_corners) {
  for (const int64_t length : shape) checked_length(length, "a size");
  return affine_grid(theta, shape, align_corners);
}

RoiSampling roi_sampling(int64_t height, int64_t width, double scale, int64_t samples,
                         int64_t end_mode) {
  return {checked_length(height, "pooled_height", 1), checked_length(width, "pooled_width", 1),
          scale, samples, box_edges_from(end_mode)};
}

/// [boxes, count]: evenly spaced positions in pixels, from one edge of each box to the other. The
/// edges are fractions of the image.
Tensor crop_positions(const Tensor& boxes, int axis, int64_t count, int64_t length) {
  const auto edge = [&](int column) {
    return retype(boxes.narrow(1, column, 1), DType::Float32) * (length - 1);
  };
  const Expr near = edge(axis);
  const Expr far = edge(axis + 2);
  return eval(count > 1 ? near + iota(count) * ((far - near) / (count - 1)) : (near + far) / 2);
}

/// TensorFlow's crop_and_resize. x is [batch, height, width, channels], and so is the result, with
/// an image for each box. A box is (top, left, bottom, right).
Expr cropped(const Tensor& x, const Tensor& boxes, const Tensor& box_index, const Dims& size,
             std::string_view method, double outside) {
  require_floating(boxes);
  require_rank(box_index, 1);
  require_shape(boxes, {box_index.shape[0], 4});
  require(size.size() == 2, "crop_size must have a height and a width, but is {}", size);
  const int64_t height = checked_length(x.shape[1], "the height of the images", 1);
  const int64_t width = checked_length(x.shape[2], "the width of the images", 1);
  const Tensor rows =
      crop_positions(boxes, 0, checked_length(size[0], "a crop's height", 1), height).unsqueeze(2);
  const Tensor columns =
      crop_positions(boxes, 1, checked_length(size[1], "a crop's width", 1), width).unsqueeze(1);

  const auto is_within = [](const Expr& position, int64_t length) {
    return logical_and(position >= 0, position <= length - 1);
  };
  const auto pixels = [&](const Expr& row, const Expr& column) {
    const Tensors index = {box_index.unsqueeze(1).unsqueeze(2),
                           eval(where(is_within(row, height), row, 0), DType::Int64),
                           eval(where(is_within(column, width), column, 0), DType::Int64)};
    return retype(Selection::advanced(x, index, Negatives::Fault).read(),
                  compute_type(floating_type(x.dtype)));
  };
  const auto mix = [](const Expr& a, const Expr& b, const Tensor& position) {
    const Tensor place = position.unsqueeze(-1);
    return a + (b - a) * (place - floor(place));
  };
  const auto along_row = [&](const Expr& row) {
    return mix(pixels(row, floor(columns)), pixels(row, ceil(columns)), columns);
  };
  const Expr values = method == "nearest"
                          ? pixels(floor(rows + 0.5), floor(columns + 0.5))
                          : mix(along_row(floor(rows)), along_row(ceil(rows)), rows);
  return where(
      logical_and(is_within(rows.unsqueeze(-1), height), is_within(columns.unsqueeze(-1), width)),
      values, outside);
}

}  // namespace

OP_TYPE(GridSampler2D, (In, x), (In, grid), (Out, y),
        (Choice, interpolation_mode, "bilinear nearest bicubic"),
        (Choice, padding_mode, "zeros border reflection"), (Flag, align_corners, false)) {
  return grid_sample(x, grid, grid_sampling(x, 2, interpolation_mode, padding_mode, align_corners));
}

OP_TYPE(GridSampler2DGrad, (In, grad), (In, x), (In, grid), (WantedOut, dx), (WantedOut, dgrid),
        (Choice, interpolation_mode, "bilinear nearest bicubic"),
        (Choice, padding_mode, "zeros border reflection"), (Flag, align_corners, false)) {
  return grid_gradients(grad, x, grid,
                        grid_sampling(x, 2, interpolation_mode, padding_mode, align_corners), dx,
                        dgrid);
}

OP_TYPE(GridSampler3D, (In, x), (In, grid), (Out, y),
        (Choice, interpolation_mode, "bilinear nearest"),
        (Choice, padding_mode, "zeros border reflection"), (Fixed<Text>, data_format, "NCDHW"),
        (Flag, align_corners, false)) {
  return grid_sample(x, grid, grid_sampling(x, 3, interpolation_mode, padding_mode, align_corners));
}

OP_TYPE(GridSampler3DGrad, (In, grad), (In, x), (In, grid), (WantedOut, dx), (WantedOut, dgrid),
        (Choice, interpolation_mode, "bilinear nearest"),
        (Choice, padding_mode, "zeros border reflection"), (Flag, align_corners, false)) {
  return grid_gradients(grad, x, grid,
                        grid_sampling(x, 3, interpolation_mode, padding_mode, align_corners), dx,
                        dgrid);
}

/// The result is [batch, points, coordinates].
OP_TYPE(AffineGrid, (In, theta), (DimsIn, output_size), (Out, y), (Flag, align_corners, false)) {
  const Tensor grid = checked_affine_grid(theta, output_size, align_corners);
  return grid.reshape({grid.shape[0], grid.shape.slice(1, -1).product(), grid.shape[-1]});
}

OP_TYPE(CustAffineGrid, (In, theta), (DimsIn, output_size), (Out, output),
        (Flag, align_corners, false)) {
  return checked_affine_grid(theta, output_size, align_corners);
}

/// The grid is linear in theta, and the identity map gives the points that it multiplies.
OP_TYPE(CustAffineGridGrad, (In, y_grad), (DimsIn, x_size), (Out, x_grad),
        (Flag, align_corners, false)) {
  require_rank(y_grad, 4, 5);
  const int64_t rank = y_grad.rank() - 2;
  require(x_size.size() == y_grad.rank(), "x_size must have {} entries, but is {}", y_grad.rank(),
          x_size);
  require_shape(y_grad, join(join({x_size[0]}, x_size.slice(2)), {rank}));
  const Tensor identity = identity_matrix(rank, rank + 1, compute_type(y_grad.dtype));
  const Tensor grid = affine_grid(identity.unsqueeze(0), x_size.with(0, 1), align_corners);
  const int64_t count = x_size.slice(2).product();
  const Tensor points = pad(grid.reshape({count, 1, rank}), {0}, {1}, 1);
  return cast(sum(y_grad.reshape({x_size[0], count, rank, 1}) * points, {1}), y_grad.dtype);
}

OP_TYPE(ROIAlign, (In, features), (In, rois), (Fixed<In>, rois_n), (Out, y), (Real, spatial_scale),
        (Int, pooled_height), (Int, pooled_width), (Int, sample_num, 2), (Int, roi_end_mode, 1)) {
  return roi_align(
      features, rois,
      roi_sampling(pooled_height, pooled_width, spatial_scale, sample_num, roi_end_mode));
}

OP_TYPE(ROIAlignGrad, (In, ydiff), (In, rois), (Fixed<In>, rois_n), (Out, xdiff),
        (DimList, xdiff_shape), (Int, pooled_width), (Int, pooled_height), (Real, spatial_scale),
        (Int, sample_num, 2), (Int, roi_end_mode, 1)) {
  for (const int64_t length : xdiff_shape) checked_length(length, "a size in xdiff_shape");
  return roi_align_backward(
      ydiff, rois, xdiff_shape,
      roi_sampling(pooled_height, pooled_width, spatial_scale, sample_num, roi_end_mode));
}

/// The channels come first.
OP_TYPE(CropAndResizeV2, (In, x), (In, boxes), (In, box_index), (DimsIn, crop_size), (Out, y),
        (Real, extrapolation_value, 0), (Choice, method, "bilinear nearest"),
        (ElementType, dtype, DType::Float32)) {
  require_rank(x, 4);
  const Expr crops =
      cropped(x.move_axis(1, -1), boxes, box_index, crop_size, method, extrapolation_value);
  return eval(crops, dtype).move_axis(-1, 1);
}

/// The channels come last.
OP_TYPE(CustCropAndResize, (In, image), (In, boxes), (In, box_index), (DimsIn, crop_size), (Out, y),
        (Real, extrapolation_value, 0), (Choice, method, "bilinear nearest")) {
  require_rank(image, 4);
  return cast(cropped(image, boxes, box_index, crop_size, method, extrapolation_value),
              DType::Float32);
}

}  // namespace uncanny::ops
