// Dense linear algebra in float64, on matrices whose rows are contiguous.
#pragma once

#include <cstdint>

namespace uncanny::kernels {

/// sums[rows, columns] += left[rows, depth] * right[depth, columns].
struct DoubleProduct {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  const double* left = nullptr;
  int64_t left_stride = 0;
  const double* right = nullptr;
  int64_t right_stride = 0;
  double* sums = nullptr;
  int64_t sums_stride = 0;
};

/// On the pool. Each element is summed in order of depth.
void multiply_doubles(const DoubleProduct& product);

/// target[i] -= factor * values[i].
void subtract_multiple(double factor, const double* values, int64_t count, double* target);

/// Replaces a square matrix by its inverse. False if elimination meets a pivot of zero.
bool invert(double* matrix, int64_t side);

/// Replaces a square matrix by the upper factor U of U^T U, from its upper triangle. False unless
/// it is positive definite.
bool factorise_cholesky(double* matrix, int64_t side);

}  // namespace uncanny::kernels
