// Losses that compare an input with a target element by element, and their gradients.

#include "ops/aclnn/entry.h"
#include "ops/elementwise/activations.h"
#include "ops/elementwise/functions.h"
#include "ops/losses/losses.h"

namespace uncanny::ops {
namespace {

void store_loss(const Tensor& out, const Expr& losses, int64_t reduction) {
  store(out, reduce_loss(losses, reduction_from(reduction)));
}

/// Stores the gradient of a loss whose single elements have these slopes.
void store_gradient(const Tensor& out, const Tensor& gradient, const Expr& slopes,
                    int64_t reduction) {
  const bool is_mean = reduction_from(reduction) == Reduction::Mean;
  const double share = is_mean ? 1 / static_cast<double>(slopes.shape().product()) : 1;
  const Expr result = slopes * gradient * share;
  const bool was_broadcast = result.shape().product() != out.numel();
  store(out, was_broadcast ? sum_to(result, out.shape) : result);
}

Expr weighted(const Expr& value, const Tensor& weight) {
  return weight.defined() ? value * weight : value;
}

/// Kullback-Leibler divergence has a fourth reduction: the sum over the size of the batch.
constexpr int64_t kBatchMean = 3;

Expr per_batch(const Expr& value, int64_t reduction) {
  return reduction == kBatchMean && !value.shape().empty() ? value / value.shape()[0] : value;
}

int64_t without_batch_mean(int64_t reduction) {
  return reduction == kBatchMean ? static_cast<int64_t>(Reduction::Sum) : reduction;
}

void require_beta(float beta) {
  require(beta >= 0, "smooth_l1_loss does not support negative values for beta, but got {}", beta);
}

/// The factor of -log(sigmoid(x)) in the binary cross entropy of a logit x.
Expr positive_factor(const Tensor& target, const Tensor& positive_weight) {
  return positive_weight.defined() ? (positive_weight - 1) * target + 1 : Expr(1);
}

}  // namespace

ACLNN(MseLoss, (In, self), (In, target), (int64_t, reduction), (Out, out)) {
  store_loss(out, square(self - target), reduction);
}

ACLNN(MseLossBackward, (In, gradOutput), (In, self), (In, target), (int64_t, reduction),
      (Out, gradInput)) {
  store_gradient(gradInput, gradOutput, 2 * (self - target), reduction);
}

ACLNN(L1Loss, (In, self), (In, target), (int64_t, reduction), (Out, out)) {
  store_loss(out, abs(self - target), reduction);
}

ACLNN(L1LossBackward, (In, gradOutput), (In, self), (In, target), (int64_t, reduction),
      (Out, gradInput)) {
  store_gradient(gradInput, gradOutput, sign(self - target), reduction);
}

ACLNN(SmoothL1Loss, (In, self), (In, target), (int64_t, reduction), (float, beta), (Out, out)) {
  require_beta(beta);
  const Expr error = abs(self - target);
  store_loss(out, where(error < beta, square(error) * (0.5 / beta), error - 0.5 * beta), reduction);
}

ACLNN(SmoothL1LossBackward, (In, gradOutput), (In, self), (In, target), (int64_t, reduction),
      (float, beta), (Out, gradInput)) {
  require_beta(beta);
  const Expr error = self - target;
  store_gradient(gradInput, gradOutput, beta == 0 ? sign(error) : clamp(error / beta, -1, 1),
                 reduction);
}

ACLNN(SoftMarginLoss, (In, self), (In, target), (int64_t, reduction), (Out, out)) {
  store_loss(out, -log_sigmoid(self * target), reduction);
}

ACLNN(SoftMarginLossBackward, (In, gradOutput), (In, self), (In, target), (int64_t, reduction),
      (Out, gradInput)) {
  store_gradient(gradInput, gradOutput, -target * sigmoid(-target * self), reduction);
}

// The bounds that keep this loss and its gradient finite at 0 and 1 are PyTorch's.
ACLNN(BinaryCrossEntropy, (In, self), (In, target), (MaybeIn, weight), (int64_t, reduction),
      (Out, out)) {
  const Expr losses =
      (target - 1) * maximum(log1p(-self), -100) - target * maximum(log(self), -100);
  store_loss(out, weighted(losses, weight), reduction);
}

ACLNN(BinaryCrossEntropyBackward, (In, gradOutput), (In, self), (In, target), (MaybeIn, weight),
      (int64_t, reduction), (Out, gradInput)) {
  const Expr slopes = (self - target) / maximum((1 - self) * self, 1e-12);
  store_gradient(gradInput, gradOutput, weighted(slopes, weight), reduction);
}

ACLNN(BinaryCrossEntropyWithLogits, (In, self), (In, target), (MaybeIn, weight),
      (MaybeIn, posWeight), (int64_t, reduction), (Out, out)) {
  const Expr losses = (1 - target) * self - positive_factor(target, posWeight) * log_sigmoid(self);
  store_loss(out, weighted(losses, weight), reduction);
}

ACLNN(BinaryCrossEntropyWithLogitsBackward, (In, gradOutput), (In, self), (In, target),
      (MaybeIn, weight), (MaybeIn, posWeight), (int64_t, reduction), (Out, gradInput)) {
  const Expr slopes =
      positive_factor(target, posWeight) * sigmoid(self) - weighted(target, posWeight);
  store_gradient(gradInput, gradOutput, weighted(slopes, weight), reduction);
}

ACLNN(KlDiv, (In, self), (In, target), (int64_t, reduction), (bool, logTarget), (Out, out)) {
  const Expr losses =
      logTarget ? exp(target) * (target - self) : xlogy(target, target) - target * self;
  store_loss(out, per_batch(losses, reduction), without_batch_mean(reduction));
}

ACLNN(KlDivBackward, (In, gradOutput), (In, self), (In, target), (int64_t, reduction),
      (bool, logTarget), (Out, gradInput)) {
  const Tensor spread = target.expand(broadcast_shapes(self.shape, target.shape));
  const Expr slopes = logTarget ? -exp(spread) : -spread;
  store_gradient(gradInput, gradOutput, per_batch(slopes, reduction),
                 without_batch_mean(reduction));
}

ACLNN(KlDivTargetBackward, (In, gradOutput), (In, self), (In, target), (int64_t, reduction),
      (bool, logTarget), (Out, gradTarget)) {
  const Expr slopes =
      logTarget ? exp(target) * (target - self + 1) : where(target == 0, 0, log(target) - self + 1);
  store_gradient(gradTarget, gradOutput, per_batch(slopes, reduction),
                 without_batch_mean(reduction));
}

}  // namespace uncanny::ops
