// The types that run along one axis: running totals, and extremes with their positions.

#include <cmath>
#include <limits>

#include "ops/elementwise/functions.h"
#include "ops/reduction/reduction.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

/// Arranges x as [before, length, after], so that a plain scan of the middle axis does the work.
struct ScanOrder {
  /// An exclusive scan starts from `first`.
  Tensor lines(const Tensor& x, const Scalar& first) const {
    const Tensor ordered = oriented(x.around(axis));
    return exclusive && x.numel() > 0 ? pad(ordered, {1, 0}, {-1, 0}, first) : ordered;
  }

  Tensor restored(const Tensor& totals, const Tensor& x) const {
    return oriented(totals).reshape(x.shape);
  }

  Tensor oriented(const Tensor& x) const { return reverse ? x.flip(1) : x; }

  int64_t axis;
  bool exclusive;
  bool reverse;
};

/// Each entry along the middle axis takes the one that is `distance` before it.
Tensor delayed(const Tensor& lines, int64_t distance, const Scalar& first) {
  return pad(lines, {distance, 0}, {-distance, 0}, first);
}

Expr positions_as(const Tensor& indices, DType dtype) {
  require(is_integer(dtype), "dtype must be an integer type, but is {}", dtype);
  return cast(indices, dtype);
}

Results positions_and_values(const Ranked& found) {
  return {cast(found.indices, DType::Int32), found.values};
}

}  // namespace

OP_TYPE(Cumsum, (In, x), (NumberIn, axis), (Out, y), (Flag, exclusive, false),
        (Flag, reverse, false)) {
  const ScanOrder order{axis.integer(), exclusive, reverse};
  return order.restored(cumsum(order.lines(x, 0), 1, x.dtype), x);
}

OP_TYPE(Cumprod, (In, x), (NumberIn, axis), (Out, y), (Flag, exclusive, false),
        (Flag, reverse, false)) {
  const ScanOrder order{axis.integer(), exclusive, reverse};
  return order.restored(cumprod(order.lines(x, 1), 1, x.dtype), x);
}

OP_TYPE(CumulativeLogsumexp, (In, x), (NumberIn, axis), (Out, y), (Flag, exclusive, false),
        (Flag, reverse, false)) {
  require_floating(x);
  const ScanOrder order{axis.integer(), exclusive, reverse};
  const Scalar nothing = std::numeric_limits<float>::lowest();
  Tensor totals = order.lines(widened(x), nothing);
  // Each round doubles the run of entries that a result covers.
  for (int64_t run = 1; run < totals.shape[1]; run *= 2) {
    totals = eval(log_add_exp(totals, delayed(totals, run, -HUGE_VAL)));
  }
  return cast(order.restored(totals, x), x.dtype);
}

OP_TYPE(Cummax, (In, x), (Out, y), (Out, indices), (Int, dim)) {
  const Ranked found = running_extreme(x, dim, Extreme::Largest);
  return {found.values, found.indices};
}

OP_TYPE(Cummin, (In, x), (Out, y), (Out, indices), (Int, axis)) {
  const Ranked found = running_extreme(x, axis, Extreme::Smallest);
  return {found.values, cast(found.indices, DType::Int32)};
}

// torch_npu adds keep_dims to these two.

OP_TYPE(ArgMaxV2, (In, x), (NumberIn, dimension), (Out, y), (ElementType, dtype, DType::Int64),
        (Flag, keep_dims, false)) {
  return positions_as(argmax(x, dimension.integer(), keep_if(keep_dims)), dtype);
}

OP_TYPE(ArgMin, (In, x), (NumberIn, dimension), (Out, y), (ElementType, dtype, DType::Int64),
        (Flag, keep_dims, false)) {
  return positions_as(argmin(x, dimension.integer(), keep_if(keep_dims)), dtype);
}

OP_TYPE(ArgMaxWithValue, (In, x), (Out, indice), (Out, values), (Int, dimension),
        (Flag, keep_dims, false), (Like, MaxDim)) {
  return positions_and_values(find_extreme(x, dimension, Extreme::Largest, keep_if(keep_dims)));
}

OP_TYPE(ArgMinWithValue, (In, x), (Out, indice), (Out, values), (Int, dimension),
        (Flag, keep_dims, false), (Like, MinDim)) {
  return positions_and_values(find_extreme(x, dimension, Extreme::Smallest, keep_if(keep_dims)));
}

}  // namespace uncanny::ops
