// The types for max pools that give no indices, and their gradients.

#include "ops/pooling/pool_attributes.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

/// The gradients are not told where the maxima were, and find them again.
Tensor gradient_of(const Tensor& planes, const Tensor& gradient, const PoolWindow& window) {
  const Tensor indices = max_pool(planes, window).indices;
  require_shape(gradient, indices.shape);
  return max_pool_backward(gradient, indices, planes.shape.slice(-window.rank()));
}

}  // namespace

OP_TYPE(MaxPool, (In, x), (Out, y), (DimList, ksize), (DimList, strides),
        (Choice, padding, "VALID SAME"), (Choice, data_format, "NHWC NCHW"),
        (Like, MaxPool2dWithIndices)) {
  const PoolLayout layout(data_format);
  const Tensor planes = layout.planes(x);
  return layout.restored(max_pool_values(planes, layout.window(planes, ksize, strides, padding)));
}

/// x1 and x2 are the pool's input and output.
OP_TYPE(MaxPoolGrad, (In, x1), (Ignored<In>, x2), (In, grad), (Out, y), (DimList, ksize),
        (DimList, strides), (Choice, padding, "VALID SAME"), (Choice, data_format, "NHWC NCHW")) {
  const PoolLayout layout(data_format);
  const Tensor planes = layout.planes(x1);
  const PoolWindow window = layout.window(planes, ksize, strides, padding);
  return layout.restored(gradient_of(planes, layout.planes(grad), window));
}

/// It does not inherit the rules of aclnn's max pools: onnxruntime sends it float64, and also pools
/// of one and three dimensions.
OP_TYPE(MaxPoolV3, (In, x), (Out, y), (DimList, ksize), (DimList, strides),
        (Choice, padding_mode, "CALCULATED VALID SAME"), (DimList, pads, {0, 0, 0, 0}),
        (Choice, data_format, "NCHW NHWC"), (Flag, global_pooling, false),
        (Flag, ceil_mode, false)) {
  const PoolLayout layout = PoolLayout(data_format).with_rank_of(x.shape);
  const Tensor planes = layout.planes(x);
  const PoolWindow window =
      global_pooling ? layout.whole(planes)
                     : layout.window(planes, ksize, strides, padding_mode, pads, ceil_mode);
  return layout.restored(max_pool_values(planes, window));
}

OP_TYPE(MaxPool3D, (In, x), (ShapedOut, y), (DimList, ksize), (DimList, strides),
        (Choice, padding, "VALID SAME CALCULATED"), (DimList, pads, {0, 0, 0, 0, 0, 0}),
        (DimList, dilation, {1, 1, 1, 1, 1}), (Int, ceil_mode, 0),
        (Choice, data_format, "NDHWC NCDHW"), (Rules, obey, "MaxPool3dWithArgmax")) {
  const PoolLayout layout(data_format);
  const Tensor planes = layout.planes(x);
  const PoolWindow window =
      layout.window(planes, ksize, strides, padding, pads, ceil_mode != 0, dilation);
  obey({{"self", x}, {"dilation", window.dilation}});
  Tensor pooled = layout.restored(max_pool_values(planes, window));
  // For ceil_mode torch_npu also lengthens the pads, as if there were no dilation. That can add a
  // last window, which its output has no room for.
  if (ceil_mode == 0 || !y || y->size() != pooled.rank() || window.dilation.product() == 1) {
    return pooled;
  }
  for (int axis = 0; axis < pooled.rank(); ++axis) {
    if (ksize.size() == pooled.rank() && ksize[axis] > 1 && pooled.shape[axis] == (*y)[axis] + 1) {
      pooled = pooled.narrow(axis, 0, (*y)[axis]);
    }
  }
  return pooled;
}

OP_TYPE(MaxPool3DGrad, (In, orig_x), (Ignored<In>, orig_y), (In, grads), (Out, y), (DimList, ksize),
        (DimList, strides), (Choice, padding, "SAME VALID CALCULATED"), (DimList, pads),
        (Choice, data_format, "NDHWC NCDHW")) {
  const PoolLayout layout(data_format);
  const Tensor planes = layout.planes(orig_x);
  const Tensor gradient = layout.planes(grads);
  // Only the shape of the gradient tells whether the pool had ceil_mode.
  PoolWindow window = layout.window(planes, ksize, strides, padding, pads, true);
  window.ceil_mode = window.ceil_mode && window.output_sizes(planes) == gradient.shape.slice(-3);
  return layout.restored(gradient_of(planes, gradient, window));
}

}  // namespace uncanny::ops
