#include "kernels/matmul/packed_product.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/scratch.h"
#include "kernels/matmul/blocking.h"
#include "kernels/matmul/finish.h"
#include "kernels/matmul/widen.h"

namespace uncanny::kernels {
namespace {

/// Whether the weights stay in the cache while a few rows at a time pass them. Otherwise the rows
/// stay, and meet one panel at a time while the next is fetched from memory.
bool keeps_weights(int64_t rows, int64_t columns, int64_t depth) {
  const int64_t floats = columns * depth;
  return floats <= tuning().first_level_floats ||
         (floats <= tuning().block_floats && rows >= tuning().rows_to_hide_weights);
}

class PackedWork {
 public:
  PackedWork(const PackedProduct& product, const Destination& result)
      : product_(product),
        result_(result),
        panel_(panel_columns()),
        depth_(depth_block(product.right.depth)),
        by_rows_(keeps_weights(product.rows, product.columns, product.right.depth)),
        rows_(by_rows_ ? even_piece(product.rows, streamed_rows(), kTileRows) : product.rows),
        columns_(by_rows_ ? product.columns : panel_),
        left_(stages_left() ? staged_left_size(rows_, depth_) : 0),
        spare_stride_(padded_stride(is_one_pass() ? columns_ : product.columns)),
        spare_(result.holds_sums() ? 0 : rows_ * spare_stride_),
        widened_(is_half(product.right.dtype)
                     ? packed_right_size(by_rows_ ? product.right.depth : depth_, columns_)
                     : 0) {}

  void run() const {
    for (int64_t row = 0; row < product_.rows; row += rows_) {
      for (int64_t k = 0; k == 0 || k < product_.right.depth; k += depth_) add_block(row, k);
    }
  }

 private:
  bool is_one_pass() const { return product_.right.depth <= depth_; }

  /// So few that their sums are still in the first-level cache when they are finished.
  int64_t streamed_rows() const {
    return std::min(tuning().streamed_rows, tuning().first_level_floats / 2 / product_.columns);
  }

  /// A block that is used many times is worth a copy, if its rows compete for the caches' sets.
  bool stages_left() const {
    const Matrix& left = product_.left;
    if (product_.left_offsets.rows != nullptr) return false;
    if (must_stage_left(left, product_.rows * product_.right.depth)) return true;
    return left.column_stride == 1 && !by_rows_ && product_.columns > 4 * panel_ &&
           left.row_stride % 256 == 0;
  }

  void add_block(int64_t row, int64_t k) const {
    const bool in_result = result_.holds_sums();
    BlockProduct block{.rows = std::min(rows_, product_.rows - row),
                       .depth = std::min(depth_, product_.right.depth - k),
                       .left = product_.left,
                       .left_offsets = product_.left_offsets.from(row, k),
                       .sums_stride = in_result ? product_.stride : spare_stride_,
                       .accumulate = k > 0};
    if (block.left_offsets.rows == nullptr) block.left = block.left.from(row, k);
    if (stages_left()) block.left = stage_left(block.left, block.rows, block.depth, left_.data());
    for (int64_t column = 0; column < product_.columns; column += columns_) {
      const int64_t offset = product_.offset + row * product_.stride + column;
      block.columns = std::min(columns_, product_.columns - column);
      block.right = packed_panels(floats_at(k, column, row == 0), block.depth);
      block.sums = in_result ? static_cast<float*>(result_.data) + offset
                             : spare_.data() + (is_one_pass() ? 0 : column);
      if (!by_rows_) block.upcoming = panel_after(k, column);
      if (k + depth_ < product_.right.depth) {
        multiply(block);
        continue;
      }
      multiply_and_finish(block,
                          {.sums = block.sums,
                           .sums_stride = block.sums_stride,
                           .rows = block.rows,
                           .columns = block.columns,
                           .offset = offset,
                           .stride = product_.stride,
                           .first_row_bias = product_.first_row_bias + row,
                           .first_column_bias = product_.first_column_bias + column},
                          result_);
    }
  }

