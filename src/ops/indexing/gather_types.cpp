// The types that read by index.

#include "ops/indexing/indexing.h"
#include "ops/indexing/subscripts.h"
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

OP_TYPE(GatherV2D, (In, x), (AnyIn, indices), (Out, y), (Int, axis)) {
  return gather_slices(x, indices, axis, 0);
}

/// Gathers along the first axis after the batch axes. Indices are always checked.
OP_TYPE(Gather, (In, x), (AnyIn, indices), (Out, y), (Ignored<Flag>, validate_indices, true),
        (Int, batch_dims, 0), (Fixed<Flag>, is_preprocessed, false),
        (Ignored<Flag>, negative_index_support, false), (Like, GatherV2)) {
  const int64_t axis = batch_dims < 0 ? batch_dims + indices.shape().size() : batch_dims;
  return gather_slices(x, indices, axis, batch_dims);
}

OP_TYPE(GatherNd, (In, x), (In, indices), (Out, y),
        (Ignored<Flag>, negative_index_support, false)) {
  return Selection::coordinates(x, indices).read();
}

OP_TYPE(GatherElements, (In, x), (In, index), (Out, y), (Int, dim, 0), (Like, Gather)) {
  return gather(x, dim, index).reshape(index.shape);
}

OP_TYPE(IndexByTensor, (In, x), (InList, indices), (Out, y), (DimList, indices_mask, {}),
        (Like, Index)) {
  return Selection::advanced(x, subscripts_by_axis(indices_mask, indices)).read();
}

/// Despite their names, indexed_sizes is the mask and indexed_strides the result's shape.
OP_TYPE(Index, (In, x), (DimsIn, indexed_sizes), (Ignored<DimsIn>, indexed_strides),
        (InList, indices), (Out, y)) {
  return Selection::advanced(x, subscripts_by_axis(indexed_sizes, indices)).read();
}

OP_TYPE(MaskedSelect, (In, x), (In, mask), (Out, y)) { return masked_select(x, mask); }

OP_TYPE(NonZero, (In, x), (Out, y), (Flag, transpose, false), (ElementType, dtype, DType::Int64),
        (Like, Nonzero)) {
  require(dtype == DType::Int32 || dtype == DType::Int64,
          "dtype must be DT_INT32 or DT_INT64, but is {}", dtype);
  const Bounded found = nonzero(x, transpose ? Coordinates::PerAxis : Coordinates::PerElement);
  return Bounded{dense(found.values, dtype), found.shape};
}

/// Reverses the first entries of each sequence, as many as its length says.
OP_TYPE(ReverseSequence, (In, x), (In, seq_lengths), (Out, y), (Int, seq_dim),
        (Int, batch_dim, 0)) {
  const int64_t axis = existing_axis(seq_dim, x.shape);
  const Tensor position = positions(x.shape[axis], axis, x.rank());
  const Tensor length =
      along(checked_integers(seq_lengths, 0, x.shape[axis], "seq_lengths"), batch_dim, x.rank());
  const Tensor source = eval(where(position < length, length - 1 - position, position));
  return gather(x, axis, source.expand(x.shape));
}

}  // namespace uncanny::ops
