// Indexing operators as functions. selection.h has the general forms, and those that write.
#pragma once

#include "ops/indexing/selection.h"

namespace uncanny::ops {

/// The values as a new Int64 tensor. One outside [least, most] is a fault that calls them `what`.
Tensor checked_integers(const Expr& values, int64_t least, int64_t most, const char* what);

/// The slices along `axis` that `index`, of any shape, names. Negative indices count from the end.
inline Tensor index_select(const Tensor& input, int64_t axis, const Tensor& index) {
  return Selection::slices(input, axis, index).read();
}

/// As torch.gather, but negative indices count from the end.
inline Tensor gather(const Tensor& input, int64_t axis, const Tensor& index) {
  return Selection::elements(input, axis, index).read();
}

/// The rows of `table` that `index`, of any shape, names. An index of -1 gives zeros, and any other
/// outside the table faults.
Expr take_rows(const Tensor& table, const Expr& index);

/// The inverse of `take_rows`: `count` rows, each the sum of the values whose index names it.
Tensor add_into_rows(const Expr& values, const Expr& index, int64_t count);

/// Updates `target` as Tensor.scatter_ does. `source` may be larger than `index`.
void scatter_into(const Tensor& target, int64_t axis, const Tensor& index, const Tensor& source,
                  Combine combine = Combine::Replace, Negatives negatives = Negatives::Wrap);

/// Updates `target` as Tensor.index_put_ does with integer indices.
void put_into(const Tensor& target, const Tensors& indices, Tensor values, bool accumulate);

/// Writes each batch's `updates` along `axis`, from the place that its index gives. An index of two
/// entries names the batch as well.
void update_windows(const Tensor& target, const Tensor& indices, const Tensor& updates,
                    int64_t axis);

/// A new axis of length `depth`: `on` where it equals the index, and `off` elsewhere.
Expr one_hot(const Tensor& index, int64_t depth, const Expr& on, const Expr& off, int64_t axis);

/// The elements where the mask, broadcast with them, is true.
Bounded masked_select(const Tensor& input, const Tensor& mask);

/// Writes the first elements of `source`, in order, where the mask is true.
void masked_scatter_into(const Tensor& target, const Tensor& mask, const Tensor& source);

/// How `nonzero` lays out its coordinates.
enum class Coordinates : bool {
  PerElement,  ///< [count, rank], as in PyTorch.
  PerAxis,     ///< [rank, count], as in ONNX.
};

Bounded nonzero(const Tensor& input, Coordinates layout);

}  // namespace uncanny::ops
