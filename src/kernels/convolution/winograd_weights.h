// Where things lie in the weights that `prepare_winograd_weights` writes.
#pragma once

#include <cstdint>

#include "kernels/convolution/convolution.h"
#include "kernels/convolution/winograd_guard.h"

namespace uncanny::kernels {

/// A view of transformed weights, [panel, point, input channel, filter in the panel], which the
/// guard's floats follow.
class WinogradWeights {
 public:
  /// The filters taken at a time: whole register tiles, and whole bundles for the transforms.
  static int64_t panel_filters();

  /// The last panel may have fewer.
  static int64_t filters_in(const Convolution& shape, int64_t panel);

  WinogradWeights(const Convolution& shape, const float* prepared);

  const float* at(int64_t panel, int64_t point) const {
    return transformed_ + (panel * points_ + point) * point_stride_;
  }
  WinogradGuard guard() const { return WinogradGuard(guard_floats_); }

 private:
  const float* transformed_;
  const float* guard_floats_;
  int64_t points_;
  int64_t point_stride_;
};

}  // namespace uncanny::kernels
