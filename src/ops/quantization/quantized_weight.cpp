#include "ops/quantization/quantized_weight.h"

#include <algorithm>

#include "base/integer_math.h"
#include "kernels/matmul/gemm.h"
#include "ops/core/math.h"
#include "ops/quantization/quantize.h"

namespace uncanny::ops {

Dims QuantizedWeight::shape_of(const Tensor& weight, int64_t depth) {
  require_dtype(weight, {DType::Int8, DType::Int32});
  require_rank(weight, 2, Dims::kCapacity);
  const int axis = packed_axis(weight, depth);
  return weight.shape.with(axis,
                           weight.shape[axis] * (weight.dtype == DType::Int32 ? kInt4PerWord : 1));
}

QuantizedWeight::QuantizedWeight(const Tensor& weight, int64_t depth, const Tensor& scale,
                                 const Tensor& offset, int64_t group_size, DType rounding)
    : shape_(shape_of(weight, depth)),
      stored_(weight),
      group_size_(group_size != 0 ? group_size : std::max<int64_t>(shape_[-2], 1)),
      rounding_(rounding) {
  require(group_size >= 0, "the group size must not be negative, but is {}", group_size);
  int axis = packed_axis(weight, depth);
  // A group must start at a whole byte.
  if (axis == -2 && group_size % 2 != 0) stored_ = unpack_int4(stored_, axis);
  if (stored_.dtype == DType::Int8)
    axis = stored_.strides[-2] == 1 && stored_.strides[-1] != 1 ? -2 : -1;
  if (stored_.strides[axis] != 1) stored_ = dense(stored_.transpose(axis, -1)).transpose(axis, -1);
  has_contiguous_rows_ = axis == -1;

  if (!scale.defined()) return;
  require_shape(offset, scale.shape);
  const Dims groups = shape_.with(-2, ceil_div(shape_[-2], group_size_));
  scales_ = dense(scale_values(scale).expand(groups), DType::Float32);
  if (offset.defined()) offsets_ = dense(offset.expand(groups), DType::Float32);
}

void QuantizedWeight::multiply(const Frame& frame, const kernels::Matrix& left, int64_t rows,
                               const kernels::Destination& result, const Dims& position) const {
  const int64_t size = size_of(stored_.dtype);
  const auto parameters = [&](const Tensor& all) {
    return all.defined() ? frame.in<float>(all) + dot(position, all.strides) : nullptr;
  };
  const kernels::QuantizedMatrix right{
      .data = static_cast<const char*>(frame.in(stored_)) + dot(position, stored_.strides) * size,
      .has_4_bits = stored_.dtype == DType::Int32,
      .has_contiguous_rows = has_contiguous_rows_,
      .stride = stored_.strides[has_contiguous_rows_ ? -2 : -1] * size,
      .scales = parameters(scales_),
      .offsets = parameters(offsets_),
      .parameter_stride = shape_[-1],
      .group_size = group_size_,
      .rounding = rounding_};
  kernels::gemm({.rows = rows,
                 .columns = shape_[-1],
                 .depth = shape_[-2],
                 .left = left,
                 .quantized_right = &right},
                result);
}

Tensor matmul(const Tensor& x, const QuantizedWeight& weight, const Tensor& bias, DType dtype) {
  const Dims& shape = weight.shape();
  require_rank(x, 2, Dims::kCapacity);
  require(x.shape[-1] == shape[-2],
          "{} and the weight cannot be multiplied: shapes {} and {} have inner sizes {} and {}",
          name_of(x), x.shape, shape, x.shape[-1], shape[-2]);
  const Dims own = shape.slice(0, -2);
  Dims batch = broadcast_shapes(x.shape.slice(0, -2), own);
  const Dims result_shape = join(batch, {x.shape[-2], shape[-1]});
  if (bias.defined() && (bias.numel() != shape[-1] || bias.size(-1) != shape[-1])) {
    return eval(matmul(x, weight, {}, DType::Float32) + bias.expand(result_shape), dtype);
  }

  if (own.empty()) batch = {};
  const Tensor left = own.empty() ? x.reshape({x.shape.slice(0, -1).product(), shape[-2]})
                                  : x.expand(join(batch, x.shape.slice(-2)));
  const Tensor shifts = dense(bias, DType::Float32);
  const Tensor result = empty(result_shape, dtype);
  Tensors reads = weight.tensors();
  reads.insert(reads.end(), {left, shifts});
  step(reads, {result}, [=](const Frame& frame) {
    const kernels::Matrix rows{frame.in(left), left.dtype, left.strides[-2], left.strides[-1]};
    for (int64_t i = 0; i < batch.product(); ++i) {
      const Dims at = unravel(i, batch);
      Dims position = at.slice(at.size() - own.size());
      for (int axis = 0; axis < own.size(); ++axis) position[axis] %= own[axis];
      void* target = kernels::element_at(frame.out(result), dtype, i * left.shape[-2] * shape[-1]);
      weight.multiply(frame, rows.shifted(dot(at, left.strides)), left.shape[-2],
                      {target, dtype, {.column_bias = frame.in<float>(shifts)}}, position);
    }
  });
  return result;
}

}  // namespace uncanny::ops
