// Sorting and searching. NaN counts as the largest value, and equal values keep their order.
#pragma once

#include "ops/reduction/reduction.h"

namespace uncanny::ops {

/// The Int64 positions along an axis of the `k` most extreme elements, most extreme first.
Tensor arg_topk(const Tensor& input, int64_t k, int64_t axis, Extreme first);

inline Tensor argsort(const Tensor& input, int64_t axis, Extreme first = Extreme::Smallest) {
  return arg_topk(input, input.size(axis), axis, first);
}

Ranked topk(const Tensor& input, int64_t k, int64_t axis, Extreme first = Extreme::Largest);

inline Ranked sort(const Tensor& input, int64_t axis, Extreme first = Extreme::Smallest) {
  return topk(input, input.size(axis), axis, first);
}

/// Where a value goes among those that equal it.
enum class Side : bool { Left, Right };

inline Side right_if(bool right) { return right ? Side::Right : Side::Left; }

/// The rows in the order that `sorter` has for each, or as they are if it was left out.
Tensor in_order_of(const Tensor& sequence, const Tensor& sorter);

/// The Int64 place of each value in the last axis of `sorted`, which has one row or a row for each
/// row of values.
Tensor search_sorted(const Tensor& sorted, const Expr& values, Side side);

/// Int64 counts for a positive number of equal bins. If the limits are equal, the input's extremes
/// take their place. Elements beyond them are not counted.
Tensor histogram(const Tensor& input, int64_t bins, const Scalar& min, const Scalar& max);

}  // namespace uncanny::ops
