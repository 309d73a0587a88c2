// Cutting products into blocks for the caches and tasks for the threads, and staging the blocks.
#pragma once

#include <cstdint>

#include "base/function_ref.h"
#include "base/integer_math.h"
#include "kernels/matmul/micro_kernels.h"
#include "kernels/tuning.h"

namespace uncanny::kernels {

/// The length of the pieces when `total` is cut evenly into as few as have at most about `most`.
/// It is a positive multiple of `unit`.
int64_t even_piece(int64_t total, int64_t most, int64_t unit = 1);

/// The length of the blocks into which a product's depth is cut.
inline int64_t depth_block(int64_t depth) { return even_piece(depth, kDepthBlock, kMostLanes); }

/// Into how many parts, up to `most`, to cut each of `tasks` so that all threads stay busy.
int64_t parts_for_threads(int64_t tasks, int64_t most);

/// The same for parts that each repeat some work: only as many as give all threads an equal share.
int64_t even_parts(int64_t tasks, int64_t most);

/// Whether this many multiply-adds take long enough to share among threads.
inline bool worth_threads(double multiply_adds) {
  return multiply_adds >= tuning().least_threaded_work;
}

/// Calls `body(i)` for each i in [0, count): on the pool if `threaded`, and otherwise here.
void run_tasks(int64_t count, bool threaded, FunctionRef<void(int64_t)> body);

/// A stride for rows of `length` floats: an odd number of cache lines, so that a column of a block
/// spreads over all the sets of a cache.
constexpr int64_t padded_stride(int64_t length) {
  return (ceil_div(length, kMostLanes) | 1) * kMostLanes;
}

/// The memory of a block, for prefetching; or just one of `parts` shares of it.
Upcoming memory_of(const Matrix& block, int64_t rows, int64_t columns, int64_t part = 0,
                   int64_t parts = 1);

/// target[i] += values[i].
void add_floats(const float* values, int64_t count, float* target);

/// Whether a left operand of so many elements cannot be read in place, or not quickly.
inline bool must_stage_left(const Matrix& left, int64_t elements) {
  return left.dtype != DType::Float32 ||
         (left.column_stride != 1 && elements > tuning().first_level_floats / 2);
}

/// The floats that `stage_left` may write.
constexpr int64_t staged_left_size(int64_t rows, int64_t depth) {
  return padded_stride(rows) * padded_stride(depth);
}

/// Copies a left operand to `buffer` as floats, keeping the order in which it is stored.
Matrix stage_left(const Matrix& left, int64_t rows, int64_t depth, float* buffer);

/// The floats that `pack_right` writes.
int64_t packed_right_size(int64_t depth, int64_t columns);

/// Copies a right operand to `buffer` as floats, one panel after another.
Panels pack_right(const Matrix& right, int64_t depth, int64_t columns, float* buffer);

/// What `pack_right` returned when it filled this buffer.
Panels packed_panels(const float* buffer, int64_t depth);

}  // namespace uncanny::kernels
