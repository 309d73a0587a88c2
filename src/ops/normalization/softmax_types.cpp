// The types for softmax.

#include "ops/normalization/softmax.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {

OP_TYPE(SoftmaxV2, (In, x), (Out, y), (DimList, axes, {-1}), (Flag, half_to_float, false)) {
  return softmax(half_to_float && is_half(x.dtype) ? widened(x) : x, only_axis(axes));
}

OP_TYPE(LogSoftmaxV2, (In, logits), (Out, logsoftmax), (DimList, axes, {-1})) {
  return log_softmax(logits, only_axis(axes));
}

OP_TYPE(SoftmaxGrad, (In, softmax), (In, grad_softmax), (Out, grad_x), (DimList, axes, {-1})) {
  return softmax_backward(grad_softmax, softmax, only_axis(axes));
}

/// x is the result of the forward type.
OP_TYPE(LogSoftmaxGrad, (In, grad), (In, x), (Out, y), (DimList, axis, {-1})) {
  return log_softmax_backward(grad, x, only_axis(axis));
}

OP_TYPE(ScaledMaskedSoftmax, (In, x), (Maybe<In>, mask), (Out, y), (Real, scale, 1),
        (Flag, fixed_triu_mask, false)) {
  return cast(masked_softmax(x, mask, scale, fixed_triu_mask), x.dtype);
}

OP_TYPE(ScaledMaskedSoftmaxGrad, (In, y_grad), (In, y), (Maybe<In>, mask), (Out, x_grad),
        (Real, scale, 1), (Flag, fixed_triu_mask, false)) {
  return cast(masked_softmax_backward(y_grad, y, mask, scale, fixed_triu_mask), y_grad.dtype);
}

OP_TYPE(MaskedSoftmaxWithRelPosBias, (In, x), (Maybe<In>, atten_mask), (In, relative_pos_bias),
        (Out, y), (Real, scale_value, 1), (Ignored<Int>, inner_precision_mode, 0)) {
  return cast(window_softmax(x, atten_mask, relative_pos_bias, scale_value), x.dtype);
}

}  // namespace uncanny::ops
