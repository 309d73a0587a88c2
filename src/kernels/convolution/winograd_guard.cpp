#include "kernels/convolution/winograd_guard.h"

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/scratch.h"

namespace uncanny::kernels {
namespace {

/// An output is safe if its window has this share of the tile's largest pixel. The window's own
/// largest does not count, since the weight that meets it may happen to be tiny.
constexpr float kLeastWindowShare = 0.5F;

/// Far enough below the largest float for any growth in the transforms and their sums.
constexpr float kLargestProduct = 0x1p110F;

/// The channel that the filters weigh least still counts for this much of the one they weigh most.
constexpr float kLeastChannelShare = 0x1p-40F;

/// Whether one filter is of the kind that training or a random draw gives. From any other, a
/// program may expect exact counts, or no trace at all of the inputs that it leaves out.
bool is_ordinary(const FilterFigures& figures, int64_t filter, float total, float count) {
  const float largest = figures.largest[filter];
  const bool has_holes = figures.zeros[filter] > 1 + count / 1024;
  const bool masks_a_tap = std::ranges::any_of(
      figures.tap_totals, [&](const auto& totals) { return totals[filter] < total / 2048; });
  // With a finer step, random bfloat16 weights would sometimes pass for multiples of it.
  const bool is_whole_numbers = figures.grid[filter] >= std::min(0.5F, largest / 1024);
  const bool is_uniform = total >= 0.999F * largest * count;
  return std::isfinite(total) && !has_holes && !masks_a_tap && !is_whole_numbers && !is_uniform;
}

/// Over a square of magnitudes, whose rows are `pitch` apart.
template <class Combine>
[[gnu::always_inline]] inline float fold_square(const float* first, int64_t side, int64_t pitch,
                                                const Combine& combine) {
  float result = 0;
#pragma GCC unroll 3
  for (int64_t y = 0; y < side; ++y) {
    float row = first[y * pitch];
#pragma GCC unroll 3
    for (int64_t x = 1; x < side; ++x) row = combine(row, first[y * pitch + x]);
    result = combine(result, row);
  }
  return result;
}

}  // namespace

PanelSurvey survey_panel(const FilterFigures& figures, const float* channel_totals,
                         int64_t channels, int64_t filters, int64_t width) {
  PanelSurvey survey{.channel_shares = std::vector<float>(channels)};
  FilterFigures::PerFilter totals{};
  for (int64_t filter = 0; filter < filters; ++filter) {
    for (const auto& tap_totals : figures.tap_totals) totals[filter] += tap_totals[filter];
    if (totals[filter] == 0) {  // Such a filter gives exact zeros, and has no shares to add.
      totals[filter] = 1;
      continue;
    }
    survey.suits_winograd &=
        is_ordinary(figures, filter, totals[filter], static_cast<float>(9 * channels));
    survey.largest_weight = std::max(survey.largest_weight, figures.largest[filter]);
  }
  for (int64_t channel = 0; channel < channels; ++channel) {
    float shares = 0;
    for (int64_t filter = 0; filter < filters; ++filter) {
      shares += channel_totals[channel * width + filter] / totals[filter];
    }
    survey.channel_shares[channel] = shares;
  }
  return survey;
}

void WinogradGuard::write(std::span<const PanelSurvey> panels, float* floats) {
  const std::span scales(floats + 1, panels.front().channel_shares.size());
  std::ranges::fill(scales, 0.0F);
  float largest_weight = 1;
  for (const PanelSurvey& panel : panels) {
    add_floats(panel.channel_shares.data(), std::ssize(scales), scales.data());
    largest_weight = std::max(largest_weight, panel.largest_weight);
  }
  const float most = std::ranges::max(scales);
  // No scale is under one, so a magnitude is zero only for a pixel that is.
  for (float& scale : scales) scale = std::max(1.0F, scale / most / kLeastChannelShare);
  const bool suits = std::ranges::all_of(panels, &PanelSurvey::suits_winograd);
  floats[0] = suits ? kLargestProduct / largest_weight : 0;
}

Ints WinogradGuard::unsafe_outputs(const Convolution& shape, const WinogradBlock& block,
                                   const void* input) const {
  const BlockPixels area(shape, block);
  const int64_t pitch = area.pitch;
  const Scratch<float> magnitudes(area.rows * pitch);
  std::fill_n(magnitudes.data(), area.rows * pitch, 0.0F);
  const auto larger = [](float a, float b) { return std::max(a, b); };
  Ints unsafe;
  for (int64_t image = 0; image < block.images; ++image) {
    const Matrix pixels = shape.pixels_of(input, block.first_image + image);
    for (int64_t y = area.first_y; y < area.end_y; ++y) {
      sum_magnitudes(area.source(pixels, y), area.count, shape.in_channels, scales_,
                     &magnitudes[area.target(y)]);
    }
    for (int64_t top = 0; top < block.rows; top += block.side) {
      for (int64_t left = 0; left < block.columns; left += block.side) {
        const float largest =
            fold_square(&magnitudes[top * pitch + left], block.side + 2, pitch, larger);
        for (int64_t y = top; y < std::min(top + block.side, block.rows); ++y) {
          for (int64_t x = left; x < std::min(left + block.side, block.columns); ++x) {
            const float* window = &magnitudes[y * pitch + x];
            const float rest =
                fold_square(window, 3, pitch, std::plus()) - fold_square(window, 3, pitch, larger);
            if (largest > ceiling_ || rest < kLeastWindowShare * largest) {
              unsafe.push_back((image * block.rows + y) * block.columns + x);
            }
          }
        }
      }
    }
  }
  std::ranges::sort(unsafe);
  return unsafe;
}

}  // namespace uncanny::kernels
