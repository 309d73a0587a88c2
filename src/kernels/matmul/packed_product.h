// Products whose right operand was packed beforehand, as weights are. Matrix products and
// convolutions with channels innermost are both made of these.
#pragma once

#include <cstdint>

#include "base/function_ref.h"
#include "kernels/matmul/micro_kernels.h"

namespace uncanny::kernels {

/// A matrix in the order of use: [block of depth, panel, depth in the block, column].
struct PackedMatrix {
  const void* data = nullptr;
  int64_t depth = 0;
  int64_t columns = 0;
  DType dtype = DType::Float32;  ///< A half type is widened in the cache, once for each task.
};

/// Writes `packed_right_size(depth, columns)` elements of `dtype`, on the pool.
void pack_matrix(const Matrix& source, int64_t depth, int64_t columns, void* packed,
                 DType dtype = DType::Float32);

/// left * some columns of `right`, and its place in a result.
struct PackedProduct {
  int64_t rows = 0;
  Matrix left;
  Offsets left_offsets;  ///< If given, `left` is float32 and they replace its strides.
  PackedMatrix right;
  int64_t first_column = 0;  ///< The start of a panel.
  int64_t columns = 0;

  int64_t offset = 0;  ///< Of its first element in the result.
  int64_t stride = 0;  ///< Between its rows in the result.
  int64_t first_row_bias = 0;
  int64_t first_column_bias = 0;
};

/// Runs on the calling thread.
void multiply_packed(const PackedProduct& product, const Destination& result);

/// A whole product on the pool. `left` has the rows, and `stride` is between those of the result.
void multiply_on_pool(int64_t rows, const Matrix& left, const PackedMatrix& right,
                      const Destination& result, int64_t stride);

/// The same for a left operand that is never stored. `compute_rows(first, count, target)` writes
/// some of its rows, densely.
void multiply_computed(int64_t rows, FunctionRef<void(int64_t, int64_t, float*)> compute_rows,
                       const PackedMatrix& right, const Destination& result, int64_t stride);

/// The most rows and columns of each task, when a product is shared among threads.
struct TaskSize {
  TaskSize(int64_t all_rows, int64_t all_columns, int64_t depth);

  int64_t rows;
  int64_t columns;
  bool is_threaded;
};

}  // namespace uncanny::kernels
