#include "kernels/linalg/distances.h"

#include <algorithm>

#include "base/scratch.h"
#include "kernels/matmul/blocking.h"
#include "kernels/matmul/widen.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/linalg/distances.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {
namespace {

constexpr int kRows = 5;

/// Rows past the last are computed as it is, and dropped.
template <bool kSquares>
HWY_INLINE void add_tile(const BlockProduct& block, int64_t row, int64_t column) {
  const float* starts[kRows];
  Floats tile[kRows][2];
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    starts[r] =
        static_cast<const float*>(block.left.from(HWY_MIN(row + r, block.rows - 1), 0).data);
    tile[r][0] = tile[r][1] = hn::Zero(kFloats);
  }
  const float* right = block.right.data + column;
  for (int64_t k = 0; k < block.depth; ++k, right += block.right.row_stride) {
    const Floats columns[2] = {load(right), load(right + kLanes)};
    HWY_UNROLL(8)
    for (int r = 0; r < kRows; ++r) {
      HWY_UNROLL(2)
      for (int v = 0; v < 2; ++v) {
        const Floats gap = hn::Sub(splat(starts[r][k]), columns[v]);
        tile[r][v] =
            kSquares ? hn::MulAdd(gap, gap, tile[r][v]) : hn::Add(hn::Abs(gap), tile[r][v]);
      }
    }
  }
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    HWY_UNROLL(2)
    for (int v = 0; v < 2; ++v) {
      const int64_t lanes = HWY_MIN(block.columns - column - v * kLanes, kLanes);
      if (row + r >= block.rows || lanes <= 0) continue;
      float* sums = block.sums + (row + r) * block.sums_stride + column + v * kLanes;
      store_lanes(hn::Add(tile[r][v], block.accumulate ? load_lanes(sums, lanes) : splat(0)), sums,
                  lanes);
    }
  }
}

HWY_FLATTEN void target_add_differences(const BlockProduct& block, bool squares) {
  for (int64_t column = 0; column < block.columns; column += 2 * kLanes) {
    for (int64_t row = 0; row < block.rows; row += kRows) {
      squares ? add_tile<true>(block, row, column) : add_tile<false>(block, row, column);
    }
  }
}

}  // namespace
}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::kernels {

HWY_EXPORT(target_add_differences);

void sum_differences(const RowDistances& distances, float* sums) {
  constexpr int64_t kRows = 120;
  constexpr int64_t kColumns = 128;
  constexpr int64_t kDepth = 128;
  const int64_t across = ceil_div(distances.columns, kColumns);
  const bool threaded = worth_threads(static_cast<double>(distances.rows * distances.columns) *
                                      static_cast<double>(distances.depth));
  run_tasks(ceil_div(distances.rows, kRows) * across, threaded, [&](int64_t task) {
    const int64_t row = task / across * kRows;
    const int64_t column = task % across * kColumns;
    const int64_t stride = padded_stride(kColumns);
    const Scratch<float> left(kRows * padded_stride(kDepth));
    const Scratch<float> right(kDepth * stride);
    BlockProduct block{.rows = std::min(kRows, distances.rows - row),
                       .columns = std::min(kColumns, distances.columns - column),
                       .left = float_rows(left.data(), padded_stride(kDepth)),
                       .right = {right.data(), stride},
                       .sums = sums + row * distances.columns + column,
                       .sums_stride = distances.columns};
    for (int64_t k = 0; k == 0 || k < distances.depth; k += kDepth) {
      block.depth = std::min(kDepth, distances.depth - k);
      block.accumulate = k > 0;
      widen(distances.first.from(row, k), block.rows, block.depth, left.data(),
            block.left.row_stride);
      widen(distances.second.from(column, k).transposed(), block.depth, block.columns, right.data(),
            stride);
      HWY_DYNAMIC_DISPATCH(target_add_differences)(block, distances.squares);
    }
  });
}

}  // namespace uncanny::kernels
#endif
