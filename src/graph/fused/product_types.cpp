// Convolutions and matrix products, with the elementwise work that fusion moves into them.

#include "graph/fused/algorithms.h"
#include "graph/fused/epilogue.h"
#include "graph/fused/layout.h"
#include "graph/fused/window.h"
#include "ops/matmul/matmul.h"
#include "ops/schema/declare.h"

namespace uncanny::graph {

using namespace ops;

namespace {

bool broadcasts_to(const Tensor& tensor, const Dims& shape) {
  return !tensor.defined() || broadcast_shapes(tensor.shape, shape) == shape;
}

Dims product_shape(const Dims& a, const Dims& b) {
  Dims shape = broadcast_shapes(a.slice(0, -2), b.slice(0, -2));
  if (a.size() > 1) shape.push_back(a[-2]);
  if (b.size() > 1) shape.push_back(b[-1]);
  return shape;
}

Tensor transposed_if(bool transposes, const Tensor& x) {
  return transposes && x.rank() > 1 ? x.transpose() : x;
}

}  // namespace

/// activation(convolution + bias + residual), with the attributes of ONNX's Conv.
OP_TYPE(FusedConvolution, (Lazy, x), (In, filter), (Maybe<In>, bias), (Maybe<In>, residual),
        (Out, y), (DimList, strides, {}), (DimList, dilations, {}), (DimList, pads, {}),
        (Choice, auto_pad, kAutoPads), (Int, group, 1), (Ignored<IntList>, kernel_shape),
        (Choice, activation, kActivations), (Real, activation_low, 0), (Real, activation_high, 0),
        (Real, activation_slope, 0), (Text, _algorithm, ""), (Text, _layout, ""),
        (IntList, _place, {}), (Cube), (ExactFrom, bias), (Like, Convolution, "input weight")) {
  ConvolutionOptions options = WindowAttributes{strides, dilations, pads, auto_pad}.convolution(
      x.shape(), filter.shape, group);
  options.channels_last = _layout == kChannelsLast;
  options.place = Place::from_list(_place);
  for (const Algorithm& algorithm : kAlgorithms) {
    if (_algorithm == algorithm.name) options.winograd_side = algorithm.winograd_side;
  }
  Epilogue epilogue{
      .bias = bias,
      .residual = residual,
      .activation = activation_of(activation, activation_low, activation_high, activation_slope)};
  if (broadcasts_to(residual, convolution_shape(x.shape(), filter.shape, options))) {
    return convolution(x, filter, options, epilogue);
  }
  const Tensor sums = convolution(x, filter, options, {.bias = bias});
  epilogue.bias = {};
  return cast(apply_epilogue(epilogue, sums), sums.dtype);
}

/// A depthwise convolution between two 1 x 1 ones, either of which may be left out. Each has a bias
/// and an activation, and the last may add a residual of its result's shape before that.
OP_TYPE(DepthwiseChain, (In, x), (In, filter), (Maybe<In>, expansion_filter),
        (Maybe<In>, projection_filter), (Maybe<In>, bias), (Maybe<In>, expansion_bias),
        (Maybe<In>, projection_bias), (Maybe<In>, residual), (Out, y), (DimList, strides, {}),
        (DimList, dilations, {}), (DimList, pads, {}), (Choice, auto_pad, kAutoPads),
        (Choice, activation, kActivations), (Real, activation_low, 0), (Real, activation_high, 0),
        (Real, activation_slope, 0), (Choice, expansion_activation, kActivations),
        (Real, expansion_activation_low, 0), (Real, expansion_activation_high, 0),
        (Real, expansion_activation_slope, 0), (Choice, projection_activation, kActivations),
        (Real, projection_activation_low, 0), (Real, projection_activation_high, 0),
        (Real, projection_activation_slope, 0), (Text, _layout, ""), (Cube), (ExactFrom, bias),
        (Like, Convolution, "input weight")) {
  require(projection_filter.defined() || !residual.defined(), "a residual needs a projection");
  const Dims expanded =
      expansion_filter.defined() ? convolution_shape(x.shape, expansion_filter.shape, {}) : x.shape;
  require(expanded.size() >= 3, "x must have at least 3 dimensions, but has shape {}", x.shape);
  ConvolutionOptions options = WindowAttributes{strides, dilations, pads, auto_pad}.convolution(
      expanded, filter.shape, expanded[1]);
  options.channels_last = _layout == kChannelsLast;
  const PointwiseLayer expansion{
      expansion_filter,
      {.bias = expansion_bias,
       .activation = activation_of(expansion_activation, expansion_activation_low,
                                   expansion_activation_high, expansion_activation_slope)}};
  const PointwiseLayer projection{
      projection_filter,
      {.bias = projection_bias,
       .residual = residual,
       .activation = activation_of(projection_activation, projection_activation_low,
                                   projection_activation_high, projection_activation_slope)}};
  return depthwise_chain(
      x, expansion, filter, options,
      {.bias = bias,
       .activation = activation_of(activation, activation_low, activation_high, activation_slope)},
      projection);
}

/// activation(alpha * x1 x2 + beta * bias + residual). With `no_batches`, x2 must be a matrix.
OP_TYPE(FusedProduct, (In, x1), (In, x2), (Maybe<In>, bias), (Maybe<In>, residual), (Out, y),
        (Flag, transpose_x1, false), (Flag, transpose_x2, false), (Real, alpha, 1), (Real, beta, 1),
        (Flag, no_batches, false), (Choice, activation, kActivations), (Real, activation_low, 0),
        (Real, activation_high, 0), (Real, activation_slope, 0), (Cube), (ExactFrom, bias),
        (Rules, obey, "Matmul")) {
  if (no_batches) require_rank(x2, 2);
  const Tensor a = transposed_if(transpose_x1, x1);
  const Tensor b = transposed_if(transpose_x2, x2);
  obey({{"self", a}, {"mat2", b}});
  const Epilogue epilogue{
      .alpha = alpha,
      .beta = beta,
      .bias = bias,
      .residual = residual,
      .activation = activation_of(activation, activation_low, activation_high, activation_slope)};
  const Dims shape = product_shape(a.shape, b.shape);
  if (broadcasts_to(bias, shape) && broadcasts_to(residual, shape)) return matmul(a, b, epilogue);
  const Tensor sums = matmul(a, b);
  return cast(apply_epilogue(epilogue, sums), sums.dtype);
}

}  // namespace uncanny::graph
