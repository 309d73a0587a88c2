#include "ops/losses/pointwise.h"

#include "ops/aclnn/entry.h"
#include "ops/elementwise/activations.h"
#include "ops/elementwise/functions.h"

namespace uncanny::ops {
namespace {

void store_loss(const Tensor& out, const Expr& losses, int64_t reduction) {
  store(out, reduce_loss(losses, reduction_from(reduction)));
}

/// Stores the gradient of a loss whose single elements have these slopes.
void store_gradient(const Tensor& out, const Tensor& gradient, const Expr& slopes,
                    int64_t reduction) {
  store(out, loss_gradient(gradient, slopes, reduction_from(reduction), out.shape));
}

Expr weighted(const Expr& value, const Tensor& weight) {
  return weight.defined() ? value * weight : value;
}

/// Kullback-Leibler divergence has a fourth reduction: the sum over the size of the batch.
constexpr int64_t kBatchMean = 3;

Expr per_batch(const Expr& value, int64_t reduction) {
  return reduction == kBatchMean ? per_sample(value) : value;
}

int64_t without_batch_mean(int64_t reduction) {
  return reduction == kBatchMean ? static_cast<int64_t>(Reduction::Sum) : reduction;
}

void require_beta(double beta) {
  require(beta >= 0, "smooth_l1_loss does not support negative values for beta, but got {}", beta);
}

/// The factor of -log(sigmoid(x)) in the binary cross entropy of a logit x.
Expr positive_factor(const Expr& target, const Tensor& positive_weight) {
  return positive_weight.defined() ? (positive_weight - 1) * target + 1 : Expr(1);
}

}  // namespace

Expr loss_gradient(const Expr& gradient, const Expr& slopes, Reduction reduction,
                   const Dims& shape) {
  const bool is_mean = reduction == Reduction::Mean;
  const double share = is_mean ? 1 / static_cast<double>(slopes.shape().product()) : 1;
  const Expr result = slopes * gradient * share;
  const bool was_broadcast = result.shape().product() != shape.product();
  return was_broadcast ? sum_to(result, shape) : result;
}

Expr smooth_l1_losses(const Expr& x, const Expr& target, double beta) {
  require_beta(beta);
  const Expr error = abs(x - target);
  return where(error < beta, square(error) * (0.5 / beta), error - 0.5 * beta);
}

Expr smooth_l1_slopes(const Expr& x, const Expr& target, double beta) {
  require_beta(beta);
  const Expr error = x - target;
  return beta == 0 ? sign(error) : clamp(error / beta, -1, 1);
}

Expr soft_margin_losses(const Expr& x, const Expr& target) { return -log_sigmoid(x * target); }

Expr soft_margin_slopes(const Expr& x, const Expr& target) {
  return -target * sigmoid(-target * x);
}

// The bounds that keep this loss and its gradient finite at 0 and 1 are PyTorch's.
Expr cross_entropy_losses(const Expr& x, const Expr& target, const Tensor& weight) {
  return weighted((target - 1) * maximum(log1p(-x), -100) - target * maximum(log(x), -100), weight);
}

Expr cross_entropy_slopes(const Expr& x, const Expr& target, const Tensor& weight) {
  return weighted((x - target) / maximum((1 - x) * x, 1e-12), weight);
}

Expr logit_losses(const Expr& x, const Expr& target, const Tensor& weight,
                  const Tensor& positive_weight) {
  return weighted((1 - target) * x - positive_factor(target, positive_weight) * log_sigmoid(x),
                  weight);
}

Expr logit_slopes(const Expr& x, const Expr& target, const Tensor& weight,
                  const Tensor& positive_weight) {
  return weighted(
      positive_factor(target, positive_weight) * sigmoid(x) - weighted(target, positive_weight),
      weight);
}

Expr divergence_losses(const Expr& x, const Expr& target, bool log_target) {
  return log_target ? exp(target) * (target - x) : xlogy(target, target) - target * x;
}

Expr divergence_slopes(const Dims& shape, const Tensor& target, bool log_target) {
  const Tensor spread = target.expand(broadcast_shapes(shape, target.shape));
  return log_target ? -exp(spread) : -spread;
}

Expr per_sample(const Expr& values) {
  return values.shape().empty() ? values : values / values.shape()[0];
}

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
  store_loss(out, smooth_l1_losses(self, target, beta), reduction);
}

ACLNN(SmoothL1LossBackward, (In, gradOutput), (In, self), (In, target), (int64_t, reduction),
      (float, beta), (Out, gradInput)) {
  store_gradient(gradInput, gradOutput, smooth_l1_slopes(self, target, beta), reduction);
}

ACLNN(SoftMarginLoss, (In, self), (In, target), (int64_t, reduction), (Out, out)) {
  store_loss(out, soft_margin_losses(self, target), reduction);
}

ACLNN(SoftMarginLossBackward, (In, gradOutput), (In, self), (In, target), (int64_t, reduction),
      (Out, gradInput)) {
  store_gradient(gradInput, gradOutput, soft_margin_slopes(self, target), reduction);
}

ACLNN(BinaryCrossEntropy, (In, self), (In, target), (MaybeIn, weight), (int64_t, reduction),
      (Out, out)) {
  store_loss(out, cross_entropy_losses(self, target, weight), reduction);
}

ACLNN(BinaryCrossEntropyBackward, (In, gradOutput), (In, self), (In, target), (MaybeIn, weight),
      (int64_t, reduction), (Out, gradInput)) {
  store_gradient(gradInput, gradOutput, cross_entropy_slopes(self, target, weight), reduction);
}

ACLNN(BinaryCrossEntropyWithLogits, (In, self), (In, target), (MaybeIn, weight),
      (MaybeIn, posWeight), (int64_t, reduction), (Out, out)) {
  store_loss(out, logit_losses(self, target, weight, posWeight), reduction);
}

ACLNN(BinaryCrossEntropyWithLogitsBackward, (In, gradOutput), (In, self), (In, target),
      (MaybeIn, weight), (MaybeIn, posWeight), (int64_t, reduction), (Out, gradInput)) {
  store_gradient(gradInput, gradOutput, logit_slopes(self, target, weight, posWeight), reduction);
}

ACLNN(KlDiv, (In, self), (In, target), (int64_t, reduction), (bool, logTarget), (Out, out)) {
  const Expr losses = divergence_losses(self, target, logTarget);
  store_loss(out, per_batch(losses, reduction), without_batch_mean(reduction));
}

ACLNN(KlDivBackward, (In, gradOutput), (In, self), (In, target), (int64_t, reduction),
      (bool, logTarget), (Out, gradInput)) {
  const Expr slopes = divergence_slopes(self.shape, target, logTarget);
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
