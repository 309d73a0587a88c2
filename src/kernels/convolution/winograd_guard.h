// Keeps Winograd's method to where it is as good as the direct one.
//
// The method mixes all the pixels of a tile and all the taps of a filter, and relies on the
// unwanted terms to cancel. They do so only to within rounding, and not at all if one is infinite.
// So an output's error is in proportion to the tile's largest pixel, which may lie outside its
// window. The guard sends such outputs the direct way, and whole layers whose filters count or
// mask.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/dims.h"
#include "kernels/convolution/convolution.h"
#include "kernels/convolution/winograd_blocks.h"
#include "kernels/convolution/winograd_magnitudes.h"

namespace uncanny::kernels {

/// What is learnt from one panel of filters.
struct PanelSurvey {
  bool suits_winograd = true;
  float largest_weight = 0;
  std::vector<float> channel_shares;  ///< Each channel's share in a filter's weights, summed.
};

/// `channel_totals` is [channels, width], from `add_to_figures`.
PanelSurvey survey_panel(const FilterFigures& figures, const float* channel_totals,
                         int64_t channels, int64_t filters, int64_t width);

/// What the guard knows of a layer's weights. It is a view of floats that are kept with them.
class WinogradGuard {
 public:
  static int64_t size_for(const Convolution& shape) { return 1 + shape.in_channels; }
  static void write(std::span<const PanelSurvey> panels, float* floats);

  explicit WinogradGuard(const float* floats) : ceiling_(floats[0]), scales_(floats + 1) {}

  bool weights_suit_winograd() const { return ceiling_ > 0; }

  /// The outputs that need the direct method, as ascending places in the block's [images, rows,
  /// columns]. They do not depend on how the images were cut into blocks.
  Ints unsafe_outputs(const Convolution& shape, const WinogradBlock& block,
                      const void* input) const;

 private:
  float ceiling_;        ///< A pixel of greater magnitude might overflow in a transform.
  const float* scales_;  ///< What each channel counts for in a pixel's magnitude.
};

}  // namespace uncanny::kernels
