// The types that write by index.

#include "ops/indexing/indexing.h"
#include "ops/indexing/subscripts.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

/// Writes values to a selection of a table, in one of the ways that the types' names give.
using Update = void (*)(const Selection&, const Tensor&);

template <Combine kCombine>
void combine(const Selection& selection, const Tensor& values) {
  selection.write(values, kCombine);
}

void subtract(const Selection& selection, const Tensor& values) {
  selection.write(-values, Combine::Add);
}

void divide(const Selection& selection, const Tensor& values) {
  require_floating(values);
  selection.write(1 / values, Combine::Multiply);
}

Tensor with_rows(const Tensor& table, const Tensor& indices, const Tensor& values, Update update) {
  update(Selection::slices(table, 0, indices), values);
  return table;
}

Tensor with_coordinates(const Tensor& table, const Tensor& indices, const Tensor& values,
                        Update update) {
  const Selection selection = Selection::coordinates(table, indices);
  require_shape(values, selection.shape());
  update(selection, values);
  return table;
}

}  // namespace

/// Updates whole rows.
#define ROW_SCATTER_TYPE(Name, update)                                    \
  OP_TYPE(Name, (Updated, var), (In, indices), (In, updates), (Out, var), \
          (Ignored<Flag>, use_locking, false)) {                          \
    return with_rows(var, indices, updates, update);                      \
  }

/// The last axis of the indices holds coordinates. The second type updates a copy.
#define COORDINATE_SCATTER_TYPES(Name, Copying, update)                   \
  OP_TYPE(Name, (Updated, var), (In, indices), (In, updates), (Out, var), \
          (Ignored<Flag>, use_locking, false)) {                          \
    return with_coordinates(var, indices, updates, update);               \
  }                                                                       \
  OP_TYPE(Copying, (Lazy, x), (In, indices), (In, updates), (Out, y)) {   \
    return with_coordinates(eval(x), indices, updates, update);           \
  }

/// Updates the listed rows of a copy, despite the names.
#define LISTED_ROWS_TYPE(Name, update)                              \
  OP_TYPE(Name, (Lazy, x), (In, v), (Out, y), (IntList, indices)) { \
    return with_rows(eval(x), constant(indices), v, update);        \
  }

ROW_SCATTER_TYPE(ScatterUpdate, combine<Combine::Replace>)
ROW_SCATTER_TYPE(ScatterAdd, combine<Combine::Add>)
ROW_SCATTER_TYPE(ScatterSub, subtract)
ROW_SCATTER_TYPE(ScatterMul, combine<Combine::Multiply>)
ROW_SCATTER_TYPE(ScatterDiv, divide)
ROW_SCATTER_TYPE(ScatterMax, combine<Combine::Maximum>)
ROW_SCATTER_TYPE(ScatterMin, combine<Combine::Minimum>)

COORDINATE_SCATTER_TYPES(ScatterNdUpdate, TensorScatterUpdate, combine<Combine::Replace>)
COORDINATE_SCATTER_TYPES(ScatterNdAdd, TensorScatterAdd, combine<Combine::Add>)
COORDINATE_SCATTER_TYPES(ScatterNdSub, TensorScatterSub, subtract)
COORDINATE_SCATTER_TYPES(ScatterNdMax, TensorScatterMax, combine<Combine::Maximum>)
COORDINATE_SCATTER_TYPES(ScatterNdMin, TensorScatterMin, combine<Combine::Minimum>)
OP_TYPE_ALIAS(ScatterNonAliasingAdd, TensorScatterAdd)

LISTED_ROWS_TYPE(InplaceUpdateD, combine<Combine::Replace>)
LISTED_ROWS_TYPE(InplaceAddD, combine<Combine::Add>)
LISTED_ROWS_TYPE(InplaceSubD, subtract)

OP_TYPE(ScatterNd, (In, indices), (In, x), (DimsIn, shape), (Out, y)) {
  return with_coordinates(zeros(shape, x.dtype), indices, x, combine<Combine::Add>);
}

OP_TYPE(ScatterElements, (Lazy, data), (In, indices), (In, updates), (Out, y), (Int, axis, 0),
        (Choice, reduction, "none add mul max min")) {
  const Combine how = reduction == "add"   ? Combine::Add
                      : reduction == "mul" ? Combine::Multiply
                      : reduction == "max" ? Combine::Maximum
                      : reduction == "min" ? Combine::Minimum
                                           : Combine::Replace;
  const Tensor result = eval(data);
  scatter_into(result, axis, indices, updates, how);
  return result;
}

