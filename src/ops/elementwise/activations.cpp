// Activations and their gradients.

#include "ops/elementwise/activations.h"

#include <cmath>
#include <numbers>

#include "kernels/elementwise/transcendental.h"
#include "ops/core/primitive.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/forms.h"
#include "ops/elementwise/unnamed_gelu.h"

namespace uncanny::ops {
namespace {

constexpr double kFastGeluBeta = 1.702;
constexpr double kSeluAlpha = 1.6732632423543772848;
constexpr double kSeluScale = 1.0507009873554804934;

/// A derivative: its double loop, and its vectorised one for floats.
template <class Function>
Expr real_slope(Function function, kernels::BlockKernel vectorised, const Expr& x) {
  return apply(primitive<double>("this gradient", function).with(vectorised), Yields::Floating,
               {x});
}

/// The derivative of x * sigmoid(u), given u and x times the derivative of u.
double gated_slope(double u, double x_times_slope) {
  const double gate = 1 / (1 + std::exp(-u));
  return gate + gate * (1 - gate) * x_times_slope;
}

Expr celu(const Expr& x, const Scalar& alpha) {
  require(!alpha.is(0), "ZeroDivisionError: alpha cannot be 0 for CELU");
  return elu(x, alpha.real(), 1, 1 / alpha.real());
}

Expr hardtanh(const Tensor& x, const Scalar& low, const Scalar& high) {
  return clamp(x, fitted_to(low, x.dtype), fitted_to(high, x.dtype));
}

/// Whether x <= threshold, which is not first rounded to a half type.
Expr at_most(const Tensor& x, const Scalar& threshold) {
  return retype(x, compute_type(x.dtype)) <= fitted_to(threshold, x.dtype);
}

Expr thresholded(const Tensor& x, const Scalar& threshold, const Scalar& value) {
  return where(at_most(x, threshold), fitted_to(value, x.dtype), x);
}

Expr zero_within(const Tensor& x, const Scalar& radius, const Expr& value) {
  return where(abs(x) <= radius, 0, value);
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

/// The first (0) or second (1) half along an axis.
Tensor half_of(const Tensor& x, int64_t axis, int which) {
  require(x.rank() > 0, "glu does not support 0-dimensional tensors");
  const int64_t length = x.size(axis);
  require(length % 2 == 0, "Halving dimension must be even, but dimension {} is size {}", axis,
          length);
  return x.narrow(axis, which * length / 2, length / 2);
}

}  // namespace

Expr leaky_relu(const Expr& x, const Expr& slope) { return where(x > 0, x, x * slope); }

Expr elu(const Expr& x, double alpha, double scale, double input_scale) {
  return where(x > 0, x * scale, expm1(x * input_scale) * (alpha * scale));
}

Expr selu(const Expr& x) { return elu(x, kSeluAlpha, kSeluScale); }

Expr softplus(const Expr& x, double beta, double threshold) {
  const Expr scaled = x * beta;
  return where(scaled > threshold, x, log1p(exp(scaled)) / beta);
}

Expr log_sigmoid(const Expr& x) { return minimum(x, 0) - log1p(exp(-abs(x))); }

Expr mish(const Expr& x) { return x * tanh(log1p(exp(x))); }

// Unlike PyTorch, a card takes integers too, and truncates the result.
Expr hardsigmoid(const Expr& x) { return cast(clamp(x + 3, 0, 6) / 6, x.dtype()); }

Expr hardswish(const Expr& x) { return x * clamp(x + 3, 0, 6) / 6; }

Expr swish(const Expr& x, double beta) { return x * sigmoid(x * beta); }

Expr fast_gelu(const Expr& x) { return swish(x, kFastGeluBeta); }

Expr gelu_slope(const Expr& x) {
  const auto slope = [](double v) {
    const double u = v / std::numbers::sqrt2;
    return std::erfc(-u) / 2 + u * std::exp(-u * u) * std::numbers::inv_sqrtpi;
  };
  return real_slope(slope, kernels::transcendental_kernels().gelu_slope, x);
}

Expr gelu_tanh_slope(const Expr& x) {
  const auto slope = [](double v) {
    constexpr double kLinear = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    constexpr double kCubic = kLinear * 0.044715;
    return gated_slope(v * (kLinear + kCubic * v * v), v * (kLinear + 3 * kCubic * v * v));
  };
  return real_slope(slope, kernels::transcendental_kernels().gelu_tanh_slope, x);
}

Expr swish_slope(const Expr& x, double beta) {
  const auto slope = [](double v) { return gated_slope(v, v); };
  return real_slope(slope, kernels::transcendental_kernels().silu_slope, x * beta);
}

Expr fast_gelu_slope(const Expr& x) { return swish_slope(x, kFastGeluBeta); }

Expr mish_slope(const Expr& x) {
  const Expr gate = tanh(log1p(exp(x)));
  return gate + x * sigmoid(x) * (1 - square(gate));
}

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
  store(out, where(at_most(self, threshold), 0, gradOutput));
}

OPERATOR_WITH(LeakyRelu, Number, leaky_relu)

ACLNN(LeakyReluBackward, (In, gradOutput), (In, self), (Number, negativeSlope),
      (bool, selfIsResult), (Out, out)) {
  require(!selfIsResult || negativeSlope.real() >= 0,
          "the result of leaky_relu does not tell its gradient when negativeSlope is {}; call the "
          "out-of-place version",
          negativeSlope);
  store(out, where(self > 0, gradOutput, gradOutput * negativeSlope));
}

ACLNN(Prelu, (In, self), (In, weight), (Out, out)) {
  store(out, leaky_relu(self, channel_slopes(self, weight)));
}

ACLNN(PreluBackward, (In, gradOutput), (In, self), (In, weight), (Out, gradInput),
      (Out, gradWeight)) {
  const Tensor slopes = channel_slopes(self, weight);
  store(gradWeight, sum_to(where(self > 0, 0, self * gradOutput), slopes.shape));
  store(gradInput, where(self > 0, gradOutput, gradOutput * slopes));
}

ACLNN(Elu, (In, self), (Number, alpha), (Number, scale), (Number, inputScale), (Out, out)) {
  store(out, elu(self, alpha.real(), scale.real(), inputScale.real()));
}

ACLNN(InplaceElu, (InOut, selfRef), (Number, alpha), (Number, scale), (Number, inputScale)) {
  store(selfRef, elu(selfRef, alpha.real(), scale.real(), inputScale.real()));
}

ACLNN(EluBackward, (In, gradOutput), (Number, alpha), (Number, scale), (Number, inputScale),
      (bool, isResult), (In, selfOrResult), (Out, gradInput)) {
  const double depth = alpha.real() * scale.real();
  const Expr rise = isResult ? selfOrResult + depth : exp(selfOrResult * inputScale) * depth;
  store(gradInput, gradOutput * where(selfOrResult <= 0, rise * inputScale, scale));
}

OPERATOR_WITH(Celu, Number, celu)
UNARY_OPERATOR(Selu, selu)

ACLNN(SeluBackward, (In, gradOutput), (In, result), (Out, gradInput)) {
  store(gradInput, gradOutput * where(result <= 0, result + kSeluAlpha * kSeluScale, kSeluScale));
}

UNARY_OPERATOR(Sigmoid, sigmoid)

ACLNN(SigmoidBackward, (In, gradOutput), (In, output), (Out, gradInput)) {
  store(gradInput, gradOutput * conj((1 - output) * output));
}

UNARY_OPERATOR(Tanh, tanh)

ACLNN(TanhBackward, (In, gradOutput), (In, output), (Out, gradInput)) {
  store(gradInput, gradOutput * conj(1 - square(output)));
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
  const Expr scaled = self * beta;
  store(gradInput, where(scaled > threshold, gradOutput, gradOutput * sigmoid(scaled)));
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
  store(out, where(self <= -3, 0, where(self < 3, gradOutput * (self / 3 + 0.5), gradOutput)));
}

ACLNN(Hardtanh, (In, self), (Number, min), (Number, max), (Out, out)) {
  store(out, hardtanh(self, min, max));
}

ACLNN(InplaceHardtanh, (InOut, selfRef), (Number, min), (Number, max)) {
  store(selfRef, hardtanh(selfRef, min, max));
}

ACLNN(HardtanhBackward, (In, gradOutput), (In, self), (Number, min), (Number, max), (Out, out)) {
  store(out, where(logical_or(self <= min, self >= max), 0, gradOutput));
}

ACLNN(Hardshrink, (In, self), (Number, lambd), (Out, out)) {
  store(out, zero_within(self, lambd, self));
}

ACLNN(HardshrinkBackward, (In, gradOutput), (In, self), (Number, lambd), (Out, gradInput)) {
  store(gradInput, zero_within(self, lambd, gradOutput));
}

ACLNN(Softshrink, (In, self), (Number, lambd), (Out, out)) {
  require(lambd.real() >= 0, "lambda must be greater or equal to 0, but found to be {}", lambd);
  store(out, zero_within(self, lambd, self - copy_sign(lambd, self)));
}

ACLNN(SoftshrinkBackward, (In, gradOutput), (In, self), (Number, lambd), (Out, gradInput)) {
  store(gradInput, zero_within(self, lambd, gradOutput));
}

ACLNN(Glu, (In, self), (int64_t, dim), (Out, out)) {
  store(out, half_of(self, dim, 0) * sigmoid(half_of(self, dim, 1)));
}

ACLNN(GluBackward, (In, gradOutput), (In, self), (int64_t, dim), (Out, out)) {
  const Tensor value = half_of(self, dim, 0);
  require_shape(gradOutput, value.shape);
  const Expr gate = sigmoid(half_of(self, dim, 1));
  const Tensor gradient = empty(self.shape, self.dtype);
  assign(half_of(gradient, dim, 0), gradOutput * gate);
  assign(half_of(gradient, dim, 1), gradOutput * value * gate * (1 - gate));
  store(out, gradient);
}

}  // namespace uncanny::ops
