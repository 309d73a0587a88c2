// Reading and writing the elements that index tensors choose. Every gather and scatter is one of
// these: `Selection::slices(table, 0, ids).read()` is an embedding lookup.
#pragma once

#include <optional>

#include "ops/core/expr.h"

namespace uncanny::ops {

/// What a negative index does: count from the end, or fault as one past the end does.
enum class Negatives : bool { Wrap, Fault };

/// How a written value meets the one that is there.
enum class Combine : uint8_t { Replace, Add, Multiply, Maximum, Minimum };

/// What an index along one axis of a table may be.
struct Bounds {
  int64_t axis;
  int64_t size;
  int64_t stride;
  Negatives negatives;

  /// Faults if the index is out of range.
  int64_t offset_of(int64_t index) const {
    if (index >= size || index < (negatives == Negatives::Wrap ? -size : 0)) [[unlikely]]
      reject(index);
    return (index < 0 ? index + size : index) * stride;
  }

  [[noreturn]] void reject(int64_t index) const;
};

/// Chosen elements of a table, seen as a tensor. Work is in proportion to their number, whatever
/// the table's size, type and strides. A write checks all its indices first.
class Selection {
 public:
  /// Whole slices: the axes of `index` take the place of `axis` (index_select, ONNX Gather). The
  /// first `batch_axes` axes of `index` run along those of the table instead.
  static Selection slices(const Tensor& table, int64_t axis, const Tensor& index,
                          Negatives negatives = Negatives::Wrap, int64_t batch_axes = 0);

  /// One element for each of `index`, which gives its place along `axis` (gather, GatherElements).
  static Selection elements(const Tensor& table, int64_t axis, const Tensor& index,
                            Negatives negatives = Negatives::Wrap);

  /// NumPy's indexing by integer arrays, one per leading axis. One left out keeps its axis whole.
  static Selection advanced(const Tensor& table, const Tensors& indices,
                            Negatives negatives = Negatives::Wrap);

  /// The last axis of `index` holds coordinates in the axes after the batch axes (GatherND).
  static Selection coordinates(const Tensor& table, const Tensor& index, int64_t batch_axes = 0);

  const Dims& shape() const { return shape_; }

  /// A new contiguous tensor of the chosen elements.
  Tensor read() const;

  /// Updates the table. `values` is broadcast to the shape, and applied in row-major order, so of
  /// duplicated indices the last one wins. Narrow types are rounded once, at the end.
  void write(const Expr& values, Combine combine = Combine::Replace) const;

 private:
  /// An index tensor, with as many axes as the selection, and the table's axis that it runs along.
  struct Subscript {
    Tensor index;
    int64_t axis;
  };

  Selection(const Tensor& table, const Dims& shape, const Dims& strides,
            const std::vector<Subscript>& subscripts, Negatives negatives);

  /// An index that has not been turned into offsets. A gather by it checks each value as it goes.
  struct Unchecked {
    Tensor index;  ///< Dense Int64, in the selection's shape.
    Bounds bounds;
  };

  /// The same selection from uninitialised memory of another type, laid out as the table is.
  Selection twin(DType dtype) const;

  /// Likewise, from memory that has room for the chosen elements only.
  Selection packed_twin(DType dtype) const;

  void add_write_step(const Tensor& values, Combine combine) const;

  // The element at position p lies dot(p, strides_) + offsets_[p] elements into the table.
  Tensor table_;
  Dims shape_;
  Dims strides_;
  Tensor offsets_;
  std::optional<Unchecked> unchecked_;  ///< If there are no offsets yet.
};

}  // namespace uncanny::ops
