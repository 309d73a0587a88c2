// The aclnn operators for activations and their gradients.

#include "ops/elementwise/activations.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/forms.h"
#include "ops/elementwise/unnamed_gelu.h"

namespace uncanny::ops {
namespace {

Expr hardtanh(const Tensor& x, const Scalar& low, const Scalar& high) {
  return clamp(x, fitted_to(low, x.dtype), fitted_to(high, x.dtype));
}

/// PReLU's weight, as a view that broadcasts along the channels of `x`.
Tensor channel_slopes(const Tensor& x, const Tensor& weight) {
  if (weight.numel() == 1) return weight.reshape({});
  const int64_t channels = x.rank() > 1 ? x.size(1) : 1;
  require(weight.numel() == channels,
          "weight must have 1 element or one for each of {} channels, "
          "but has shape {}",
          channels, weight.shape);
  return weight.reshape(Dims::filled(x.rank(), 1).with(1, channels));
}

}  // namespace

/// aclnnName, for the gradient of an activation that has `slope(self)`.
#define GRADIENT_BY_SLOPE(Name, slope)                          \
  ACLNN(Name, (In, gradOutput), (In, self), (Out, gradInput)) { \
    store(gradInput, gradOutput * slope(self));                 \
  }

UNARY_OPERATOR(Relu, relu)

ACLNN(Threshold, (In, self), (Number, threshold), (Number, value), (Out, out)) {
  store(out, thresholded(self, threshold, value));
}

ACLNN(InplaceThreshold, (InOut, selfRef), (Number, threshold), (Number, value)) {
  store(selfRef, thresholded(selfRef, threshold, value));
}

ACLNN(ThresholdBackward, (In, gradOutput), (In, self), (Number, threshold), (Out, out)) {
  store(out, threshold_gradient(gradOutput, self, threshold));
}

OPERATOR_WITH(LeakyRelu, Number, leaky_relu)

ACLNN(LeakyReluBackward, (In, gradOutput), (In, self), (Number, negativeSlope),
      (bool, selfIsResult), (Out, out)) {
  require(!selfIsResult || negativeSlope.real() >= 0,
          "the result of leaky_relu does not tell its gradient when negativeSlope is {}; call the "
          "out-of-place version",
          negativeSlope);
  store(out, leaky_relu_gradient(gradOutput, self, negativeSlope));
}

ACLNN(Prelu, (In, self), (In, weight), (Out, out)) {
  store(out, leaky_relu(self, channel_slopes(self, weight)));
}

ACLNN(PreluBackward, (In, gradOutput), (In, self), (In, weight), (Out, gradInput),
      (Out, gradWeight)) {
  const Tensor slopes = channel_slopes(self, weight);
  store(gradWeight, leaky_relu_slope_gradient(gradOutput, self, slopes.shape));
  store(gradInput, leaky_relu_gradient(gradOutput, self, slopes));
}

ACLNN(Elu, (In, self), (Number, alpha), (Number, scale), (Number, inputScale), (Out, out)) {
  store(out, elu(self, alpha.real(), scale.real(), inputScale.real()));
}

ACLNN(InplaceElu, (InOut, selfRef), (Number, alpha), (Number, scale), (Number, inputScale)) {
  store(selfRef, elu(selfRef, alpha.real(), scale.real(), inputScale.real()));
}

ACLNN(EluBackward, (In, gradOutput), (Number, alpha), (Number, scale), (Number, inputScale),
      (bool, isResult), (In, selfOrResult), (Out, gradInput)) {
  store(gradInput, gradOutput * elu_slope(selfOrResult, isResult, alpha.real(), scale.real(),
                                          inputScale.real()));
}

OPERATOR_WITH(Celu, Number, celu)
UNARY_OPERATOR(Selu, selu)

ACLNN(SeluBackward, (In, gradOutput), (In, result), (Out, gradInput)) {
  store(gradInput, gradOutput * selu_slope(result));
}

UNARY_OPERATOR(Sigmoid, sigmoid)

ACLNN(SigmoidBackward, (In, gradOutput), (In, output), (Out, gradInput)) {
  store(gradInput, gradOutput * conj(sigmoid_slope(output)));
}

UNARY_OPERATOR(Tanh, tanh)

ACLNN(TanhBackward, (In, gradOutput), (In, output), (Out, gradInput)) {
  store(gradInput, gradOutput * conj(tanh_slope(output)));
}

ACLNN(Silu, (In, self), (Out, out)) { store(out, silu(self)); }

GRADIENT_BY_SLOPE(SiluBackward, swish_slope)

ACLNN(Swish, (In, self), (MaybeNumber, beta), (Out, out)) {
  store(out, swish(self, beta.value_or(1).real()));
}

ACLNN(SwishBackward, (In, gradOutput), (In, self), (MaybeNumber, beta), (Out, gradInput)) {
  store(gradInput, gradOutput * swish_slope(self, beta.value_or(1).real()));
}

ACLNN(Gelu, (In, self), (Out, out)) {
  store(out, unnamed_gelu_is_tanh ? gelu_tanh(self) : gelu(self));
}

GRADIENT_BY_SLOPE(GeluBackward, (unnamed_gelu_is_tanh ? gelu_tanh_slope : gelu_slope))

ACLNN(GeluV2, (In, self), (int64_t, approximate), (Out, out)) {
  require(approximate == 0 || approximate == 1,
          "approximate must be 0 (none) or 1 (tanh), but is {}", approximate);
  store(out, approximate == 0 ? gelu(self) : gelu_tanh(self));
}

ACLNN(GeluBackwardV2, (In, gradOutput), (In, self), (Text, approximate), (Out, gradInput)) {
  require(approximate == "none" || approximate == "tanh",
          "approximate must be 'none' or 'tanh', but is '{}'", approximate);
  store(gradInput, gradOutput * (approximate == "none" ? gelu_slope(self) : gelu_tanh_slope(self)));
}

ACLNN(FastGelu, (In, self), (Out, out)) { store(out, fast_gelu(self)); }

GRADIENT_BY_SLOPE(FastGeluBackward, fast_gelu_slope)

UNARY_OPERATOR(Mish, mish)
GRADIENT_BY_SLOPE(MishBackward, mish_slope)

ACLNN(Softplus, (In, self), (Number, beta), (Number, threshold), (Out, out)) {
  store(out, softplus(self, beta.real(), threshold.real()));
}

ACLNN(SoftplusBackward, (In, gradOutput), (In, self), (Number, beta), (Number, threshold),
      (Out, gradInput)) {
  store(gradInput, softplus_gradient(gradOutput, self, beta.real(), threshold.real()));
}

ACLNN(LogSigmoid, (In, self), (Out, out)) { store(out, log_sigmoid(self)); }

// The gradient is computed from the input alone, so nothing is kept in the buffer.
ACLNN(LogSigmoidForward, (In, self), (Out, out), (MaybeOut, buffer)) {
  store(out, log_sigmoid(self));
  if (buffer.defined()) assign(buffer, 0);
}

ACLNN(LogSigmoidBackward, (In, gradOutput), (In, self), (MaybeIn, buffer), (Out, gradInput)) {
  store(gradInput, gradOutput * sigmoid(-self));
}

UNARY_OPERATOR(Hardsigmoid, hardsigmoid)

ACLNN(HardsigmoidBackward, (In, gradOutput), (In, self), (Out, out)) {
  store(out, where(abs(self) < 3, gradOutput / 6, 0));
}

UNARY_OPERATOR(Hardswish, hardswish)

// The two differ at the corners, -3 and 3.
ACLNN(HardswishBackward, (In, gradOutput), (In, self), (Out, out)) {
  store(out, where(self < -3, 0, where(self <= 3, gradOutput * (self / 3 + 0.5), gradOutput)));
}

ACLNN(HardswishBackwardV2, (In, gradOutput), (In, self), (Out, out)) {
  store(out, hardswish_gradient(gradOutput, self));
}

ACLNN(Hardtanh, (In, self), (Number, min), (Number, max), (Out, out)) {
  store(out, hardtanh(self, min, max));
}

ACLNN(InplaceHardtanh, (InOut, selfRef), (Number, min), (Number, max)) {
  store(selfRef, hardtanh(selfRef, min, max));
}

ACLNN(HardtanhBackward, (In, gradOutput), (In, self), (Number, min), (Number, max), (Out, out)) {
  store(out, hardtanh_gradient(gradOutput, self, min, max));
}

ACLNN(Hardshrink, (In, self), (Number, lambd), (Out, out)) {
  store(out, zero_within(self, lambd, self));
}

ACLNN(HardshrinkBackward, (In, gradOutput), (In, self), (Number, lambd), (Out, gradInput)) {
  store(gradInput, zero_within(self, lambd, gradOutput));
}

ACLNN(Softshrink, (In, self), (Number, lambd), (Out, out)) { store(out, softshrink(self, lambd)); }

ACLNN(SoftshrinkBackward, (In, gradOutput), (In, self), (Number, lambd), (Out, gradInput)) {
  store(gradInput, zero_within(self, lambd, gradOutput));
}

ACLNN(Glu, (In, self), (int64_t, dim), (Out, out)) { store(out, glu(self, dim)); }

ACLNN(GluBackward, (In, gradOutput), (In, self), (int64_t, dim), (Out, out)) {
  store(out, glu_gradient(gradOutput, self, dim));
}

}  // namespace uncanny::ops
