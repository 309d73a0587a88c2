// Activations and their gradients.

#include "ops/elementwise/activations.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/elementwise/transcendental.h"
#include "ops/core/math.h"
#include "ops/core/primitive.h"
#include "ops/core/reduce.h"
#include "ops/core/step.h"
#include "ops/elementwise/arithmetic.h"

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

/// Whether x <= threshold, which is not first rounded to a half type.
Expr at_most(const Expr& x, const Scalar& threshold) {
  return retype(x, compute_type(x.dtype())) <= fitted_to(threshold, x.dtype());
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

Expr celu(const Expr& x, const Scalar& alpha) {
  require(!alpha.is(0), "ZeroDivisionError: alpha cannot be 0 for CELU");
  return elu(x, alpha.real(), 1, 1 / alpha.real());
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

Expr hardswish(const Expr& x) {
  const auto function = [](double value) { return value * std::clamp(value + 3, 0.0, 6.0) / 6; };
  const kernels::BlockKernel vectorised = kernels::transcendental_kernels().hardswish;
  return apply(primitive<double>("hardswish", function).with(vectorised), Yields::Floating, {x});
}

Expr swish(const Expr& x, double beta) { return x * sigmoid(x * beta); }

Expr fast_gelu(const Expr& x) { return swish(x, kFastGeluBeta); }

Expr thresholded(const Expr& x, const Scalar& threshold, const Scalar& value) {
  return where(at_most(x, threshold), fitted_to(value, x.dtype()), x);
}

Expr zero_within(const Expr& x, const Scalar& radius, const Expr& value) {
  return where(abs(x) <= radius, 0, value);
}

Expr softshrink(const Expr& x, const Scalar& radius) {
  require(radius.real() >= 0, "lambda must be greater or equal to 0, but found to be {}", radius);
  return zero_within(x, radius, x - copy_sign(radius, x));
}

Expr glu(const Tensor& x, int64_t axis) {
  return half_of(x, axis, 0) * sigmoid(half_of(x, axis, 1));
}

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

Expr elu_slope(const Expr& x, bool is_result, double alpha, double scale, double input_scale) {
  const double depth = alpha * scale;
  const Expr rise = is_result ? x + depth : exp(x * input_scale) * depth;
  return where(x <= 0, rise * input_scale, scale);
}

Expr selu_slope(const Expr& result) { return elu_slope(result, true, kSeluAlpha, kSeluScale); }

Expr sigmoid_slope(const Expr& result) { return (1 - result) * result; }

Expr tanh_slope(const Expr& result) { return 1 - square(result); }

Expr threshold_gradient(const Expr& gradient, const Expr& x, const Scalar& threshold) {
  return where(at_most(x, threshold), 0, gradient);
}

Expr leaky_relu_gradient(const Expr& gradient, const Expr& x, const Expr& slope) {
  return where(x > 0, gradient, gradient * slope);
}

Tensor leaky_relu_slope_gradient(const Expr& gradient, const Expr& x, const Dims& slope_shape) {
  return sum_to(where(x > 0, 0, x * gradient), slope_shape);
}

Expr softplus_gradient(const Expr& gradient, const Expr& x, double beta, double threshold) {
  const Expr scaled = x * beta;
  return where(scaled > threshold, gradient, gradient * sigmoid(scaled));
}

Expr hardswish_gradient(const Expr& gradient, const Expr& x) {
  return where(x <= -3, 0, where(x < 3, gradient * (x / 3 + 0.5), gradient));
}

Expr hardtanh_gradient(const Expr& gradient, const Expr& x, const Scalar& low, const Scalar& high) {
  return where(logical_or(x <= low, x >= high), 0, gradient);
}

Tensor glu_gradient(const Tensor& gradient, const Tensor& x, int64_t axis) {
  const Tensor value = half_of(x, axis, 0);
  require_shape(gradient, value.shape);
  const Expr gate = sigmoid(half_of(x, axis, 1));
  const Tensor result = empty(x.shape, x.dtype);
  assign(half_of(result, axis, 0), gradient * gate);
  assign(half_of(result, axis, 1), gradient * value * gate * (1 - gate));
  return result;
}

}  // namespace uncanny::ops
