#include "kernels/matmul/micro_kernels.h"

#include "base/integer_math.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/matmul/micro_kernels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/lanes-inl.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {
namespace {

/// A single row needs this many independent sums to hide the latency of a multiply-add.
constexpr int kRowVectors = 8;

/// Steps of depth between prefetches: one cache line of a row-major left operand.
constexpr int64_t kStretch = kMostLanes;

/// Spreads the prefetching of a product's `upcoming` memory over its stretches.
class Prefetcher {
 public:
  explicit Prefetcher(const BlockProduct& product)
      : upcoming_(product.upcoming), run_(static_cast<const char*>(upcoming_.first)) {
    if (upcoming_.runs <= 0 || upcoming_.bytes <= 0) return;
    const int64_t stretches = ceil_div(product.rows, kTileRows) *
                              ceil_div(product.columns, kPanelColumns) *
                              ceil_div(product.depth, kStretch);
    const int64_t per_run = HWY_MAX(stretches / upcoming_.runs, 1);
    pace_ = HWY_MIN(ceil_div(upcoming_.bytes, per_run * kLineBytes), 2 * kStretch) * kLineBytes;
  }

  HWY_INLINE void advance() {
    if (pace_ == 0) return;
    const int64_t end = HWY_MIN(done_ + pace_, upcoming_.bytes);
    for (int64_t i = done_; i < end; i += kLineBytes) __builtin_prefetch(run_ + i, 0, 2);
    done_ = end;
    if (end < upcoming_.bytes) return;
    done_ = 0;
    run_ += upcoming_.stride;
    if (--upcoming_.runs == 0) pace_ = 0;
  }

 private:
  static constexpr int64_t kLineBytes = kMostLanes * sizeof(float);

  Upcoming upcoming_;
  const char* run_;
  int64_t done_ = 0;  ///< The bytes of this run that have been asked for.
  int64_t pace_ = 0;  ///< Bytes for each stretch.
};

/// How a tile finds its operands.
enum class Walk : uint8_t { Strided, LeftByOffsets, RightByOffsets };

/// Tiles of one shape, side by side or one below another. One call takes them all, since a shallow
/// tile takes no longer to compute than to set up.
struct Run {
  int64_t row;
  int64_t column;
  int64_t tiles;
  bool is_downward;
  /// If given, the bare sums of the one tile go here, in rows of `kPanelColumns`.
  float* aside = nullptr;
};

int64_t panel_stride_of(const Panels& right) {
  return right.panel_stride != 0 ? right.panel_stride : kPanelColumns;
}

/// Calls `body(sum, row, column)` on each vector of a tile.
template <int kRows, int kVectors, class Body>
HWY_INLINE HWY_FLATTEN void for_each_sum(Floats (&tile)[kRows][kVectors], const Body& body) {
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r) {
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) body(tile[r][v], r, v * kLanes);
  }
}

/// Calls `body(sum, address)` with each vector's place in memory.
template <int kRows, int kVectors, class Float, class Body>
HWY_INLINE HWY_FLATTEN void for_each_place(Floats (&tile)[kRows][kVectors], Float* first,
                                           int64_t stride, const Body& body) {
  HWY_UNROLL(8)
  for (int r = 0; r < kRows; ++r, first += stride) {
    // Or GCC keeps an address for each row, on the stack.
    asm("" : "+r"(first));
    HWY_UNROLL(8)
    for (int v = 0; v < kVectors; ++v) body(tile[r][v], first + v * kLanes);
  }
}

template <int kRows, int kVectors>
HWY_INLINE void add_to_tile(Floats (&tile)[kRows][kVectors], const float* values, int64_t stride) {
  for_each_place(tile, values, stride,
                 [](Floats& sum, const float* value) HWY_ATTR { sum = hn::Add(sum, load(value)); });
}

