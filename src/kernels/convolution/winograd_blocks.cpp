#include "kernels/convolution/winograd_blocks.h"

#include <algorithm>

#include "base/scratch.h"
#include "kernels/matmul/widen.h"

namespace uncanny::kernels {

BlockPixels::BlockPixels(const Convolution& shape, const WinogradBlock& block)
    : rows(round_up(block.rows, block.side) + 2),
      pitch(round_up(block.columns, block.side) + 2),
      width(shape.axes[2].input),
      top(block.y - shape.axes[1].padding),
      left(block.x - shape.axes[2].padding),
      first_x(std::max<int64_t>(left, 0)),
      count(std::min(left + block.columns + 2, width) - first_x),
      first_y(std::max<int64_t>(top, 0)),
      end_y(count > 0 ? std::min(top + block.rows + 2, shape.axes[1].input) : first_y) {}

WinogradBlocks::WinogradBlocks(const Convolution& shape, int64_t side, int64_t tiles)
    : shape_(shape), largest_{side} {
  const int64_t height = shape.axes[1].output;
  const int64_t width = shape.axes[2].output;
  const int64_t across = ceil_div(width, side);
  const int64_t down = ceil_div(height, side);
  largest_.columns = even_piece(across, tiles) * side;
  largest_.rows = even_piece(down, tiles / across) * side;
  largest_.images = even_piece(shape.batch, tiles / (across * down));
  counts_ = {ceil_div(shape.batch, largest_.images), ceil_div(height, largest_.rows),
             ceil_div(width, largest_.columns)};
}

WinogradBlock WinogradBlocks::operator[](int64_t index) const {
  const Dims at = unravel(index, counts_);
  const int64_t image = at[0] * largest_.images;
  const int64_t y = at[1] * largest_.rows;
  const int64_t x = at[2] * largest_.columns;
  return {.side = largest_.side,
          .first_image = image,
          .images = std::min(largest_.images, shape_.batch - image),
          .y = y,
          .rows = std::min(largest_.rows, shape_.axes[1].output - y),
          .x = x,
          .columns = std::min(largest_.columns, shape_.axes[2].output - x)};
}

void WinogradBlocks::load_inputs(const WinogradBlock& block, const void* input,
                                 const WinogradPatch& patch, float* points) const {
  const BlockPixels area(shape_, block);
  const Scratch<float> pixels(area.rows * area.pitch * kMostLanes);
  std::fill_n(pixels.data(), area.rows * area.pitch * kMostLanes, 0.0F);
  const int64_t channels = shape_.in_channels;
  const Matrix by_pixel{input, shape_.dtype, 1, shape_.input_size()};
  for (int64_t image = 0; image < block.images; ++image) {
    for (int64_t channel = 0; channel < channels; channel += kMostLanes) {
      const int64_t plane = (block.first_image + image) * channels + channel;
      for (int64_t y = area.first_y; y < area.end_y; ++y) {
        widen(by_pixel.from(area.source(y), plane), area.count,
              std::min(kMostLanes, channels - channel), &pixels[area.target(y) * kMostLanes],
              kMostLanes);
      }
      transform_inputs(patch, pixels.data(), area.pitch * kMostLanes,
                       points + image * block.tiles_per_image() * patch.tile_stride + channel);
    }
  }
}

}  // namespace uncanny::kernels
