#include "ops/losses/classification.h"

#include "ops/aclnn/entry.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/normalization/softmax.h"

namespace uncanny::ops {
namespace {

void store_likelihood_loss(const Tensor& scores, const Labels& labels, const Tensor& weight,
                           Reduction reduction, const Tensor& out, const Tensor& total_out) {
  const LikelihoodLoss result = likelihood_loss(scores, labels, weight, reduction);
  store(out, result.loss);
  if (reduction == Reduction::None) return assign(total_out, 0);
  store(total_out, result.total_weight);
}

/// A distribution over the classes that puts `smoothing` of its mass evenly on all of them.
class SmoothedLabels {
 public:
  SmoothedLabels(const Tensor& scores, const Tensor& target, const Tensor& weight, int64_t ignored,
                 double smoothing)
      : labels_(scores, target, ignored), weight_(weight), smoothing_(smoothing) {
    require_rank(scores, 2);
    require_rank(weight, 1);
    require(smoothing >= 0 && smoothing <= 1, "labelSmoothing must be between 0 and 1, but is {}",
            smoothing);
  }

  /// What a mean divides by.
  Tensor total_weight() const { return sum(labels_.weights(weight_), {0}); }

  /// The cross entropy of each row.
  Expr losses(const Tensor& log_probabilities) const {
    const Expr own = -labels_.pick(log_probabilities) * labels_.weights(weight_);
    if (smoothing_ == 0) return own;
    const Tensor all = sum(log_probabilities * even_mass(), {1});
    return (1 - smoothing_) * own - where(labels_.counted(), all, 0);
  }

  /// The gradient of the logits, given that of each row's loss.
  Expr gradient(const Tensor& log_probabilities, const Expr& row_gradient) const {
    const DType dtype = compute_type(log_probabilities.dtype);
    const Tensor own = eval((1 - smoothing_) * labels_.weights(weight_), dtype);
    const Tensor scale = eval(where(labels_.counted(), row_gradient, 0), dtype).unsqueeze(1);
    const Expr mass = labels_.place(own, dtype).squeeze(2) + even_mass();
    const Expr total_mass =
        own.unsqueeze(1) + (weight_.defined() ? Expr(sum(even_mass(), {0})) : smoothing_);
    return (exp(log_probabilities) * total_mass - mass) * scale;
  }

 private:
  Expr even_mass() const {
    const double share = smoothing_ / static_cast<double>(labels_.class_count());
    return weight_.defined() ? weight_ * share : share;
  }

  Labels labels_;
  Tensor weight_;
  double smoothing_;
};

void refuse_z_loss(bool is_wanted) {
  require(!is_wanted,
          "z-loss is reserved: lseSquareScaleForZloss must be 0, and returnZloss false");
}

}  // namespace

LikelihoodLoss likelihood_loss(const Tensor& scores, const Labels& labels, const Tensor& weight,
                               Reduction reduction) {
  const Expr weights = labels.weights(weight);
  const Expr losses = -labels.pick(scores) * weights;
  if (reduction == Reduction::None) return {losses, zeros({}, scores.dtype)};
  const Tensor total = sum(weights, all_axes(weights));
  const Tensor loss = sum(losses, all_axes(losses));
  return {reduction == Reduction::Mean ? loss / total : loss, total};
}

Tensor likelihood_gradient(const Tensor& gradient, const Labels& labels, const Tensor& weight,
                           Reduction reduction, const Tensor& total_weight, DType dtype) {
  Expr values =
      -labels.weights(weight) * (gradient.numel() == 1 ? only_element(gradient) : gradient);
  if (reduction == Reduction::Mean) values = values / only_element(total_weight);
  return labels.place(values, dtype);
}

CrossEntropy softmax_cross_entropy(const Tensor& logits, const Expr& labels) {
  const Tensor log_probability = log_softmax(widened(logits), -1);
  return {-sum(log_probability * labels, {-1}), exp(log_probability) - labels};
}

ACLNN(SoftmaxCrossEntropyWithLogits, (In, features), (In, labels), (Out, loss), (Out, backprop)) {
  require_rank(features, 2);
  const CrossEntropy entropy = softmax_cross_entropy(features, labels);
  store(loss, entropy.losses);
  store(backprop, entropy.gradient);
}

#define LIKELIHOOD_LOSS(Name, least_rank, most_rank)                                   \
  ACLNN(Name, (In, self), (In, target), (MaybeIn, weight), (int64_t, reduction),       \
        (int64_t, ignoreIndex), (Out, out), (Out, totalWeightOut)) {                   \
    require_rank(self, least_rank, most_rank);                                         \
    store_likelihood_loss(self, Labels(self, target, ignoreIndex), weight,             \
                          reduction_from(reduction), out, totalWeightOut);             \
  }                                                                                    \
  ACLNN(Name##Backward, (In, gradOutput), (In, self), (In, target), (MaybeIn, weight), \
        (int64_t, reduction), (int64_t, ignoreIndex), (In, totalWeight), (Out, out)) { \
    require_rank(self, least_rank, most_rank);                                         \
    require_shape(out, self.shape);                                                    \
    const Tensor gradient =                                                            \
        likelihood_gradient(gradOutput, Labels(self, target, ignoreIndex), weight,     \
                            reduction_from(reduction), totalWeight, out.dtype);        \
    store(out, gradient.reshape(out.shape));                                           \
  }

LIKELIHOOD_LOSS(NLLLoss, 1, 2)
LIKELIHOOD_LOSS(NLLLoss2d, 4, 4)

ACLNN(CrossEntropyLoss, (In, input), (In, target), (MaybeIn, weight), (Text, reduction),
      (int64_t, ignoreIndex), (double, labelSmoothing), (double, lseSquareScaleForZloss),
      (bool, returnZloss), (Out, lossOut), (Out, logProbOut), (MaybeOut, zlossOut),
      (MaybeOut, lseForZlossOut)) {
  refuse_z_loss(returnZloss || lseSquareScaleForZloss != 0);
  const SmoothedLabels labels(input, target, weight, ignoreIndex, labelSmoothing);
  const Reduction mode = reduction_named(reduction);
  const Tensor log_probabilities = log_softmax(widened(input), 1);
  const Expr losses = labels.losses(log_probabilities);
  store(lossOut, mode == Reduction::Mean ? sum(losses, {0}) / labels.total_weight()
                                         : reduce_loss(losses, mode));
  store(logProbOut, log_probabilities);
}

ACLNN(CrossEntropyLossGrad, (In, gradLoss), (In, logProb), (In, target), (MaybeIn, weight),
      (MaybeIn, gradZloss), (MaybeIn, lseForZloss), (Text, reduction), (int64_t, ignoreIndex),
      (double, labelSmoothing), (double, lseSquareScaleForZloss), (Out, out)) {
  refuse_z_loss(lseSquareScaleForZloss != 0);
  require_rank(gradLoss, 0, 1);
  const SmoothedLabels labels(logProb, target, weight, ignoreIndex, labelSmoothing);
  const bool is_mean = reduction_named(reduction) == Reduction::Mean;
  store(out, labels.gradient(logProb, is_mean ? gradLoss / labels.total_weight() : gradLoss));
}

}  // namespace uncanny::ops
