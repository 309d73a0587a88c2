// The types for average pools and their gradients.

#include "ops/pooling/pool_attributes.h"
#include "ops/pooling/window.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

constexpr PoolDivisor kWithoutPadding{.counts_padding = false};

Tensor adaptive_gradient(const Tensor& gradient, const Dims& input_shape, int rank) {
  const Tensor x = require_images(placeholder(input_shape, gradient.dtype), rank);
  return adaptive_average_pool_backward(gradient, x, rank);
}

}  // namespace

OP_TYPE(AvgPool, (In, x), (Out, y), (DimList, ksize), (DimList, strides),
        (Choice, padding, "VALID SAME"), (Choice, data_format, "NHWC NCHW"), (Like, AvgPool2d)) {
  const PoolLayout layout(data_format);
  const Tensor planes = layout.planes(x);
  const PoolWindow window = layout.window(planes, ksize, strides, padding);
  return layout.restored(average_pool(planes, window, kWithoutPadding));
}

OP_TYPE(AvgPoolGrad, (DimsIn, orig_input_shape), (In, input_grad), (Out, out_grad),
        (DimList, ksize), (DimList, strides), (Choice, padding, "VALID SAME"),
        (Choice, data_format, "NHWC NCHW"), (Like, AvgPool2dBackward)) {
  const PoolLayout layout(data_format);
  const Tensor planes = layout.planes(orig_input_shape, input_grad.dtype);
  const PoolWindow window = layout.window(planes, ksize, strides, padding);
  return layout.restored(
      average_pool_backward(layout.planes(input_grad), planes, window, kWithoutPadding));
}

/// It does not inherit aclnnAvgPool2d's rules: torch_npu sends it int8, and onnxruntime float64.
/// onnxruntime also sends it pools of one and three dimensions.
OP_TYPE(AvgPoolV2, (In, x), (Out, y), (DimList, ksize), (DimList, strides),
        (Choice, padding_mode, "CALCULATED VALID SAME"), (DimList, pads, {0, 0, 0, 0}),
        (Choice, data_format, "NCHW NHWC"), (Flag, global_pooling, false), (Flag, ceil_mode, false),
        (Flag, exclusive, true), (Int, divisor_override, 0)) {
  const PoolLayout layout = PoolLayout(data_format).with_rank_of(x.shape);
  const Tensor planes = layout.planes(x);
  const PoolWindow window =
      global_pooling ? layout.whole(planes)
                     : layout.window(planes, ksize, strides, padding_mode, pads, ceil_mode);
  return layout.restored(average_pool(planes, window, {!exclusive, divisor_override}));
}

OP_TYPE(AvgPoolV2Grad, (DimsIn, orig_input_shape), (In, input_grad), (Out, out_grad),
        (DimList, ksize), (DimList, strides), (Choice, padding_mode, "CALCULATED VALID SAME"),
        (DimList, pads, {0, 0, 0, 0}), (Choice, data_format, "NCHW NHWC"),
        (Flag, global_pooling, false), (Flag, ceil_mode, false), (Flag, exclusive, true),
        (Int, divisor_override, 0), (Like, AvgPool2dBackward)) {
  const PoolLayout layout(data_format);
  const Tensor planes = layout.planes(orig_input_shape, input_grad.dtype);
  const PoolWindow window =
      global_pooling ? layout.whole(planes)
                     : layout.window(planes, ksize, strides, padding_mode, pads, ceil_mode);
  return layout.restored(average_pool_backward(layout.planes(input_grad), planes, window,
                                               {!exclusive, divisor_override}));
}

OP_TYPE(AvgPool3D, (In, x), (Out, y), (DimList, ksize), (DimList, strides), (DimList, pads),
        (Flag, ceil_mode, false), (Flag, count_include_pad, true), (Int, divisor_override, 0),
        (Choice, data_format, "NDHWC NCDHW"), (Like, AvgPool3d)) {
  const PoolLayout layout(data_format);
  const Tensor planes = layout.planes(x);
  const PoolWindow window = layout.window(planes, ksize, strides, "CALCULATED", pads, ceil_mode);
  return layout.restored(average_pool(planes, window, {count_include_pad, divisor_override}));
}

OP_TYPE(AvgPool3DGrad, (DimsIn, orig_input_shape), (In, grads), (Out, output), (DimList, ksize),
        (DimList, strides), (DimList, pads), (Flag, ceil_mode, false),
        (Flag, count_include_pad, true), (Int, divisor_override, 0),
        (Choice, data_format, "NDHWC NCDHW"), (Like, AvgPool3dBackward)) {
  const PoolLayout layout(data_format);
  const Tensor planes = layout.planes(orig_input_shape, grads.dtype);
  const PoolWindow window = layout.window(planes, ksize, strides, "CALCULATED", pads, ceil_mode);
  return layout.restored(average_pool_backward(layout.planes(grads), planes, window,
                                               {count_include_pad, divisor_override}));
}

OP_TYPE(AdaptiveAvgPool2d, (In, x), (Out, y), (DimList, output_size)) {
  return adaptive_average_pool(x, adaptive_sizes(x, output_size, 2));
}

OP_TYPE(AdaptiveAvgPool2dGrad, (In, input_grad), (Out, output_grad), (DimList, orig_input_shape),
        (Like, AdaptiveAvgPool2dBackward)) {
  return adaptive_gradient(input_grad, orig_input_shape, 2);
}

// MindSpore brings its own kernels for these, so aclnn's rules do not hold for them.

OP_TYPE(CustAdaptiveAvgPool2D, (In, x), (Out, y), (DimList, output_size)) {
  return adaptive_average_pool(x, adaptive_sizes(x, output_size, 2));
}

OP_TYPE(CustAdaptiveAvgPool3d, (In, x), (Out, y), (DimList, output_size)) {
  return adaptive_average_pool(x, adaptive_sizes(x, output_size, 3));
}

OP_TYPE(CustAdaptiveAvgPool2DGrad, (In, input_grad), (DimsIn, orig_input_shape),
        (Out, output_grad)) {
  return adaptive_gradient(input_grad, orig_input_shape, 2);
}

OP_TYPE(CustAdaptiveAvgPool3dGrad, (In, input_grad), (DimsIn, orig_input_shape),
        (Out, output_grad)) {
  return adaptive_gradient(input_grad, orig_input_shape, 3);
}

}  // namespace uncanny::ops