template <int kRows, int kVectors, Walk kWalk>
HWY_INLINE void sum_tile(const BlockProduct& product, int64_t row, const float* right,
                         Prefetcher& prefetcher, Floats (&tile)[kRows][kVectors]) {
  for_each_sum(tile, [](Floats& sum, int, int) HWY_ATTR { sum = hn::Zero(kFloats); });
  const int64_t left_row = product.left.row_stride;
  const int64_t left_step = product.left.column_stride;
  const int64_t right_step = product.right.row_stride;
  const auto* left = static_cast<const float*>(product.left.data);
  const float* starts[kRows];
  const int64_t* offsets = product.right.row_offsets;
  if constexpr (kWalk == Walk::LeftByOffsets) {
    offsets = product.left_offsets.columns;
    HWY_UNROLL(8)
    for (int r = 0; r < kRows; ++r) starts[r] = left + product.left_offsets.rows[row + r];
  } else {
    left += row * left_row;
  }

  for (int64_t remaining = product.depth; remaining > 0; remaining -= kStretch) {
    if constexpr (kWalk != Walk::LeftByOffsets) {
      const float* next_rows = left + kRows * left_row;
      asm("" : "+r"(next_rows));
      HWY_UNROLL(8)
      for (int r = 0; r < kRows; ++r) __builtin_prefetch(next_rows + r * left_row);
    }
    prefetcher.advance();

    for (int64_t k = HWY_MIN(remaining, kStretch); k > 0; --k) {
      const int64_t offset = kWalk == Walk::Strided ? 0 : *offsets++;
      const float* right_row = kWalk == Walk::RightByOffsets ? right + offset : right;
      Floats columns[kVectors];
      HWY_UNROLL(8)
      for (int v = 0; v < kVectors; ++v) columns[v] = load(right_row + v * kLanes);
      HWY_UNROLL(8)
      for (int r = 0; r < kRows; ++r) {
        const Floats factor =
            splat(kWalk == Walk::LeftByOffsets ? starts[r][offset] : left[r * left_row]);
        HWY_UNROLL(8)
        for (int v = 0; v < kVectors; ++v) tile[r][v] = hn::MulAdd(factor, columns[v], tile[r][v]);
        // Left to itself, GCC for Arm loads all the factors first, and spills sums to make room.
        if constexpr (HWY_ARCH_ARM_A64) asm volatile("");
      }
      if constexpr (kWalk != Walk::RightByOffsets) right += right_step;
      if constexpr (kWalk != Walk::LeftByOffsets) left += left_step;
    }
    // Or GCC works these out again by multiplying.
    asm("" : "+r"(left), "+r"(right));
  }
}

template <int kRows, int kVectors>
HWY_INLINE void finish_tile(Floats (&tile)[kRows][kVectors], const BlockProduct& product,
                            int64_t row, int64_t column) {
  const TileEpilogue& epilogue = *product.epilogue;
  if (const float* bias = epilogue.row_bias) {
    for_each_sum(
        tile, [&](Floats& sum, int r, int) HWY_ATTR { sum = hn::Add(sum, splat(bias[row + r])); });
  }
  if (const float* bias = epilogue.column_bias) {
    for_each_sum(tile, [&](Floats& sum, int, int c)
                           HWY_ATTR { sum = hn::Add(sum, load(bias + column + c)); });
  }
  if (epilogue.addend != nullptr) {
    add_to_tile(tile, epilogue.addend + row * product.sums_stride + column, product.sums_stride);
  }
  if (epilogue.has_bounds()) {
    const Floats floor = splat(epilogue.floor);
    const Floats ceiling = splat(epilogue.ceiling);
    for_each_sum(tile, [&](Floats& sum, int, int) HWY_ATTR { sum = bounded(sum, floor, ceiling); });
  }
}

