#include "kernels/convolution/winograd_blocks.h"

#include <algorithm>

#include "base/scratch.h"
#include "kernels/matmul/widen.h"

namespace uncanny::kernels {

BlockPixels::BlockPixels(const Convolution& shape, const WinogradBlock& block)
    : rows(round_up(block.rows, block.side) + 2),
      pitch(round_up(block.columns, block.side) + 2),
      row_stride(shape.input_strides().row),
      top(block.y - shape.axes[1].padding),
      left(block.x - shape.axes[2].padding),
      first_x(std::max<int64_t>(left, 0)),
      count(std::min(left + block.columns + 2, shape.axes[2].input) - first_x),
      first_y(std::max<int64_t>(top, 0)),
      end_y(count > 0 ? std::min(top + block.rows + 2, shape.axes[1].input) : first_y) {}

void load_inputs(const Convolution& shape, const WinogradBlock& block, const void* input,
                 int64_t first_channel, int64_t end_channel, const WinogradPatch& patch,
                 float* points) {
  const BlockPixels area(shape, block);
  const Scratch<float> pixels(area.rows * area.pitch * kMostLanes);
  std::fill_n(pixels.data(), area.rows * area.pitch * kMostLanes, 0.0F);
  for (int64_t image = 0; image < block.images; ++image) {
    const Matrix by_pixel = shape.pixels_of(input, block.first_image + image);
    for (int64_t channel = first_channel; channel < end_channel; channel += kMostLanes) {
      for (int64_t y = area.first_y; y < area.end_y; ++y) {
        widen(area.source(by_pixel, y).from(0, channel), area.count,
              std::min(kMostLanes, end_channel - channel), &pixels[area.target(y) * kMostLanes],
              kMostLanes);
      }
      transform_inputs(patch, pixels.data(), area.pitch * kMostLanes,
                       points + image * block.tiles_per_image() * patch.tile_stride + channel);
    }
  }
}

}  // namespace uncanny::kernels
