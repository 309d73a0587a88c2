// Quantisation with a scale for each block of a matrix.
#pragma once

#include "ops/quantization/operators.h"

namespace uncanny::ops {

struct BlockQuantization {
  int64_t rows = 1;
  int64_t columns = 1;
  double least_scale = 0;
  Tensor clip;  ///< One value: the part of a block's largest magnitude that is kept. By default, 1.
  DType dtype = DType::Int8;
};

/// `x` is [..., rows, columns], and the scale has an entry for each block. Those at the edges may
/// be partial.
DynamicallyQuantized quantize_blocks(const Tensor& x, const BlockQuantization& how);

}  // namespace uncanny::ops
