// Losses that compare an input with a target element by element. Each has the losses of the single
// elements, and their slopes with respect to the input. Any weight may be left out.
#pragma once

#include "ops/losses/losses.h"

namespace uncanny::ops {

/// The gradient of an input of this shape, from that of the reduced loss.
Expr loss_gradient(const Expr& gradient, const Expr& slopes, Reduction reduction,
                   const Dims& shape);

Expr smooth_l1_losses(const Expr& x, const Expr& target, double beta);
Expr smooth_l1_slopes(const Expr& x, const Expr& target, double beta);

Expr soft_margin_losses(const Expr& x, const Expr& target);
Expr soft_margin_slopes(const Expr& x, const Expr& target);

/// The binary cross entropy of probabilities.
Expr cross_entropy_losses(const Expr& x, const Expr& target, const Tensor& weight);
Expr cross_entropy_slopes(const Expr& x, const Expr& target, const Tensor& weight);

/// The same of logits.
Expr logit_losses(const Expr& x, const Expr& target, const Tensor& weight,
                  const Tensor& positive_weight);
Expr logit_slopes(const Expr& x, const Expr& target, const Tensor& weight,
                  const Tensor& positive_weight);

/// Kullback-Leibler divergence, where x holds logarithms.
Expr divergence_losses(const Expr& x, const Expr& target, bool log_target);
Expr divergence_slopes(const Dims& shape, const Tensor& target, bool log_target);

/// That one has a fourth reduction: the sum of these, which are divided by the size of the batch.
Expr per_sample(const Expr& values);

}  // namespace uncanny::ops
