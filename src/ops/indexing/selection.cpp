// Planning selections: which elements are meant, and in what type they are combined.

#include "ops/indexing/selection.h"

#include <algorithm>

#include "base/parallel.h"
#include "ops/core/assemble.h"
#include "ops/core/math.h"
#include "ops/core/step.h"
#include "ops/sorting/sorting.h"

namespace uncanny::ops {
namespace {

/// A tensor of rank zero is indexed as one of a single element.
Tensor at_least_1d(const Tensor& tensor) {
  return tensor.rank() == 0 ? tensor.unsqueeze(0) : tensor;
}

/// Drops the repetition from an expanded index, so that it is checked once and moves whole rows.
Tensor without_repeats(Tensor index) {
  for (int axis = 0; axis < index.rank(); ++axis) {
    if (index.strides[axis] == 0 && index.shape[axis] > 1) index = index.narrow(axis, 0, 1);
  }
  return index;
}

Tensor with_unit_axes(Tensor tensor, int64_t position, int64_t count) {
  for (int64_t i = 0; i < count; ++i) tensor = tensor.unsqueeze(position);
  return tensor;
}

/// `values` with the entries at [first, last) replaced by `middle`.
Dims splice(const Dims& values, int64_t first, int64_t last, const Dims& middle) {
  return join(join(values.slice(0, first), middle), values.slice(last));
}

/// Checks an index, and turns it into offsets, added to `earlier` ones if there are any.
Tensor to_offsets(const Tensor& index, const Bounds& bounds, const Tensor& earlier) {
  const Tensor offsets = empty(index.shape, DType::Int64);
  step({index, earlier}, {offsets}, [=](const Frame& frame) {
    const auto* given = frame.in<int64_t>(index);
    const auto* before = frame.in<int64_t>(earlier);
    auto* out = frame.out<int64_t>(offsets);
    parallel_for(offsets.numel(), grain_for(1), [=](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        out[i] = bounds.offset_of(given[i]) + (before != nullptr ? before[i] : 0);
      }
    });
  });
  return offsets;
}

/// The elements from a tensor's lowest address to its highest.
int64_t span_of(const Tensor& tensor) {
  const Extent extent = extent_of(tensor);
  return (extent.high - extent.low) / size_of(tensor.dtype);
}

}  // namespace

void Bounds::reject(int64_t index) const {
  fault("index {} is out of range for dimension {} with size {}", index, axis, size);
}

Selection::Selection(const Tensor& table, const Dims& shape, const Dims& strides,
                     const std::vector<Subscript>& subscripts, Negatives negatives)
    : table_(table), shape_(shape), strides_(strides) {
  Dims distinct;
  for (const Subscript& subscript : subscripts) {
    require_integer(subscript.index);
    distinct = broadcast_shapes(distinct, without_repeats(subscript.index).shape);
  }
  if (shape.product() == 0) return;
  for (const auto& [index, axis] : subscripts) {
    const Tensor values = dense(without_repeats(index).expand(distinct), DType::Int64);
    const Bounds bounds{axis, table.shape[axis], table.strides[axis], negatives};
    if (subscripts.size() == 1 && distinct == shape) {
      unchecked_ = {values, bounds};
      return;
    }
    offsets_ = to_offsets(values, bounds, offsets_);
  }
  offsets_ = (offsets_.defined() ? offsets_ : zeros({}, DType::Int64)).expand(shape);
}

Selection Selection::slices(const Tensor& table, int64_t axis, const Tensor& index,
                            Negatives negatives, int64_t batch_axes) {
  const Tensor source = at_least_1d(table);
  axis = wrap_axis(axis, source.rank());
  require(batch_axes >= 0 && batch_axes <= std::min<int64_t>(axis, index.rank()) &&
              index.shape.slice(0, batch_axes) == source.shape.slice(0, batch_axes),
          "the shapes {} and {} do not share {} batch dimensions before dim {}", table.shape,
          index.shape, batch_axes, axis);
  const Dims chosen = index.shape.slice(batch_axes);
  const Tensor aligned = with_unit_axes(with_unit_axes(index, batch_axes, axis - batch_axes), -1,
                                        source.rank() - axis - 1);
  return {source,
          splice(source.shape, axis, axis + 1, chosen),
          splice(source.strides, axis, axis + 1, Dims::filled(chosen.size(), 0)),
          {{aligned, axis}},
          negatives};
}

Selection Selection::elements(const Tensor& table, int64_t axis, const Tensor& index,
                              Negatives negatives) {
  const Tensor source = at_least_1d(table);
  const Tensor chosen = at_least_1d(index);
  axis = wrap_axis(axis, source.rank());
  if (chosen.numel() == 0) return {source, chosen.shape, chosen.strides, {}, negatives};
  bool fits = chosen.rank() == source.rank();
  for (int other = 0; fits && other < source.rank(); ++other) {
    fits = other == axis || chosen.shape[other] <= source.shape[other];
  }
  require(fits, "{} has shape {}, which must fit within {} of {} apart from dimension {}",
          name_of(index), index.shape, table.shape, name_of(table), axis);
  return {source, chosen.shape, source.strides.with(axis, 0), {{chosen, axis}}, negatives};
}

