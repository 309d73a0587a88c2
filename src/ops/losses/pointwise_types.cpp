// The types for the losses that compare an input with a target element by element.

#include "ops/losses/pointwise.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

/// In the type of x.
Expr loss_of(const Expr& x, const Expr& losses, std::string_view reduction) {
  return cast(reduce_loss(losses, reduction_named(reduction)), x.dtype());
}

Expr gradient_of(const Expr& x, const Expr& gradient, const Expr& slopes,
                 std::string_view reduction) {
  return cast(loss_gradient(gradient, slopes, reduction_named(reduction), x.shape()), x.dtype());
}

constexpr const char* kDivergenceReductions = "mean sum none batchmean";

}  // namespace

OP_TYPE(MseLoss, (Lazy, predict), (Lazy, label), (Out, y), (Choice, reduction, kReductions)) {
  return loss_of(predict, square(predict - label), reduction);
}

OP_TYPE(MseLossGrad, (Lazy, predict), (Lazy, label), (Lazy, dout), (Out, y),
        (Choice, reduction, kReductions)) {
  return gradient_of(predict, dout, 2 * (predict - label), reduction);
}

OP_TYPE(LpLoss, (Lazy, predict), (Lazy, label), (Out, y), (Int, p),
        (Choice, reduction, kReductions), (Like, L1Loss)) {
  require(p == 1, "p must be 1, but is {}", p);
  return loss_of(predict, abs(predict - label), reduction);
}

OP_TYPE(L1LossGrad, (Lazy, grads), (Lazy, predict), (Lazy, label), (Out, y),
        (Choice, reduction, kReductions)) {
  return gradient_of(predict, grads, sign(predict - label), reduction);
}

// Here sigma is PyTorch's beta.

OP_TYPE(SmoothL1LossV2, (Lazy, predict), (Lazy, label), (Out, loss), (Real, sigma, 1),
        (Choice, reduction, kReductions), (Like, SmoothL1Loss)) {
  return loss_of(predict, smooth_l1_losses(predict, label, sigma), reduction);
}

OP_TYPE(SmoothL1LossGradV2, (Lazy, predict), (Lazy, label), (Lazy, dout), (Out, gradient),
        (Real, sigma, 1), (Choice, reduction, kReductions)) {
  return gradient_of(predict, dout, smooth_l1_slopes(predict, label, sigma), reduction);
}

OP_TYPE(SoftMarginLoss, (Lazy, input_x), (Lazy, input_y), (Out, output_z),
        (Choice, reduction, kReductions)) {
  return loss_of(input_x, soft_margin_losses(input_x, input_y), reduction);
}

OP_TYPE(SoftMarginLossGrad, (Lazy, predict), (Lazy, label), (Lazy, dout), (Out, gradient),
        (Choice, reduction, kReductions)) {
  return gradient_of(predict, dout, soft_margin_slopes(predict, label), reduction);
}

OP_TYPE(BinaryCrossEntropy, (Lazy, x), (Lazy, y), (Maybe<In>, weight), (Out, output),
        (Choice, reduction, kReductions)) {
  return loss_of(x, cross_entropy_losses(x, y, weight), reduction);
}

OP_TYPE(BinaryCrossEntropyGrad, (Lazy, x), (Lazy, y), (Lazy, grad_output), (Maybe<In>, weight),
        (Out, output), (Choice, reduction, kReductions)) {
  return gradient_of(x, grad_output, cross_entropy_slopes(x, y, weight), reduction);
}

OP_TYPE(SigmoidCrossEntropyWithLogits, (Lazy, predict), (Lazy, target), (Out, loss),
        (Like, BinaryCrossEntropyWithLogits)) {
  return loss_of(predict, logit_losses(predict, target, {}, {}), "none");
}

OP_TYPE(SigmoidCrossEntropyWithLogitsGrad, (Lazy, predict), (Lazy, target), (Lazy, dout),
        (Out, gradient)) {
  return gradient_of(predict, dout, logit_slopes(predict, target, {}, {}), "none");
}

OP_TYPE(SigmoidCrossEntropyWithLogitsV2, (Lazy, predict), (Lazy, target), (Maybe<In>, weight),
        (Maybe<In>, pos_weight), (Out, loss), (Choice, reduction, kReductions),
        (Like, BinaryCrossEntropyWithLogits)) {
  return loss_of(predict, logit_losses(predict, target, weight, pos_weight), reduction);
}

OP_TYPE(SigmoidCrossEntropyWithLogitsGradV2, (Lazy, predict), (Lazy, target), (Lazy, dout),
        (Maybe<In>, weight), (Maybe<In>, pos_weight), (Out, gradient),
        (Choice, reduction, kReductions)) {
  return gradient_of(predict, dout, logit_slopes(predict, target, weight, pos_weight), reduction);
}

OP_TYPE(KLDiv, (Lazy, x), (Lazy, target), (Out, y), (Choice, reduction, kDivergenceReductions),
        (Flag, log_target, false), (Like, KlDiv)) {
  const Expr losses = divergence_losses(x, target, log_target);
  return reduction == "batchmean" ? loss_of(x, per_sample(losses), "sum")
                                  : loss_of(x, losses, reduction);
}

OP_TYPE(KlDivLossGrad, (Lazy, grad), (Lazy, input), (In, target), (Out, y),
        (Choice, reduction, kDivergenceReductions), (Flag, log_target, false)) {
  const Expr slopes = divergence_slopes(input.shape(), target, log_target);
  return reduction == "batchmean" ? gradient_of(input, grad, per_sample(slopes), "sum")
                                  : gradient_of(input, grad, slopes, reduction);
}

}  // namespace uncanny::ops
