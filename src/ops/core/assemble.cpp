#include "ops/core/assemble.h"

#include <algorithm>
#include <numeric>

#include "ops/core/step.h"

namespace uncanny::ops {

Tensor full(const Dims& shape, const Scalar& value, DType dtype) {
  const Tensor result = empty(shape, dtype);
  assign(result, value);
  return result;
}

Tensor iota(int64_t count) {
  const Tensor result = empty({count}, DType::Int64);
  step({}, {result}, [=](const Frame& frame) {
    auto* values = frame.out<int64_t>(result);
    std::iota(values, values + count, int64_t{0});
  });
  return result;
}

Tensor cat(const Tensors& pieces, int64_t axis, ResultLayout layout) {
  require(!pieces.empty(), "there must be at least one tensor to join");
  const auto counts = [](const Tensor& piece) { return piece.shape != Dims{0}; };
  DType dtype = pieces[0].dtype;
  for (const Tensor& piece : pieces) dtype = promote(dtype, piece.dtype);
  const auto first = std::ranges::find_if(pieces, counts);
  if (first == pieces.end()) return empty({0}, dtype);

  require_rank(*first, 1, Dims::kCapacity);
  axis = wrap_axis(axis, first->rank());
  Dims shape = first->shape.with(axis, 0);
  for (const Tensor& piece : pieces) {
    if (!counts(piece)) continue;
    require(piece.rank() == shape.size() && piece.shape.with(axis, shape[axis]) == shape,
            "tensors joined along dim {} must agree in the others, but the shapes are {} and {}",
            axis, first->shape, piece.shape);
    shape[axis] += piece.shape[axis];
  }
  const Tensor result = empty_images(
      shape, dtype,
      layout == ResultLayout::OfOperands && std::ranges::any_of(pieces, has_channels_last));
  int64_t start = 0;
  for (const Tensor& piece : pieces) {
    if (!counts(piece)) continue;
    assign(result.narrow(axis, start, piece.shape[axis]), piece);
    start += piece.shape[axis];
  }
  return result;
}

Tensor stack(const Tensors& pieces, int64_t axis) {
  Tensors layers;
  for (const Tensor& piece : pieces) layers.push_back(piece.unsqueeze(axis));
  return cat(layers, axis);
}

Dims padded_shape(const Tensor& tensor, const Dims& before, const Dims& after) {
  require(before.size() == after.size() && before.size() <= tensor.rank(),
          "{} has {} dimensions, but the padding is {} and {}", name_of(tensor), tensor.rank(),
          before, after);
  Dims shape = tensor.shape;
  for (int axis = -before.size(); axis < 0; ++axis) {
    const bool overflow = __builtin_add_overflow(shape[axis], before[axis], &shape[axis]) ||
                          __builtin_add_overflow(shape[axis], after[axis], &shape[axis]);
    require(!overflow && shape[axis] >= 0, "{} has shape {}, which cannot be padded by {} and {}",
            name_of(tensor), tensor.shape, before, after);
  }
  return shape;
}

Tensor pad(const Tensor& tensor, const Dims& before, const Dims& after, const Scalar& value,
           ResultLayout layout) {
  const Dims shape = padded_shape(tensor, before, after);
  const Tensor result = empty_images(
      shape, tensor.dtype, layout == ResultLayout::OfOperands && has_channels_last(tensor));
  Tensor kept = tensor;
  Tensor inside = result;
  for (int axis = -before.size(); axis < 0; ++axis) {
    const int64_t start = std::clamp<int64_t>(before[axis], 0, shape[axis]);
    const int64_t end = shape[axis] - std::clamp<int64_t>(after[axis], 0, shape[axis] - start);
    assign(inside.narrow(axis, 0, start), value);
    assign(inside.narrow(axis, end, shape[axis] - end), value);
    inside = inside.narrow(axis, start, end - start);
    kept = kept.narrow(axis, end > start ? start - before[axis] : 0, end - start);
  }
  assign(inside, kept);
  return result;
}

}  // namespace uncanny::ops
