// One row of a depthwise convolution's outputs, with a channel in each lane.
#pragma once

#include <cstdint>

#include "kernels/matmul/micro_kernels.h"

namespace uncanny::kernels {

/// The pixels computed at a time, which divide the sides of most networks' maps. The inputs must be
/// readable up to a multiple of this.
inline constexpr int64_t kDepthwisePixels = 7;

struct DepthwiseRow {
  int64_t pixels = 0;
  int64_t channels = 0;  ///< A whole number of vectors.
  int64_t taps = 0;
  const float* inputs = nullptr;
  int64_t input_step = 0;            ///< From one output's first input to the next one's.
  const int64_t* offsets = nullptr;  ///< Of each tap in `inputs`.
  const float* weights = nullptr;    ///< A row for each tap.
  int64_t weights_stride = 0;
  float* sums = nullptr;
  int64_t sums_stride = 0;
  TileEpilogue epilogue;  ///< Its bias is by column.
};

void convolve_depthwise_row(const DepthwiseRow& row);

}  // namespace uncanny::kernels
