// The linear maps of Winograd's method. They work on channels that lie side by side in memory.
#pragma once

#include <cstdint>

namespace uncanny::kernels {

constexpr int64_t points_for(int64_t side) { return (side + 2) * (side + 2); }

/// A rectangle of tiles, for `kMostLanes` channels. Its points are [point, tile, channel].
struct WinogradPatch {
  int64_t side = 0;
  int64_t rows = 0;     ///< Of outputs.
  int64_t columns = 0;  ///< Of outputs.
  int64_t tile_stride = 0;
  int64_t point_stride = 0;
};

/// From whole tiles of padded pixels, whose rows are `pitch` floats apart, to points.
void transform_inputs(const WinogradPatch& patch, const float* pixels, int64_t pitch,
                      float* points);

/// From points to dense [rows, columns] pixels.
void transform_outputs(const WinogradPatch& patch, const float* points, float* pixels);

/// From taps [channels, 9, width] to points [point, channels, width].
void transform_weights(int64_t side, const float* taps, int64_t channels, int64_t width,
                       float* points, int64_t point_stride);

}  // namespace uncanny::kernels