  /// A row that starts at a panel.
  Matrix panel_at(int64_t k, int64_t column) const {
    const PackedMatrix& right = product_.right;
    return Matrix{right.data, right.dtype}.shifted(k * round_up(right.columns, panel_) +
                                                   (product_.first_column + column) *
                                                       std::min(depth_, right.depth - k));
  }

  /// The panels of a block.
  const float* floats_at(int64_t k, int64_t column, bool is_first_use) const {
    const Matrix stored = panel_at(k, column);
    if (!is_half(stored.dtype)) return static_cast<const float*>(stored.data);
    float* floats = widened_.data() + (by_rows_ ? packed_right_size(k, columns_) : 0);
    const int64_t depth = std::min(depth_, product_.right.depth - k);
    if (is_first_use) widen(stored, 1, packed_right_size(depth, columns_), floats, 0);
    return floats;
  }

  Upcoming panel_after(int64_t k, int64_t column) const {
    const bool last = column + panel_ >= product_.columns;
    const int64_t next_k = last ? k + depth_ : k;
    const int64_t floats = std::min(product_.right.depth - next_k, depth_) * panel_;
    if (floats <= 0) return {};
    return memory_of(panel_at(next_k, last ? 0 : column + panel_), 1, floats);
  }

  const PackedProduct& product_;
  const Destination& result_;
  int64_t panel_;
  int64_t depth_;  ///< Of a block.
  bool by_rows_;
  int64_t rows_;     ///< Of a block.
  int64_t columns_;  ///< Of a block.
  Scratch<float> left_;
  int64_t spare_stride_;
  Scratch<float> spare_;    ///< For sums that the result cannot hold.
  Scratch<float> widened_;  ///< The right operand's block, or all its blocks if `by_rows_`.
};

}  // namespace

void pack_matrix(const Matrix& source, int64_t depth, int64_t columns, void* packed, DType dtype) {
  constexpr int64_t kColumns = 256;
  const int64_t step = depth_block(depth);
  const bool threaded = worth_threads(16 * static_cast<double>(depth * columns));
  run_tasks(ceil_div(columns, kColumns), threaded, [&](int64_t task) {
    const int64_t column = task * kColumns;
    const int64_t width = std::min(kColumns, columns - column);
    const Scratch<float> wide(is_half(dtype) ? packed_right_size(step, width) : 0);
    if (is_half(dtype)) std::fill_n(wide.data(), packed_right_size(step, width), 0.0F);
    for (int64_t k = 0; k < depth; k += step) {
      const int64_t rows = std::min(step, depth - k);
      const int64_t offset = packed_right_size(k, columns) + column * rows;
      pack_right(source.from(k, column), rows, width,
                 is_half(dtype) ? wide.data() : static_cast<float*>(packed) + offset);
      if (!is_half(dtype)) continue;
      finish({wide.data(), 0, 1, packed_right_size(rows, width), offset}, {packed, dtype});
    }
  });
}

void multiply_packed(const PackedProduct& product, const Destination& result) {
  if (product.rows > 0 && product.columns > 0) PackedWork(product, result).run();
}

void multiply_on_pool(int64_t rows, const Matrix& left, const PackedMatrix& right,
                      const Destination& result, int64_t stride) {
  const TaskSize size(rows, right.columns, right.depth);
  const int64_t across = ceil_div(right.columns, size.columns);
  // The tasks differ by at most one panel.
  const auto start_of = [&, panel = panel_columns()](int64_t part) {
    return std::min(ceil_div(right.columns, panel) * part / across * panel, right.columns);
  };
  const int64_t down = ceil_div(rows, size.rows);
  // A thread takes neighbouring tasks, so they should have the larger operand in common.
  const bool shares_weights = rows < right.columns;
  run_tasks(down * across, size.is_threaded, [&](int64_t task) {
    const int64_t row = (shares_weights ? task % down : task / across) * size.rows;
    const int64_t part = shares_weights ? task / down : task % across;
    const int64_t column = start_of(part);
    multiply_packed({.rows = std::min(size.rows, rows - row),
                     .left = left.from(row, 0),
                     .right = right,
                     .first_column = column,
                     .columns = start_of(part + 1) - column,
                     .offset = row * stride + column,
                     .stride = stride,
                     .first_row_bias = row,
                     .first_column_bias = column},
                    result);
  });
}

void multiply_computed(int64_t rows, FunctionRef<void(int64_t, int64_t, float*)> compute_rows,
                       const PackedMatrix& right, const Destination& result, int64_t stride) {
  const TaskSize size(rows, right.columns, right.depth);
  const int64_t most = std::max(tuning().block_floats / 2 / right.depth, tuning().streamed_rows);
  const int64_t step = even_piece(size.rows, most, kTileRows);
  // Tasks that share rows each compute them, so the columns are cut only for idle threads.
  const int64_t down = ceil_div(rows, size.rows);
  const int64_t parts = size.is_threaded ? std::max<int64_t>(thread_count() / down, 1) : 1;
  const int64_t columns =
      round_up(std::max<int64_t>(ceil_div(right.columns, parts), 1), panel_columns());
  const int64_t across = ceil_div(right.columns, columns);
  run_tasks(down * across, size.is_threaded, [&](int64_t task) {
    const Scratch<float> left(step * right.depth);
    const int64_t column = task % across * columns;
    const int64_t end = std::min(rows, (task / across + 1) * size.rows);
    for (int64_t row = task / across * size.rows; row < end; row += step) {
      const int64_t count = std::min(step, end - row);
      compute_rows(row, count, left.data());
      multiply_packed({.rows = count,
                       .left = float_rows(left.data(), right.depth),
                       .right = right,
                       .first_column = column,
                       .columns = std::min(columns, right.columns - column),
                       .offset = row * stride + column,
                       .stride = stride,
                       .first_column_bias = column},
                      result);
    }
  });
}

TaskSize::TaskSize(int64_t all_rows, int64_t all_columns, int64_t depth)
    : columns(even_piece(all_columns, tuning().longest_side, panel_columns())),
      is_threaded(
          worth_threads(static_cast<double>(all_rows * all_columns) * static_cast<double>(depth))) {
  const Tuning sizes = tuning();
  const int64_t resident = std::min(sizes.block_floats / depth_block(depth), sizes.longest_side);
  rows = even_piece(
      all_rows, keeps_weights(all_rows, columns, depth) ? sizes.longest_side : resident, kTileRows);
  if (!is_threaded) return;
  const auto tasks = [&] { return ceil_div(all_rows, rows) * ceil_div(all_columns, columns); };
  const auto cut_rows = [&](int64_t pieces) {
    pieces = std::clamp<int64_t>(all_rows / sizes.least_task_rows, 1, pieces);
    rows = std::min(rows, round_up(ceil_div(all_rows, pieces), kTileRows));
  };
  // Each thread reads all of the operand that is not cut, so the larger is. From layer to layer a
  // thread so keeps to its own rows.
  const int64_t threads = thread_count();
  if (all_rows >= all_columns) {
    const int64_t wanted = keeps_weights(all_rows, columns, depth) ? 2 * threads : threads;
    cut_rows(round_up(std::max(ceil_div(all_rows, rows), wanted), threads));
    if (tasks() % threads == 0) return;
  }
  const int64_t across = parts_for_threads(tasks(), columns / kMostLanes / 4);
  columns = round_up(ceil_div(columns, across), panel_columns());
  cut_rows(ceil_div(all_rows, rows) * even_parts(tasks(), 4));
  if (tasks() < threads) cut_rows(ceil_div(all_rows, rows) * ceil_div(threads, tasks()));
  // Even very short tasks are better than half of the threads standing idle.
  if (2 * tasks() <= threads) rows = round_up(ceil_div(rows, 2), kTileRows);
}

}  // namespace uncanny::kernels
