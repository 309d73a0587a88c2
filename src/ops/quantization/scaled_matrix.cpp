#include "ops/quantization/scaled_matrix.h"

#include <algorithm>

#include "base/integer_math.h"
#include "base/parallel.h"
#include "base/scratch.h"
#include "kernels/elementwise/convert.h"
#include "kernels/matmul/gemm.h"
#include "ops/quantization/microscaling.h"
#include "ops/quantization/quantize.h"

namespace uncanny::ops {
namespace {

/// Moves each pair of scales from a last axis of 2 into the inner axis.
Tensor unpaired(const Tensor& scales, int64_t inner) {
  require(scales.shape[-1] == 2, "{} must end in an axis of 2, but has shape {}", name_of(scales),
          scales.shape);
  const Dims matrix = scales.shape.slice(0, -1);
  return scales.move_axis(-1, inner).reshape(matrix.with(inner, 2 * matrix[inner]));
}

}  // namespace

ScaledMatrix ScaledMatrix::left(const Tensor& values, const Tensor& scales, int64_t block_rows,
                                int64_t block_depth) {
  return {values, scales, -1, {block_rows, block_depth}};
}

ScaledMatrix ScaledMatrix::right(const Tensor& values, const Tensor& scales, int64_t block_depth,
                                 int64_t block_columns) {
  return {values, scales, -2, {block_depth, block_columns}};
}

ScaledMatrix::ScaledMatrix(const Tensor& values, Tensor scales, int64_t inner, Dims block) {
  require_rank(values, 2, 8);
  require(is_signed_tiny_float(values.dtype),
          "{} must be of a signed floating type of 8 or 4 bits, but is {}", name_of(values),
          values.dtype);
  is_transposed_ = values.strides[-2] == 1 && values.strides[-1] != 1;
  values_ = as_given(values);
  if (!scales.defined()) return;

  require_dtype(scales, {DType::Float8E8M0, DType::Float32, DType::BFloat16, DType::Float16});
  require_rank(scales, 2, 9);
  const Tensor given = scales;
  const bool is_mx = scales.dtype == DType::Float8E8M0;
  if (is_mx && scales.rank() > 2) scales = unpaired(scales, inner);
  if (is_mx && block[inner] == 0) block[inner] = kMxBlock;
  for (const int64_t axis : {-2, -1}) {
    const int64_t length = values.shape[axis];
    const int64_t count = scales.shape[axis];
    if (block[axis] == 0) block[axis] = count > 0 && length > count ? length / count : 1;
    const int64_t needed = ceil_div(length, block[axis]);
    require(count == needed || (is_mx && axis == inner && count == round_up(needed, 2)),
            "{} must have {} scales for blocks of {} along axis {} of shape {}, but has shape {}",
            name_of(given), needed, block[axis], axis, values.shape, given.shape);
  }
  scales_ = dense(as_given(scales), DType::Float32);
  scales_ = scales_.expand(join(values.shape.slice(0, -2), scales_.shape.slice(-2)));
  block_ = is_transposed_ ? Dims{block[1], block[0]} : block;
}

void ScaledMatrix::widen(const Frame& frame, float* out) const {
  const kernels::Converter to_float(values_.dtype, DType::Float32);
  const Dims lines = values_.shape.slice(0, -1);
  const int64_t width = values_.shape[-1];
  parallel_for(lines.product(), grain_for(width), [&](int64_t first, int64_t last) {
    for (int64_t line = first; line < last; ++line) {
      Dims position = unravel(line, lines);
      float* row = out + line * width;
      to_float(frame.in<uint8_t>(values_) + dot(position, values_.strides), values_.strides[-1],
               row, 1, width);
      if (!scales_.defined()) continue;
      position[-1] /= block_[0];
      const float* scale = frame.in<float>(scales_) + dot(position, scales_.strides);
      const int64_t run = block_[1];
      if (run == 1) {
        for (int64_t i = 0; i < width; ++i) row[i] *= scale[i];
        continue;
      }
      for (int64_t start = 0; start < width; start += run) {
        const float factor = *scale++;
        for (int64_t i = start; i < std::min(start + run, width); ++i) row[i] *= factor;
      }
    }
  });
}

Tensor ScaledMatrix::real() const {
  const Tensor result = empty(values_.shape, DType::Float32);
  step(tensors(), {result}, [matrix = *this, result](const Frame& frame) {
    matrix.widen(frame, frame.out<float>(result));
  });
  return as_given(result);
}

void ScaledMatrix::multiply(const Frame& frame, const kernels::Matrix& left, int64_t rows,
                            const kernels::Destination& result) const {
  const Scratch<float> widened(values_.numel());
  widen(frame, widened.data());
  const int64_t width = values_.shape[1];
  const kernels::Matrix right{widened.data(), DType::Float32, is_transposed_ ? 1 : width,
                              is_transposed_ ? width : 1};
  kernels::gemm({rows, shape()[1], shape()[0], left, right}, result);
}

}  // namespace uncanny::ops