/// Asks for the lines that a tile will store to or add.
template <int kRows, int kVectors>
HWY_INLINE void prefetch_results(const BlockProduct& product, int64_t place) {
  // A shallow tile is done before they could arrive, so it asks for those of the tile below.
  constexpr int64_t kDeep = 64;
  if (product.depth < kDeep) place += kRows * product.sums_stride;
  const auto for_each_line = [&](const float* first, const auto& fetch) HWY_ATTR {
    HWY_UNROLL(8)
    for (int r = 0; r < kRows; ++r, first += product.sums_stride) {
      asm("" : "+r"(first));
      HWY_UNROLL(8)
      for (int c = 0; c < kVectors * kLanes; c += kMostLanes) fetch(first + c);
    }
  };
  for_each_line(product.sums + place, [](const float* line) HWY_ATTR { prefetch_to_write(line); });
  if (product.epilogue != nullptr && product.epilogue->addend != nullptr) {
    for_each_line(product.epilogue->addend + place,
                  [](const float* line) HWY_ATTR { __builtin_prefetch(line); });
  }
}

template <int kRows, int kVectors, Walk kWalk>
HWY_FLATTEN void multiply_run(const BlockProduct& product, const Run& run, Prefetcher& prefetcher) {
  constexpr int64_t kWidth = kVectors * kLanes;
  const int64_t panel_stride = panel_stride_of(product.right);
  const float* right = product.right.data + run.column / kPanelColumns * panel_stride;
  int64_t row = run.row;
  int64_t column = run.column;
  for (int64_t i = run.tiles; i > 0; --i) {
    prefetch_results<kRows, kVectors>(product, row * product.sums_stride + column);
    Floats tile[kRows][kVectors];
    sum_tile<kRows, kVectors, kWalk>(product, row, right, prefetcher, tile);
    float* target = run.aside;
    int64_t stride = kPanelColumns;
    if (target == nullptr) {
      stride = product.sums_stride;
      target = product.sums + row * stride + column;
      if (product.accumulate) add_to_tile(tile, target, stride);
      if (product.epilogue != nullptr) finish_tile(tile, product, row, column);
    }
    for_each_place(tile, target, stride, [](Floats sum, float* to) HWY_ATTR { store(sum, to); });
    if (run.is_downward) {
      row += kRows;
    } else {
      column += kWidth;
      right += HWY_MAX(kWidth / kPanelColumns, 1) * panel_stride;
    }
  }
}

/// Only AVX-512 has a quick masked store. The others go lane by lane.
HWY_INLINE void store_part(Floats values, float* target, int64_t count) {
  constexpr bool kHasMasks = HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3;
  if (kHasMasks || count == kLanes) return store_lanes(values, target, count);
  float lanes[kLanes];
  store(values, lanes);
  for (int64_t i = 0; i < count; ++i) target[i] = lanes[i];
}

/// The same steps as a whole tile takes in registers, for one whose last vector is partial.
void deliver_ragged_tile(const BlockProduct& product, const Run& run, int64_t rows) {
  const TileEpilogue epilogue = product.epilogue != nullptr ? *product.epilogue : TileEpilogue{};
  for (int64_t r = 0; r < rows; ++r) {
    const int64_t place = (run.row + r) * product.sums_stride + run.column;
    for_each_vector(product.columns - run.column, [&](int64_t i, int64_t lanes) HWY_ATTR {
      Floats sum = load(run.aside + r * kPanelColumns + i);
      const auto add = [&](const float* values)
                           HWY_ATTR { sum = hn::Add(sum, load_lanes(values + i, lanes)); };
      if (product.accumulate) add(product.sums + place);
      if (epilogue.row_bias != nullptr) sum = hn::Add(sum, splat(epilogue.row_bias[run.row + r]));
      if (epilogue.column_bias != nullptr) add(epilogue.column_bias + run.column);
      if (epilogue.addend != nullptr) add(epilogue.addend + place);
      store_part(bounded(sum, splat(epilogue.floor), splat(epilogue.ceiling)),
                 product.sums + place + i, lanes);
    });
  }
}

using RunKernel = void (*)(const BlockProduct&, const Run&, Prefetcher&);

template <int kRows, Walk kWalk>
constexpr RunKernel kRunsOfHeight[4] = {
    multiply_run<kRows, 1, kWalk>,
    multiply_run<kRows, 2, kWalk>,
    multiply_run<kRows, HWY_MIN(3, kTileVectors), kWalk>,
    multiply_run<kRows, kTileVectors, kWalk>,
};

