// Each method eliminates within a narrow panel, and then updates the rest by one product.

#include <algorithm>
#include <cmath>

#include "base/scratch.h"
#include "kernels/linalg/doubles.h"
#include "kernels/matmul/blocking.h"

namespace uncanny::kernels {
namespace {

constexpr int64_t kPanel = 24;

/// Gauss-Jordan elimination in place, on the columns from `first` on of a matrix, which `panel`
/// holds densely. Row k was swapped with row `swaps[k]`.
bool eliminate_panel(double* panel, int64_t rows, int64_t first, int64_t width, int64_t* swaps) {
  for (int64_t column = 0; column < width; ++column) {
    const int64_t k = first + column;
    swaps[k] = k;
    for (int64_t row = k + 1; row < rows; ++row) {
      if (std::abs(panel[row * width + column]) > std::abs(panel[swaps[k] * width + column])) {
        swaps[k] = row;
      }
    }
    double* pivot_row = panel + k * width;
    if (swaps[k] != k) std::swap_ranges(pivot_row, pivot_row + width, panel + swaps[k] * width);
    const double pivot = pivot_row[column];
    if (pivot == 0) return false;
    // The pivot's row is scaled last, so that a copy of it cancels exactly and shows as singular.
    for (int64_t row = 0; row < rows; ++row) {
      if (row == k) continue;
      const double factor = panel[row * width + column] / pivot;
      subtract_multiple(factor, pivot_row, width, panel + row * width);
      panel[row * width + column] = -factor;
    }
    pivot_row[column] = 1;
    for (int64_t i = 0; i < width; ++i) pivot_row[i] /= pivot;
  }
  return true;
}

}  // namespace

bool invert(double* matrix, int64_t side) {
  const int64_t stride = padded_stride(side);
  const Scratch<int64_t> swaps(side);
  const Scratch<double> memory(side > kPanel ? kPanel * (side + stride) : 0);
  if (side <= kPanel && !eliminate_panel(matrix, side, 0, side, swaps.data())) return false;
  for (int64_t first = 0; side > kPanel && first < side; first += kPanel) {
    const int64_t width = std::min(kPanel, side - first);
    double* panel = memory.data();
    double* pivot_rows = panel + kPanel * side;
    for (int64_t row = 0; row < side; ++row) {
      std::copy_n(matrix + row * side + first, width, panel + row * width);
    }
    if (!eliminate_panel(panel, side, first, width, swaps.data())) return false;
    for (int64_t k = first; k < first + width; ++k) {
      double* row = matrix + k * side;
      std::copy_n(matrix + swaps[k] * side, side, pivot_rows + (k - first) * stride);
      if (swaps[k] != k) std::copy_n(row, side, matrix + swaps[k] * side);
      std::fill_n(row, side, 0.0);
    }
    multiply_doubles({side, side, width, panel, width, pivot_rows, stride, matrix, side});
    for (int64_t row = 0; row < side; ++row) {
      std::copy_n(panel + row * width, width, matrix + row * side + first);
    }
  }
  // The rows that were swapped in the matrix are columns in its inverse.
  for (double* row = matrix; row < matrix + side * side; row += side) {
    for (int64_t k = side - 1; k >= 0; --k) std::swap(row[k], row[swaps[k]]);
  }
  return true;
}

bool factorise_cholesky(double* matrix, int64_t side) {
  // The panel is copied, since rows of a length such as 512 compete for one set of the cache.
  const int64_t stride = padded_stride(side);
  const int64_t most_rows = std::min(kPanel, side);
  const Scratch<double> memory(most_rows * (stride + side));
  double* panel = memory.data();
  double* negated = panel + most_rows * stride;
  for (int64_t first = 0; first < side; first += kPanel) {
    const int64_t end = std::min(first + kPanel, side);
    const auto row_of = [&](int64_t k) { return panel + (k - first) * stride; };
    for (int64_t k = first; k < end; ++k) {
      double* row = row_of(k);
      std::copy(matrix + k * side + k, matrix + (k + 1) * side, row + k);
      for (int64_t above = first; above < k; ++above) {
        subtract_multiple(row_of(above)[k], row_of(above) + k, side - k, row + k);
      }
      if (row[k] <= 0) return false;
      const double pivot = row[k] = std::sqrt(row[k]);
      for (int64_t i = k + 1; i < side; ++i) row[i] /= pivot;
      std::fill_n(matrix + k * side, k, 0.0);
      std::copy(row + k, row + side, matrix + k * side + k);
    }
    for (int64_t i = end; i < side; ++i) {
      for (int64_t k = first; k < end; ++k) negated[i * kPanel + k - first] = -row_of(k)[i];
    }
    // Bands of rows, each from its diagonal on, leave out most of the lower triangle.
    constexpr int64_t kBand = 16;
    const int64_t rest = side - end;
    const int64_t bands = ceil_div(rest, kBand);
    run_tasks(bands, worth_threads(static_cast<double>(rest * rest * kPanel)), [&](int64_t task) {
      // Long and short bands take turns, so that the threads' shares are alike.
      const int64_t top = end + kBand * (task % 2 == 0 ? task / 2 : bands - 1 - task / 2);
      multiply_doubles({std::min(kBand, side - top), side - top, end - first,
                        &negated[top * kPanel], kPanel, panel + top, stride,
                        matrix + top * side + top, side});
    });
  }
  return true;
}

}  // namespace uncanny::kernels
