// Moves finished sums from float32 working memory into a result.
#pragma once

#include <cstdint>

#include "base/function_ref.h"
#include "kernels/matmul/micro_kernels.h"

namespace uncanny::kernels {

/// A block of sums, and its place in a result.
struct SumsBlock {
  const float* sums = nullptr;  ///< May be the result's own memory.
  int64_t sums_stride = 0;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t offset = 0;  ///< Of its first element in the result.
  int64_t stride = 0;  ///< Between its rows in the result.
  int64_t first_row_bias = 0;
  int64_t row_bias_step = 1;  ///< Zero if all its rows share one bias.
  int64_t first_column_bias = 0;
};

/// Applies the epilogue, rounds to the result's type and stores.
void finish(const SumsBlock& block, const Destination& destination);

/// Calls `sum`, which must compute the block's sums, and finishes them. If they lie in the result
/// itself, `sum` is given as much of the epilogue as it can apply in registers. The values are the
/// same either way.
void sum_and_finish(const SumsBlock& block, const Destination& destination,
                    FunctionRef<void(const TileEpilogue*)> sum);

/// The same for the last part of a product's depth.
void multiply_and_finish(BlockProduct product, const SumsBlock& block,
                         const Destination& destination);

}  // namespace uncanny::kernels
