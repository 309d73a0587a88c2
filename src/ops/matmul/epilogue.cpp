#include "ops/matmul/epilogue.h"

#include "ops/core/math.h"
#include "ops/elementwise/activations.h"

namespace uncanny::ops {
namespace {

Expr activate(const Activation& activation, const Expr& x) {
  switch (activation.kind) {
    using enum Activation::Kind;
    case None:
      return x;
    case Relu:
      return relu(x);
    case Clamp:
      return clamp(x, activation.low, activation.high);
    case LeakyRelu:
      return leaky_relu(x, activation.slope);
    case Sigmoid:
      return sigmoid(x);
    case Tanh:
      return tanh(x);
    case Silu:
      return silu(x);
    case HardSwish:
      return hardswish(x);
    case Gelu:
      return gelu(x);
    case GeluTanh:
      return gelu_tanh(x);
  }
  internal_error("unknown activation");
}

}  // namespace

Expr apply_epilogue(const Epilogue& epilogue, const Expr& sums) {
  const auto scaled = [](const Expr& x, const Scalar& factor) {
    return factor.is(1) ? x : x * factor;
  };
  Expr total = scaled(sums, epilogue.alpha);
  if (epilogue.bias.defined() && !epilogue.beta.is(0)) {
    total = total + scaled(epilogue.bias, epilogue.beta);
  }
  if (epilogue.residual.defined()) total = total + epilogue.residual;
  return activate(epilogue.activation, total);
}

FinishedResult::FinishedResult(const Dims& shape, DType dtype, const Epilogue& given,
                               Bias bias_order)
    : tensor(empty(shape, dtype)),
      order(bias_order),
      alpha(static_cast<float>(given.alpha.real())),
      activation(given.activation) {
  if (given.bias.defined() && !given.beta.is(0)) {
    bias = given.beta.is(1) ? dense(given.bias, DType::Float32)
                            : eval(given.bias * given.beta, DType::Float32);
  }
  if (given.residual.defined()) residual = dense(given.residual.expand(shape), dtype);
}

kernels::Epilogue FinishedResult::epilogue(const Frame& frame) const {
  kernels::Epilogue result{.alpha = alpha, .addend = frame.in(residual), .activation = activation};
  (order == Bias::ByRow ? result.row_bias : result.column_bias) = frame.in<float>(bias);
  return result;
}

}  // namespace uncanny::ops