Selection Selection::advanced(const Tensor& table, const Tensors& indices, Negatives negatives) {
  require(std::ssize(indices) <= table.rank(), "{} has {} dimensions, but there are {} indices",
          name_of(table), table.rank(), indices.size());
  std::vector<Subscript> subscripts;
  Dims chosen;
  Dims kept_shape;
  Dims kept_strides;
  for (int axis = 0; axis < table.rank(); ++axis) {
    if (axis < std::ssize(indices) && indices[axis].defined()) {
      subscripts.push_back({indices[axis], axis});
      chosen = broadcast_shapes(chosen, indices[axis].shape);
    } else {
      kept_shape.push_back(table.shape[axis]);
      kept_strides.push_back(table.strides[axis]);
    }
  }
  // The chosen axes stay in place if the indexed ones are neighbours, and otherwise come first.
  const bool adjacent = !subscripts.empty() &&
                        subscripts.back().axis - subscripts[0].axis + 1 == std::ssize(subscripts);
  const int64_t place = adjacent ? subscripts[0].axis : 0;
  for (Subscript& subscript : subscripts) {
    subscript.index = with_unit_axes(subscript.index, -1, kept_shape.size() - place);
  }
  return {table, splice(kept_shape, place, place, chosen),
          splice(kept_strides, place, place, Dims::filled(chosen.size(), 0)), subscripts,
          negatives};
}

Selection Selection::coordinates(const Tensor& table, const Tensor& index, int64_t batch_axes) {
  require(batch_axes >= 0 && batch_axes < index.rank() &&
              index.shape[-1] <= table.rank() - batch_axes &&
              index.shape.slice(0, batch_axes) == table.shape.slice(0, batch_axes),
          "{} has shape {}, which does not hold coordinates in {} after {} batch dimensions",
          name_of(index), index.shape, table.shape, batch_axes);
  const int64_t end = batch_axes + index.shape[-1];
  std::vector<Subscript> subscripts;
  for (int64_t axis = batch_axes; axis < end; ++axis) {
    const Tensor coordinate = index.select(-1, axis - batch_axes);
    subscripts.push_back({with_unit_axes(coordinate, -1, table.rank() - end), axis});
  }
  const Dims chosen = index.shape.slice(batch_axes, -1);
  return {table, splice(table.shape, batch_axes, end, chosen),
          splice(table.strides, batch_axes, end, Dims::filled(chosen.size(), 0)), subscripts,
          Negatives::Wrap};
}

Selection Selection::twin(DType dtype) const {
  const int64_t origin = -extent_of(table_).low / size_of(table_.dtype);
  Selection copy = *this;
  copy.table_ = {empty({span_of(table_)}, dtype).slot, dtype, origin * size_of(dtype), table_.shape,
                 table_.strides};
  return copy;
}

Selection Selection::packed_twin(DType dtype) const {
  // Each offset starts a slice, made of the table's axes along which the offsets do not vary.
  const Tensor offsets = without_repeats(offsets_);
  Selection copy = *this;
  Expr start = offsets;
  int64_t slice_size = 1;
  for (int axis = shape_.size() - 1; axis >= 0; --axis) {
    if (strides_[axis] == 0) continue;
    if (offsets.shape[axis] == 1) {
      copy.strides_[axis] = slice_size;
      slice_size *= shape_[axis];
    } else {
      copy.strides_[axis] = 0;
      start =
          start + with_unit_axes(iota(shape_[axis]), -1, shape_.size() - axis - 1) * strides_[axis];
    }
  }
  // Slices with the same start have the same rank among the starts, and so share their room.
  const Tensor starts = eval(start);
  const Tensor ranks = search_sorted(sort(starts.flatten(), 0).values, starts, Side::Left);
  copy.table_ = empty({starts.numel(), slice_size}, dtype);
  copy.offsets_ = eval(ranks * slice_size).expand(shape_);
  return copy;
}

void Selection::write(const Expr& values, Combine combine) const {
  require(broadcast_shapes(shape_, values.shape()) == shape_,
          "values of shape {} cannot be broadcast to the indexed shape {}", values.shape(), shape_);
  if (shape_.product() == 0) return;
  if (unchecked_) {
    Selection checked = *this;
    checked.offsets_ = to_offsets(unchecked_->index, unchecked_->bounds, {});
    checked.unchecked_.reset();
    return checked.write(values, combine);
  }
  const DType compute = combine == Combine::Replace ? table_.dtype : compute_type(table_.dtype);
  const Tensor source = as_tensor(values, compute);
  if (compute == table_.dtype) return add_write_step(source, combine);

  // Widen the whole table only if that is cheaper than ranking the offsets.
  constexpr int64_t kRankingCost = 64;
  if ((span_of(table_) - shape_.product()) / kRankingCost <= without_repeats(offsets_).numel()) {
    const Selection wide = twin(compute);
    assign(wide.table_, table_);
    wide.add_write_step(source, combine);
    assign(table_, wide.table_);
  } else {
    const Selection wide = packed_twin(compute);
    wide.write(read());
    wide.add_write_step(source, combine);
    write(wide.read());
  }
}

}  // namespace uncanny::ops
