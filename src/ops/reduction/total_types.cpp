// The types for sums, products, means, extremes and truth.

#include "ops/reduction/reduction.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

Dims chosen_axes(const Expr& x, const std::optional<Dims>& axes, bool noop_with_empty_axes) {
  const Dims listed = axes.value_or(Dims{});
  return noop_with_empty_axes ? listed : axes_or_all(listed, x);
}

}  // namespace

#define REDUCTION_TYPE(Name, reduce, noop_by_default, ...)                                 \
  OP_TYPE(Name, (Lazy, x), (Maybe<DimsIn>, axes), (Out, y), (Flag, keep_dims, false),      \
          (Flag, noop_with_empty_axes, noop_by_default)__VA_OPT__(, ) __VA_ARGS__) {       \
    return cast(reduce(x, chosen_axes(x, axes, noop_with_empty_axes), keep_if(keep_dims)), \
                x.dtype());                                                                \
  }

// An empty list of axes is what the gradient of a broadcast passes when there is nothing to sum.
// But for amax(), amin() and logsumexp(), torch_npu passes on PyTorch's, which means all axes.
REDUCTION_TYPE(ReduceSum, sum, true)
REDUCTION_TYPE(ReduceMean, mean, true)
REDUCTION_TYPE(ReduceProd, prod, true)
REDUCTION_TYPE(ReduceMax, amax, false)
REDUCTION_TYPE(ReduceMin, amin, false)
REDUCTION_TYPE(ReduceLogSumExp, log_sum_exp, false, (Like, LogSumExp))

OP_TYPE(ReduceAll, (Lazy, x), (Maybe<DimsIn>, axes), (Out, y), (Flag, keep_dims, false),
        (Flag, noop_with_empty_axes, false)) {
  return all(x, chosen_axes(x, axes, noop_with_empty_axes), keep_if(keep_dims));
}

OP_TYPE(ReduceAny, (Lazy, x), (Maybe<DimsIn>, axes), (Out, y), (Flag, keep_dims, false),
        (Flag, noop_with_empty_axes, false)) {
  return any(x, chosen_axes(x, axes, noop_with_empty_axes), keep_if(keep_dims));
}

OP_TYPE(ReduceMeanWithCast, (Lazy, x), (Maybe<DimsIn>, axes), (Out, y), (Flag, keep_dims, false),
        (Flag, noop_with_empty_axes, true), (Maybe<ElementType>, dtype)) {
  const Expr values = cast(x, dtype.value_or(x.dtype()));
  return cast(mean(values, chosen_axes(x, axes, noop_with_empty_axes), keep_if(keep_dims)),
              values.dtype());
}

OP_TYPE(ReduceMeanD, (Lazy, x), (Out, y), (DimList, axes), (Flag, keep_dims, false),
        (Flag, noop_with_empty_axes, false)) {
  return cast(mean(x, chosen_axes(x, axes, noop_with_empty_axes), keep_if(keep_dims)), x.dtype());
}

#define REDUCTION_BY_ATTRIBUTE(Name, reduce)                                      \
  OP_TYPE(Name, (Lazy, x), (Out, y), (DimList, axes), (Flag, keep_dims, false)) { \
    return cast(reduce(x, axes_or_all(axes, x), keep_if(keep_dims)), x.dtype());  \
  }

REDUCTION_BY_ATTRIBUTE(ReduceSumD, sum)
REDUCTION_BY_ATTRIBUTE(ReduceProdD, prod)
REDUCTION_BY_ATTRIBUTE(ReduceMaxD, amax)
REDUCTION_BY_ATTRIBUTE(ReduceMinD, amin)

}  // namespace uncanny::ops
