// Moves exact sums from working memory into a result.
#pragma once

#include <cstdint>

#include "kernels/narrow/narrow.h"

namespace uncanny::kernels {

/// Sums of products of bytes as the tile has them, from which the zero points have yet to be taken.
struct IntegerBlock {
  const Word* sums = nullptr;
  bool has_float_sums = false;  ///< Whole numbers in floats, which have no zero points in them.
  int64_t sums_stride = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t offset = 0;  ///< Of its first element in the result.
  int64_t stride = 0;  ///< Between its rows in the result.
  int64_t first_filter = 0;

  int32_t input_zero = 0;
  const Word* filter_totals = nullptr;  ///< For each of its columns.

  /// Both are null if the filters' zero points are zero.
  const Word* filter_zeros = nullptr;  ///< For each filter.
  const Word* input_totals = nullptr;  ///< For each row: of its inputs less their zero point.
};

void finish_integers(const IntegerBlock& block, const IntegerResult& result);

}  // namespace uncanny::kernels
