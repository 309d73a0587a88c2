#include "kernels/convolution/direct_outputs.h"

#include <algorithm>
#include <span>
#include <utility>

#include "kernels/matmul/blocking.h"

namespace uncanny::kernels {
namespace {

/// Copies each place's window to a row of `windows`, in the order of a filter's weights.
template <class Word>
void gather_windows(const Convolution& shape, const WinogradBlock& block,
                    std::span<const int64_t> places, const void* input, void* windows) {
  const auto& [depth, height, width] = shape.axes;
  const ImageStrides strides = shape.input_strides();
  auto* window = static_cast<Word*>(windows);
  for (const int64_t place : places) {
    const Dims at = unravel(place, {block.images, block.rows, block.columns});
    const Word* image =
        static_cast<const Word*>(input) + (block.first_image + at[0]) * strides.image;
    for (int64_t tap = 0; tap < 9; ++tap) {
      const int64_t y = block.y + at[1] + tap / 3 - height.padding;
      const int64_t x = block.x + at[2] + tap % 3 - width.padding;
      const bool inside = y >= 0 && y < height.input && x >= 0 && x < width.input;
      for (int64_t channel = 0; channel < shape.in_channels; ++channel) {
        window[9 * channel + tap] =
            inside ? image[channel * strides.channel + y * strides.row + x * strides.column] : 0;
      }
    }
    window += 9 * shape.in_channels;
  }
}

}  // namespace

DirectOutputs::DirectOutputs(const Convolution& shape, const WinogradBlock& block, Ints places,
                             const void* input, const void* weights, int64_t first_filter,
                             int64_t end_filter)
    : places_(std::move(places)),
      area_(block.rows * block.columns),
      first_filter_(first_filter),
      sums_((end_filter - first_filter) * std::ssize(places_)) {
  if (places_.empty()) return;
  const int64_t depth = 9 * shape.in_channels;
  const int64_t count = std::ssize(places_);
  const auto gather = is_half(shape.dtype) ? gather_windows<uint16_t> : gather_windows<uint32_t>;
  const Scratch<float> windows(panel_columns() * depth);
  const Scratch<float> packed(packed_right_size(depth, panel_columns()));
  const Scratch<float> widened(is_half(shape.dtype) ? staged_left_size(kTileRows, depth) : 0);
  for (int64_t first = 0; first < count; first += panel_columns()) {
    const int64_t columns = std::min(panel_columns(), count - first);
    gather(shape, block, std::span(places_).subspan(first, columns), input, windows.data());
    const Panels right =
        pack_right({windows.data(), shape.dtype, 1, depth}, depth, columns, packed.data());
    for (int64_t filter = first_filter; filter < end_filter; filter += kTileRows) {
      const int64_t rows = std::min(kTileRows, end_filter - filter);
      const Matrix left = Matrix{weights, shape.dtype, depth, 1}.from(filter, 0);
      multiply({.rows = rows,
                .columns = columns,
                .depth = depth,
                .left = is_half(shape.dtype) ? stage_left(left, rows, depth, widened.data()) : left,
                .right = right,
                .sums = &sums_[(filter - first_filter) * count + first],
                .sums_stride = count});
    }
  }
}

void DirectOutputs::overwrite(int64_t image, int64_t filter, int64_t filters, float* pixels) const {
  const int64_t count = std::ssize(places_);
  const int64_t first = std::ranges::lower_bound(places_, image * area_) - places_.begin();
  for (int64_t i = first; i < count && places_[i] < (image + 1) * area_; ++i) {
    for (int64_t row = 0; row < filters; ++row) {
      pixels[(places_[i] - image * area_) * kMostLanes + row] =
          sums_[(filter - first_filter_ + row) * count + i];
    }
  }
}

}  // namespace uncanny::kernels
