#include "kernels/matmul/gemm.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/scratch.h"
#include "kernels/matmul/blocking.h"
#include "kernels/matmul/finish.h"
#include "kernels/matmul/packed_product.h"
#include "kernels/matmul/widen.h"
#include "kernels/narrow/narrow.h"

namespace uncanny::kernels {
namespace {

double multiply_adds(const Gemm& product) {
  return static_cast<double>(product.batch.product() * product.rows * product.columns) *
         static_cast<double>(product.depth);
}

/// One matrix of a batch.
struct Operands {
  Operands(const Gemm& product, int64_t index)
      : left(product.left), right(product.right), offset(index * product.rows * product.columns) {
    if (index == 0) return;
    const Dims position = unravel(index, product.batch);
    left = left.shifted(dot(position, product.left_batch_strides));
    right = right.shifted(dot(position, product.right_batch_strides));
  }

  Matrix left;
  Matrix right;
  int64_t offset;  ///< In the result.
};

bool has_unit_stride(const Matrix& matrix) {
  return matrix.row_stride == 1 || matrix.column_stride == 1;
}

bool has_few_rows(const Gemm& product) {
  if (const QuantizedMatrix* right = product.quantized_right) {
    return product.rows <= (right->has_contiguous_rows ? kFewRows / 2 : kFewRows);
  }
  // Without dot products each row passes through memory, so that packing pays sooner.
  const int64_t most = product.right.row_stride == 1 ? kFewRows : kFewRows / 2;
  return product.rows <= most && has_unit_stride(product.right);
}

bool has_few_columns(const Gemm& product) {
  return product.quantized_right == nullptr && product.columns <= kFewRows / 2 &&
         product.columns < product.rows && product.depth >= kMostLanes &&
         has_unit_stride(product.left);
}

/// A product that is bound by the reading of its one large operand, which is read as stored.
/// With few columns, it computes the transpose.
class ThinGemm {
 public:
  ThinGemm(const Gemm& product, const Destination& result)
      : product_(product),
        result_(result),
        transposed_(has_few_columns(product)),
        few_(transposed_ ? product.columns : product.rows),
        many_(transposed_ ? product.rows : product.columns) {}

  void run() const {
    // Each element is read from memory for a single use, which costs several multiply-adds.
    const bool threaded = worth_threads(8 * multiply_adds(product_));
    const int64_t matrices = product_.batch.product();
    const int64_t least = ceil_div(many_, kMostColumns);
    const int64_t parts = threaded ? parts_for_threads(matrices * least, many_ / least / 32) : 1;
    const int64_t width = round_up(ceil_div(many_, least * parts), kMostLanes);
    const int64_t blocks = ceil_div(many_, width);
    run_tasks(matrices * blocks, threaded, [&](int64_t task) {
      const int64_t first = task % blocks * width;
      run_block(Operands(product_, task / blocks), first, std::min(width, many_ - first));
    });
  }

 private:
  static constexpr int64_t kMostColumns = 2048;
  static constexpr int64_t kMostDepth = 4096;

  void run_block(const Operands& operands, int64_t first, int64_t count) const {
    const Matrix small = transposed_ ? operands.right.transposed() : operands.left;
    const Matrix large = transposed_ ? operands.left.transposed() : operands.right;
    const int64_t left_stride = padded_stride(std::min(product_.depth, kMostDepth));
    const int64_t stride = padded_stride(count);
    const Scratch<float> memory(few_ * (left_stride + stride));
    float* sums = memory.data() + few_ * left_stride;
    std::fill_n(sums, few_ * stride, 0.0F);
    for (int64_t k = 0; k < product_.depth; k += kMostDepth) {
      const int64_t depth = std::min(kMostDepth, product_.depth - k);
      widen(small.from(0, k), few_, depth, memory.data(), left_stride);
      ThinProduct block{few_, count, depth, memory.data(), left_stride, {}, sums, stride};
      if (product_.quantized_right != nullptr) {
        multiply_quantized(block, k, first);
      } else {
        block.right = large.from(k, first);
        multiply_thin(block);
      }
    }
    if (!transposed_) {
      finish({.sums = sums,
              .sums_stride = stride,
              .rows = few_,
              .columns = count,
              .offset = operands.offset + first,
              .stride = many_,
              .first_column_bias = first},
             result_);
      return;
    }
    const Scratch<float> upright(count * kMostLanes);
    widen(float_rows(sums, stride).transposed(), count, few_, upright.data(), kMostLanes);
    finish({.sums = upright.data(),
            .sums_stride = kMostLanes,
            .rows = count,
            .columns = few_,
            .offset = operands.offset + first * few_,
            .stride = few_,
            .first_row_bias = first},
           result_);
  }

