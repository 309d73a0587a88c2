// Reductions and scans beyond those of core/reduce.h, whose conventions they share.
#pragma once

#include "ops/core/reduce.h"

namespace uncanny::ops {

/// Elements of a tensor, in its type, and their Int64 positions along an axis.
struct Ranked {
  Tensor values;
  Tensor indices;
};

void store(const Tensor& values, const Tensor& indices, const Ranked& result);

/// The shape that is left when one axis is reduced.
Dims reduced_shape(Dims shape, int64_t axis, Keep keep);

enum class Extreme : bool { Smallest, Largest };

inline Extreme largest_if(bool largest) { return largest ? Extreme::Largest : Extreme::Smallest; }

/// Refuses a complex tensor.
void require_ordered(const Tensor& input);

/// The first extreme along an axis. NaN beats every number.
Ranked find_extreme(const Tensor& input, int64_t axis, Extreme which, Keep keep = Keep::None);

inline Tensor argmax(const Tensor& input, int64_t axis, Keep keep = Keep::None) {
  return find_extreme(input, axis, Extreme::Largest, keep).indices;
}

inline Tensor argmin(const Tensor& input, int64_t axis, Keep keep = Keep::None) {
  return find_extreme(input, axis, Extreme::Smallest, keep).indices;
}

/// The p-norm, for any p: zero counts the elements that are not, and the infinities take extremes.
Expr vector_norm(const Expr& value, double p, const Dims& axes, Keep keep = Keep::None);

/// Its two halves: all but the root, and the root.
Expr power_sum(const Expr& value, double p, const Dims& axes, Keep keep = Keep::None);
Expr norm_from_power_sum(const Expr& total, double p);

/// What to multiply by so that a norm is at most `limit`.
Tensor shrink_factor(const Expr& norm, double limit);

Expr log_sum_exp(const Expr& value, const Dims& axes, Keep keep = Keep::None);

struct Moments {
  Tensor mean;
  Expr variance;
  Expr deviation;  ///< Right also where the variance is too large or small for the type.
};

/// The variance divides by the count less `correction`.
Moments moments(const Expr& value, const Dims& axes, int64_t correction, Keep keep = Keep::None);

/// Running totals, kept in 64 bits and delivered as `dtype`.
Tensor cumsum(const Tensor& input, int64_t axis, DType dtype);
Tensor cumprod(const Tensor& input, int64_t axis, DType dtype);

/// The extreme so far at each element, and the position at which it last occurred.
Ranked running_extreme(const Tensor& input, int64_t axis, Extreme which);

}  // namespace uncanny::ops
