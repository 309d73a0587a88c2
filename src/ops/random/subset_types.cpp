// The types that choose some of a tensor's marked elements, as detectors do with their anchors.

#include <algorithm>

#include "ops/elementwise/arithmetic.h"
#include "ops/indexing/indexing.h"
#include "ops/random/draws.h"
#include "ops/reduction/reduction.h"
#include "ops/schema/declare.h"
#include "ops/sorting/sorting.h"

namespace uncanny::ops {
namespace {

/// Keeps `count` of a vector's marks, or all if there are fewer. Each choice is equally likely.
Tensor random_subset(const Expr& marks, const Expr& count, const RandomState& state) {
  const Tensor order = random_permutation(marks.shape()[0], state);
  const Tensor shuffled = index_select(eval(marks), 0, order);
  const Tensor chosen = zeros(order.shape, DType::Bool);
  Selection::slices(chosen, 0, order)
      .write(logical_and(shuffled, cumsum(shuffled, 0, DType::Int64) <= count));
  return chosen;
}

/// A row of coordinates for each row-major position.
Expr coordinates(const Tensor& places, const Dims& shape) {
  const Dims strides = contiguous_strides(shape);
  return remainder(floor_divide(places.unsqueeze(1), constant(strides.to_ints())),
                   constant(shape.to_ints()));
}

}  // namespace

/// The coordinates of `count` elements that are not zero, in row-major order. If there are too few,
/// the other rows are zeros and their mask is false. A count of zero stands for all.
OP_TYPE(RandomChoiceWithMask, (In, x), (Out, y), (Out, mask), (Int, count, 0), (Int, seed, 0),
        (Int, seed2, 0), (Random)) {
  require_rank(x, 1, Dims::kCapacity);
  const int64_t room = checked_length(count, "count") > 0 ? count : x.numel();
  const Tensor chosen = random_subset(truth(x.flatten()), room, next_state(seed, seed2));
  const Tensor found = sum(chosen, {0}, Keep::Axes);
  const int64_t listed = std::min(room, x.numel());
  const Tensor places =
      pad(arg_topk(eval(chosen, DType::Int32), listed, 0, Extreme::Largest), {0}, {room - listed});
  const Tensor is_valid = eval(iota(room) < found);
  const Tensor rows =
      eval(where(is_valid.unsqueeze(1), coordinates(places, x.shape), 0), DType::Int32);
  if (count > 0) return {rows, is_valid};
  return {Bounded{rows, cat({found, constant({x.rank()})}, 0)}, Bounded{is_valid, found}};
}

/// Labels are positive, 0 for the background, or -1 to be passed over. Positive ones fill up to
/// their fraction of the batch and background the rest. All others become -1.
OP_TYPE(SubSample, (In, labels), (Out, y), (Int, batch_size_per_images), (Real, positive_fraction),
        (Random)) {
  const int64_t size = checked_length(batch_size_per_images, "batch_size_per_images");
  require(positive_fraction >= 0 && positive_fraction <= 1,
          "positive_fraction must be from 0 to 1, but is {}", positive_fraction);
  // In single precision, so that 0.7 of 10 is 7.
  const auto most =
      static_cast<int64_t>(static_cast<float>(size) * static_cast<float>(positive_fraction));
  const Tensor flat = labels.flatten();
  const Tensor positives = random_subset(flat > 0, most, next_state(0, 0));
  const Tensor negatives = random_subset(flat == 0, size - sum(positives, {0}), next_state(0, 0));
  return eval(where(logical_or(positives, negatives), flat, -1)).reshape(labels.shape);
}

}  // namespace uncanny::ops