  /// A few stored lines at a time become floats in the first-level cache.
  void multiply_quantized(const ThinProduct& whole, int64_t first_row, int64_t first_column) const {
    constexpr int64_t kLines = 4;
    constexpr int64_t kLength = 1024;
    const QuantizedMatrix& right = *product_.quantized_right;
    if (whole.rows == 1 && right.has_contiguous_rows) {
      multiply_one_row(whole.left, right, {first_row, first_column, whole.depth, whole.columns},
                       whole.sums);
      return;
    }
    const int64_t rows = right.has_contiguous_rows ? kLines : kLength;
    const int64_t columns = right.has_contiguous_rows ? kLength : kLines;
    const Scratch<float> buffer(dequantized_size(right, rows, columns));
    ThinProduct part = whole;
    for (int64_t column = 0; column < whole.columns; column += columns) {
      part.columns = std::min(columns, whole.columns - column);
      part.sums = whole.sums + column;
      for (int64_t k = 0; k < whole.depth; k += rows) {
        part.depth = std::min(rows, whole.depth - k);
        part.left = whole.left + k;
        part.right = dequantize(
            right, {first_row + k, first_column + column, part.depth, part.columns}, buffer.data());
        multiply_thin(part);
      }
    }
  }

  const Gemm& product_;
  const Destination& result_;
  bool transposed_;
  int64_t few_;
  int64_t many_;
};

/// A product whose right operand is packed on the spot. Each task owns a rectangle of the result,
/// and keeps a block of that operand in the second-level cache while a few rows at a time pass it.
class BlockedGemm {
 public:
  BlockedGemm(const Gemm& product, const Destination& result)
      : product_(product),
        result_(result),
        threaded_(worth_threads(multiply_adds(product))),
        depth_(depth_block(product.depth)),
        rows_(even_piece(product.rows, tuning().longest_side, kTileRows)),
        columns_(even_piece(product.columns,
                            std::min(tuning().block_floats / depth_, tuning().longest_side),
                            panel_columns())) {
    if (threaded_) share_among_threads();
  }

  void run() const {
    const int64_t across = ceil_div(product_.columns, columns_);
    const int64_t per_matrix = across * ceil_div(product_.rows, rows_);
    run_tasks(task_count(), threaded_, [&](int64_t task) {
      run_rectangle(Operands(product_, task / per_matrix), task % per_matrix / across * rows_,
                    task % across * columns_);
    });
  }

 private:
  int64_t task_count() const {
    return product_.batch.product() * ceil_div(product_.rows, rows_) *
           ceil_div(product_.columns, columns_);
  }

  /// Cutting columns repeats no packing, so it comes first.
  void share_among_threads() {
    const int64_t across = parts_for_threads(task_count(), columns_ / kMostLanes / 4);
    columns_ = round_up(ceil_div(columns_, across), panel_columns());
    const int64_t least = across > 1 ? tuning().rows_to_hide_weights : tuning().least_task_rows;
    rows_ = round_up(ceil_div(rows_, parts_for_threads(task_count(), rows_ / least)), kTileRows);
  }

