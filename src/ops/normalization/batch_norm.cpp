// Batch normalisation, whole and in the pieces that SyncBatchNorm puts collectives between.

#include "ops/normalization/batch_norm.h"

#include "ops/aclnn/entry.h"

namespace uncanny::ops {
namespace {

void move_towards(const Tensor& running, const Expr& latest, double momentum) {
  if (running.defined()) store(running, moved_towards(running, latest, momentum));
}

/// The running variance is the unbiased one.
void update_running(const Tensor& running_mean, const Tensor& running_variance,
                    const ChannelMoments& moments, const Expr& count, double momentum) {
  move_towards(running_mean, moments.mean, momentum);
  move_towards(running_variance, moments.variance * count / (count - 1), momentum);
}

/// Each device's element count, as a column beside its row of `statistics`.
Tensor count_column(const Tensor& counts, const Tensor& statistics) {
  require_floating(statistics);
  require_rank(statistics, 2);
  require(counts.numel() == statistics.size(0),
          "{} must have one element for each of the {} rows of {}, but has shape {}",
          name_of(counts), statistics.size(0), name_of(statistics), counts.shape);
  return dense(counts, DType::Float64).reshape({counts.numel(), 1});
}

}  // namespace

Expr channel_values(const Tensor& values, const Tensor& x, double absent) {
  return retype(values_or(values, {x.size(1)}, absent), compute_type(x.dtype));
}

Tensor gradient_by_channel(const Tensor& grad, const Tensor& x) {
  require_shape(grad, x.shape);
  return by_channel(grad);
}

Tensor channel_rstd(const Tensor& x, const Tensor& variance, double epsilon) {
  require_rank(x, 2, Dims::kCapacity);
  const Tensor rstd = empty({x.size(1)}, compute_type(floating_type(x.dtype)));
  assign(rstd, rsqrt(channel_values(variance, x, 1) + epsilon));
  return rstd;
}

Tensor apply_statistics(const Tensor& x, const Tensor& weight, const Tensor& bias,
                        const Tensor& centre, const Tensor& rstd) {
  const Tensor channels = by_channel(x);
  return map_channels(channels, channel_values(centre, x, 0),
                      channel_values(rstd, x, 1) * channel_values(weight, x, 1),
                      channel_values(bias, x, 0))
      .reshape(x.shape);
}

Expr moved_towards(const Tensor& running, const Expr& latest, double momentum) {
  return values_shaped(running, latest.shape()) * (1 - momentum) + latest * momentum;
}

Expr share_of_average(const Expr& values, const Expr& counts, const Expr& total_count) {
  return where(counts > 0, values * counts, 0) / total_count;
}

Expr variance_around(const Expr& centre, const Expr& means, const Expr& rstds, double epsilon) {
  return 1 / square(retype(rstds, DType::Float64)) - epsilon + square(means - centre);
}

Normalized gather_sums(const Tensor& sums, const Tensor& square_sums, const Tensor& counts,
                       const Tensor& running_mean, const Tensor& running_variance, double momentum,
                       double epsilon) {
  const Tensor count = sum(count_column(counts, sums), {0});
  require_shape(square_sums, sums.shape);
  const Tensor centre = eval(sum(sums, {0}) / count);
  const Tensor variance = eval(sum(square_sums, {0}) / count - square(centre));
  update_running(running_mean, running_variance, {centre, variance}, count, momentum);
  return {{}, centre, eval(rsqrt(variance + epsilon)), variance};
}

Normalized batch_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& mean,
                      const Tensor& variance, double epsilon) {
  const Tensor rstd = channel_rstd(x, variance, epsilon);
  const Tensor centre = mean.defined() ? mean : zeros(rstd.shape, rstd.dtype);
  return {apply_statistics(x, weight, bias, centre, rstd), dense(centre, rstd.dtype), rstd,
          variance};
}

Normalized batch_norm_training(const Tensor& x, const Tensor& weight, const Tensor& bias,
                               const Tensor& running_mean, const Tensor& running_variance,
                               double momentum, double epsilon) {
  const ChannelMoments moments = channel_moments(by_channel(x));
  const Tensor rstd = eval(rsqrt(moments.variance + epsilon));
  const Tensor y = apply_statistics(x, weight, bias, moments.mean, rstd);
  if (x.numel() > 0) {
    update_running(running_mean, running_variance, moments, count_per_channel(x), momentum);
  }
  return {y, moments.mean, rstd, moments.variance};
}

NormGradients batch_norm_backward(const Tensor& grad, const Tensor& x, const Tensor& weight,
                                  const Tensor& mean, const Tensor& rstd, bool training) {
  const Tensor channels = by_channel(x);
  const Tensor dy = gradient_by_channel(grad, x);
  const Expr scale = channel_values(weight, x, 1);
  const Expr centre = channel_values(mean, x, 0);
  const Expr spread = channel_values(rstd, x, 1);
  const GradientSums sums = channel_gradient_sums(dy, channels, centre);
  const Expr share = scale / count_per_channel(x);
  const Tensor dx = training ? normalized_input_gradient(dy, channels, scale, centre, spread,
                                                         sums.plain * share, sums.centred * share)
                             : map_channels(dy, 0, scale * spread, 0);
  // An empty batch has no statistics, and its gradients are zero.
  return {dx.reshape(x.shape), x.numel() == 0 ? sums.centred : eval(sums.centred * spread),
          sums.plain};
}

