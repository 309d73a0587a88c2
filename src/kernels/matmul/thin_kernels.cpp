// Products with so few rows that the right operand is best read once, as it is stored.

#include "kernels/matmul/micro_kernels.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul/thin_kernels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/storage-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {
namespace {

/// The stored lines of the right operand that a thin product reads side by side.
constexpr int kStreams = 4;

/// Dot products of `kRows` rows with up to `kStreams` columns, each contiguous in depth.
template <int kRows, class T>
void dot_tile(const ThinProduct& product, int64_t row, int64_t column) {
  const int64_t columns = HWY_MIN(product.columns - column, kStreams);
  const int64_t column_stride = product.right.column_stride;
  const float* left = product.left + row * product.left_stride;
  const T* streams[kStreams];
  Floats tile[kRows][kStreams];
  HWY_UNROLL(4)
  for (int c = 0; c < kStreams; ++c) {
    // Past the edge, the last column is read again and its sums are dropped.
    const int64_t i = column + HWY_MIN(c, columns - 1);
    streams[c] =
        static_cast<const T*>(product.right.data) +
        (product.column_offsets != nullptr ? product.column_offsets[i] : i * column_stride);
    HWY_UNROLL(4)
    for (int r = 0; r < kRows; ++r) tile[r][c] = hn::Zero(kFloats);
  }
  const auto step = [&](int64_t k, const auto& read) HWY_ATTR {
    Floats factors[kRows];
    HWY_UNROLL(4)
    for (int r = 0; r < kRows; ++r) factors[r] = read(left + r * product.left_stride + k);
    HWY_UNROLL(4)
    for (int c = 0; c < kStreams; ++c) {
      __builtin_prefetch(streams[c] + kStreams * column_stride + k);
      const Floats values = read(streams[c] + k);
      HWY_UNROLL(4)
      for (int r = 0; r < kRows; ++r) tile[r][c] = hn::MulAdd(factors[r], values, tile[r][c]);
    }
  };
  int64_t k = 0;
  for (; k + kLanes <= product.depth; k += kLanes) {
    step(k, [](const auto* source) HWY_ATTR { return load(source); });
  }
  if (const int64_t tail = product.depth - k; tail > 0) {
    step(k, [tail](const auto* source) HWY_ATTR { return load_first(source, tail); });
  }
  HWY_UNROLL(4)
  for (int r = 0; r < kRows; ++r) {
    float* sums = product.sums + (row + r) * product.sums_stride + column;
    HWY_UNROLL(4)
    for (int c = 0; c < kStreams; ++c) {
      if (c < columns) sums[c] += hn::ReduceSum(kFloats, tile[r][c]);
    }
  }
}

/// Adds `kCount` rows of the right operand, each times its factor, to one row of sums.
template <int kCount, class T>
void add_scaled_rows(const float* factors, const T* rows, int64_t stride, int64_t columns,
                     float* sums) {
  Floats scales[kCount];
  HWY_UNROLL(4)
  for (int k = 0; k < kCount; ++k) scales[k] = splat(factors[k]);
  const auto combine = [&](int64_t column, const auto& read) HWY_ATTR {
    Floats sum = read(sums + column);
    HWY_UNROLL(4)
    for (int k = 0; k < kCount; ++k) {
      __builtin_prefetch(rows + (kCount + k) * stride + column);
      sum = hn::MulAdd(scales[k], read(rows + k * stride + column), sum);
    }
    return sum;
  };
  int64_t i = 0;
  for (; i + kLanes <= columns; i += kLanes) {
    store(combine(i, [](const auto* source) HWY_ATTR { return load(source); }), sums + i);
  }
  if (const int64_t tail = columns - i; tail > 0) {
    const auto read = [tail](const auto* source) HWY_ATTR { return load_first(source, tail); };
    store_first(combine(i, read), sums + i, tail);
  }
}

template <class T>
void multiply_thin_as(const ThinProduct& product) {
  if (product.right.row_stride == 1) {
    for (int64_t column = 0; column < product.columns; column += kStreams) {
      int64_t row = 0;
      for (; row + 2 <= product.rows; row += 2) dot_tile<2, T>(product, row, column);
      if (row < product.rows) dot_tile<1, T>(product, row, column);
    }
    return;
  }
  const int64_t stride = product.right.row_stride;
  for (int64_t k = 0; k < product.depth;) {
    const bool whole = k + kStreams <= product.depth;
    const auto add = whole ? add_scaled_rows<kStreams, T> : add_scaled_rows<1, T>;
    for (int64_t row = 0; row < product.rows; ++row) {
      add(product.left + row * product.left_stride + k,
          static_cast<const T*>(product.right.data) + k * stride, stride, product.columns,
          product.sums + row * product.sums_stride);
    }
    k += whole ? kStreams : 1;
  }
}

void target_multiply_thin(const ThinProduct& product) {
  if (product.right.dtype == DType::Float16) return multiply_thin_as<Half>(product);
  if (product.right.dtype == DType::BFloat16) return multiply_thin_as<BFloat16>(product);
  multiply_thin_as<float>(product);
}

}  // namespace
}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::kernels {

HWY_EXPORT(target_multiply_thin);

void multiply_thin(const ThinProduct& product) {
  HWY_DYNAMIC_DISPATCH(target_multiply_thin)(product);
}

}  // namespace uncanny::kernels
#endif
