// A card's reductions, losses and normalisations.

#include <cmath>

#include "graph/lower/card/single_operator.h"
#include "graph/lower/families.h"
#include "ops/normalization/norms.h"
#include "ops/normalization/softmax.h"
#include "ops/reduction/reduction.h"
#include "ops/sorting/sorting.h"

namespace uncanny::graph {
namespace {

template <Tensor (*reduce)(const Expr&, const Dims&, Keep)>
void reduce_truth(Site& s) {
  const Dims axes = dims_input(s, 1);
  const Expr x = s.expr(0);
  s.set(0, reduce(x, axes_or_all(axes, x), keep_if(s.attributes.flag("keepdims"))));
}

template <Extreme which>
void extreme_with_position(Site& s) {
  const Ranked found = find_extreme(s.tensor(0), s.attributes.integer("dimension"), which,
                                    keep_if(s.attributes.flag("keep_dims")));
  s.set(0, found.indices);
  s.set(1, found.values);
}

void sort_with_positions(Site& s) {
  const Extreme first = largest_if(s.attributes.flag("descending"));
  const Ranked sorted = sort(s.tensor(0), s.attributes.integer("axis", -1), first);
  s.set(0, sorted.values);
  s.set(1, sorted.indices);
}

void norm(Site& s) {
  double p = s.has(1) ? s.number(1).real() : s.attributes.real("p", 2);
  // The extremes of int32 stand for the infinities.
  if (std::abs(p) >= INT32_MAX) p = std::copysign(HUGE_VAL, p);
  const Tensor x = s.tensor(0);
  const Expr length = vector_norm(x, p, axes_or_all(s.attributes.integers("axes"), x),
                                  keep_if(s.attributes.flag("keepdim")));
  s.set(0, cast(maximum(length, s.attributes.real("epsilon", 0)), x.dtype));
}

/// It is given the mean too, which costs less to find again than to get into the right shape.
void deviation(Site& s) {
  require(!s.attributes.flag("invert"), "invert is not supported");
  const Tensor x = s.tensor(0);
  const Moments found =
      moments(x, axes_or_all(s.attributes.integers("dim"), x),
              s.attributes.integer("correction", 1), keep_if(s.attributes.flag("keepdim")));
  s.set(0, cast(found.deviation, x.dtype));
}

void squared_error(Site& s) {
  const Expr losses = square(s.expr(0) - s.expr(1));
  const std::string_view reduction = s.attributes.one_of("reduction", {"mean", "sum", "none"});
  const Expr total = reduction == "none"
                         ? losses
                         : (reduction == "mean" ? mean : sum)(losses, all_axes(losses), Keep::None);
  s.set(0, cast(total, s.dtype(0)));
}

void likelihood_loss(Site& s) {
  const bool reduces = s.attributes.text("reduction") != "none";
  lower_as_single_operator(s, "NLLLoss", {reduces ? Dims{} : s.shape(1), Dims{}}, s.dtype(0));
}

Expr variance_of(const Normalized& result, double epsilon) {
  return maximum(1 / square(result.rstd) - epsilon, 0);
}

void normalise_batch(Site& s) {
  const double epsilon = s.attributes.real("epsilon", 1e-5F);
  const Tensor running_mean = eval(s.expr(3));
  const Tensor running_variance = eval(s.expr(4));
  const Normalized result =
      batch_norm_training(s.tensor(0), s.tensor(1), s.tensor(2), running_mean, running_variance,
                          s.attributes.real("momentum", 0.1F), epsilon);
  s.set(0, result.output);
  s.set(1, running_mean);
  s.set(2, running_variance);
  s.set(3, result.mean);
  s.set(4, variance_of(result, epsilon));
}

void normalise_groups(Site& s) {
  const double epsilon = s.attributes.real("eps", 1e-4F);
  const int64_t groups = checked_length(s.attributes.integer("num_groups"), "num_groups", 1);
  const Normalized result = group_norm(s.tensor(0), groups, s.tensor(1), s.tensor(2), epsilon);
  s.set(0, result.output);
  s.set(1, result.mean);
  s.set(2, variance_of(result, epsilon));
}

void normalise_lengths(Site& s, const Tensor& x, const Tensor& scale) {
  const Normalized result = rms_norm(x, scale.rank(), scale, s.attributes.real("epsilon", 1e-6F));
  s.set(0, result.output);
  s.set(1, result.rstd);
}

void add_and_normalise(Site& s) {
  const Tensor total = eval(s.expr(0) + s.expr(1));
  normalise_lengths(s, total, s.tensor(2));
  s.set(2, total);
}

constexpr Operator kOperators[] = {
    {"ArgMaxWithValue", "", extreme_with_position<Extreme::Largest>},
    {"ArgMinWithValue", "", extreme_with_position<Extreme::Smallest>},
    {"LogSoftmax", "", [](Site& s) { s.set(0, log_softmax(s.tensor(0), only_axis(s, "axes"))); }},
    {"LpNormV2", "", norm},
    {"MseLoss", "", squared_error},
    {"NLLLossWithTotal", "", likelihood_loss},
    {"ReduceAll", "", reduce_truth<all>},
    {"ReduceAny", "", reduce_truth<any>},
    {"ReduceStdWithMean", "", deviation},
    {"Sort", "", sort_with_positions},

    {"AddRmsNorm", "", add_and_normalise},
    {"BatchNormV3", "", normalise_batch},
    {"GroupNormWithStatistics", "", normalise_groups},
    {"RmsNormWithStatistics", "", [](Site& s) { normalise_lengths(s, s.tensor(0), s.tensor(1)); }},
};

}  // namespace

Operators card_reduction_operators() { return kOperators; }

}  // namespace uncanny::graph
