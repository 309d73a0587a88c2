// The types for embedding tables.

#include "ops/indexing/embedding.h"
#include "ops/indexing/indexing.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {

/// The table is one shard, whose first row has the number `offset`. Other rows read as zeros.
OP_TYPE(EmbeddingLookup, (In, param), (Lazy, indices), (ScalarIn, offset), (Out, output)) {
  const Expr row = indices - offset;
  const Expr is_here = logical_and(row >= 0, row < param.size(0));
  return cast(take_rows(param, where(is_here, row, -1)), param.dtype);
}

OP_TYPE(EmbeddingDenseGrad, (In, grad), (In, indices), (Out, y), (Int, num_weights),
        (Int, padding_idx, -1), (Flag, scale_grad_by_freq, false)) {
  require_rank(grad, 1, Dims::kCapacity);
  const Tensor table =
      empty({checked_length(num_weights, "num_weights"), grad.shape[-1]}, grad.dtype);
  store_table_gradient(table, grad, indices, num_weights, padding_idx, scale_grad_by_freq);
  return table;
}

/// With no offsets, each row of the indices is a bag. scale_grad_by_freq and sparse concern only
/// the gradient.
OP_TYPE(EmbeddingBag, (In, weight), (In, indices), (Maybe<In>, offsets),
        (Maybe<In>, per_sample_weights), (Out, y), (Out, offset2bag), (Out, bag_size),
        (Out, max_indices), (Choice, mode, "mean sum max"),
        (Ignored<Flag>, scale_grad_by_freq, false), (Ignored<Flag>, sparse, false),
        (Flag, include_last_offset, false), (Int, padding_idx, -1)) {
  require(mode == "sum" || !per_sample_weights.defined(),
          "per_sample_weights needs the mode sum, but it is {}", mode);
  require_rank(indices, offsets.defined() ? 1 : 2);
  const Tensor starts =
      offsets.defined() ? offsets : eval(iota(indices.shape[0]) * indices.shape[1]);
  const BagMode kind = mode == "sum" ? BagMode::Sum : mode == "max" ? BagMode::Max : BagMode::Mean;
  const Bags bags = embedding_bags(
      weight, indices, starts,
      {kind, per_sample_weights, include_last_offset && offsets.defined(), padding_idx});
  const Tensor rows =
      kind == BagMode::Max ? bags.max_indices : zeros(bags.sizes.shape, indices.dtype);
  return {cast(bags.values, weight.dtype), cast(bags.bag_of_index, indices.dtype),
          cast(bags.sizes, indices.dtype), cast(rows, indices.dtype)};
}

}  // namespace uncanny::ops
