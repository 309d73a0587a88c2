// ONNX's linear quantisation: real = (stored - zero point) * scale.

#include "graph/fused/window.h"
#include "ops/quantization/integer_products.h"
#include "ops/schema/declare.h"
#include "ops/shape/shape.h"

namespace uncanny::graph {

using namespace ops;

namespace {

/// A scale or a zero point, for the tensor, along an axis or by blocks, against this shape.
Expr parameter(const Tensor& values, const Dims& shape, int64_t given_axis, int64_t block) {
  checked_length(block, "block_size");
  if (!values.defined()) return 0;
  if (values.numel() == 1) return values.reshape({});
  const int64_t axis = existing_axis(given_axis, shape);
  if (block == 0) return along(values, axis, shape.size());
  return repeat_interleave(values, block, axis).narrow(axis, 0, shape[axis]);
}

Expr quantised(const Expr& steps, const Expr& zero_point, DType dtype) {
  require(is_integer(dtype), "quantising to {} is not supported", dtype);
  const Expr shifted = round(steps) + cast(zero_point, DType::Float32);
  return cast(clamp(shifted, lowest_of(dtype), highest_of(dtype)), dtype);
}

/// An operand's scale, which may vary along an axis of the sums.
Expr scale_of(const Tensor& values, int64_t axis, const Tensor& sums) {
  return cast(values.rank() > 1 ? values : along(values, axis, sums.rank()), DType::Float32);
}

Expr requantised(const Tensor& sums, const Expr& factor, const Tensor& scale, const Tensor& zero) {
  return quantised(sums * (factor / scale_of(scale, 0, sums)), along(zero, 0, sums.rank()),
                   zero.dtype);
}

}  // namespace

/// saturate is for 8-bit floats. The division is in float32 unless `precision` is given.
OP_TYPE(OnnxQuantizeLinear, (Lazy, x), (In, y_scale), (Maybe<In>, y_zero_point), (Out, y),
        (Int, axis, 1), (Int, block_size, 0), (ElementType, output_dtype, DType::UInt8),
        (Maybe<ElementType>, precision), (Ignored<Flag>, saturate, true), (ExactFrom, y_scale)) {
  const Expr scale = parameter(y_scale, x.shape(), axis, block_size);
  const Expr steps = precision ? cast(cast(x, *precision) / cast(scale, *precision), *precision)
                               : cast(x, DType::Float32) / scale;
  return quantised(steps, parameter(y_zero_point, x.shape(), axis, block_size),
                   y_zero_point.defined() ? y_zero_point.dtype : output_dtype);
}

OP_TYPE(OnnxDequantizeLinear, (Lazy, x), (In, x_scale), (Maybe<In>, x_zero_point), (Out, y),
        (Int, axis, 1), (Int, block_size, 0), (Maybe<ElementType>, output_dtype), (ExactFrom, x)) {
  // Floats hold the differences of 16-bit integers, and have the faster loops.
  const Expr stored = size_of(x.dtype()) <= 2 && is_integer(x.dtype()) ? cast(x, DType::Float32)
                                                                       : cast(x, DType::Int64);
  const Expr steps = stored - parameter(x_zero_point, x.shape(), axis, block_size);
  return cast(cast(steps, DType::Float32) * parameter(x_scale, x.shape(), axis, block_size),
              output_dtype.value_or(x_scale.dtype));
}

OP_TYPE(OnnxDynamicQuantizeLinear, (In, x), (Out, y), (Out, y_scale), (Out, y_zero_point)) {
  const Tensor low = eval(minimum(amin(x, all_axes(x)), 0));
  const Expr width = maximum(amax(x, all_axes(x)), 0) - low;
  const Tensor scale = eval(where(width == 0, 1, width / 255));
  const Tensor zero_point = eval(quantised(-low / scale, 0, DType::UInt8));
  return {quantised(cast(x, DType::Float32) / scale, zero_point, DType::UInt8), scale, zero_point};
}

// A card has quantised products of 8-bit integers, so these inherit no rule of the plain ones.

OP_TYPE(OnnxMatMulInteger, (In, a), (In, b), (Maybe<In>, a_zero_point), (Maybe<In>, b_zero_point),
        (Out, y)) {
  return integer_matmul({a, a_zero_point}, {b, b_zero_point});
}

OP_TYPE(OnnxQLinearMatMul, (In, a), (In, a_scale), (In, a_zero_point), (In, b), (In, b_scale),
        (In, b_zero_point), (In, y_scale), (In, y_zero_point), (Out, y), (ExactFrom, a)) {
  const Tensor sums = integer_matmul({a, a_zero_point}, {b, b_zero_point});
  return requantised(sums, scale_of(a_scale, -2, sums) * scale_of(b_scale, -1, sums), y_scale,
                     y_zero_point);
}

OP_TYPE(OnnxConvInteger, (In, x), (In, w), (Maybe<In>, x_zero_point), (Maybe<In>, w_zero_point),
        (Out, y), (DimList, strides, {}), (DimList, dilations, {}), (DimList, pads, {}),
        (Choice, auto_pad, kAutoPads), (Int, group, 1), (Ignored<IntList>, kernel_shape)) {
  const WindowAttributes window{strides, dilations, pads, auto_pad};
  return integer_convolution({x, x_zero_point}, {w, w_zero_point},
                             window.convolution(x.shape, w.shape, group));
}

OP_TYPE(OnnxQLinearConv, (In, x), (In, x_scale), (In, x_zero_point), (In, w), (In, w_scale),
        (In, w_zero_point), (In, y_scale), (In, y_zero_point), (Maybe<In>, bias), (Out, y),
        (DimList, strides, {}), (DimList, dilations, {}), (DimList, pads, {}),
        (Choice, auto_pad, kAutoPads), (Int, group, 1), (Ignored<IntList>, kernel_shape),
        (ExactFrom, x)) {
  const WindowAttributes window{strides, dilations, pads, auto_pad};
  const Tensor scale =
      eval(cast(x_scale.reshape({}), DType::Float32) * w_scale / y_scale.reshape({}));
  return integer_convolution(
      {x, x_zero_point}, {w, w_zero_point}, window.convolution(x.shape, w.shape, group),
      {.dtype = y_zero_point.dtype, .bias = bias, .scale = scale, .zero_point = y_zero_point});
}

}  // namespace uncanny::graph
