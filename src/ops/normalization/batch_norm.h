// The pieces of batch normalisation. x is [batch, channels, ...].
#pragma once

#include "ops/normalization/passes.h"

namespace uncanny::ops {

/// An argument with one value for each channel of x, in the compute type.
Expr channel_values(const Tensor& values, const Tensor& x, double absent = 0);

inline int64_t count_per_channel(const Tensor& x) { return x.shape.with(1, 1).product(); }

/// `by_channel` for a gradient, which must have the shape of x.
Tensor gradient_by_channel(const Tensor& grad, const Tensor& x);

/// 1 / sqrt(variance + epsilon). A variance that was left out is that of a fresh layer.
Tensor channel_rstd(const Tensor& x, const Tensor& variance, double epsilon);

/// (x - centre) * rstd * weight + bias.
Tensor apply_statistics(const Tensor& x, const Tensor& weight, const Tensor& bias,
                        const Tensor& centre, const Tensor& rstd);

/// The next value of a running statistic.
Expr moved_towards(const Tensor& running, const Expr& latest, double momentum);

// SyncBatchNorm's statistics have a row for each device. `counts` has each device's number of
// elements, and broadcasts against them.

/// Each device's part of the average. One with an empty batch has no statistics, and adds nothing.
Expr share_of_average(const Expr& values, const Expr& counts, const Expr& total_count);

/// Each device's mean squared distance from `centre`, from its own mean and rstd.
Expr variance_around(const Expr& centre, const Expr& means, const Expr& rstds, double epsilon);

/// The mean and the rstd over all devices, from each one's sums. It moves the running statistics
/// towards them.
Normalized gather_sums(const Tensor& sums, const Tensor& square_sums, const Tensor& counts,
                       const Tensor& running_mean, const Tensor& running_variance, double momentum,
                       double epsilon);

}  // namespace uncanny::ops