template <Walk kWalk>
constexpr const RunKernel* kRuns[kTileRows] = {
    kRunsOfHeight<1, kWalk>, kRunsOfHeight<2, kWalk>, kRunsOfHeight<3, kWalk>,
    kRunsOfHeight<4, kWalk>, kRunsOfHeight<5, kWalk>, kRunsOfHeight<6, kWalk>,
};

/// `strips` rows of tiles that are each `height` high. Their part of the left operand stays in the
/// first-level cache throughout.
void multiply_strips(const BlockProduct& product, int64_t row, int64_t height, int64_t strips,
                     Prefetcher& prefetcher) {
  const bool right_by_offsets = product.right.row_offsets != nullptr;
  const RunKernel* kernels =
      (right_by_offsets                       ? kRuns<Walk::RightByOffsets>
       : product.left_offsets.rows != nullptr ? kRuns<Walk::LeftByOffsets>
                                              : kRuns<Walk::Strided>)[height - 1];
  int64_t column = 0;
  if (right_by_offsets && height == 1) {
    constexpr int64_t kWidth = kRowVectors * kLanes;
    multiply_run<1, kRowVectors, Walk::RightByOffsets>(
        product, {row, 0, product.columns / kWidth, false}, prefetcher);
    column = product.columns / kWidth * kWidth;
  }
  if (const int64_t panels = (product.columns - column) / kPanelColumns;
      strips == 1 && panels > 0) {
    kernels[kTileVectors - 1](product, {row, column, panels, false}, prefetcher);
    column += panels * kPanelColumns;
  }
  for (; column < product.columns; column += kPanelColumns) {
    const int64_t width = HWY_MIN(product.columns - column, kPanelColumns);
    const RunKernel kernel = kernels[(width - 1) / kLanes];
    if (width % kLanes == 0) {
      kernel(product, {row, column, strips, true}, prefetcher);
      continue;
    }
    HWY_ALIGN float aside[kTileRows * kPanelColumns];
    for (int64_t strip = 0; strip < strips; ++strip) {
      const Run run{row + strip * height, column, 1, true, aside};
      kernel(product, run, prefetcher);
      deliver_ragged_tile(product, run, height);
    }
  }
}

void target_multiply(const BlockProduct& product) {
  Prefetcher prefetcher(product);
  // A strip of few panels is too short a run, so there the runs go down several strips.
  const int64_t most_strips = product.columns <= kPanelColumns      ? product.rows
                              : product.columns < 4 * kPanelColumns ? 4
                                                                    : 1;
  for (int64_t row = 0; row < product.rows;) {
    // Two middling strips are quicker than a full one and a sliver.
    const int64_t remaining = product.rows - row;
    const int64_t whole = remaining / kTileRows - (remaining % kTileRows != 0 ? 1 : 0);
    const int64_t height = whole > 0               ? kTileRows
                           : remaining < kTileRows ? remaining
                                                   : (remaining + 1) / 2;
    const int64_t strips = HWY_MAX(HWY_MIN(whole, most_strips), 1);
    multiply_strips(product, row, height, strips, prefetcher);
    row += height * strips;
  }
}

int64_t target_vector_lanes() { return kLanes; }
int64_t target_panel_columns() { return kPanelColumns; }

}  // namespace
}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::kernels {

HWY_EXPORT(target_multiply);
HWY_EXPORT(target_vector_lanes);
HWY_EXPORT(target_panel_columns);

int64_t vector_lanes() { return HWY_DYNAMIC_DISPATCH(target_vector_lanes)(); }

int64_t panel_columns() { return HWY_DYNAMIC_DISPATCH(target_panel_columns)(); }

void multiply(const BlockProduct& product) { HWY_DYNAMIC_DISPATCH(target_multiply)(product); }

}  // namespace uncanny::kernels
#endif
