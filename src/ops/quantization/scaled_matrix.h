// Operands of products that are tiny floats, with a scale for each block.
#pragma once

#include "kernels/matmul/matrix.h"
#include "ops/core/expr.h"
#include "ops/core/step.h"

namespace uncanny::ops {

/// [..., rows, columns]. Its scales are a matrix with an entry for each block, and may be left out.
/// Those of type Float8E8M0 may instead come in pairs along the inner axis, as `quantize_mx` makes
/// them. A side of a block that is given as 0 follows from the shapes.
class ScaledMatrix {
 public:
  /// [..., rows, depth].
  static ScaledMatrix left(const Tensor& values, const Tensor& scales, int64_t block_rows,
                           int64_t block_depth);

  /// [..., depth, columns].
  static ScaledMatrix right(const Tensor& values, const Tensor& scales, int64_t block_depth,
                            int64_t block_columns);

  Dims shape() const { return as_given(values_).shape; }

  /// The real numbers, as Float32.
  Tensor real() const;

  /// What a step that calls `multiply` reads.
  Tensors tensors() const { return {values_, scales_}; }

  /// left[rows, depth] * this matrix, which is widened for the call alone. It has no leading axes.
  void multiply(const Frame& frame, const kernels::Matrix& left, int64_t rows,
                const kernels::Destination& result) const;

 private:
  /// `inner` is the axis along which a product sums: -1 or -2.
  ScaledMatrix(const Tensor& values, Tensor scales, int64_t inner, Dims block);

  Tensor as_given(const Tensor& kept) const { return is_transposed_ ? kept.transpose() : kept; }
  void widen(const Frame& frame, float* out) const;

  // A matrix whose columns are contiguous is kept as its transpose.
  bool is_transposed_;
  Tensor values_;
  Tensor scales_;  ///< Float32, with the same leading axes.
  Dims block_;
};

}  // namespace uncanny::ops
