// GE types for biases, batch normalisation and softmax. GE splits a training step of batch
// normalisation in two.

#include "ops/aclop/operation.h"
#include "ops/indexing/indexing.h"
#include "ops/losses/losses.h"
#include "ops/normalization/norms.h"
#include "ops/normalization/passes.h"
#include "ops/normalization/softmax.h"

namespace uncanny::ops {
namespace {

/// An input with one value for each channel of input 0.
Tensor per_channel(const Operation& op, size_t position) {
  return widened(op.input(position)).reshape({op.input(0).size(1)});
}

int64_t count_per_channel(const Tensor& x) { return x.shape.with(1, 1).product(); }

/// A tensor as [before, channels, after], by the attribute data_format.
Tensor around_channels(const Operation& op, const Tensor& x) {
  require_rank(x, 2, Dims::kCapacity);
  return x.around(op.text("data_format", "NHWC").starts_with("NC") ? 1 : -1);
}

/// The sum over each channel's neighbours within `depth_radius`.
Tensor neighbourhood_sum(const Operation& op, const Expr& values) {
  const int64_t radius = op.integer("depth_radius", 5);
  const Tensor padded = pad(eval(values).move_axis(1, -1), {radius}, {radius});
  return sum(padded.unfold(-1, 2 * radius + 1, 1), {-1}).move_axis(-1, 1);
}

Tensor response_base(const Operation& op, const Tensor& x) {
  return eval(op.real("bias", 1) + op.real("alpha", 1) * neighbourhood_sum(op, square(widened(x))));
}

Tensor inverse_deviation(const Operation& op, const Expr& variance) {
  return eval(rsqrt(variance + op.real("epsilon")));
}

/// Sums of squares lose the variance where the mean is far above it. That of `x` is exact, and
/// takes its place unless the two differ by more than rounding, as when the sums cover other ranks
/// too.
Tensor variance_from_sums(const Tensor& x, const Tensor& mean, const Expr& mean_square) {
  constexpr double kRoundingOfSums = 1e-5;
  const Expr rough = maximum(mean_square - square(mean), 0);
  const Tensor own = channel_moments(x).variance;
  return eval(where(abs(own - rough) <= kRoundingOfSums * mean_square, own, rough));
}

int64_t only_axis(const Operation& op, const char* name) {
  const Ints axes = op.list(name, Ints{-1});
  require(axes.size() == 1, "{} must have one entry, but is {}", name, format_list(axes));
  return axes[0];
}

}  // namespace

GE_TYPE(BNInfer) {
  store(op.output(0), batch_norm(op.input(0), op.input(1), op.input(2), op.input(3), op.input(4),
                                 op.real("epsilon"))
                          .output);
}

/// For inference. The other outputs repeat the statistics that it is given.
GE_TYPE(BatchNorm) {
  require(!op.flag("is_training", true), "is_training is not supported");
  require(op.text("data_format", "NHWC") == "NCHW", "data_format must be NCHW");
  plan_BNInfer(op);
  for (size_t i = 1; i <= 4; ++i) store(op.optional_output(i), op.input(i % 2 == 1 ? 3 : 4));
}

GE_TYPE(BNInferGrad) {
  const Expr scale = per_channel(op, 1) * inverse_deviation(op, per_channel(op, 2));
  store(op.output(0),
        map_channels(by_channel(op.input(0)), 0, scale, 0).reshape(op.input(0).shape));
}

GE_TYPE(BNTrainingReduce) {
  const Tensor x = by_channel(op.input(0));
  const GradientSums sums = channel_gradient_sums(x, x, 0);
  store(op.output(0), sums.plain);
  store(op.output(1), sums.centred);
}
GE_ALIAS(BN3DTrainingReduce, BNTrainingReduce)

GE_TYPE(BNTrainingUpdate) {
  const auto count = static_cast<double>(count_per_channel(op.input(0)));
  const Tensor batch_mean = eval(per_channel(op, 1) / count);
  const Tensor variance =
      variance_from_sums(by_channel(op.input(0)), batch_mean, per_channel(op, 2) / count);
  const Tensor scale = eval(per_channel(op, 3) * inverse_deviation(op, variance));
  const double factor = op.real("factor");
  const double unbiased = count > 1 ? count / (count - 1) : 0;
  const Tensor y = map_channels(by_channel(op.input(0)), batch_mean, scale, per_channel(op, 4));
  store(op.output(0), y.reshape(op.input(0).shape));
  store(op.output(1), per_channel(op, 5) * (1 - factor) + batch_mean * factor);
  store(op.output(2), per_channel(op, 6) * (1 - factor) + variance * (factor * unbiased));
  store(op.output(3), batch_mean);
  store(op.output(4), variance);
}
GE_ALIAS(BN3DTrainingUpdate, BNTrainingUpdate)

GE_TYPE(BNTrainingUpdateGrad) {
  require_shape(op.input(1), op.input(0).shape);
  const GradientSums sums =
      channel_gradient_sums(by_channel(op.input(0)), by_channel(op.input(1)), per_channel(op, 2));
  store(op.output(0), sums.centred * inverse_deviation(op, per_channel(op, 3)));
  store(op.output(1), sums.plain);
}
GE_ALIAS(BN3DTrainingUpdateGrad, BNTrainingUpdateGrad)

GE_TYPE(BNTrainingReduceGrad) {
  const Tensor rstd = inverse_deviation(op, per_channel(op, 6));
  const Expr share = per_channel(op, 4) / count_per_channel(op.input(0));
  require_shape(op.input(1), op.input(0).shape);
  const Tensor gradient = normalized_input_gradient(
      by_channel(op.input(0)), by_channel(op.input(1)), per_channel(op, 4), per_channel(op, 5),
      rstd, per_channel(op, 3) * share, per_channel(op, 2) / rstd * share);
  store(op.output(0), gradient.reshape(op.input(0).shape));
}
GE_ALIAS(BN3DTrainingReduceGrad, BNTrainingReduceGrad)

GE_TYPE(SoftmaxV2) { store(op.output(0), softmax(op.input(0), only_axis(op, "axes"))); }

GE_TYPE(LogSoftmaxV2) { store(op.output(0), log_softmax(op.input(0), only_axis(op, "axes"))); }

GE_TYPE(LogSoftmaxGrad) {
  store(op.output(0), log_softmax_backward(op.input(0), op.input(1), only_axis(op, "axis")));
}

GE_TYPE(SoftmaxCrossEntropyWithLogits) {
  store_softmax_cross_entropy(op.input(0), op.input(1), op.output(0), op.output(1));
}

GE_TYPE(BiasAdd) {
  const Tensor x = around_channels(op, op.input(0));
  require_shape(op.input(1), {x.shape[1]});
  store(op.output(0), eval(x + op.input(1).unsqueeze(1)).reshape(op.input(0).shape));
}

GE_TYPE(BiasAddGrad) { store(op.output(0), sum(around_channels(op, op.input(0)), {0, 2})); }

GE_TYPE(LRN) {
  store(op.output(0), op.input(0) * pow(response_base(op, op.input(0)), -op.real("beta", 0.5)));
}

GE_TYPE(LRNGrad) {
  const double beta = op.real("beta", 0.5);
  const Tensor base = response_base(op, op.input(1));
  const Tensor through_base = neighbourhood_sum(op, op.input(0) * op.input(2) / base);
  store(op.output(0), op.input(0) * pow(base, -beta) -
                          2 * op.real("alpha", 1) * beta * op.input(1) * through_base);
}

GE_TYPE(SoftmaxGrad) {
  store(op.output(0), softmax_backward(op.input(1), op.input(0), only_axis(op, "axes")));
}

GE_TYPE(SparseSoftmaxCrossEntropyWithLogits) {
  require_integer(op.input(1));
  const int64_t classes = op.input(0).size(-1);
  const Tensor targets = checked_integers(op.input(1), 0, classes - 1, "labels");
  const Tensor labels = eval(one_hot(targets, classes, 1.0, 0.0, -1));
  store_softmax_cross_entropy(op.input(0), labels, op.output(0), op.output(1));
}

}  // namespace uncanny::ops