  Panels pack_block(const Operands& operands, const QuantizedBlock& block, float* buffer) const {
    const QuantizedMatrix* right = product_.quantized_right;
    if (right == nullptr) {
      return pack_right(operands.right.from(block.first_row, block.first_column), block.rows,
                        block.columns, buffer);
    }
    constexpr int64_t kWidth = 4 * kMostLanes;  // Whole panels on every instruction set.
    const Scratch<float> floats(dequantized_size(*right, block.rows, kWidth));
    for (int64_t column = 0; column < block.columns; column += kWidth) {
      const QuantizedBlock part{block.first_row, block.first_column + column, block.rows,
                                std::min(kWidth, block.columns - column)};
      pack_right(dequantize(*right, part, floats.data()), part.rows, part.columns,
                 buffer + column * block.rows);
    }
    return packed_panels(buffer, block.rows);
  }

  void run_rectangle(const Operands& operands, int64_t first_row, int64_t first_column) const {
    const int64_t rows = std::min(rows_, product_.rows - first_row);
    const int64_t columns = std::min(columns_, product_.columns - first_column);
    const int64_t row_step = even_piece(rows, tuning().streamed_rows, kTileRows);
    const int64_t offset = operands.offset + first_row * product_.columns + first_column;

    const bool staged = must_stage_left(product_.left, product_.rows * product_.depth);
    const bool direct = result_.holds_sums();
    // With one block of depth, sums are finished as they come, and their memory serves again.
    const bool transient = !direct && product_.depth <= depth_;
    const int64_t stride = direct ? product_.columns : padded_stride(columns);
    const Scratch<float> left_buffer(staged ? staged_left_size(row_step, depth_) : 0);
    const Scratch<float> right_buffer(packed_right_size(depth_, columns));
    const Scratch<float> sums_buffer(direct ? 0 : (transient ? row_step : rows) * stride);
    float* sums = direct ? static_cast<float*>(result_.data) + offset : sums_buffer.data();

    for (int64_t k = 0; k == 0 || k < product_.depth; k += depth_) {
      BlockProduct block{.columns = columns,
                         .depth = std::min(depth_, product_.depth - k),
                         .sums_stride = stride,
                         .accumulate = k > 0};
      block.right =
          pack_block(operands, {k, first_column, block.depth, columns}, right_buffer.data());
      for (int64_t row = 0; row < rows; row += row_step) {
        block.rows = std::min(row_step, rows - row);
        block.left = operands.left.from(first_row + row, k);
        if (staged) {
          block.left = stage_left(block.left, block.rows, block.depth, left_buffer.data());
        }
        if (staged && row + row_step < rows) {
          block.upcoming = memory_of(operands.left.from(first_row + row + row_step, k),
                                     std::min(row_step, rows - row - row_step), block.depth);
        } else if (product_.quantized_right == nullptr) {
          block.upcoming =
              memory_of(operands.right.from(k + block.depth, first_column),
                        std::min(depth_, product_.depth - k - block.depth), columns,
                        staged ? 0 : row / row_step, staged ? 1 : ceil_div(rows, row_step));
        }
        block.sums = transient ? sums : sums + row * stride;
        if (k + depth_ < product_.depth) {
          multiply(block);
          continue;
        }
        multiply_and_finish(block,
                            {.sums = block.sums,
                             .sums_stride = stride,
                             .rows = block.rows,
                             .columns = columns,
                             .offset = offset + row * product_.columns,
                             .stride = product_.columns,
                             .first_row_bias = first_row + row,
                             .first_column_bias = first_column},
                            result_);
      }
    }
  }

