// The types for the losses whose targets are classes.

#include "ops/indexing/indexing.h"
#include "ops/losses/classification.h"
#include "ops/reduction/reduction.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

constexpr int64_t kUsualIgnoredIndex = -100;

/// For one sample, torch_npu gives x an axis for the batch, but not the target.
Labels labels_of(const Tensor& x, const Tensor& target, int64_t ignored) {
  return {x, x.rank() == 2 && target.rank() == 0 ? target.unsqueeze(0) : target, ignored};
}

Results loss_and_gradient(const Tensor& features, const Expr& labels) {
  const CrossEntropy entropy = softmax_cross_entropy(features, labels);
  return {cast(entropy.losses, features.dtype), cast(entropy.gradient, features.dtype)};
}

/// Of scores, [samples, classes], with one target class for each sample.
struct Margins {
  Margins(const Tensor& x, const Tensor& targets, const Tensor& class_weights, int64_t p,
          double margin) {
    require(p == 1 || p == 2, "p must be 1 or 2, but is {}", p);
    require_rank(x, 2);
    require_integer(targets);
    require_shape(targets, {x.size(0)});
    require_shape(class_weights, {x.size(1)});
    const Tensor target = checked_integers(targets, 0, x.size(1) - 1, "targets");
    is_target = eval(one_hot(target, x.size(1), true, false, -1));
    const Tensor own = gather(x, 1, target.unsqueeze(1));
    shortfalls = eval(where(is_target, 0, relu(margin - own + x)), compute_type(x.dtype));
    weights = class_weights.defined() ? index_select(class_weights, 0, target.unsqueeze(1))
                                      : full({}, 1, x.dtype);
  }

  Tensor is_target;
  Tensor shortfalls;
  Tensor weights;
};

/// What reaches each term of a margin loss of x, [samples, classes], of the loss's gradient.
Expr share_of_gradient(const Tensor& gradient, const Tensor& x, std::string_view reduction) {
  const int64_t count = reduction == "none" ? x.size(0) : 1;
  require(gradient.numel() == count, "y_grad must have {} elements, but has shape {}", count,
          gradient.shape);
  return gradient.reshape({count, 1}) / (reduction == "mean" ? x.numel() : x.size(1));
}

}  // namespace

OP_TYPE(NLLLoss, (In, x), (In, target), (Maybe<In>, weight), (Out, y), (Out, total_weight),
        (Choice, reduction, kReductions), (Int, ignore_index, kUsualIgnoredIndex)) {
  const LikelihoodLoss result =
      likelihood_loss(x, labels_of(x, target, ignore_index), weight, reduction_named(reduction));
  return {cast(result.loss, x.dtype), cast(result.total_weight, x.dtype)};
}

/// For images, torch_npu does not pass ignore_index on. So without it, a target that is no class is
/// taken for the ignored one: NLLLoss has already reported any other.
OP_TYPE(NLLLossGrad, (In, x), (In, y_grad), (In, target), (Maybe<In>, weight), (In, total_weight),
        (Out, x_grad), (Choice, reduction, kReductions), (Maybe<Int>, ignore_index)) {
  require_rank(x, 1, Dims::kCapacity);
  require_integer(target);
  const Expr index = retype(target, DType::Int64);
  const Expr is_class = logical_and(index >= 0, index < x.size(x.rank() == 1 ? 0 : 1));
  const Tensor classes = ignore_index ? target : eval(where(is_class, index, kUsualIgnoredIndex));
  const Labels labels = labels_of(x, classes, ignore_index.value_or(kUsualIgnoredIndex));
  return likelihood_gradient(y_grad, labels, weight, reduction_named(reduction), total_weight,
                             x.dtype)
      .reshape(x.shape);
}

OP_TYPE(SoftmaxCrossEntropyWithLogits, (In, features), (In, labels), (Out, loss), (Out, backprop)) {
  return loss_and_gradient(features, labels);
}

OP_TYPE(SparseSoftmaxCrossEntropyWithLogits, (In, features), (In, labels), (Out, loss),
        (Out, backprop)) {
  require_integer(labels);
  const int64_t classes = features.size(-1);
  const Tensor targets = checked_integers(labels, 0, classes - 1, "labels");
  return loss_and_gradient(features, eval(one_hot(targets, classes, 1.0, 0.0, -1)));
}

OP_TYPE(MultilabelMarginLoss, (In, x), (In, target), (Out, y), (Out, is_target),
        (Choice, reduction, kReductions)) {
  const MultilabelMargins margins = multilabel_margins(x, target);
  const Tensor losses = x.rank() == 2 ? margins.losses : margins.losses.reshape({});
  return {cast(reduce_loss(losses, reduction_named(reduction)), x.dtype),
          cast(margins.is_target, DType::Int32)};
}

OP_TYPE(CustMultilabelMarginLossGrad, (In, y_grad), (In, x), (In, target), (In, is_target),
        (Out, x_grad), (Choice, reduction, kReductions)) {
  require_rank(x, 1, 2);
  require_integer(target);
  require_shape(target, x.shape);
  require_shape(is_target, x.shape);
  const Tensor scores = x.rank() == 2 ? x : x.unsqueeze(0);
  const Tensor flags = is_target.reshape(scores.shape);
  // A class counts as often as the target names it before its first negative entry.
  const Tensor listed = target.reshape(scores.shape).unsqueeze(2);
  const Expr is_live = cumsum(eval(listed < 0), 1, DType::Int64) == 0;
  const Tensor times = sum(logical_and(is_live, listed == iota(scores.size(1))), {1});
  // [samples, target, other]
  const Expr is_short = 1 - scores.unsqueeze(2) + scores.unsqueeze(1) > 0;
  const Expr counts = times.unsqueeze(2) * logical_and(flags.unsqueeze(1) == 0, is_short);
  const Expr slopes = sum(counts, {1}) - sum(counts, {2});
  return eval(slopes * share_of_gradient(y_grad, scores, reduction), x.dtype).reshape(x.shape);
}

OP_TYPE(CustMultiMarginLoss, (In, x), (In, target), (Maybe<In>, weight), (Out, y), (Int, p, 1),
        (Real, margin, 1), (Choice, reduction, kReductions)) {
  const Margins margins(x, target, weight, p, margin);
  const Expr losses = sum(pow(margins.shortfalls, p) * margins.weights, {1}) / x.size(1);
  return cast(reduce_loss(losses, reduction_named(reduction)), x.dtype);
}

OP_TYPE(CustMultiMarginLossGrad, (In, y_grad), (In, x), (In, target), (Maybe<In>, weight),
        (Out, x_grad), (Int, p, 1), (Real, margin, 1), (Choice, reduction, kReductions)) {
  const Margins margins(x, target, weight, p, margin);
  const Expr slope = p == 1 ? sign(margins.shortfalls) : 2 * margins.shortfalls;
  const Tensor others = eval(slope * margins.weights * share_of_gradient(y_grad, x, reduction));
  return cast(others - margins.is_target * sum(others, {1}, Keep::Axes), x.dtype);
}

}  // namespace uncanny::ops
