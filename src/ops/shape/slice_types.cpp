// The types that take a part of a tensor, and their gradients.

#include <algorithm>

#include "ops/schema/declare.h"
#include "ops/shape/shape.h"

namespace uncanny::ops {
namespace {

/// A view of the elements of `storage`, counted in row-major order.
Tensor strided_view(const Tensor& storage, const Dims& shape, const Dims& strides, int64_t offset) {
  require(shape.size() == strides.size() && offset >= 0 && offset <= storage.numel() &&
              std::ranges::all_of(shape, [](int64_t length) { return length >= 0; }),
          "there is no view of shape {} with strides {} at offset {}", shape, strides, offset);
  TensorType{storage.dtype, shape}.bytes();  // Refuses absurd sizes.
  Tensor view = dense(storage);
  view.shape = shape;
  view.strides = strides;
  const Extent extent = extent_of(view);
  const int64_t start = offset * size_of(view.dtype);
  require(start + extent.low >= 0 && start + extent.high <= storage.numel() * size_of(view.dtype),
          "the view {} at offset {} leaves {}, which has {} elements", view, offset,
          name_of(storage), storage.numel());
  view.offset += start;
  return view;
}

/// A size of -1 is all the rest.
Tensor box_of(Tensor view, const Dims& offsets, const Dims& sizes) {
  require(offsets.size() == view.rank() && sizes.size() == view.rank(),
          "offsets {} and size {} must have an entry for each dimension of {}", offsets, sizes,
          view.shape);
  for (int axis = 0; axis < view.rank(); ++axis) {
    require(offsets[axis] >= 0, "offsets must not be negative, but is {}", offsets);
    view = view.narrow(axis, offsets[axis],
                       sizes[axis] == -1 ? view.shape[axis] - offsets[axis] : sizes[axis]);
  }
  return view;
}

}  // namespace

OP_TYPE(AsStrided, (In, x), (DimsIn, size), (DimsIn, stride), (NumberIn, storage_offset),
        (Out, y)) {
  return strided_view(x, size, stride, storage_offset.integer());
}

/// dst with a view of it overwritten. A caller that wants this done in place passes dst as the
/// output too.
OP_TYPE(ViewCopy, (Lazy, dst), (DimsIn, dst_size), (DimsIn, dst_stride),
        (NumberIn, dst_storage_offset), (In, src), (DimsIn, src_size), (DimsIn, src_stride),
        (NumberIn, src_storage_offset), (Out, dst)) {
  const Tensor result = eval(dst);
  const Tensor source = strided_view(src, src_size, src_stride, src_storage_offset.integer());
  const Tensor target = strided_view(result, dst_size, dst_stride, dst_storage_offset.integer());
  // torch_npu leaves it to this type to broadcast the source of a copy.
  assign(target, source.numel() == target.numel() ? source.reshape(target.shape)
                                                  : source.expand(target.shape));
  return result;
}

OP_TYPE(Slice, (In, x), (DimsIn, offsets), (DimsIn, size), (Out, y)) {
  return box_of(x, offsets, size);
}

OP_TYPE(CustSliceGrad, (In, dy), (TypeOf, x), (DimsIn, begin), (DimsIn, size), (Out, dx)) {
  const Tensor gradient = zeros(x.shape, dy.dtype);
  store(box_of(gradient, begin, size), dy);
  return gradient;
}

OP_TYPE(StridedSlice, (In, x), (DimsIn, begin), (DimsIn, end), (DimsIn, strides), (Out, y),
        (Int, begin_mask, 0), (Int, end_mask, 0), (Int, ellipsis_mask, 0), (Int, new_axis_mask, 0),
        (Int, shrink_axis_mask, 0)) {
  return strided_slice(x, begin, end, strides,
                       {begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask});
}

OP_TYPE(StridedSliceGrad, (DimsIn, shape), (DimsIn, begin), (DimsIn, end), (DimsIn, strides),
        (In, dy), (Out, output), (Int, begin_mask, 0), (Int, end_mask, 0), (Int, ellipsis_mask, 0),
        (Int, new_axis_mask, 0), (Int, shrink_axis_mask, 0)) {
  const Tensor gradient = zeros(shape, dy.dtype);
  const SliceMasks masks{begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_axis_mask};
  store(strided_slice(gradient, begin, end, strides, masks), dy);
  return gradient;
}

/// Python's slices, along the listed axes or else the first ones.
OP_TYPE(StridedSliceV2, (In, x), (DimsIn, begin), (DimsIn, end), (Maybe<DimsIn>, axes),
        (Maybe<DimsIn>, strides), (Out, y), (Fixed<Int>, begin_mask, 0), (Fixed<Int>, end_mask, 0),
        (Fixed<Int>, ellipsis_mask, 0), (Fixed<Int>, new_axis_mask, 0),
        (Fixed<Int>, shrink_axis_mask, 0)) {
  const int count = begin.size();
  const Dims chosen = wrap_axes(axes.value_or(axis_range(0, count)), x.rank());
  const Dims steps = strides.value_or(Dims::filled(count, 1));
  require(end.size() == count && chosen.size() == count && steps.size() == count,
          "begin {}, end {}, axes {} and strides {} must be equally long", begin, end, chosen,
          steps);
  require_rank(x, count, Dims::kCapacity);
  Tensor view = x;
  for (int i = 0; i < count; ++i) view = python_slice(view, chosen[i], begin[i], end[i], steps[i]);
  return view;
}

/// Adds `c1_len` blocks of 16 channels from each input. A last block is filled up with zeros.
OP_TYPE(StrideAdd, (In, x1), (In, x2), (Out, y), (Int, x1_c1_offset), (Int, x2_c1_offset),
        (Int, c1_len)) {
  constexpr int64_t kBlock = 16;
  const auto blocks_of = [&](const Tensor& x, int64_t first_block) {
    require_rank(x, 2, Dims::kCapacity);
    const int64_t start = checked_length(first_block, "an offset") * kBlock;
    const int64_t end = start + checked_length(c1_len, "c1_len") * kBlock;
    require(end < x.shape[1] + kBlock, "{} channels do not have {} blocks from block {} on",
            x.shape[1], c1_len, first_block);
    const Dims none = Dims::filled(x.rank(), 0);
    return pad(x, none.with(1, -start), none.with(1, end - x.shape[1]));
  };
  return blocks_of(x1, x1_c1_offset) + blocks_of(x2, x2_c1_offset);
}

}  // namespace uncanny::ops
