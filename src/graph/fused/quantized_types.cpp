// Convolutions and products whose two operands were dequantised only to be multiplied. Each scale
// and zero point has one value, but the weight's may have one for each output channel.

#include "graph/fused/epilogue.h"
#include "graph/fused/window.h"
#include "ops/quantization/integer_products.h"
#include "ops/schema/declare.h"

namespace uncanny::graph {

using namespace ops;

namespace {

Tensor scale_of_sums(const Tensor& x_scale, const Tensor& weight_scale) {
  return eval(x_scale.reshape({}) * weight_scale, DType::Float32);
}

DType stored_type(const Tensor& zero_point) {
  return zero_point.defined() ? zero_point.dtype : DType::UInt8;
}

}  // namespace

/// activation(convolution + bias) in float32. With y_scale it is quantised again, to the type of
/// y_zero_point or else to uint8. With an addend, both are then dequantised, and their sum is
/// quantised likewise by sum_scale and sum_zero_point.
OP_TYPE(QuantizedConvolution, (In, x), (In, filter), (Maybe<In>, bias), (In, x_scale),
        (Maybe<In>, x_zero_point), (In, filter_scale), (Maybe<In>, filter_zero_point),
        (Maybe<In>, y_scale), (Maybe<In>, y_zero_point), (Maybe<In>, addend),
        (Maybe<In>, addend_scale), (Maybe<In>, addend_zero_point), (Maybe<In>, sum_scale),
        (Maybe<In>, sum_zero_point), (Out, y), (DimList, strides, {}), (DimList, dilations, {}),
        (DimList, pads, {}), (Choice, auto_pad, kAutoPads), (Int, group, 1),
        (Ignored<IntList>, kernel_shape), (Choice, activation, kActivations),
        (Real, activation_low, 0), (Real, activation_high, 0), (Real, activation_slope, 0),
        (Flag, rectifies_sum, false), (Cube), (ExactFrom, x)) {
  require(!addend.defined() || y_scale.defined(), "an addend needs y_scale");
  return integer_convolution(
      {x, x_zero_point}, {filter, filter_zero_point},
      WindowAttributes{strides, dilations, pads, auto_pad}.convolution(x.shape, filter.shape,
                                                                       group),
      {.dtype = y_scale.defined() ? stored_type(y_zero_point) : DType::Float32,
       .scale = scale_of_sums(x_scale, filter_scale),
       .shift = bias,
       .activation = activation_of(activation, activation_low, activation_high, activation_slope),
       .step = y_scale,
       .zero_point = y_zero_point},
      {{addend, addend_zero_point},
       addend_scale,
       rectifies_sum,
       stored_type(sum_zero_point),
       sum_scale,
       sum_zero_point});
}

/// x1 x2 + bias in float32, where x2 is a matrix.
OP_TYPE(QuantizedProduct, (In, x1), (In, x2), (Maybe<In>, bias), (In, x1_scale),
        (Maybe<In>, x1_zero_point), (In, x2_scale), (Maybe<In>, x2_zero_point), (Out, y),
        (Flag, transpose_x2, false), (Cube), (ExactFrom, x1)) {
  require_rank(x2, 2);
  const Tensor real =
      integer_matmul({x1, x1_zero_point}, {transpose_x2 ? x2.transpose() : x2, x2_zero_point},
                     {.dtype = DType::Float32, .scale = scale_of_sums(x1_scale, x2_scale)});
  return bias.defined() ? real + bias : Expr(real);
}

}  // namespace uncanny::graph