  const Gemm& product_;
  const Destination& result_;
  bool threaded_;
  int64_t depth_;    ///< Of a block.
  int64_t rows_;     ///< Of a task.
  int64_t columns_;  ///< Of a task.
};

/// Whether the processor's dot products of bfloat16 take a product that is not thin.
bool stays_bfloat16(const Gemm& product) {
  return product.left.dtype == DType::BFloat16 && product.right.dtype == DType::BFloat16 &&
         product.left.column_stride == 1 && product.batch.product() == 1 && product.depth > 0 &&
         has_bfloat16_dots();
}

Convolution convolution_for(const Gemm& product) {
  return as_convolution(product.rows, product.depth, product.columns, product.left.dtype,
                        product.left.row_stride);
}

void run_packed(const Gemm& product, const float* packed, const Destination& result) {
  if (stays_bfloat16(product)) {
    convolve_bfloat16(convolution_for(product), product.left.data,
                      reinterpret_cast<const Word*>(packed), result);
    return;
  }
  multiply_on_pool(product.rows, product.left,
                   {packed, product.depth, product.columns, product.right.dtype}, result,
                   product.columns);
}

/// Whether to pack all of a right operand that does not come packed, and not a block in each task.
bool packs_whole(const Gemm& product, int64_t floats) {
  const bool is_small =
      floats <= 2 * tuning().first_level_floats && product.rows >= product.columns;
  return floats > 0 && (is_small || stays_bfloat16(product));
}

/// Whether setting a product up would take longer than computing it, many times over.
bool is_tiny_batch(const Gemm& product) {
  return product.batch.product() > 1 &&
         std::max({product.rows, product.columns, product.depth}) <= kMostLanes;
}

/// Computes the matrices [begin, end) of a tiny batch, and finishes them several at a time.
void run_tiny_matrices(const Gemm& product, const Destination& result, int64_t begin, int64_t end) {
  constexpr int64_t kSquare = kMostLanes * kMostLanes;
  const int64_t bundle = result.epilogue.row_bias != nullptr ? 1 : 16;
  const Scratch<float> memory((2 + bundle) * kSquare);
  float* left = memory.data();
  float* right = left + kSquare;
  float* sums = right + kSquare;
  BlockProduct block{.rows = product.rows,
                     .columns = round_up(product.columns, vector_lanes()),
                     .depth = product.depth,
                     .right = {right, kMostLanes},
                     .sums_stride = kMostLanes};
  Dims position = unravel(begin, product.batch);
  for (int64_t first = begin; first < end; first += bundle) {
    const int64_t count = std::min(bundle, end - first);
    for (int64_t i = 0; i < count; ++i, advance(position, product.batch)) {
      block.left = product.left.shifted(dot(position, product.left_batch_strides));
      if (is_half(block.left.dtype)) {
        widen(block.left, product.rows, product.depth, left, kMostLanes);
        block.left = float_rows(left, kMostLanes);
      }
      widen(product.right.shifted(dot(position, product.right_batch_strides)), product.depth,
            product.columns, right, kMostLanes);
      block.sums = sums + i * product.rows * kMostLanes;
      multiply(block);
    }
    finish({sums, kMostLanes, count * product.rows, product.columns,
            first * product.rows * product.columns, product.columns},
           result);
  }
}

bool is_thin(const Gemm& product) { return has_few_rows(product) || has_few_columns(product); }

}  // namespace

void gemm(const Gemm& product, const Destination& result) {
  if (product.rows == 0 || product.columns == 0 || product.batch.product() == 0) return;
  if (is_tiny_batch(product)) {
    parallel_for(product.batch.product(), 64, [&](int64_t begin, int64_t end) {
      run_tiny_matrices(product, result, begin, end);
    });
  } else if (is_thin(product)) {
    ThinGemm(product, result).run();
  } else if (product.packed_right != nullptr) {
    run_packed(product, product.packed_right, result);
  } else if (const int64_t floats = packed_gemm_right_size(product); packs_whole(product, floats)) {
    const Scratch<float> packed(floats);
    pack_gemm_right(product, packed.data());
    run_packed(product, packed.data(), result);
  } else {
    BlockedGemm(product, result).run();
  }
}

int64_t packed_gemm_right_size(const Gemm& product) {
  if (product.batch.product() != 1 || is_thin(product) || product.quantized_right != nullptr)
    return 0;
  if (stays_bfloat16(product)) return packed_narrow_size(convolution_for(product));
  return packed_right_size(product.depth, product.columns) / (is_half(product.right.dtype) ? 2 : 1);
}

void pack_gemm_right(const Gemm& product, float* packed) {
  const Matrix& right = product.right;
  if (!stays_bfloat16(product)) {
    return pack_matrix(right, product.depth, product.columns, packed, right.dtype);
  }
  pack_narrow_filters(convolution_for(product),
                      {right.data, right.dtype, right.column_stride, right.row_stride},
                      reinterpret_cast<Word*>(packed));
}

}  // namespace uncanny::kernels
