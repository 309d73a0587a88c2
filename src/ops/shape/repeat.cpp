// Repeating a whole tensor, or each of its entries.

#include <algorithm>

#include "ops/aclnn/entry.h"
#include "ops/indexing/indexing.h"
#include "ops/shape/shape.h"

namespace uncanny::ops {
namespace {

int64_t repeated_length(int64_t length, int64_t count) {
  int64_t total = 0;
  require(count >= 0 && !__builtin_mul_overflow(length, count, &total),
          "a dimension of {} cannot be repeated {} times", length, count);
  return total;
}

/// 0 to `entries` - 1, each as often as `repeats` says, which must come to `total`.
Tensor repeated_positions(const Tensor& repeats, int64_t entries, int64_t total) {
  require_integer(repeats);
  const Tensor counts = dense(repeats.expand({entries}), DType::Int64);
  const Tensor result = empty({total}, DType::Int64);
  step({counts}, {result}, [=](const Frame& frame) {
    const auto* count = frame.in<int64_t>(counts);
    auto* out = frame.out<int64_t>(result);
    int64_t done = 0;
    for (int64_t entry = 0; entry < entries; ++entry) {
      const int64_t times = count[entry];
      if (times < 0) fault("repeats must not be negative, but one is {}", times);
      if (times > total - done) {
        fault("repeats come to more than the output's {} entries: after {}, one is {}", total, done,
              times);
      }
      std::fill_n(out + done, times, entry);
      done += times;
    }
    if (done != total) fault("repeats come to {}, but the output has {} entries", done, total);
  });
  return result;
}

}  // namespace

Tensor repeat(const Tensor& input, const Dims& counts) {
  require(counts.size() >= input.rank(), "{} has {} dimensions, but repeats is {}", name_of(input),
          input.rank(), counts);
  const Dims lengths = join(Dims::filled(counts.size() - input.rank(), 1), input.shape);
  Tensor tiles = input.expand(lengths);
  Dims shape = lengths;
  for (int axis = counts.size() - 1; axis >= 0; --axis) {
    shape[axis] = repeated_length(lengths[axis], counts[axis]);
    if (counts[axis] == 1) continue;
    if (lengths[axis] != 1) tiles = tiles.unsqueeze(axis);
    tiles = tiles.expand(tiles.shape.with(axis, counts[axis]));
  }
  return eval(tiles).reshape(shape);
}

Tensor repeat_interleave(const Tensor& input, int64_t count, int64_t axis) {
  if (input.rank() == 0) return repeat_interleave(input.flatten(), count, axis);
  axis = wrap_axis(axis, input.rank());
  const Dims shape = input.shape.with(axis, repeated_length(input.shape[axis], count));
  const Tensor single = input.unsqueeze(axis + 1);
  return eval(single.expand(single.shape.with(axis + 1, count))).reshape(shape);
}

Tensor repeat_each(const Tensor& input, const Tensor& repeats, int64_t axis, int64_t total) {
  return index_select(input, axis, repeated_positions(repeats, input.size(axis), total));
}

ACLNN(Repeat, (In, self), (DimList, repeats), (Out, out)) { store(out, repeat(self, repeats)); }

ACLNN(RepeatInterleaveInt, (In, self), (int64_t, repeats), (int64_t, outputSize), (Out, out)) {
  store(out, repeat_interleave(self.flatten(), repeats, 0));
}

ACLNN(RepeatInterleaveIntWithDim, (In, self), (int64_t, repeats), (int64_t, dim),
      (int64_t, outputSize), (Out, out)) {
  store(out, repeat_interleave(self, repeats, dim));
}

ACLNN(RepeatInterleave, (In, self), (In, repeats), (int64_t, outputSize), (Out, out)) {
  store(out, repeat_each(self.flatten(), repeats, 0, outputSize));
}

ACLNN(RepeatInterleaveWithDim, (In, self), (In, repeats), (int64_t, dim), (int64_t, outputSize),
      (Out, out)) {
  store(out, repeat_each(self, repeats, dim, outputSize));
}

ACLNN(RepeatInterleaveTensor, (In, repeats), (int64_t, outputSize), (Out, out)) {
  store(out, repeated_positions(repeats, repeats.numel(), outputSize));
}

ACLNN(RepeatInterleaveGrad, (In, yGrad), (In, repeats), (int64_t, axis), (Out, out)) {
  const Tensor positions = repeated_positions(repeats, out.size(axis), yGrad.size(axis));
  assign(out, 0);
  Selection::slices(out, axis, positions).write(yGrad, Combine::Add);
}

}  // namespace uncanny::ops
