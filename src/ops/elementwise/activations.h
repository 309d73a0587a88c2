// The activations that core/math.h lacks, and gradients. Each means what it does in PyTorch.
#pragma once

#include "ops/core/expr.h"

namespace uncanny::ops {

/// The slope may be a tensor that broadcasts.
Expr leaky_relu(const Expr& x, const Expr& slope);

/// scale * (x > 0 ? x : alpha * (e^(input_scale * x) - 1)).
Expr elu(const Expr& x, double alpha, double scale = 1, double input_scale = 1);
Expr celu(const Expr& x, const Scalar& alpha);
Expr selu(const Expr& x);
Expr softplus(const Expr& x, double beta = 1, double threshold = 20);
Expr log_sigmoid(const Expr& x);
Expr mish(const Expr& x);
Expr hardsigmoid(const Expr& x);
Expr hardswish(const Expr& x);

/// x * sigmoid(beta * x).
Expr swish(const Expr& x, double beta);

/// Huawei's approximation of GELU: `swish` with a beta of 1.702.
Expr fast_gelu(const Expr& x);

/// `value` where x <= threshold, and elsewhere x.
Expr thresholded(const Expr& x, const Scalar& threshold, const Scalar& value);

/// Zero where |x| <= radius, and elsewhere `value`: hardshrink, and the gradient of either shrink.
Expr zero_within(const Expr& x, const Scalar& radius, const Expr& value);
Expr softshrink(const Expr& x, const Scalar& radius);

/// The first half along an axis, times the sigmoid of the second.
Expr glu(const Tensor& x, int64_t axis);

// Derivatives at the input `x`.
Expr gelu_slope(const Expr& x);
Expr gelu_tanh_slope(const Expr& x);
Expr swish_slope(const Expr& x, double beta = 1);
Expr fast_gelu_slope(const Expr& x);
Expr mish_slope(const Expr& x);

/// `x` is the function's input, or its result.
Expr elu_slope(const Expr& x, bool is_result, double alpha, double scale = 1,
               double input_scale = 1);

// Derivatives in terms of the function's result.
Expr selu_slope(const Expr& result);
Expr sigmoid_slope(const Expr& result);
Expr tanh_slope(const Expr& result);

// Gradients of the input `x`, from that of the result.
Expr threshold_gradient(const Expr& gradient, const Expr& x, const Scalar& threshold);
Expr leaky_relu_gradient(const Expr& gradient, const Expr& x, const Expr& slope);
Expr softplus_gradient(const Expr& gradient, const Expr& x, double beta, double threshold);
Expr hardswish_gradient(const Expr& gradient, const Expr& x);
Expr hardtanh_gradient(const Expr& gradient, const Expr& x, const Scalar& low, const Scalar& high);
Tensor glu_gradient(const Tensor& gradient, const Tensor& x, int64_t axis);

/// The gradient of PReLU's weight.
Tensor leaky_relu_slope_gradient(const Expr& gradient, const Expr& x, const Dims& slope_shape);

}  // namespace uncanny::ops
