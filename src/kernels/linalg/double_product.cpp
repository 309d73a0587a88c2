#include <algorithm>

#include "base/integer_math.h"
#include "kernels/linalg/doubles.h"
#include "kernels/matmul/blocking.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linalg/double_product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/storage-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {
namespace {

constexpr hn::ScalableTag<double> kDoubles;
constexpr int64_t kDoubleLanes = hn::MaxLanes(kDoubles);
using Doubles = hn::Vec<hn::ScalableTag<double>>;

/// A tile of one vector may be partial, with `lanes` columns.
template <int kRows, int kVectors>
HWY_INLINE void add_tile(const DoubleProduct& product, int64_t row, int64_t column, int64_t lanes) {
  const auto read = [&](const double* source) HWY_ATTR {
    return kVectors > 1 ? hn::LoadU(kDoubles, source) : hn::LoadN(kDoubles, source, lanes);
  };
  double* sums = product.sums + row * product.sums_stride + column;
  Doubles tile[kRows][kVectors];
  HWY_UNROLL(4)
  for (int r = 0; r < kRows; ++r) {
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) {
      tile[r][v] = read(sums + r * product.sums_stride + v * kDoubleLanes);
    }
  }
  const double* left = product.left + row * product.left_stride;
  const double* right = product.right + column;
  for (int64_t k = 0; k < product.depth; ++k, right += product.right_stride) {
    Doubles columns[kVectors];
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) columns[v] = read(right + v * kDoubleLanes);
    HWY_UNROLL(4)
    for (int r = 0; r < kRows; ++r) {
      const Doubles factor = hn::Set(kDoubles, left[r * product.left_stride + k]);
      HWY_UNROLL(4)
      for (int v = 0; v < kVectors; ++v) tile[r][v] = hn::MulAdd(factor, columns[v], tile[r][v]);
    }
  }
  HWY_UNROLL(4)
  for (int r = 0; r < kRows; ++r, sums += product.sums_stride) {
    HWY_UNROLL(4)
    for (int v = 0; v < kVectors; ++v) {
      kVectors > 1 ? hn::StoreU(tile[r][v], kDoubles, sums + v * kDoubleLanes)
                   : hn::StoreN(tile[r][v], kDoubles, sums, lanes);
    }
  }
}

template <int kVectors>
HWY_FLATTEN void add_panel(const DoubleProduct& product, int64_t column, int64_t lanes) {
  int64_t row = 0;
  for (; row + 4 <= product.rows; row += 4) add_tile<4, kVectors>(product, row, column, lanes);
  for (; row < product.rows; ++row) add_tile<1, kVectors>(product, row, column, lanes);
}

void target_add_double_block(const DoubleProduct& product) {
  int64_t column = 0;
  for (; column + 3 * kDoubleLanes <= product.columns; column += 3 * kDoubleLanes) {
    add_panel<3>(product, column, kDoubleLanes);
  }
  for (; column < product.columns; column += kDoubleLanes) {
    add_panel<1>(product, column, std::min(product.columns - column, kDoubleLanes));
  }
}

void target_subtract_multiple(double factor, const double* values, int64_t count, double* target) {
  int64_t i = 0;
  for (; i + kDoubleLanes <= count; i += kDoubleLanes) {
    hn::StoreU(hn::NegMulAdd(hn::Set(kDoubles, factor), hn::LoadU(kDoubles, values + i),
                             hn::LoadU(kDoubles, target + i)),
               kDoubles, target + i);
  }
  for (; i < count; ++i) target[i] -= factor * values[i];
}

}  // namespace
}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::kernels {

HWY_EXPORT(target_add_double_block);
HWY_EXPORT(target_subtract_multiple);

void multiply_doubles(const DoubleProduct& product) {
  // A block's rows of the left operand and a panel of the right one share the first-level cache.
  constexpr int64_t kRows = 32;
  constexpr int64_t kDepth = 64;
  const bool threaded = worth_threads(2 * static_cast<double>(product.rows * product.columns) *
                                      static_cast<double>(product.depth));
  run_tasks(ceil_div(product.rows, kRows), threaded, [&](int64_t task) {
    const int64_t row = task * kRows;
    DoubleProduct block = product;
    block.rows = std::min(kRows, product.rows - row);
    block.sums += row * product.sums_stride;
    for (int64_t k = 0; k < product.depth; k += kDepth) {
      block.depth = std::min(kDepth, product.depth - k);
      block.left = product.left + row * product.left_stride + k;
      block.right = product.right + k * product.right_stride;
      HWY_DYNAMIC_DISPATCH(target_add_double_block)(block);
    }
  });
}

void subtract_multiple(double factor, const double* values, int64_t count, double* target) {
  HWY_DYNAMIC_DISPATCH(target_subtract_multiple)(factor, values, count, target);
}

}  // namespace uncanny::kernels
#endif
