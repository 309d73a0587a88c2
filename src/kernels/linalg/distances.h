// Distances between every row of one matrix and every row of another.
#pragma once

#include <cstdint>

#include "kernels/matmul/matrix.h"

namespace uncanny::kernels {

struct RowDistances {
  int64_t rows = 0;     ///< Of `first`.
  int64_t columns = 0;  ///< The rows of `second`.
  int64_t depth = 0;
  Matrix first;
  Matrix second;
  bool squares = true;  ///< Otherwise the differences' magnitudes are summed.
};

/// Writes the dense sums over the differences, on the pool. Unlike those from a matrix product,
/// they are accurate for rows that lie close together.
void sum_differences(const RowDistances& distances, float* sums);

}  // namespace uncanny::kernels
