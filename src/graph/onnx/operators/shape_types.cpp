// ONNX's views, slices and fills.

#include <algorithm>

#include "base/integer_math.h"
#include "ops/schema/declare.h"
#include "ops/shape/shape.h"

namespace uncanny::graph {

using namespace ops;

OP_TYPE(OnnxShape, (TypeOf, data), (Out, shape), (Int, start, 0), (Maybe<Int>, end), (View)) {
  return Array::of(data.shape.slice(start, end.value_or(data.shape.size())).to_ints());
}

OP_TYPE(OnnxSqueeze, (In, data), (Maybe<DimsIn>, axes), (Out, squeezed), (View)) {
  const Dims listed = wrap_axes(axes.value_or(Dims{}), data.rank());
  Tensor x = data;
  for (int axis = x.rank() - 1; axis >= 0; --axis) {
    if (axes ? std::ranges::count(listed, axis) > 0 : x.shape[axis] == 1) x = x.squeeze(axis);
  }
  return x;
}

OP_TYPE(OnnxTranspose, (In, data), (Out, transposed), (Maybe<DimList>, perm)) {
  Dims reversed = axis_range(0, data.rank());
  std::ranges::reverse(reversed);
  return data.permute(perm.value_or(reversed));
}

OP_TYPE(OnnxTile, (In, input), (DimsIn, repeats), (Out, output)) {
  require(repeats.size() == input.rank(), "the repeats {} must match the shape {}", repeats,
          input.shape);
  return repeat(input, repeats);
}

/// num_outputs repeats the number of outputs.
OP_TYPE(OnnxSplit, (In, input), (Maybe<IntsIn>, split), (CountedOutList, outputs), (Int, axis, 0),
        (Ignored<Int>, num_outputs)) {
  const int64_t total = input.shape[existing_axis(axis, input.shape)];
  Ints lengths = split.value_or(Ints{});
  for (int64_t left = total; !split && std::ssize(lengths) < outputs; left -= lengths.back()) {
    lengths.push_back(std::min(left, ceil_div(total, outputs)));
  }
  require(std::ssize(lengths) == outputs, "it has {} outputs, but the lengths are {}", outputs,
          format_list(lengths));
  Tensors pieces;
  int64_t start = 0;
  for (const int64_t length : lengths) {
    pieces.push_back(input.narrow(axis, start, length));
    start += length;
  }
  require(start == total, "the lengths {} must add up to {}", format_list(lengths), total);
  return pieces;
}

OP_TYPE(OnnxSlice, (In, data), (DimsIn, starts), (DimsIn, ends), (Maybe<DimsIn>, axes),
        (Maybe<DimsIn>, steps), (Out, output)) {
  const Dims listed = axes.value_or(axis_range(0, starts.size()));
  const Dims strides = steps.value_or(Dims::filled(starts.size(), 1));
  require(ends.size() == starts.size() && listed.size() == starts.size() &&
              strides.size() == starts.size(),
          "starts {}, ends {}, axes {} and steps {} must be equally long", starts, ends, listed,
          strides);
  require_rank(data, starts.size(), Dims::kCapacity);
  const Dims wrapped = wrap_axes(listed, data.rank());
  Tensor x = data;
  for (int i = 0; i < starts.size(); ++i) {
    // Backwards from before the first entry, Python takes nothing, but ONNX takes that entry.
    x = python_slice(x, wrapped[i], std::max(starts[i], -x.shape[wrapped[i]]), ends[i], strides[i]);
  }
  return x;
}

OP_TYPE(OnnxPad, (In, data), (IntsIn, pads), (Maybe<ArrayIn>, constant_value),
        (Maybe<DimsIn>, axes), (Out, output), (Choice, mode, "constant reflect edge wrap")) {
  const int rank = data.rank();
  const Dims padded = axes ? wrap_axes(*axes, rank) : axis_range(0, rank);
  require(std::ssize(pads) == 2 * padded.size() && padded.size() <= rank,
          "pads must have two values for each of {} axes, but is {}", padded.size(),
          format_list(pads));
  Dims before = Dims::filled(rank, 0);
  Dims after = before;
  for (int i = 0; i < padded.size(); ++i) {
    before[padded[i]] = checked_length(pads[i], "a pad", -INT32_MAX);
    after[padded[i]] = checked_length(pads[padded.size() + i], "a pad", -INT32_MAX);
  }
  if (mode == "constant") {
    const bool has_value = constant_value && constant_value->numel() > 0;
    return pad(data, before, after, has_value ? constant_value->item() : 0,
               ResultLayout::OfOperands);
  }
  // Unlike PyTorch, ONNX crops before it pads.
  Dims crop_before = before;
  Dims crop_after = after;
  for (int64_t& amount : crop_before) amount = std::min<int64_t>(amount, 0);
  for (int64_t& amount : crop_after) amount = std::min<int64_t>(amount, 0);
  const bool crops = crop_before != Dims::filled(rank, 0) || crop_after != crop_before;
  for (int64_t& amount : before) amount = std::max<int64_t>(amount, 0);
  for (int64_t& amount : after) amount = std::max<int64_t>(amount, 0);
  const auto border = from_name<Border>(
      "mode", mode,
      {{"reflect", Border::Reflect}, {"edge", Border::Replicate}, {"wrap", Border::Wrap}});
  return pad_border(crops ? pad(data, crop_before, crop_after) : data, before, after, border);
}

OP_TYPE(OnnxCenterCropPad, (In, data), (DimsIn, shape), (Out, output), (Maybe<DimList>, axes)) {
  const Dims changed = axes ? wrap_axes(*axes, data.rank()) : axis_range(0, data.rank());
  require(shape.size() == changed.size() && changed.size() <= data.rank(),
          "the shape {} must match the axes {}", shape, changed);
  Dims before = Dims::filled(data.rank(), 0);
  Dims after = before;
  for (int i = 0; i < changed.size(); ++i) {
    const int64_t growth = checked_length(shape[i], "a size") - data.shape[changed[i]];
    before[changed[i]] = growth / 2;
    after[changed[i]] = growth - growth / 2;
  }
  return pad(data, before, after);
}

OP_TYPE(OnnxSpaceToDepth, (In, x), (Out, output), (Int, blocksize), (Choice, mode, "DCR CRD")) {
  require_rank(x, 4);
  const int64_t side = checked_length(blocksize, "blocksize", 1);
  const int64_t height = x.shape[2] / side;
  const int64_t width = x.shape[3] / side;
  const Tensor parts =
      x.reshape({x.shape[0], x.shape[1], height, side, width, side})
          .permute(mode == "DCR" ? Dims{0, 3, 5, 1, 2, 4} : Dims{0, 1, 3, 5, 2, 4});
  return parts.reshape({x.shape[0], parts.shape.slice(1, 4).product(), height, width});
}

OP_TYPE(OnnxConstantOfShape, (DimsIn, shape), (Out, output), (TensorValue, value, 0)) {
  require(value.numel() == 1, "the attribute value must have one element, but has shape {}",
          value.shape);
  return value.reshape({}).expand(shape);
}

OP_TYPE(OnnxEyeLike, (TypeOf, input), (Out, output), (Int, k, 0), (Maybe<ElementType>, dtype)) {
  const Dims& shape = input.shape;
  require(shape.size() == 2, "its input must be a matrix, but has shape {}", shape);
  const Expr distance = positions(shape[1], 1, 2) - iota(shape[0]).unsqueeze(1);
  return cast(distance == k, dtype.value_or(input.dtype));
}

OP_TYPE(OnnxTrilu, (In, input), (Maybe<NumberIn>, k), (Out, output), (Flag, upper, true)) {
  return (upper ? triu : tril)(input, k ? k->integer() : 0);
}

}  // namespace uncanny::graph
