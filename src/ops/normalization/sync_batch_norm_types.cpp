// The types that SyncBatchNorm puts collectives between. Statistics have a row for each device.

#include "ops/normalization/batch_norm.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {

OP_TYPE(SyncBatchNormGatherStats, (In, total_sum), (In, total_square_sum), (In, sample_count),
        (Updated, mean), (Updated, variance), (Out, batch_mean), (Out, batch_invstd), (Out, mean),
        (Out, variance), (Real, momentum, 0.1), (Real, eps, 1e-5)) {
  const Normalized all =
      gather_sums(total_sum, total_square_sum, sample_count, mean, variance, momentum, eps);
  return {cast(all.mean, total_sum.dtype), cast(all.rstd, total_sum.dtype), mean, variance};
}

OP_TYPE(ReduceMeanWithCount, (Lazy, x), (Lazy, count), (Lazy, count_sum), (Out, y), (DimList, axes),
        (Flag, keep_dims, false)) {
  return cast(sum(share_of_average(x, count, count_sum), axes_or_all(axes, x), keep_if(keep_dims)),
              x.dtype());
}

/// mean_broadcast is the mean over all devices.
OP_TYPE(SyncBatchNormGatherStatsWithCounts, (In, mean_all), (In, invert_std_all), (In, count_all),
        (In, mean_broadcast), (In, count_sum), (In, running_var), (Out, invert_std),
        (Out, running_var_update), (Real, momentum, 0.1), (Real, epsilon, 1e-3)) {
  require_rank(mean_all, 2);
  require_shape(invert_std_all, mean_all.shape);
  const Expr variances = variance_around(mean_broadcast, mean_all, invert_std_all, epsilon);
  const Tensor variance = sum(share_of_average(variances, count_all, count_sum), {0}, Keep::Axes);
  const Tensor running =
      eval(moved_towards(running_var, variance * count_sum / (count_sum - 1), momentum),
           running_var.dtype);
  return {cast(rsqrt(variance + epsilon), mean_all.dtype), running.reshape(running_var.shape)};
}

OP_TYPE(SyncBNTrainingUpdate, (Lazy, mean), (In, running_mean), (Out, running_mean_update),
        (Real, momentum, 0.1)) {
  return cast(moved_towards(running_mean, mean, momentum), running_mean.dtype);
}

/// Centres the sum of grad * x. The second output is the weight's gradient.
OP_TYPE(SyncBatchNormBackwardReduce, (Lazy, sum_dy), (Lazy, sum_dy_dx_pad), (Lazy, mean),
        (Lazy, invert_std), (Out, sum_dy_xmu), (Out, y)) {
  const Expr centred = sum_dy_dx_pad - mean * sum_dy;
  return {cast(centred, sum_dy.dtype()), cast(centred * invert_std, sum_dy.dtype())};
}

/// The statistics come broadcast to the input's shape.
OP_TYPE(SyncBatchNormBackwardElemt, (Lazy, grad_output), (Lazy, save_input), (Lazy, mean),
        (Lazy, invstd), (Lazy, weight), (Lazy, mean_dy), (Lazy, mean_dy_xmu), (Out, grad_input)) {
  const Expr excess = grad_output - mean_dy - (save_input - mean) * square(invstd) * mean_dy_xmu;
  return cast(excess * invstd * weight, grad_output.dtype());
}

}  // namespace uncanny::ops
