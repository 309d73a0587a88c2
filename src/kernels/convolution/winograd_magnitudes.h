// The vector loops with which winograd_guard.h looks at weights and pixels.
#pragma once

#include <array>
#include <cstdint>

#include "kernels/matmul/matrix.h"

namespace uncanny::kernels {

/// Running figures on the magnitudes of some filters' weights, which lie side by side.
struct FilterFigures {
  static constexpr int64_t kMostFilters = 64;
  using PerFilter = std::array<float, kMostFilters>;

  FilterFigures() { grid.fill(Activation::kNoBound); }

  /// Takes in the figures of other channels of the same filters.
  void merge(const FilterFigures& other);

  std::array<PerFilter, 9> tap_totals{};
  PerFilter largest{};
  PerFilter zeros{};  ///< How many weights are zero.
  PerFilter grid;     ///< Within a factor of two, the lowest bit that is set in any weight.
};

/// Takes in taps [channels, 9, width], and writes their totals by channel, [channels, width].
void add_to_figures(const float* taps, int64_t channels, int64_t width, FilterFigures& figures,
                    float* channel_totals);

/// target[i] = the sum over c of scales[c] * |pixels[i, c]|, or infinity if that is NaN. One of
/// the strides is 1.
void sum_magnitudes(const Matrix& pixels, int64_t count, int64_t channels, const float* scales,
                    float* target);

}  // namespace uncanny::kernels
