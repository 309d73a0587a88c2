// Reductions, normalisations and losses.

#include "ops/reduction/reduction.h"

#include "graph/lower/families.h"
#include "ops/indexing/indexing.h"
#include "ops/normalization/norms.h"
#include "ops/normalization/softmax.h"

namespace uncanny::graph {
namespace {

using Reducer = Expr (*)(const Expr& x, const Dims& axes, Keep keep);

void lower_reduction(Site& s, Reducer reducer) {
  Dims axes = dims_input(s, 1);
  const Expr x = s.expr(0);
  if (!s.attributes.flag("noop_with_empty_axes")) axes = axes_or_all(axes, x);
  s.set(0, cast(reducer(x, axes, keep_if(s.attributes.flag("keepdims", true))), x.dtype()));
}

template <auto reducer>
void reduce(Site& s) {
  lower_reduction(
      s, [](const Expr& x, const Dims& axes, Keep keep) -> Expr { return reducer(x, axes, keep); });
}

Expr sum_of_magnitudes(const Expr& x, const Dims& axes, Keep keep) {
  return sum(ops::abs(x), axes, keep);
}

Expr sum_of_squares(const Expr& x, const Dims& axes, Keep keep) {
  return sum(square(x), axes, keep);
}

Expr length(const Expr& x, const Dims& axes, Keep keep) {
  return ops::sqrt(sum_of_squares(x, axes, keep));
}

Expr log_of_sum(const Expr& x, const Dims& axes, Keep keep) { return ops::log(sum(x, axes, keep)); }

template <Extreme which>
void position_of(Site& s) {
  const int64_t axis = axis_of(s, 0);
  const Tensor x = s.tensor(0);
  const Keep keep = keep_if(s.attributes.flag("keepdims", true));
  if (!s.attributes.flag("select_last_index")) {
    return s.set(0, find_extreme(x, axis, which, keep).indices);
  }
  s.set(0, (x.shape[axis] - 1) - find_extreme(x.flip(axis), axis, which, keep).indices);
}

Tensor hardmax(const Tensor& x, int64_t axis) {
  const Expr chosen = argmax(x, axis, Keep::Axes) == positions(x.shape[axis], axis, x.rank());
  return eval(chosen, x.dtype);
}

/// ONNX asks for the small logarithm of a probability near one, which the library's log_softmax,
/// like PyTorch's, rounds to zero. So one largest term is kept out of the sum.
Tensor precise_log_softmax(const Tensor& x, int64_t axis) {
  const Tensor shifted = eval(x - amax(x, {axis}, Keep::Axes), compute_type(x.dtype));
  const Tensor others = sum(where(shifted == 0, 0, ops::exp(shifted)), {axis}, Keep::Axes);
  const Tensor ties = sum(shifted == 0, {axis}, Keep::Axes);
  return eval(shifted - eval(ops::log1p(others + (ties - 1))), x.dtype);
}

/// Before opset 13 these took all the axes from `axis` on as one.
template <Tensor (*function)(const Tensor&, int64_t)>
void along_rows(Site& s) {
  const int64_t axis = axis_of(s, -1);
  const Tensor x = s.tensor(0);
  if (!s.attributes.flag("to_last_axis")) return s.set(0, function(x, axis));
  const Tensor rows = x.reshape({x.shape.slice(0, axis).product(), x.shape.slice(axis).product()});
  s.set(0, function(rows, 1).reshape(x.shape));
}

double epsilon_of(const Site& s) { return s.attributes.real("epsilon", 1e-5F); }

/// The kernels take a scale and a shift only if they are the same for every row.
void normalise_rows(Site& s, bool centres) {
  const int64_t axis = axis_of(s, -1);
  const Tensor x = s.tensor(0);
  const Dims row = x.shape.slice(axis);
  Tensor scale = s.optional(1);
  Tensor shift = s.optional(2);
  const bool fits = broadcast_shapes(broadcast_shapes(scale.shape, shift.shape), row) == row;
  const Tensor inner_scale = fits ? scale : Tensor{};
  const Normalized result =
      centres ? layer_norm(x, row.size(), inner_scale, fits ? shift : Tensor{}, epsilon_of(s))
              : rms_norm(x, row.size(), inner_scale, epsilon_of(s));
  Expr y = result.output;
  if (!fits && scale.defined()) y = y * scale;
  if (!fits && shift.defined()) y = y + shift;
  s.set(0, cast(y, x.dtype));
  if (centres) s.set(1, result.mean);
  if (centres) s.set(2, result.rstd);
}

/// The inputs are x, the two factors that are added to it, the scale and the shift.
void normalise_gated(Site& s) {
  const bool gate_first = s.shape(1).product() < s.shape(2).product();
  const GatedNorm result =
      gated_layer_norm(s.tensor(0), s.tensor(gate_first ? 2 : 1), s.tensor(gate_first ? 1 : 2),
                       s.tensor(3), s.tensor(4), epsilon_of(s));
  s.set(0, result.output);
  s.set(1, result.residual);
}

void normalise_batch(Site& s) {
  const Tensor x = s.tensor(0);
  if (!s.attributes.flag("training_mode")) {
    return s.set(
        0, batch_norm(x, s.tensor(1), s.tensor(2), s.tensor(3), s.tensor(4), epsilon_of(s)).output);
  }
  require_rank(x, 2, Dims::kCapacity);
  const Moments batch = moments(x, join({0}, axis_range(2, x.rank())), 0);
  const Tensor variance = eval(batch.variance);
  const double kept = s.attributes.real("momentum", 0.9F);
  s.set(0, batch_norm(x, s.tensor(1), s.tensor(2), batch.mean, variance, epsilon_of(s)).output);
  s.set(1, cast(s.tensor(3) * kept + batch.mean * (1 - kept), s.dtype(3)));
  s.set(2, cast(s.tensor(4) * kept + variance * (1 - kept), s.dtype(4)));
}

void normalise_groups(Site& s) {
  const Tensor x = s.tensor(0);
  require_rank(x, 2, Dims::kCapacity);
  const int64_t groups =
      checked_length(s.attributes.integer("num_groups", x.shape[1]), "num_groups", 1);
  // Opset 18 had one scale and one shift for each group.
  const auto per_channel = [&](const Tensor& values) {
    if (values.numel() != groups) return values;
    return values.reshape({groups, 1}).expand({groups, x.shape[1] / groups}).flatten();
  };
  s.set(0, group_norm(x, groups, per_channel(s.tensor(1)), per_channel(s.tensor(2)), epsilon_of(s))
               .output);
}

void normalise_lengths(Site& s) {
  const Tensor x = s.tensor(0);
  const auto p = static_cast<double>(s.attributes.integer("p", 2));
  const Tensor norm = eval(vector_norm(x, p, {axis_of(s, -1)}, Keep::Axes));
  s.set(0, cast(where(norm == 0, 0, x / norm), x.dtype));
}

void standardise(Site& s) {
  const Tensor x = s.tensor(0);
  const Dims axes = s.attributes.has("axes") ? Dims(s.attributes.integers("axes")) : Dims{0, 2, 3};
  const Moments found = moments(x, axes_or_all(axes, x), 0, Keep::Axes);
  const Tensor deviation = eval(found.deviation + s.attributes.real("epsilon", 1e-9F));
  s.set(0, cast((x - found.mean) / deviation, x.dtype));
}

void normalise_responses(Site& s) {
  const Tensor x = s.tensor(0);
  require_rank(x, 2, Dims::kCapacity);
  const int64_t size = checked_length(s.attributes.integer("size"), "size", 1);
  const Dims none = Dims::filled(x.rank(), 0);
  const Tensor padded = pad(x, none.with(1, (size - 1) / 2), none.with(1, size / 2));
  const Expr energy = mean(square(padded.unfold(1, size, 1)), {-1});
  const Expr base = energy * s.attributes.real("alpha", 1e-4F) + s.attributes.real("bias", 1);
  s.set(0, cast(x / ops::pow(base, s.attributes.real("beta", 0.75F)), x.dtype));
}

void negative_likelihood(Site& s, const Tensor& log_probabilities) {
  require_rank(log_probabilities, 2, Dims::kCapacity);
  const Tensor given = s.tensor(1);
  const Expr counts = s.attributes.has("ignore_index")
                          ? given != s.attributes.integer("ignore_index")
                          : given == given;
  const Tensor target = eval(where(counts, given, 0));
  const Expr weight = where(counts, s.has(2) ? Expr(index_select(s.tensor(2), 0, target)) : 1.0, 0);
  const Expr loss =
      where(counts, -gather(log_probabilities, 1, target.unsqueeze(1)).squeeze(1) * weight, 0);
  const std::string_view reduction = s.attributes.one_of("reduction", {"mean", "sum", "none"});
  Expr result = reduction == "none" ? loss : sum(loss, all_axes(loss));
  if (reduction == "mean") result = result / sum(weight, all_axes(weight));
  s.set(0, cast(result, log_probabilities.dtype));
}

void cross_entropy(Site& s) {
  const Tensor log_probabilities = precise_log_softmax(s.tensor(0), 1);
  negative_likelihood(s, log_probabilities);
  s.set(1, log_probabilities);
}

constexpr Operator kOperators[] = {
    {"ArgMaxV2", "ArgMax", position_of<Extreme::Largest>},
    {"ArgMin", "ArgMin", position_of<Extreme::Smallest>},
    {"ReduceL1", "ReduceL1", reduce<sum_of_magnitudes>},
    {"ReduceL2", "ReduceL2", reduce<length>},
    {"ReduceLogSum", "ReduceLogSum", reduce<log_of_sum>},
    {"ReduceLogSumExp", "ReduceLogSumExp", reduce<log_sum_exp>},
    {"ReduceMax", "ReduceMax", reduce<amax>},
    {"ReduceMean", "ReduceMean", reduce<mean>},
    {"ReduceMin", "ReduceMin", reduce<amin>},
    {"ReduceProd", "ReduceProd", reduce<prod>},
    {"ReduceSum", "ReduceSum", reduce<sum>},
    {"ReduceSumSquare", "ReduceSumSquare", reduce<sum_of_squares>},

    {"HardMax", "Hardmax", along_rows<hardmax>},
    {"LogSoftmaxV2", "LogSoftmax", along_rows<precise_log_softmax>},
    {"SoftmaxV2", "Softmax", along_rows<softmax>},

    {"BNInfer", "BatchNormalization", normalise_batch, kVector, 1},
    {"GatedLayerNorm", "", normalise_gated},
    {"GroupNorm", "GroupNormalization", normalise_groups, kVector, 1},
    {"InstanceNorm", "InstanceNormalization", normalise_groups, kVector, 1},
    {"LayerNorm", "LayerNormalization", [](Site& s) { normalise_rows(s, true); }, kVector, 1},
    {"LpNormalization", "LpNormalization", normalise_lengths},
    {"LRN", "LRN", normalise_responses},
    {"MVNV2", "MeanVarianceNormalization", standardise},
    {"RmsNorm", "RMSNormalization", [](Site& s) { normalise_rows(s, false); }, kVector, 1},

    {"NLLLoss", "NegativeLogLikelihoodLoss", [](Site& s) { negative_likelihood(s, s.tensor(0)); }},
    {"SoftmaxCrossEntropyLoss", "SoftmaxCrossEntropyLoss", cross_entropy},
};

}  // namespace

Operators reduction_operators() { return kOperators; }

}  // namespace uncanny::graph
