// R-FCN's position-sensitive pooling: each bin of a region is the mean of a channel of its own.
#pragma once

#include "ops/core/tensor.h"

namespace uncanny::ops {

struct PositionPooling {
  /// [batch, 5, count]: the columns are (image, x1, y1, x2, y2), and include their last pixel.
  Tensor regions;
  double scale = 1;  ///< From the regions' coordinates to those of the features.
  int64_t channels = 0;
  int64_t bins = 0;  ///< Along each side.

  Dims pooled_shape() const;
};

/// [images, channels * bins * bins, height, width] to [batch * count, channels, bins, bins], as
/// Float32. A bin that lies outside the image is zero.
Tensor pool_by_position(const Tensor& features, const PositionPooling& pooling);

/// For as many images as the regions have batches.
Tensor pool_by_position_backward(const Tensor& gradient, const PositionPooling& pooling,
                                 int64_t height, int64_t width);

}  // namespace uncanny::ops
