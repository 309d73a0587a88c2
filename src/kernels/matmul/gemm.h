// Batched matrix products, on the pool. Results do not depend on the number of threads, nor on
// whether the right operand comes packed.
#pragma once

#include <cstdint>

#include "base/dims.h"
#include "kernels/matmul/matrix.h"
#include "kernels/matmul/quantized_matrix.h"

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
  /// If given, the right operand of a single product. `right` is then not read.
  const QuantizedMatrix* quantized_right = nullptr;
};

/// The result must not overlap the operands.
void gemm(const Gemm& product, const Destination& result);

/// The room in floats that `pack_gemm_right` needs, or zero if this product would not use it.
int64_t packed_gemm_right_size(const Gemm& product);

/// Rearranges the right operand for repeated products, with any number of rows. Its type stays.
void pack_gemm_right(const Gemm& product, float* packed);

}  // namespace uncanny::kernels
