#include "kernels/matmul/blocking.h"

#include <algorithm>
#include <numeric>

#include "base/parallel.h"
#include "kernels/matmul/finish.h"
#include "kernels/matmul/widen.h"

namespace uncanny::kernels {

int64_t even_piece(int64_t total, int64_t most, int64_t unit) {
  if (total <= 0) return unit;
  return round_up(ceil_div(total, ceil_div(total, std::max(most / unit * unit, unit))), unit);
}

int64_t parts_for_threads(int64_t tasks, int64_t most) {
  const int64_t threads = thread_count();
  if (threads == 1 || most <= 1) return 1;
  int64_t best = most;
  for (int64_t parts = 1; parts <= most; ++parts) {
    const int64_t count = tasks * parts;
    if (count >= 6 * threads) return parts;
    if (count % threads != 0) continue;
    // With two tasks each, a thread that starts late delays the others less.
    if (count >= 2 * threads) return parts;
    best = parts;
  }
  return best;
}

int64_t even_parts(int64_t tasks, int64_t most) {
  const int64_t threads = thread_count();
  return tasks >= 4 * threads ? 1
                              : std::clamp<int64_t>(most, 1, threads / std::gcd(tasks, threads));
}

void run_tasks(int64_t count, bool threaded, FunctionRef<void(int64_t)> body) {
  if (threaded) {
    const Adjustments adjustments = Adjustments::current();
    parallel_each(count, [&](int64_t task) {
      const Adjustments::Scope scope(adjustments);
      body(task);
    });
  } else {
    for (int64_t task = 0; task < count; ++task) body(task);
  }
}

Upcoming memory_of(const Matrix& block, int64_t rows, int64_t columns, int64_t part,
                   int64_t parts) {
  if (rows <= 0 || columns <= 0) return {};
  if (block.column_stride != 1) {
    return block.row_stride == 1 ? memory_of(block.transposed(), columns, rows, part, parts)
                                 : Upcoming{};
  }
  const int64_t first = rows * part / parts;
  const int64_t size = is_half(block.dtype) ? 2 : 4;
  return {block.from(first, 0).data, rows * (part + 1) / parts - first, columns * size,
          block.row_stride * size};
}

void add_floats(const float* values, int64_t count, float* target) {
  finish({.sums = values, .rows = 1, .columns = count},
         {target, DType::Float32, {.addend = target}});
}

Matrix stage_left(const Matrix& left, int64_t rows, int64_t depth, float* buffer) {
  if (left.row_stride == 1 && left.column_stride != 1) {
    widen(left.transposed(), depth, rows, buffer, padded_stride(rows));
    return float_rows(buffer, padded_stride(rows)).transposed();
  }
  widen(left, rows, depth, buffer, padded_stride(depth));
  return float_rows(buffer, padded_stride(depth));
}

int64_t packed_right_size(int64_t depth, int64_t columns) {
  return depth * round_up(columns, panel_columns());
}

Panels pack_right(const Matrix& right, int64_t depth, int64_t columns, float* buffer) {
  const int64_t width = panel_columns();
  // A row-major source is read a few rows at a time, to follow it through memory.
  const int64_t band = right.column_stride == 1 ? 16 : depth;
  for (int64_t k = 0; k < depth; k += band) {
    for (int64_t column = 0; column < columns; column += width) {
      widen(right.from(k, column), std::min(band, depth - k), std::min(width, columns - column),
            buffer + column * depth + k * width, width);
    }
  }
  return packed_panels(buffer, depth);
}

Panels packed_panels(const float* buffer, int64_t depth) {
  const int64_t width = panel_columns();
  return {.data = buffer, .row_stride = width, .panel_stride = width * depth};
}

}  // namespace uncanny::kernels
