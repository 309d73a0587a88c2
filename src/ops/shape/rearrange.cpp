// Operators that only move elements.

#include <algorithm>

#include "ops/aclnn/entry.h"
#include "ops/shape/shape.h"

namespace uncanny::ops {
namespace {

Tensor roll(const Tensor& input, int64_t shift, int64_t axis) {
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

Tensor channel_shuffle(const Tensor& input, int64_t groups) {
  require_rank(input, 2, Dims::kCapacity - 1);
  require(groups > 0 && input.shape[1] % groups == 0, "{} channels cannot make {} groups",
          input.shape[1], groups);
  const Tensor grouped = input.split_axis(1, {groups, input.shape[1] / groups});
  return eval(grouped.transpose(1, 2)).reshape(input.shape);
}

ACLNN(Flip, (In, self), (DimList, dims), (Out, out)) { store(out, flip(self, dims)); }

ACLNN(Roll, (In, self), (IntList, shifts), (IntList, dims), (Out, out)) {
  require(shifts.size() == std::max<size_t>(dims.size(), 1),
          "there must be a shift for each of {} dims, but there are {}", dims.size(),
          shifts.size());
  Tensor rolled = dims.empty() ? roll(self.flatten(), shifts[0], 0).reshape(self.shape) : self;
  for (size_t i = 0; i < dims.size(); ++i) rolled = roll(rolled, shifts[i], dims[i]);
  store(out, rolled);
}

ACLNN(Permute, (In, self), (DimList, dims), (Out, out)) { store(out, self.permute(dims)); }

ACLNN(ConfusionTranspose, (In, x), (DimList, perm), (DimList, shape), (bool, transposeFirst),
      (Out, out)) {
  store(out, transposeFirst ? x.permute(perm).reshape(shape) : x.reshape(shape).permute(perm));
}

ACLNN(Expand, (In, self), (DimList, size), (Out, out)) {
  Dims shape = size;
  for (int axis = -std::min(self.rank(), size.size()); axis < 0; ++axis) {
    if (shape[axis] == -1) shape[axis] = self.shape[axis];
  }
  store(out, self.expand(shape));
}

ACLNN(ChannelShuffle, (In, self), (int64_t, groups), (Out, out)) {
  require_rank(self, 3, Dims::kCapacity - 1);
  store(out, channel_shuffle(self, groups));
}

}  // namespace uncanny::ops
