// Elementwise work that a matrix product or a convolution does before it rounds its sums.
#pragma once

#include <optional>

#include "kernels/matmul/matrix.h"
#include "ops/core/expr.h"
#include "ops/core/step.h"

namespace uncanny::ops {

using kernels::Activation;

/// result = activation(alpha * sums + beta * bias + residual). Tensors may be left out.
struct Epilogue {
  Scalar alpha = 1;
  Scalar beta = 1;  ///< If it is zero the bias is not read, so its NaNs do not spread.
  Tensor bias;      ///< Broadcasts to a product. For a convolution, one value per output channel.
  Tensor residual;  ///< Broadcasts to the result.
  Activation activation;
  std::optional<DType> dtype;  ///< Of the result. By default, that of the operands.
};

/// The epilogue as an expression, for sums that no tuned kernel makes. `bias` must broadcast.
Expr apply_epilogue(const Epilogue& epilogue, const Expr& sums);

/// A new result of a tuned convolution, with its epilogue in the form that kernels take. A step
/// must list `bias` and `residual` among what it reads.
struct FinishedResult {
  enum class Bias : bool { ByRow, ByColumn };

  FinishedResult(const Dims& shape, DType dtype, const Epilogue& given, Bias bias_order);

  kernels::Epilogue epilogue(const Frame& frame) const;
  kernels::Destination destination(const Frame& frame) const {
    return {frame.out(tensor), tensor.dtype, epilogue(frame)};
  }

  Tensor tensor;
  Tensor bias;
  Tensor residual;
  Bias order;
  float alpha;
  Activation activation;
};

}  // namespace uncanny::ops
