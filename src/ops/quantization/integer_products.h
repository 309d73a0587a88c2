// Products and convolutions of integers, with exact sums.
#pragma once

#include "ops/convolution/convolution.h"

namespace uncanny::ops {

/// Integers that count from a zero point, which may be left out. It has one value, or one for each
/// filter of a weight, row of a left operand or column of a right one.
struct Integers {
  Tensor values;
  Tensor zero_point;
};

/// A residual connection after a quantised result. The two stand for real numbers, whose sum is
/// quantised again. Steps and zero points have one value each.
struct QuantizedAddition {
  Integers addend;  ///< Left out if there is no addition.
  Tensor addend_step;
  bool rectifies = false;  ///< Whether a ReLU follows the sum.
  DType dtype = DType::UInt8;
  Tensor step;
  Tensor zero_point;
};

/// What becomes of the sums. Tensors may be left out, and have one value or one for each filter or
/// column.
struct IntegerEpilogue {
  DType dtype = DType::Int32;  ///< Or Float32, or a narrower integer type.
  Tensor bias;                 ///< Of integers.

  // Unless the result is Int32: real = activation((sum + bias) * scale + shift).
  Tensor scale;
  Tensor shift;
  Activation activation;

  // For narrower integers: round(real / step) + zero_point, saturated. Each has one value.
  Tensor step;
  Tensor zero_point;
};

/// The result may have channels last.
Tensor integer_convolution(const Integers& input, const Integers& weight,
                           const ConvolutionOptions& options, const IntegerEpilogue& epilogue = {},
                           const QuantizedAddition& addition = {});

/// With the shapes of `matmul`.
Tensor integer_matmul(const Integers& a, const Integers& b, const IntegerEpilogue& epilogue = {});

}  // namespace uncanny::ops
