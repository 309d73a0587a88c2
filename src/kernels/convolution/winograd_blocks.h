// Blocks of Winograd tiles, and the loading of their points.
#pragma once

#include <cstdint>

#include "kernels/convolution/boxes.h"
#include "kernels/convolution/winograd_transforms.h"
#include "kernels/matmul/blocking.h"

namespace uncanny::kernels {

struct WinogradBlock : Box {
  int64_t side = 0;

  int64_t tiles_per_image() const { return ceil_div(rows, side) * ceil_div(columns, side); }
  int64_t tiles() const { return images * tiles_per_image(); }

  WinogradPatch patch(int64_t tile_stride) const {
    return {side, rows, columns, tile_stride, padded_stride(tiles() * tile_stride)};
  }

  /// This block's tiles, with the strides of a patch that has room for them.
  WinogradPatch patch_in(const WinogradPatch& larger) const {
    return {side, rows, columns, larger.tile_stride, larger.point_stride};
  }
};

/// The pixels that a block's tiles read in each image, as a rectangle of `rows` by `pitch`. All but
/// `count` columns of the image's rows [first_y, end_y) is padding. That includes what only the
/// dropped part of an edge tile would use.
struct BlockPixels {
  BlockPixels(const Convolution& shape, const WinogradBlock& block);

  /// Where row `y` starts: in an image's `pixels_of`, and in the rectangle.
  Matrix source(const Matrix& pixels, int64_t y) const {
    return pixels.shifted(y * row_stride).from(first_x, 0);
  }
  int64_t target(int64_t y) const { return (y - top) * pitch + first_x - left; }

  int64_t rows;
  int64_t pitch;
  int64_t row_stride;  ///< Of the image.
  int64_t top;
  int64_t left;
  int64_t first_x;
  int64_t count;
  int64_t first_y;
  int64_t end_y;
};

/// Transforms the channels [first_channel, end_channel) of the block's inputs.
void load_inputs(const Convolution& shape, const WinogradBlock& block, const void* input,
                 int64_t first_channel, int64_t end_channel, const WinogradPatch& patch,
                 float* points);

}  // namespace uncanny::kernels
