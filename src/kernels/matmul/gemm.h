// Batched matrix products, on the pool. Results do not depend on the number of threads, nor on
// whether the right operand comes packed.
#pragma once

#include <cstdint>

#include "base/dims.h"
#include "kernels/matmul/matrix.h"

namespace uncanny::kernels {

/// result[batch..., rows, columns] = left[batch..., rows, depth] * right[batch..., depth, columns].
struct Gemm {
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  Matrix left;
  Matrix right;

  Dims batch;
  Dims left_batch_strides;
  Dims right_batch_strides;

  /// Optional: what `pack_gemm_right` made of the right operand of a single product.
  const float* packed_right = nullptr;
};

/// The result must not overlap the operands.
void gemm(const Gemm& product, const Destination& result);

/// The floats that `pack_gemm_right` writes, or zero if this product would not use them.
int64_t packed_gemm_right_size(const Gemm& product);

/// Rearranges the right operand for repeated products, with any number of rows.
void pack_gemm_right(const Gemm& product, float* packed);

}  // namespace uncanny::kernels
