// Rows of an image in working memory, with the zeros of the padding written out.
#pragma once

#include <cstdint>

#include "base/function_ref.h"
#include "kernels/convolution/convolution.h"
#include "kernels/matmul/blocking.h"

namespace uncanny::kernels {

/// A stride for pixels of this many floats. With a large power of two, the few that a tile reads
/// would compete for one set of the cache.
constexpr int64_t staged_pixel_stride(int64_t floats) {
  return floats % 128 == 0 ? padded_stride(floats) : floats;
}

/// The inputs that `columns` outputs from `first_output` on read in one row, `stride` floats apart.
class PaddedRow {
 public:
  PaddedRow(const Convolution& shape, int64_t first_output, int64_t columns, int64_t stride);

  /// Writes row `y`, which may lie outside the image. `fill(x, count, target)` writes the pixels
  /// that are inside it, and may spill a vector past them.
  void write(int64_t y, float* target, FunctionRef<void(int64_t, int64_t, float*)> fill) const;

  /// The same, from `channels` columns of an image's `pixels`.
  void copy(int64_t y, float* target, const Matrix& pixels, int64_t channels) const;

  int64_t floats() const { return length_ * stride_; }

 private:
  int64_t height_;
  int64_t row_stride_;  ///< In the input.
  int64_t stride_;
  int64_t length_;
  int64_t first_x_;
  int64_t before_;  ///< Pixels of padding.
  int64_t count_;   ///< Pixels inside the image.
};

}  // namespace uncanny::kernels