ACLNN(BatchNorm, (In, input), (MaybeIn, weight), (MaybeIn, bias), (MaybeOut, runningMean),
      (MaybeOut, runningVar), (bool, training), (double, momentum), (double, eps), (Out, output),
      (MaybeOut, saveMean), (MaybeOut, saveInvstd)) {
  const Normalized result =
      training ? batch_norm_training(input, weight, bias, runningMean, runningVar, momentum, eps)
               : batch_norm(input, weight, bias, runningMean, runningVar, eps);
  store(output, result.output);
  // For inference, PyTorch's own shape for these is [0].
  if (training || saveMean.numel() > 0) store(saveMean, result.mean);
  if (training || saveInvstd.numel() > 0) store(saveInvstd, result.rstd);
}

ACLNN(BatchNormBackward, (In, gradOut), (In, input), (MaybeIn, weight), (MaybeIn, runningMean),
      (MaybeIn, runningVar), (MaybeIn, saveMean), (MaybeIn, saveInvstd), (bool, training),
      (double, eps), (BoolList, outputMask), (MaybeOut, gradInput), (MaybeOut, gradWeight),
      (MaybeOut, gradBias)) {
  require(!training || (saveMean.defined() && saveInvstd.defined()),
          "saveMean and saveInvstd are needed in training, but one is null");
  const Tensor rstd = training ? saveInvstd : channel_rstd(input, runningVar, eps);
  store_masked({gradInput, gradWeight, gradBias},
               batch_norm_backward(gradOut, input, weight, training ? saveMean : runningMean, rstd,
                                   training),
               outputMask);
}

ACLNN(BatchNormStats, (In, input), (double, eps), (Out, mean), (Out, invstd)) {
  const ChannelMoments moments = channel_moments(by_channel(input));
  store(mean, moments.mean);
  store(invstd, rsqrt(moments.variance + eps));
}

ACLNN(BatchNormReduce, (In, x), (Out, total), (Out, squareSum)) {
  const Tensor channels = by_channel(x);
  const GradientSums sums = channel_gradient_sums(channels, channels, 0);
  store(total, sums.plain);
  store(squareSum, sums.centred);
}

ACLNN(BatchNormElemt, (In, input), (MaybeIn, weight), (MaybeIn, bias), (In, mean), (In, invstd),
      (double, eps), (Out, output)) {
  store(output, apply_statistics(input, weight, bias, mean, invstd));
}

ACLNN(BatchNormGatherStatsWithCounts, (In, input), (In, mean), (In, invstd),
      (MaybeOut, runningMean), (MaybeOut, runningVar), (double, momentum), (double, eps),
      (In, counts), (Out, meanAll), (Out, invstdAll)) {
  const Tensor weights = count_column(counts, mean);
  require_shape(invstd, mean.shape);
  const Tensor count = sum(weights, {0});
  const Tensor centre = sum(share_of_average(mean, weights, count), {0});
  const Tensor variance =
      sum(share_of_average(variance_around(centre, mean, invstd, eps), weights, count), {0});
  update_running(runningMean, runningVar, {centre, variance}, count, momentum);
  store(meanAll, centre);
  store(invstdAll, rsqrt(variance + eps));
}

ACLNN(SyncBatchNormGatherStats, (In, totalSum), (In, totalSquareSum), (In, sampleCount),
      (InOut, mean), (InOut, variance), (float, momentum), (float, eps), (Out, batchMean),
      (Out, batchInvstd)) {
  const Normalized all =
      gather_sums(totalSum, totalSquareSum, sampleCount, mean, variance, momentum, eps);
  store(batchMean, all.mean);
  store(batchInvstd, all.rstd);
}

ACLNN(BatchNormReduceBackward, (In, gradOut), (In, input), (In, mean), (In, invstd),
      (MaybeIn, weight), (bool, inputG), (bool, weightG), (bool, biasG), (MaybeOut, sumDy),
      (MaybeOut, sumDyXmu), (MaybeOut, gradWeight), (MaybeOut, gradBias)) {
  const Tensor channels = by_channel(input);
  const GradientSums sums = channel_gradient_sums(gradient_by_channel(gradOut, input), channels,
                                                  channel_values(mean, input, 0));
  if (weightG) store(gradWeight, sums.centred * channel_values(invstd, input, 1));
  if (biasG) store(gradBias, sums.plain);
  if (inputG) {
    store(sumDy, sums.plain);
    store(sumDyXmu, sums.centred);
  }
}

ACLNN(BatchNormElemtBackward, (In, gradOut), (In, input), (In, mean), (In, invstd),
      (MaybeIn, weight), (In, sumDy), (In, sumDyXmu), (In, counter), (Out, gradInput)) {
  const Tensor channels = by_channel(input);
  const auto values = [&](const Tensor& tensor) { return channel_values(tensor, input, 1); };
  const Expr share = values(weight) / sum(counter, all_axes(counter));
  const Tensor dx = normalized_input_gradient(gradient_by_channel(gradOut, input), channels,
                                              values(weight), values(mean), values(invstd),
                                              values(sumDy) * share, values(sumDyXmu) * share);
  store(gradInput, dx.reshape(input.shape));
}

}  // namespace uncanny::ops
