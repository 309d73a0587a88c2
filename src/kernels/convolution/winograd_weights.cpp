#include "kernels/convolution/winograd_weights.h"

#include <algorithm>
#include <vector>

#include "base/parallel.h"
#include "base/scratch.h"
#include "kernels/convolution/winograd.h"
#include "kernels/matmul/blocking.h"
#include "kernels/matmul/widen.h"

namespace uncanny::kernels {
namespace {

int64_t point_stride_of(const Convolution& shape) {
  return padded_stride(shape.in_channels * WinogradWeights::panel_filters());
}

int64_t transformed_size(const Convolution& shape) {
  return ceil_div(shape.out_channels, WinogradWeights::panel_filters()) *
         points_for(winograd_side(shape)) * point_stride_of(shape);
}

}  // namespace

int64_t WinogradWeights::panel_filters() { return std::max(panel_columns(), kMostLanes); }

int64_t WinogradWeights::filters_in(const Convolution& shape, int64_t panel) {
  return std::min(panel_filters(), shape.out_channels - panel * panel_filters());
}

WinogradWeights::WinogradWeights(const Convolution& shape, const float* prepared)
    : transformed_(prepared),
      guard_floats_(prepared + transformed_size(shape)),
      points_(points_for(winograd_side(shape))),
      point_stride_(point_stride_of(shape)) {}

int64_t winograd_weights_size(const Convolution& convolution) {
  return transformed_size(convolution) + WinogradGuard::size_for(convolution);
}

void prepare_winograd_weights(const Convolution& convolution, const void* weights,
                              float* prepared) {
  // A task's channels set the order of the figures' sums, so they must not follow the threads.
  constexpr int64_t kChannels = 16;
  const int64_t side = winograd_side(convolution);
  const int64_t width = WinogradWeights::panel_filters();
  const int64_t stride = point_stride_of(convolution);
  const int64_t ins = convolution.in_channels;
  const int64_t panels = ceil_div(convolution.out_channels, width);
  const int64_t parts = ceil_div(ins, kChannels);
  const Matrix taps_by_filter{weights, convolution.dtype, 1, 9 * ins};
  const Scratch<float> channel_totals(panels * ins * width);
  const Scratch<FilterFigures> figures(panels * parts);
  parallel_each(panels * parts, [&](int64_t task) {
    const int64_t panel = task / parts;
    const int64_t channel = task % parts * kChannels;
    const int64_t channels = std::min(kChannels, ins - channel);
    const int64_t filters = WinogradWeights::filters_in(convolution, panel);
    const Scratch<float> taps(9 * kChannels * width);
    if (filters < width) std::fill_n(taps.data(), 9 * kChannels * width, 0.0F);
    widen(taps_by_filter.from(9 * channel, panel * width), 9 * channels, filters, taps.data(),
          width);
    transform_weights(side, taps.data(), channels, width,
                      prepared + panel * points_for(side) * stride + channel * width, stride);
    figures[task] = {};
    add_to_figures(taps.data(), channels, width, figures[task],
                   &channel_totals[(panel * ins + channel) * width]);
  });
  std::vector<PanelSurvey> surveys(panels);
  parallel_each(panels, [&](int64_t panel) {
    FilterFigures all;
    for (int64_t part = 0; part < parts; ++part) all.merge(figures[panel * parts + part]);
    surveys[panel] = survey_panel(all, &channel_totals[panel * ins * width], ins,
                                  WinogradWeights::filters_in(convolution, panel), width);
  });
  WinogradGuard::write(surveys, prepared + transformed_size(convolution));
}

bool weights_suit_winograd(const Convolution& convolution, const float* prepared) {
  return WinogradWeights(convolution, prepared).guard().weights_suit_winograd();
}

}  // namespace uncanny::kernels
