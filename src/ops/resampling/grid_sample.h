// Sampling images at given positions.
#pragma once

#include "ops/resampling/resize.h"

namespace uncanny::ops {

/// What lies outside an image. The values are PyTorch's.
enum class GridPadding : uint8_t { Zeros, Border, Reflection };

struct GridSampling {
  Interpolation interpolation = Interpolation::Linear;
  GridPadding padding = GridPadding::Zeros;
  bool align_corners = false;
  bool in_pixels = false;  ///< The grid holds the numbers of pixels, not positions from -1 to 1.
};

/// x is [batch, channels, ...] with 1 to 3 more axes. `grid` is [batch, ..., that number], and
/// holds positions from -1 to 1, the last axis of x first.
Tensor grid_sample(const Tensor& x, const Tensor& grid, const GridSampling& sampling);

Tensor grid_sample_input_gradient(const Tensor& grad, const Tensor& x, const Tensor& grid,
                                  const GridSampling& sampling);
Tensor grid_sample_grid_gradient(const Tensor& grad, const Tensor& x, const Tensor& grid,
                                 const GridSampling& sampling);

/// The grid with which images of `shape` undergo the affine maps `theta`.
Tensor affine_grid(const Tensor& theta, const Dims& shape, bool align_corners);

/// How the corners of a box become a region of the image.
enum class BoxEdges : uint8_t {
  Plain,      ///< As they are, but at least one pixel wide: ONNX's output_half_pixel.
  Inclusive,  ///< The far corner names the last pixel of the box.
  Aligned,    ///< Pixels are centred on halves: torchvision's aligned, and ONNX's half_pixel.
};

/// From roiEndMode, which is checked.
BoxEdges box_edges_from(int64_t end_mode);

struct RoiSampling {
  int64_t height;
  int64_t width;
  double spatial_scale = 1;
  int64_t samples = 0;  ///< Along each side of a bin. Unless positive, about one for each pixel.
  BoxEdges edges = BoxEdges::Plain;
  bool takes_largest = false;  ///< ONNX's mode "max", which has no gradient here.
};

/// x is [batch, channels, height, width], and each row of `rois` is (image, x1, y1, x2, y2).
Tensor roi_align(const Tensor& x, const Tensor& rois, const RoiSampling& sampling);
Tensor roi_align_backward(const Tensor& grad, const Tensor& rois, const Dims& input_shape,
                          const RoiSampling& sampling);

}  // namespace uncanny::ops
