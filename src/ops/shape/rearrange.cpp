// Operators that only move elements.

#include <algorithm>

#include "ops/aclnn/entry.h"
#include "ops/shape/shape.h"

namespace uncanny::ops {
namespace {

Tensor roll_axis(const Tensor& input, int64_t shift, int64_t axis) {
  const int64_t length = input.size(axis);
  if (length <= 1) return input;
  shift = (shift % length + length) % length;
  return cat({input.narrow(axis, length - shift, shift), input.narrow(axis, 0, length - shift)},
             axis);
}

}  // namespace

Tensor flip(Tensor input, const Dims& axes) {
  for (const int64_t axis : wrap_axes(axes, input.rank())) input = input.flip(axis);
  return input;
}

Tensor roll(const Tensor& input, const Ints& shifts, const Ints& axes) {
  require(shifts.size() == std::max<size_t>(axes.size(), 1),
          "there must be a shift for each of {} dims, but there are {}", axes.size(),
          shifts.size());
  if (axes.empty()) return roll_axis(input.flatten(), shifts[0], 0).reshape(input.shape);
  Tensor rolled = input;
  for (size_t i = 0; i < axes.size(); ++i) rolled = roll_axis(rolled, shifts[i], axes[i]);
  return rolled;
}

Tensor broadcast_to(const Tensor& input, Dims shape) {
  for (int axis = -std::min(input.rank(), shape.size()); axis < 0; ++axis) {
    if (shape[axis] == -1) shape[axis] = input.shape[axis];
  }
  return input.expand(shape);
}

Tensor permute_and_reshape(const Tensor& input, const Dims& order, const Dims& shape,
                           bool permutes_first) {
  return permutes_first ? input.permute(order).reshape(shape) : input.reshape(shape).permute(order);
}

Tensor channel_shuffle(const Tensor& input, int64_t groups) {
  require_rank(input, 2, Dims::kCapacity - 1);
  require(groups > 0 && input.shape[1] % groups == 0, "{} channels cannot make {} groups",
          input.shape[1], groups);
  const Tensor grouped = input.split_axis(1, {groups, input.shape[1] / groups});
  return eval(grouped.transpose(1, 2)).reshape(input.shape);
}

ACLNN(Flip, (In, self), (DimList, dims), (Out, out)) { store(out, flip(self, dims)); }

ACLNN(Roll, (In, self), (IntList, shifts), (IntList, dims), (Out, out)) {
  store(out, roll(self, shifts, dims));
}

ACLNN(Permute, (In, self), (DimList, dims), (Out, out)) { store(out, self.permute(dims)); }

ACLNN(ConfusionTranspose, (In, x), (DimList, perm), (DimList, shape), (bool, transposeFirst),
      (Out, out)) {
  store(out, permute_and_reshape(x, perm, shape, transposeFirst));
}

ACLNN(Expand, (In, self), (DimList, size), (Out, out)) { store(out, broadcast_to(self, size)); }

ACLNN(ChannelShuffle, (In, self), (int64_t, groups), (Out, out)) {
  require_rank(self, 3, Dims::kCapacity - 1);
  store(out, channel_shuffle(self, groups));
}

}  // namespace uncanny::ops
