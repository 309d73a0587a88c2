// The types for activations, each followed by its gradient.

#include <cmath>

#include "ops/elementwise/activations.h"
#include "ops/elementwise/type_forms.h"

namespace uncanny::ops {
namespace {

/// The chain rule, in the gradient's type.
Expr times(const Expr& gradient, const Expr& slope) {
  return cast(gradient * slope, gradient.dtype());
}

/// PRelu's weight is a vector with an entry for each channel, or anything that broadcasts to x.
Tensor slopes_for(const Dims& shape, const Tensor& weight) {
  if (weight.numel() == 1) return weight.reshape({});
  if (weight.rank() == 1 && shape.size() > 1 && weight.numel() == shape[1]) {
    return along(weight, 1, shape.size());
  }
  require(broadcast_shapes(shape, weight.shape) == shape,
          "the weight has shape {}, which does not broadcast to {}", weight.shape, shape);
  return weight;
}

/// HardSigmoid's default alpha. It is just below a sixth, which would move the corners off 3.
constexpr float kNearlyASixth = 0.16666666F;

double exact_slope(double alpha) { return alpha == kNearlyASixth ? 1.0 / 6 : alpha; }

}  // namespace

UNARY_TYPE(Relu, relu)

OP_TYPE(ReluGrad, (Lazy, gradients), (Lazy, features), (Out, backprops)) {
  return threshold_gradient(gradients, features, 0);
}

OP_TYPE(Relu6, (Lazy, x), (Out, y)) { return clamp(x, 0, 6); }

OP_TYPE(Relu6Grad, (Lazy, gradients), (Lazy, features), (Out, backprops)) {
  return hardtanh_gradient(gradients, features, 0, 6);
}

OP_TYPE(HardtanhGrad, (Lazy, result), (Lazy, grad), (Out, y), (Real, min_val, -1),
        (Real, max_val, 1)) {
  return hardtanh_gradient(grad, result, min_val, max_val);
}

OP_TYPE(ThresholdV2, (Lazy, x), (ScalarIn, threshold), (Maybe<ScalarIn>, value), (Out, y),
        (Like, Threshold)) {
  const Expr is_replaced = retype(x, compute_type(x.dtype())) <= threshold;
  return cast(where(is_replaced, value.defined() ? Expr(value) : 0, x), x.dtype());
}

OP_TYPE(ThresholdV2D, (Lazy, x), (Out, y), (Real, threshold), (Real, value), (Like, Threshold)) {
  return thresholded(x, threshold, value);
}

OP_TYPE(ThresholdGradV2D, (Lazy, gradients), (Lazy, features), (Out, backprops),
        (Real, threshold)) {
  return threshold_gradient(gradients, features, threshold);
}

OP_TYPE(LeakyRelu, (Lazy, x), (Out, y), (Real, negative_slope, 0)) {
  return leaky_relu(x, negative_slope);
}

OP_TYPE(LeakyReluGrad, (Lazy, gradients), (Lazy, features), (Out, backprops),
        (Real, negative_slope, 0)) {
  return leaky_relu_gradient(gradients, features, negative_slope);
}

OP_TYPE(PRelu, (Lazy, x), (In, weight), (Out, y), (Like, Prelu)) {
  return cast(leaky_relu(x, slopes_for(x.shape(), weight)), x.dtype());
}

OP_TYPE(PReluGrad, (In, grads), (In, features), (In, weights), (Out, dx), (Out, da)) {
  require_shape(grads, features.shape);
  const Tensor slopes = slopes_for(features.shape, weights);
  const Tensor of_slopes = leaky_relu_slope_gradient(grads, features, slopes.shape);
  return {cast(leaky_relu_gradient(grads, features, slopes), grads.dtype),
          cast(of_slopes.reshape(weights.shape), weights.dtype)};
}

OP_TYPE(Elu, (Lazy, x), (Out, y), (Real, alpha, 1), (Real, scale, 1), (Real, input_scale, 1)) {
  return elu(x, alpha, scale, input_scale);
}

OP_TYPE(EluGrad, (Lazy, grads), (Lazy, activations), (Out, y)) {
  return times(grads, elu_slope(activations, true, 1));
}

OP_TYPE(EluGradV2, (Lazy, grads), (Lazy, activations), (Out, y), (Real, alpha, 1), (Real, scale, 1),
        (Real, input_scale, 1), (Flag, is_result, false)) {
  return times(grads, elu_slope(activations, is_result, alpha, scale, input_scale));
}

OP_TYPE(CeluV2, (Lazy, x), (Out, y), (Real, alpha, 1), (Like, Celu)) { return celu(x, alpha); }

UNARY_TYPE(Selu, selu)

OP_TYPE(SeluGrad, (Lazy, gradients), (Lazy, outputs), (Out, y)) {
  return times(gradients, selu_slope(outputs));
}

FLOATING_TYPE(Sigmoid, sigmoid)

OP_TYPE(SigmoidGrad, (Lazy, y), (Lazy, dy), (Out, z), (Flag, complex_conj, false)) {
  return times(dy, sigmoid_slope(complex_conj ? conj(y) : y));
}

FLOATING_TYPE(Tanh, tanh)

OP_TYPE(TanhGrad, (Lazy, y), (Lazy, dy), (Out, z), (Flag, complex_conj, false)) {
  return times(dy, tanh_slope(complex_conj ? conj(y) : y));
}

OP_TYPE(Swish, (Lazy, x), (Out, y), (Real, scale, 1), (Like, Silu)) {
  return scale == 1 ? silu(x) : swish(x, scale);
}

// A card saves work with the forward results that this and the next few gradients take.
OP_TYPE(SwishGrad, (Lazy, grad), (Lazy, x), (Ignored<In>, y), (Out, grad_x), (Real, scale, 1)) {
  return times(grad, swish_slope(x, scale));
}

OP_TYPE(SiluGrad, (Lazy, dy), (Lazy, x), (Out, dx)) { return times(dy, swish_slope(x)); }

UNARY_TYPE(Mish, mish)

OP_TYPE(MishGrad, (Lazy, grad), (Lazy, x), (Ignored<In>, tanhx), (Out, x_grad)) {
  return times(grad, mish_slope(x));
}

UNARY_TYPE(Gelu, gelu_tanh)

OP_TYPE(GeluGrad, (Lazy, dy), (Lazy, x), (Ignored<In>, y), (Out, z)) {
  return times(dy, gelu_tanh_slope(x));
}

OP_TYPE(GeluV2, (Lazy, x), (Out, y), (Choice, approximate, "none tanh")) {
  return approximate == "none" ? gelu(x) : gelu_tanh(x);
}

OP_TYPE(GeluGradV2, (Lazy, dy), (Lazy, x), (Out, z), (Choice, approximate, "none tanh")) {
  return times(dy, approximate == "none" ? gelu_slope(x) : gelu_tanh_slope(x));
}

UNARY_TYPE(FastGelu, fast_gelu)

OP_TYPE(FastGeluGrad, (Lazy, dy), (Lazy, x), (Out, z)) { return times(dy, fast_gelu_slope(x)); }

UNARY_TYPE(Softplus, softplus)

OP_TYPE(SoftplusGrad, (Lazy, gradients), (Lazy, features), (Out, backprops)) {
  return times(gradients, sigmoid(features));
}

OP_TYPE(SoftplusV2, (Lazy, x), (Out, y), (Real, beta, 1), (Real, threshold, 20), (Like, Softplus)) {
  return softplus(x, beta, threshold);
}

OP_TYPE(SoftplusV2Grad, (Lazy, input_gradients), (Lazy, input_features), (Out, output_backprops),
        (Real, beta, 1), (Real, threshold, 20)) {
  return softplus_gradient(input_gradients, input_features, beta, threshold);
}

OP_TYPE(Softsign, (Lazy, x), (Out, y)) { return x / (1 + abs(x)); }

UNARY_TYPE(LogSigmoid, log_sigmoid)

OP_TYPE(LogSigmoidGrad, (Lazy, grads), (Lazy, features), (Out, backprops)) {
  return times(grads, sigmoid(-features));
}

OP_TYPE(HardSigmoid, (Lazy, input_x), (Out, output_y), (Real, alpha, kNearlyASixth),
        (Real, beta, 0.5), (Like, Hardsigmoid)) {
  return cast(clamp(input_x * exact_slope(alpha) + beta, 0, 1), input_x.dtype());
}

OP_TYPE(HardSigmoidGrad, (Lazy, grads), (Lazy, input_x), (Out, y), (Real, alpha, kNearlyASixth),
        (Real, beta, 0.5)) {
  const double slope = exact_slope(alpha);
  const Expr from_middle = input_x + (beta - 0.5) / slope;
  return where(abs(from_middle) < 0.5 / std::abs(slope), grads * slope, 0);
}

OP_TYPE(HardSwish, (Lazy, x), (Out, y), (Like, Hardswish)) { return hardswish(x); }

OP_TYPE(HardSwishGrad, (Lazy, grad), (Lazy, x), (Out, y)) {
  return cast(hardswish_gradient(grad, x), grad.dtype());
}

OP_TYPE(HardShrink, (Lazy, input_x), (Out, output_y), (Real, lambd, 0.5), (Like, Hardshrink)) {
  return zero_within(input_x, lambd, input_x);
}

OP_TYPE(HardShrinkGrad, (Lazy, gradients), (Lazy, features), (Out, backprops), (Real, lambd, 0.5)) {
  return zero_within(features, lambd, gradients);
}

OP_TYPE(SoftShrink, (Lazy, input_x), (Out, output_y), (Real, lambd, 0.5), (Like, Softshrink)) {
  return softshrink(input_x, lambd);
}

OP_TYPE(SoftShrinkGrad, (Lazy, input_grad), (Lazy, input_x), (Out, output_y), (Real, lambd, 0.5)) {
  return zero_within(input_x, lambd, input_grad);
}

OP_TYPE(GLU, (In, x), (Out, y), (Int, dim, -1)) { return glu(x, dim); }

OP_TYPE(GLUGrad, (In, y_grad), (In, x), (Out, x_grad), (Int, dim, -1)) {
  return glu_gradient(y_grad, x, dim);
}

}  // namespace uncanny::ops
