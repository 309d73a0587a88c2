// The loops that multiply. They run on the calling thread, on blocks that fit in its caches.
#pragma once

#include <cstdint>

#include "kernels/matmul/matrix.h"

namespace uncanny::kernels {

/// The rows of a register tile, on every instruction set.
inline constexpr int64_t kTileRows = 6;

/// The floats in the widest vector of any instruction set, which is also a cache line.
inline constexpr int64_t kMostLanes = 16;

/// The floats in a vector of this machine's instruction set.
int64_t vector_lanes();

/// The columns of a register tile: two or four vectors.
int64_t panel_columns();

/// The right operand of `multiply`, in panels of `panel_columns()` columns. Each row must be
/// readable up to a whole number of vectors.
struct Panels {
  const float* data = nullptr;
  int64_t row_stride = 0;
  int64_t panel_stride = 0;  ///< Zero if the rows run on unbroken from one panel to the next.

  /// If given, row k starts at data + row_offsets[k], and the rows are unbroken. They may overlap,
  /// which is how a convolution reads its shifted copies of an image without making them.
  const int64_t* row_offsets = nullptr;
};

/// Memory that a caller needs next: `runs` runs of `bytes`, which start `stride` bytes apart.
struct Upcoming {
  const void* first = nullptr;
  int64_t runs = 0;
  int64_t bytes = 0;
  int64_t stride = 0;
};

/// What a tile does to its finished sums while they are in registers: the same as `finish`, for an
/// epilogue with an alpha and a beta of one, and an activation that is a bound.
struct TileEpilogue {
  const float* row_bias = nullptr;
  const float* column_bias = nullptr;
  const float* addend = nullptr;  ///< Laid out as the sums.
  float floor = -Activation::kNoBound;
  float ceiling = Activation::kNoBound;

  bool has_bounds() const {
    return floor > -Activation::kNoBound || ceiling < Activation::kNoBound;
  }
};

/// Element [r, c] of a matrix lies at rows[r] + columns[c]. This is how a convolution reads each
/// pixel's window as a row without copying it.
struct Offsets {
  const int64_t* rows = nullptr;
  const int64_t* columns = nullptr;

  Offsets from(int64_t row, int64_t column) const {
    return rows != nullptr ? Offsets{rows + row, columns + column} : Offsets{};
  }
};

/// sums[rows, columns] (+)= left[rows, depth] * right[depth, columns].
struct BlockProduct {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  Matrix left;           ///< float32, with any strides.
  Offsets left_offsets;  ///< If given, they replace its strides. Not with `right.row_offsets`.
  Panels right;
  float* sums = nullptr;
  int64_t sums_stride = 0;
  bool accumulate = false;
  Upcoming upcoming;  ///< Fetched into the cache little by little meanwhile.
  const TileEpilogue* epilogue = nullptr;
};

/// Each element is summed in order of depth, whichever tile it falls in.
void multiply(const BlockProduct& product);

/// The most rows for which reading the right operand as stored beats packing it.
inline constexpr int64_t kFewRows = 8;

/// sums[rows, columns] += left[rows, depth] * right[depth, columns], for a few rows.
struct ThinProduct {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  const float* left = nullptr;
  int64_t left_stride = 0;
  Matrix right;  ///< One of its strides is 1. It is widened in registers.
  float* sums = nullptr;
  int64_t sums_stride = 0;

  /// If given, where each column of `right` starts. Its row stride must then be 1.
  const int64_t* column_offsets = nullptr;
};

void multiply_thin(const ThinProduct& product);

}  // namespace uncanny::kernels
