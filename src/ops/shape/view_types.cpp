// The types that give a tensor another shape or order of axes, and those that tell its shape.

#include <algorithm>

#include "ops/schema/declare.h"
#include "ops/shape/shape.h"

namespace uncanny::ops {
namespace {

Array lengths_as(const Dims& lengths, const TensorType& type) {
  require(type.dtype == DType::Int32 || type.dtype == DType::Int64,
          "dtype must be DT_INT32 or DT_INT64, but is {}", type.dtype);
  const Array result = Array::allocate(type);
  for (int i = 0; i < lengths.size(); ++i) {
    require(type.dtype == DType::Int64 || lengths[i] <= INT32_MAX, "DT_INT32 cannot hold {}",
            lengths[i]);
    Scalar(lengths[i]).store(result.data.get() + i * size_of(type.dtype), type.dtype);
  }
  return result;
}

/// The axes are counted among those of the result.
Tensor with_new_axes(Tensor x, const Dims& axes) {
  Dims ascending = wrap_axes(axes, x.rank() + axes.size());
  std::ranges::sort(ascending);
  for (const int64_t axis : ascending) x = x.unsqueeze(axis);
  return x;
}

}  // namespace

OP_TYPE(Shape, (TypeOf, x), (Out, y), (ElementType, dtype, DType::Int32), (View)) {
  return lengths_as(x.shape, {dtype, {x.shape.size()}});
}

OP_TYPE(Size, (TypeOf, x), (Out, y), (ElementType, dtype, DType::Int32), (View)) {
  return lengths_as({x.shape.product()}, {dtype, {}});
}

/// Without allowzero, a 0 copies the input's length at that place, as in ONNX.
OP_TYPE(Reshape, (In, x), (DimsIn, shape), (Out, y), (Fixed<Int>, axis, 0),
        (Fixed<Int>, num_axes, -1), (Flag, allowzero, true), (View)) {
  Dims lengths = shape;
  for (int axis = 0; axis < lengths.size() && !allowzero; ++axis) {
    if (lengths[axis] != 0) continue;
    require(axis < x.rank(), "the shape {} copies a dimension that {} lacks", shape, x.shape);
    lengths[axis] = x.shape[axis];
  }
  return x.reshape(lengths);
}

/// Makes a matrix, whose columns start at the axis.
OP_TYPE(Flatten, (In, x), (Out, y), (Int, axis, 1), (View)) {
  require(axis >= -x.rank() && axis <= x.rank(), "axis must be in [{}, {}], but is {}", -x.rank(),
          x.rank(), axis);
  return x.reshape({x.shape.slice(0, axis).product(), x.shape.slice(axis).product()});
}

OP_TYPE(FlattenV2, (In, x), (Out, y), (Int, axis, 1), (Int, end_axis, -1), (View)) {
  const int64_t first = wrap_axis(axis, x.rank());
  const int64_t end = wrap_axis(end_axis, x.rank()) + 1;
  require(first < end, "axis must not come after end_axis");
  const Dims front = join(x.shape.slice(0, first), {x.shape.slice(first, end).product()});
  return x.reshape(join(front, x.shape.slice(end)));
}

/// With no axes, all those of length one go.
OP_TYPE(Squeeze, (In, x), (Out, y), (DimList, axis, {}), (View)) {
  const Dims axes = wrap_axes(axis, x.rank());
  Tensor view = x;
  for (int i = x.rank() - 1; i >= 0; --i) {
    if (axes.empty() ? x.shape[i] == 1 : std::ranges::count(axes, i) > 0) view = view.squeeze(i);
  }
  return view;
}

OP_TYPE(Unsqueeze, (In, x), (Out, y), (DimList, axes, {}), (View)) {
  return with_new_axes(x, axes);
}

OP_TYPE(ExpandDims, (In, x), (DimsIn, axis), (Out, y), (View)) { return with_new_axes(x, axis); }

OP_TYPE(Transpose, (In, x), (DimsIn, perm), (Out, y)) { return x.permute(perm); }
OP_TYPE(TransposeD, (In, x), (Out, y), (DimList, perm)) { return x.permute(perm); }
OP_TYPE(Permute, (In, x), (Out, y), (DimList, order, {0})) { return x.permute(order); }

OP_TYPE(ConfusionTransposeD, (In, x), (Out, y), (DimList, perm), (DimList, shape),
        (Flag, transpose_first)) {
  return permute_and_reshape(x, perm, shape, transpose_first);
}

/// A last axis holds the narrower elements that make up a wider one. With keep_dim, the last axis
/// is scaled instead.
OP_TYPE(Bitcast, (In, x), (Out, y), (ElementType, type), (Flag, keep_dim, false), (View),
        (ExactFrom, x)) {
  if (size_of(type) == size_of(x.dtype)) return x.reinterpret(type);
  // A view may start between two wider elements.
  if (size_of(type) > size_of(x.dtype)) {
    const Tensor wide = eval(x).reinterpret(type);
    return keep_dim ? wide : wide.squeeze(-1);
  }
  return (keep_dim ? dense(x) : x.unsqueeze(-1)).reinterpret(type);
}

OP_TYPE(IdentityN, (InList, x), (OutList, y), (View)) { return x; }

}  // namespace uncanny::ops
