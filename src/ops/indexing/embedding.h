// Embedding tables.
#pragma once

#include "ops/core/expr.h"

namespace uncanny::ops {

/// Writes the gradient of a lookup in a table of `row_count` rows to `out`.
void store_table_gradient(const Tensor& out, const Tensor& grad, const Tensor& indices,
                          int64_t row_count, int64_t padding_row, bool scales_by_frequency);

enum class BagMode : uint8_t { Sum, Mean, Max };

struct BagOptions {
  BagMode mode;
  Tensor weights;        ///< Optional, and only for sums: a factor for each index.
  bool has_last_offset;  ///< Whether the offsets end with the end of the last bag.
  int64_t padding_row;   ///< It counts for nothing.
};

/// The values are of the compute type, and the rest is Int64.
struct Bags {
  Expr values;
  Expr bag_of_index;
  Tensor sizes;
  Tensor max_indices;  ///< Only for maxima: the row that each value comes from.
};

/// As torch.embedding_bag.
Bags embedding_bags(const Tensor& weight, const Tensor& indices, const Tensor& offsets,
                    const BagOptions& options);

}  // namespace uncanny::ops
