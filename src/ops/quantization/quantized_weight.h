// Weights of small integers in a product of floats. They are never stored as floats.
#pragma once

#include "kernels/matmul/matrix.h"
#include "ops/core/expr.h"
#include "ops/core/step.h"

namespace uncanny::ops {

/// [..., depth, columns], where each element stands for (integer + offset) * scale.
class QuantizedWeight {
 public:
  /// `weight` is Int8, or Int32 with 4-bit integers packed along either axis. `scale` and `offset`,
  /// which may be left out, have a row for each `group_size` rows of it, or one for all if that is
  /// 0. The real values are rounded to `rounding`.
  QuantizedWeight(const Tensor& weight, int64_t depth, const Tensor& scale = {},
                  const Tensor& offset = {}, int64_t group_size = 0,
                  DType rounding = DType::Float32);

  /// Of the unpacked integers.
  static Dims shape_of(const Tensor& weight, int64_t depth);
  const Dims& shape() const { return shape_; }

  /// What a step that calls `multiply` reads.
  Tensors tensors() const { return {stored_, scales_, offsets_}; }

  /// left[rows, depth] * the matrix at this position of the leading axes.
  void multiply(const Frame& frame, const kernels::Matrix& left, int64_t rows,
                const kernels::Destination& result, const Dims& position = {}) const;

 private:
  Dims shape_;
  Tensor stored_;
  Tensor scales_;
  Tensor offsets_;
  bool has_contiguous_rows_ = true;
  int64_t group_size_;
  DType rounding_;
};

/// x * weight + bias, where `x` is floating and the bias may be left out.
Tensor matmul(const Tensor& x, const QuantizedWeight& weight, const Tensor& bias, DType dtype);

}  // namespace uncanny::ops
