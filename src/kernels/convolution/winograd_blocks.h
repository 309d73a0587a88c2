// Cuts a convolution's outputs into blocks of Winograd tiles, and loads their points.
#pragma once

#include <cstdint>

#include "base/dims.h"
#include "kernels/convolution/convolution.h"
#include "kernels/convolution/winograd_transforms.h"
#include "kernels/matmul/blocking.h"

namespace uncanny::kernels {

/// A box of outputs.
struct WinogradBlock {
  int64_t side = 0;
  int64_t first_image = 0;
  int64_t images = 0;
  int64_t y = 0;
  int64_t rows = 0;
  int64_t x = 0;
  int64_t columns = 0;

  int64_t tiles_per_image() const { return ceil_div(rows, side) * ceil_div(columns, side); }
  int64_t tiles() const { return images * tiles_per_image(); }

  WinogradPatch patch(int64_t tile_stride) const {
    return {side, rows, columns, tile_stride, padded_stride(tiles() * tile_stride)};
  }
};

/// The pixels that a block's tiles read in each image, as a rectangle of `rows` by `pitch`. All but
/// `count` columns of the image's rows [first_y, end_y) is padding. That includes what only the
/// dropped part of an edge tile would use.
struct BlockPixels {
  BlockPixels(const Convolution& shape, const WinogradBlock& block);

  /// Where row `y` of the image starts: in its plane, and in the rectangle.
  int64_t source(int64_t y) const { return y * width + first_x; }
  int64_t target(int64_t y) const { return (y - top) * pitch + first_x - left; }

  int64_t rows;
  int64_t pitch;
  int64_t width;  ///< Of the image.
  int64_t top;
  int64_t left;
  int64_t first_x;
  int64_t count;
  int64_t first_y;
  int64_t end_y;
};

class WinogradBlocks {
 public:
  /// Each block has at most about `tiles` tiles.
  WinogradBlocks(const Convolution& shape, int64_t side, int64_t tiles);

  int64_t count() const { return counts_.product(); }
  WinogradBlock operator[](int64_t index) const;

  /// Transforms every channel of the block's inputs.
  void load_inputs(const WinogradBlock& block, const void* input, const WinogradPatch& patch,
                   float* points) const;

 private:
  const Convolution& shape_;
  WinogradBlock largest_;
  Dims counts_;
};

}  // namespace uncanny::kernels
