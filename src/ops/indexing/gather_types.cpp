// The types that read by index.

#include "ops/indexing/indexing.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

/// One index that is known when planning gives a view.
Tensor gather_slices(const Tensor& x, const Operand& indices, int64_t axis, int64_t batch_dims) {
  const bool is_one = indices.shape().empty() && is_integer(indices.dtype());
  const std::optional<Scalar> index =
      is_one && batch_dims == 0 && x.rank() > 0 ? indices.known_number() : std::nullopt;
  if (index) return x.select(axis, index->integer());
  const int64_t batch_axes = batch_dims < 0 ? batch_dims + indices.shape().size() : batch_dims;
  return Selection::slices(x, axis, indices.tensor(), Negatives::Wrap, batch_axes).read();
}

}  // namespace

// A negative index always counts from the end. Without negative_index_support, a card's result for
// one is not defined.

OP_TYPE(GatherV2, (In, x), (AnyIn, indices), (NumberIn, axis), (Out, y), (Int, batch_dims, 0),
        (Fixed<Flag>, is_preprocessed, false), (Ignored<Flag>, negative_index_support, false)) {
  return gather_slices(x, indices, axis.integer(), batch_dims);
}

}  // namespace uncanny::ops
