#pragma once

#include <cstdint>

#include "base/dims.h"
#include "base/scratch.h"
#include "kernels/convolution/convolution.h"
#include "kernels/convolution/winograd_blocks.h"

namespace uncanny::kernels {

/// Some scattered outputs of a Winograd block, each summed over its own window alone.
class DirectOutputs {
 public:
  /// `places` ascend, and count through the block's [images, rows, columns]. It computes the
  /// filters [first_filter, end_filter).
  DirectOutputs(const Convolution& shape, const WinogradBlock& block, Ints places,
                const void* input, const void* weights, int64_t first_filter, int64_t end_filter);

  /// Writes them over one image's sums, which are `kMostLanes` for each pixel, from `filter` on.
  void overwrite(int64_t image, int64_t filter, int64_t filters, float* pixels) const;

 private:
  Ints places_;
  int64_t area_;
  int64_t first_filter_;
  Scratch<float> sums_;  ///< [filter, place].
};

}  // namespace uncanny::kernels
