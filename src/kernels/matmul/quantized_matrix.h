// A weight of small integers that a product of floats reads as it is stored, a block at a time.
#pragma once

#include <cstdint>

#include "kernels/matmul/matrix.h"

namespace uncanny::kernels {

/// [depth, columns], where each element stands for (integer + offset) * scale.
struct QuantizedMatrix {
  const void* data = nullptr;
  bool has_4_bits =
      false;  ///< Two signed values in a byte, the first in its low bits. Otherwise 8.
  bool has_contiguous_rows = true;  ///< Otherwise its columns are.
  int64_t stride = 0;               ///< In bytes, between those rows or columns.

  /// Either may be null. They have a row for each `group_size` rows of the matrix. With 4 bits and
  /// contiguous columns, that size is even.
  const float* scales = nullptr;
  const float* offsets = nullptr;
  int64_t parameter_stride = 0;
  int64_t group_size = 1;
  DType rounding = DType::Float32;  ///< The sum and the product are each rounded to it.
};

/// A part of such a matrix. It starts at an even position.
struct QuantizedBlock {
  int64_t first_row;
  int64_t first_column;
  int64_t rows;
  int64_t columns;
};

/// The floats that `dequantize` may write.
int64_t dequantized_size(const QuantizedMatrix& matrix, int64_t rows, int64_t columns);

/// Writes a block to `buffer`, in the order in which it is stored.
Matrix dequantize(const QuantizedMatrix& matrix, const QuantizedBlock& block, float* buffer);

/// Adds left * block to `sums`, for a matrix with contiguous rows. No float is stored on the way.
void multiply_one_row(const float* left, const QuantizedMatrix& matrix, const QuantizedBlock& block,
                      float* sums);

}  // namespace uncanny::kernels
