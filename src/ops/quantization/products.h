// Matrix products of quantised operands.
#pragma once

#include "ops/core/expr.h"

namespace uncanny::ops {

/// Both operands are Int8 or 4-bit integers, or both are tiny floats. Of the other tensors only
/// `scale` must be given.
struct QuantizedProduct {
  Tensor x;
  Tensor weight;
  Tensor token_scale;
  Tensor scale;
  Tensor offset;
  Tensor bias;
  Tensor y_offset;  ///< For an 8-bit `x` with a 4-bit weight.
  bool transpose_x = false;
  bool transpose_weight = false;
  int64_t group_sizes = 0;  ///< Along m, n and k, in 16 bits each, with k in the lowest.
};

Expr quantized_product(QuantizedProduct product, DType dtype);

/// `x` is real. The tensors after `scale` may be left out.
struct WeightOnlyProduct {
  Tensor x;
  Tensor weight;
  Tensor scale;
  Tensor offset;
  Tensor output_scale;
  Tensor output_offset;
  Tensor bias;
  int64_t group_size = 0;  ///< The rows of the weight that share a row of `scale`, or 0 for all.
};

/// In the type of `x`, or as Int8 if there is an `output_scale`.
Expr weight_only_product(const WeightOnlyProduct& product);

}  // namespace uncanny::ops
