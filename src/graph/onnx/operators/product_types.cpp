// ONNX's convolutions and products, other than those that take an epilogue.

#include "graph/fused/window.h"
#include "ops/indexing/indexing.h"
#include "ops/matmul/matmul.h"
#include "ops/resampling/grid_sample.h"
#include "ops/schema/declare.h"

namespace uncanny::graph {

using namespace ops;

OP_TYPE(OnnxConvTranspose, (In, x), (In, w), (Maybe<In>, bias), (Out, y), (DimList, strides, {}),
        (DimList, dilations, {}), (DimList, pads, {}), (Choice, auto_pad, kAutoPads),
        (Int, group, 1), (DimList, output_padding, {}), (DimList, output_shape, {}),
        (Ignored<IntList>, kernel_shape), (Cube), (ExactFrom, bias),
        (Like, Convolution, "input weight")) {
  const WindowAttributes window{strides, dilations, pads, auto_pad};
  return convolution(
      x, w, window.transposed_convolution(x.shape, w.shape, group, output_padding, output_shape),
      {.bias = bias});
}

/// Each tap samples the input at its own place in the window, moved by its offset. The samples
/// become channels, and a convolution of size one does the rest.
OP_TYPE(OnnxDeformConv, (In, x), (In, w), (In, offset), (Maybe<In>, bias), (Maybe<In>, mask),
        (Out, y), (DimList, strides, {}), (DimList, dilations, {}), (DimList, pads, {}),
        (Int, group, 1), (Int, offset_group, 1), (Ignored<IntList>, kernel_shape), (Cube),
        (ExactFrom, offset), (Like, Convolution, "input weight")) {
  const PoolWindow window =
      WindowAttributes{strides, dilations, pads}.over(x.shape.slice(2), w.shape.slice(2));
  const int rank = window.rank();
  const Dims outputs =
      convolution_shape(x.shape, w.shape, convolution_over(window, group)).slice(2);
  const int64_t batch = x.shape[0];
  const int64_t channels = x.shape[1];
  const int64_t taps = window.kernel.product();
  require(channels % checked_length(offset_group, "offset_group", 1) == 0,
          "offset_group must divide the {} channels, but is {}", channels, offset_group);
  require_shape(offset, join({batch, offset_group * taps * rank}, outputs));
  require_shape(mask, join({batch, offset_group * taps}, outputs));

  // Each group of channels is an image, with its points as [kernel..., outputs...].
  const int64_t images = batch * offset_group;
  const Tensor moves = offset.reshape(join(join({images}, window.kernel), join({rank}, outputs)));
  Tensors coordinates;
  for (int axis = rank - 1; axis >= 0; --axis) {
    const Expr place = positions(window.kernel[axis], axis, 2 * rank) * window.dilation[axis] +
                       positions(outputs[axis], rank + axis, 2 * rank) * window.stride[axis] -
                       window.before[axis];
    const Tensor move = widened(moves.select(1 + rank, axis));
    coordinates.push_back(eval(move + place, move.dtype));
  }
  const Dims grid_shape = join({images}, outputs.with(0, taps * outputs[0]));
  const Tensor planes =
      widened(x).reshape(x.shape.with(0, images).with(1, channels / offset_group));
  Expr samples = grid_sample(planes, stack(coordinates, -1).reshape(join(grid_shape, {rank})),
                             {.in_pixels = true});
  if (mask.defined()) samples = samples * mask.reshape(grid_shape).unsqueeze(1);
  return convolution(eval(samples, x.dtype).reshape({batch, channels * taps, outputs.product()}),
                     w.reshape({w.shape[0], w.shape[1] * taps, 1}), {.groups = group},
                     {.bias = bias})
      .reshape(join({batch, w.shape[0]}, outputs));
}

OP_TYPE(OnnxCausalConvWithState, (In, x), (In, weight), (Maybe<In>, bias), (Maybe<In>, past_state),
        (Out, output), (Out, present_state), (Choice, activation, "none silu swish"),
        (Int, dilation, 1), (Cube), (ExactFrom, bias), (Like, Convolution, "input weight")) {
  require_rank(x, 3);
  require_rank(weight, 3);
  const int64_t history = (checked_length(weight.shape[2], "the kernel size", 1) - 1) *
                          checked_length(dilation, "dilation", 1);
  const Tensor past = past_state.defined() ? past_state : zeros(x.shape.with(2, history), x.dtype);
  require_shape(past, x.shape.with(2, history));
  const Tensor whole = cat({dense(past, x.dtype), x}, 2);
  Epilogue epilogue{.bias = bias};
  if (activation != "none") epilogue.activation.kind = Activation::Kind::Silu;
  const ConvolutionOptions options{.dilation = {dilation}, .groups = x.shape[1]};
  return {x.numel() == 0 ? x : convolution(whole, weight, options, epilogue),
          whole.narrow(2, x.shape[2], history)};
}

/// Every token is multiplied by every group, and the selected products are kept.
OP_TYPE(OnnxGroupedMatMul, (In, input), (In, weights), (In, group_indices), (Maybe<In>, bias),
        (Out, output), (Flag, transB, false), (Cube), (ExactFrom, group_indices),
        (Like, Matmul, "self")) {
  require_rank(input, 2);
  require_rank(weights, 3);
  require_rank(group_indices, 2);
  const Tensor products = matmul(input, transB ? weights.transpose() : weights,
                                 {.bias = bias.defined() ? bias.unsqueeze(1) : Tensor{}});
  return Selection::slices(products.transpose(0, 1), 1, group_indices, Negatives::Fault, 1).read();
}

}  // namespace uncanny::graph
