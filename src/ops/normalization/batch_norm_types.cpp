// The types for batch normalisation. A step of training is one type, or two: one that sums over the
// batch and one that applies the sums. So is its gradient.

#include "ops/normalization/batch_norm.h"
#include "ops/schema/declare.h"
#include "runtime/chip.h"

namespace uncanny::ops {
namespace {

/// Sums of squares lose the variance where the mean is far above it. That of `x` is exact, and
/// takes its place unless the two differ by more than rounding, as when the sums cover other ranks
/// too.
Tensor variance_from_sums(const Tensor& x, const Tensor& mean, const Expr& mean_square) {
  constexpr double kRoundingOfSums = 1e-5;
  const Expr rough = maximum(mean_square - square(mean), 0);
  const Tensor own = channel_moments(x).variance;
  return eval(where(abs(own - rough) <= kRoundingOfSums * mean_square, own, rough));
}

Expr unbiased(const Tensor& variance, const Tensor& x) {
  const auto count = static_cast<double>(count_per_channel(x));
  return variance * (count > 1 ? count / (count - 1) : 0);
}

}  // namespace

OP_TYPE(BNInfer, (In, x), (In, scale), (In, offset), (In, mean), (In, variance), (Out, y),
        (Real, epsilon), (ExactFrom, scale), (Like, BatchNorm)) {
  if (!has_channels_last(x)) return batch_norm(x, scale, offset, mean, variance, epsilon).output;
  // As an expression it joins the nodes that follow in one pass.
  require_floating(x);
  const Dims column = Dims::filled(x.rank() - 1, 1).with(0, x.shape[1]);
  const auto by_channel = [&](const Tensor& values) { return values_shaped(values, column); };
  const Tensor factors = eval(channel_rstd(x, variance, epsilon) * channel_values(scale, x, 1));
  return cast(
      (retype(x, factors.dtype) - by_channel(mean)) * by_channel(factors) + by_channel(offset),
      x.dtype);
}

OP_TYPE(BatchNormV3, (In, x), (In, weight), (In, bias), (Updated, running_mean),
        (Updated, running_var), (Out, y), (Out, running_mean), (Out, running_var), (Out, save_mean),
        (Out, save_rstd), (Real, epsilon, 1e-5), (Real, momentum, 0.1), (Flag, is_training, true),
        (ExactFrom, weight), (Like, BatchNorm)) {
  const Normalized result =
      is_training
          ? batch_norm_training(x, weight, bias, running_mean, running_var, momentum, epsilon)
          : batch_norm(x, weight, bias, running_mean, running_var, epsilon);
  // Despite its name, the last output is the variance on the chips before the 950: torchair hands
  // it to BNTrainingUpdateGrad there, and to BatchNormGradV3 on that one.
  const bool gives_rstd = runtime::chip().family >= runtime::ChipFamily::Ascend950;
  return {result.output, running_mean, running_var, result.mean,
          gives_rstd ? result.rstd : result.variance};
}

/// As in TensorFlow, training gives the unbiased variance, and reserves the biased one. Inference
/// repeats the statistics that it is given.
OP_TYPE(BatchNorm, (In, x), (In, scale), (In, offset), (Maybe<In>, mean), (Maybe<In>, variance),
        (Out, y), (Out, batch_mean), (Out, batch_variance), (Out, reserve_space_1),
        (Out, reserve_space_2), (Out, reserve_space_3), (Real, epsilon, 1e-4),
        (Choice, data_format, "NHWC NCHW"), (Flag, is_training, true), (ExactFrom, scale)) {
  require_rank(x, 2, Dims::kCapacity);
  require(is_training || (mean.defined() && variance.defined()),
          "mean and variance are required unless is_training is set");
  const int64_t channel_axis = data_format == "NCHW" ? 1 : -1;
  const Tensor images = x.move_axis(channel_axis, 1);
  const Normalized result = is_training
                                ? batch_norm_training(images, scale, offset, {}, {}, 0, epsilon)
                                : batch_norm(images, scale, offset, mean, variance, epsilon);
  return {result.output.move_axis(1, channel_axis),
          result.mean,
          is_training ? unbiased(result.variance, images) : result.variance,
          result.mean,
          result.variance,
          Unspecified{}};
}

/// torch_npu passes an epsilon.
OP_TYPE(BNTrainingReduce, (In, x), (Out, sum), (Out, square_sum), (Ignored<Real>, epsilon),
        (Like, BatchNorm)) {
  const Tensor channels = by_channel(x);
  const GradientSums sums = channel_gradient_sums(channels, channels, 0);
  return {sums.plain, sums.centred};
}
OP_TYPE_ALIAS(BN3DTrainingReduce, BNTrainingReduce)

OP_TYPE(BNTrainingUpdate, (In, x), (In, sum), (In, square_sum), (In, scale), (In, offset),
        (In, mean), (In, variance), (Out, y), (Out, mean), (Out, variance), (Out, batch_mean),
        (Out, batch_variance), (Real, factor), (Real, epsilon), (ExactFrom, sum),
        (Like, BatchNorm, "input _ _ weight bias _ _")) {
  const Tensor channels = by_channel(x);
  const auto count = static_cast<double>(count_per_channel(x));
  const Tensor batch_mean = eval(channel_values(sum, x) / count);
  const Tensor batch_variance =
      variance_from_sums(channels, batch_mean, channel_values(square_sum, x) / count);
  return {apply_statistics(x, scale, offset, batch_mean, channel_rstd(x, batch_variance, epsilon)),
          cast(moved_towards(mean, batch_mean, factor), mean.dtype),
          cast(moved_towards(variance, unbiased(batch_variance, x), factor), variance.dtype),
          batch_mean, batch_variance};
}
OP_TYPE_ALIAS(BN3DTrainingUpdate, BNTrainingUpdate)

OP_TYPE(BNInferGrad, (In, grads), (In, scale), (In, batch_variance), (Out, x_backprop),
        (Real, epsilon, 1e-4), (ExactFrom, scale)) {
  return apply_statistics(grads, scale, {}, {}, channel_rstd(grads, batch_variance, epsilon));
}

OP_TYPE(BNTrainingUpdateGrad, (In, grads), (In, x), (In, batch_mean), (In, batch_variance),
        (Out, diff_scale), (Out, diff_offset), (Real, epsilon, 1e-4), (ExactFrom, batch_mean)) {
  const Tensor channels = by_channel(x);
  const GradientSums sums =
      channel_gradient_sums(gradient_by_channel(grads, x), channels, channel_values(batch_mean, x));
  // An empty batch has no statistics, and its gradients are zero.
  if (x.numel() == 0) return {sums.centred, sums.plain};
  return {sums.centred * channel_rstd(x, batch_variance, epsilon), sums.plain};
}
OP_TYPE_ALIAS(BN3DTrainingUpdateGrad, BNTrainingUpdateGrad)

OP_TYPE(BNTrainingReduceGrad, (In, grads), (In, x), (In, diff_scale), (In, diff_offset),
        (In, scale), (In, batch_mean), (In, batch_variance), (Out, y), (Real, epsilon, 1e-4),
        (ExactFrom, diff_scale)) {
  const Tensor channels = by_channel(x);
  const Tensor rstd = channel_rstd(x, batch_variance, epsilon);
  const Expr share = channel_values(scale, x) / count_per_channel(x);
  return normalized_input_gradient(gradient_by_channel(grads, x), channels,
                                   channel_values(scale, x), channel_values(batch_mean, x), rstd,
                                   channel_values(diff_offset, x) * share,
                                   channel_values(diff_scale, x) / rstd * share)
      .reshape(x.shape);
}
OP_TYPE_ALIAS(BN3DTrainingReduceGrad, BNTrainingReduceGrad)

OP_TYPE(BatchNormGradV3, (In, dy), (In, x), (In, weight), (Maybe<In>, running_mean),
        (Maybe<In>, running_var), (Maybe<In>, save_mean), (Maybe<In>, save_rstd), (Out, dx),
        (Out, dweight), (Out, dbias), (Flag, is_training, true), (Real, epsilon, 1e-5),
        (ExactFrom, weight)) {
  require(!is_training || (save_mean.defined() && save_rstd.defined()),
          "save_mean and save_rstd are required if is_training is set");
  const NormGradients gradients = batch_norm_backward(
      dy, x, weight, is_training ? save_mean : running_mean,
      is_training ? save_rstd : channel_rstd(x, running_var, epsilon), is_training);
  return {gradients.input, cast(gradients.weight, weight.dtype),
          cast(gradients.bias, weight.dtype)};
}

}  // namespace uncanny::ops
