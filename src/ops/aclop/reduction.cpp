// GE types that reduce, scan and sort.

#include "ops/reduction/reduction.h"

#include <limits>

#include "ops/aclop/operation.h"
#include "ops/elementwise/functions.h"
#include "ops/indexing/selection.h"
#include "ops/sorting/sorting.h"

namespace uncanny::ops {
namespace {

/// Input 1 has the axes. Only the order of the output's elements matters, so keep_dims does not.
void reduce_over_input(const Operation& op, Tensor (*reduce)(const Expr&, const Dims&, Keep)) {
  const Tensor& x = op.input(0);
  const Dims axes = op.ints(1);
  // What no axes mean differs between callers, and the output tells.
  const bool reduces_none = axes.empty() && op.output(0).numel() == x.numel();
  const Tensor result = reduce(x, reduces_none ? axes : axes_or_all(axes, x), Keep::None);
  store(op.output(0), cast(result, op.output(0).dtype));
}

/// Input 1 is the axis. An exclusive scan starts from `first`.
template <class Scan>
void store_scan(const Operation& op, const Scalar& first, const Scan& scan) {
  const int64_t axis = op.number(1).integer();
  const auto oriented = [&](const Tensor& x) { return op.flag("reverse") ? x.flip(-1) : x; };
  Tensor lines = oriented(op.input(0).around(axis).transpose());
  if (op.flag("exclusive") && lines.numel() > 0) lines = pad(lines, {1}, {-1}, first);
  store(op.output(0), oriented(scan(lines)).transpose().reshape(op.input(0).shape));
}

Expr squared_length(const Operation& op, const char* axes_name) {
  const Tensor& x = op.input(0);
  const Dims axes = axes_or_all(op.list(axes_name, Ints{}), x);
  return maximum(sum(square(x), axes, Keep::Axes), op.real("eps", 1e-4));
}

void store_extreme(const Operation& op, Extreme which) {
  store(op.output(1), op.output(0), find_extreme(op.input(0), op.integer("dimension"), which));
}

Ranked sorted_input(const Operation& op) {
  return sort(op.input(0), op.integer("axis", -1), largest_if(op.flag("descending")));
}

}  // namespace

GE_TYPE(ReduceSum) { reduce_over_input(op, sum); }

GE_TYPE(ReduceMean) { reduce_over_input(op, mean); }

GE_TYPE(ReduceProd) { reduce_over_input(op, prod); }

GE_TYPE(ReduceMax) { reduce_over_input(op, amax); }

GE_TYPE(ReduceMin) { reduce_over_input(op, amin); }

GE_TYPE(ReduceAll) { reduce_over_input(op, all); }

GE_TYPE(ReduceAny) { reduce_over_input(op, any); }

GE_TYPE(ArgMaxWithValue) { store_extreme(op, Extreme::Largest); }

GE_TYPE(ArgMinWithValue) { store_extreme(op, Extreme::Smallest); }

GE_TYPE(ArgMaxV2) { store(op.output(0), argmax(op.input(0), op.number(1).integer())); }

GE_TYPE(ArgMin) { store(op.output(0), argmin(op.input(0), op.number(1).integer())); }

GE_TYPE(Sort) { store(op.output(0), op.output(1), sorted_input(op)); }

GE_TYPE(SortV2) { store(op.output(0), sorted_input(op).values); }

GE_TYPE(TopK) {
  store(op.output(0), op.output(1),
        topk(op.input(0), op.number(1).integer(), op.integer("dim", -1),
             largest_if(op.flag("largest", true))));
}
GE_ALIAS(TopKV2, TopK)

/// Whether fewer than k classes score higher than each sample's own.
GE_TYPE(InTopKD) {
  const Tensor& scores = op.input(0);
  const Tensor own =
      Selection::elements(scores, 1, op.input(1).unsqueeze(1), Negatives::Fault).read();
  store(op.output(0), sum(scores > own, {1}) < op.integer("k"));
}

GE_TYPE(Bucketize) {
  const std::vector<float> limits = op.reals("boundaries");
  const Tensor sorted = constant(limits.data(), {std::ssize(limits)}, DType::Float32);
  store(op.output(0), search_sorted(sorted, op.input(0), Side::Right));
}

GE_TYPE(Cumsum) {
  store_scan(op, 0, [](const Tensor& lines) { return cumsum(lines, -1, lines.dtype); });
}

GE_TYPE(Cumprod) {
  store_scan(op, 1, [](const Tensor& lines) { return cumprod(lines, -1, lines.dtype); });
}

/// Each round doubles the run of entries that a result covers.
GE_TYPE(CumulativeLogsumexp) {
  const Scalar nothing = std::numeric_limits<float>::lowest();
  store_scan(op, nothing, [&](const Tensor& lines) {
    Tensor totals = widened(lines);
    for (int64_t run = 1; run < lines.size(-1); run *= 2) {
      totals = eval(log_add_exp(totals, pad(totals, {run}, {-run}, nothing)));
    }
    return totals;
  });
}

GE_TYPE(ReduceStd) {
  const Tensor& x = op.input(0);
  const Moments found =
      moments(x, axes_or_all(op.list("dim", Ints{}), x), op.flag("unbiased", true) ? 1 : 0);
  store(op.output(0), found.deviation);
  store(op.output(1), found.mean);
}

GE_TYPE(LpNorm) {
  const Tensor& x = op.input(0);
  const Expr norm = vector_norm(x, op.real("p", 2), axes_or_all(op.list("axes", Ints{}), x));
  store(op.output(0), maximum(norm, op.real("epsilon", 1e-12)));
}
GE_ALIAS(LpNormV2, LpNorm)

/// The factor for each slice, by which the caller multiplies.
GE_TYPE(Renorm) {
  const Expr norm = vector_norm(op.input(0).around(op.integer("dim")), op.real("p"), {0, 2});
  store(op.output(0), shrink_factor(norm, op.real("maxnorm")));
}

GE_TYPE(L2Loss) { store(op.output(0), sum(square(op.input(0)), all_axes(op.input(0))) / 2); }

GE_TYPE(SquareSumAll) {
  for (size_t i = 0; i < 2; ++i) {
    store(op.output(i), sum(square(op.input(i)), all_axes(op.input(i))));
  }
}

GE_TYPE(L2Normalize) { store(op.output(0), op.input(0) * rsqrt(squared_length(op, "axis"))); }

GE_TYPE(L2NormalizeGrad) {
  const Tensor& y = op.input(1);
  const Tensor along = sum(y * op.input(2), axes_or_all(op.list("dim", Ints{}), y), Keep::Axes);
  store(op.output(0), (op.input(2) - y * along) * rsqrt(squared_length(op, "dim")));
}

}  // namespace uncanny::ops