OP_TYPE(CustGatherDGradV2, (TypeOf, x), (In, index), (In, grad), (Out, output), (Int, dim)) {
  const Tensor result = zeros(x.shape, grad.dtype);
  scatter_into(result, dim, index, grad, Combine::Add);
  return result;
}

/// As ScatterElements, but indices and updates may lack the axis, as the results of a maximum do.
OP_TYPE(ArgMaxGrad, (Lazy, var), (In, indices), (In, updates), (Out, y), (Int, dimension)) {
  const Tensor result = eval(var);
  const auto with_axis = [&](const Tensor& each) {
    return each.rank() < result.rank() ? each.unsqueeze(dimension) : each;
  };
  scatter_into(result, dimension, with_axis(indices), with_axis(updates));
  return result;
}

/// Writes each batch's updates along the axis from its index on, as for a cache of keys.
OP_TYPE(Scatter, (Updated, var), (In, indices), (In, updates), (Out, var),
        (Fixed<Text>, reduce, "update"), (Int, axis, 0), (Like, InplaceScatterUpdate)) {
  update_windows(var, indices, updates, axis);
  return var;
}

OP_TYPE(InplaceIndexAdd, (Updated, var), (In, indices), (In, updates), (Maybe<ScalarIn>, alpha),
        (Out, var), (Int, axis), (Like, IndexAdd)) {
  Selection::slices(var, axis, indices)
      .write(alpha.defined() ? updates * alpha : Expr(updates), Combine::Add);
  return var;
}

/// Despite their names, indexed_sizes is the mask, and indexed_strides only helps a card's kernel.
OP_TYPE(IndexPutV2, (Updated, x), (In, value), (DimsIn, indexed_sizes),
        (Ignored<DimsIn>, indexed_strides), (InList, indices), (Out, x), (Flag, accumulate, false),
        (Like, IndexPutImpl, "selfRef values _ _ indices")) {
  put_into(x, subscripts_by_axis(indexed_sizes, indices), value, accumulate);
  return x;
}

OP_TYPE(CustIndexPut, (Lazy, x1), (In, x2), (InList, indices), (Out, y),
        (Flag, accumulate, false)) {
  const Tensor result = eval(x1);
  put_into(result, indices, x2, accumulate);
  return result;
}

OP_TYPE(CustIndexFill, (Lazy, x), (NumberIn, dim), (In, indices), (ScalarIn, value), (Out, y)) {
  const Tensor result = eval(x);
  Selection::slices(result, dim.integer(), indices).write(value);
  return result;
}

/// The caller has applied the indices: assist1 is 0 where assist2 has the value to fill in, and 1
/// elsewhere.
OP_TYPE(IndexFillD, (Lazy, x), (Lazy, assist1), (Lazy, assist2), (Out, y), (Int, dim),
        (Like, IndexFill, "self _ _")) {
  require(dim >= 0, "dim is {}, for which torch_npu marks the wrong elements; count from the front",
          dim);
  return where(truth(assist1), x, cast(assist2, x.dtype()));
}

OP_TYPE(MaskedScatter, (Lazy, x), (In, mask), (In, updates), (Out, y)) {
  const Tensor result = eval(x);
  masked_scatter_into(result, mask, updates);
  return result;
}

/// Each row of start and end gives a range along the axis for each entry of the batch.
OP_TYPE(MaskedFillRange, (In, x), (In, start), (In, end), (In, value), (Out, y), (Int, axis)) {
  const int64_t chosen = existing_axis(axis, x.shape);
  require_rank(start, 2);
  require_shape(end, start.shape);
  const Tensor position = positions(x.shape[chosen], chosen, x.rank());
  Tensor result = x;
  for (int64_t row = 0; row < start.shape[0]; ++row) {
    const Expr inside = logical_and(position >= along(start.select(0, row), 0, x.rank()),
                                    position < along(end.select(0, row), 0, x.rank()));
    const Tensor filled = empty(x.shape, x.dtype);
    assign(filled, where(inside, value.select(0, row), result));
    result = filled;
  }
  return result;
}

}  // namespace uncanny::ops
