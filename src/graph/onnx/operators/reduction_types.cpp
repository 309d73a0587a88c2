// ONNX's reductions and softmaxes that no GE type matches.

#include "ops/indexing/indexing.h"
#include "ops/normalization/softmax.h"
#include "ops/reduction/reduction.h"
#include "ops/schema/declare.h"

namespace uncanny::graph {

using namespace ops;

namespace {

Dims reduced_axes(const Expr& x, const std::optional<Dims>& axes, bool keeps_empty) {
  const Dims listed = axes.value_or(Dims{});
  return keeps_empty ? listed : axes_or_all(listed, x);
}

Expr position_of(Extreme which, const Tensor& x, int64_t given_axis, bool keeps, bool takes_last) {
  const int64_t axis = existing_axis(given_axis, x.shape);
  if (!takes_last) return find_extreme(x, axis, which, keep_if(keeps)).indices;
  return (x.shape[axis] - 1) - find_extreme(x.flip(axis), axis, which, keep_if(keeps)).indices;
}

Tensor hardmax(const Tensor& x, int64_t axis) {
  const Expr chosen = argmax(x, axis, Keep::Axes) == positions(x.shape[axis], axis, x.rank());
  return eval(chosen, x.dtype);
}

/// ONNX asks for the small logarithm of a probability near one, which the library's log_softmax,
/// like PyTorch's, rounds to zero. So one largest term is kept out of the sum.
Tensor precise_log_softmax(const Tensor& x, int64_t axis) {
  const Tensor shifted = eval(x - amax(x, {axis}, Keep::Axes), compute_type(x.dtype));
  const Tensor others = sum(where(shifted == 0, 0, exp(shifted)), {axis}, Keep::Axes);
  const Tensor ties = sum(shifted == 0, {axis}, Keep::Axes);
  return eval(shifted - eval(log1p(others + (ties - 1))), x.dtype);
}

/// Before opset 13 the softmaxes took all the axes from `axis` on as one. The reader then sets
/// to_last_axis.
Tensor along_rows(Tensor (*function)(const Tensor&, int64_t), const Tensor& x, int64_t given_axis,
                  bool to_last_axis) {
  const int64_t axis = existing_axis(given_axis, x.shape);
  if (!to_last_axis) return function(x, axis);
  const Tensor rows = x.reshape({x.shape.slice(0, axis).product(), x.shape.slice(axis).product()});
  return function(rows, 1).reshape(x.shape);
}

Expr negative_likelihood(const Tensor& log_probabilities, const Tensor& labels,
                         const Tensor& weights, std::optional<int64_t> ignored,
                         std::string_view reduction) {
  require_rank(log_probabilities, 2, Dims::kCapacity);
  const Expr counts = ignored ? labels != *ignored : labels == labels;
  const Tensor target = eval(where(counts, labels, 0));
  const Expr weight =
      where(counts, weights.defined() ? Expr(index_select(weights, 0, target)) : 1.0, 0);
  const Expr loss =
      where(counts, -gather(log_probabilities, 1, target.unsqueeze(1)).squeeze(1) * weight, 0);
  Expr result = reduction == "none" ? loss : sum(loss, all_axes(loss));
  if (reduction == "mean") result = result / sum(weight, all_axes(weight));
  return cast(result, log_probabilities.dtype);
}

}  // namespace

OP_TYPE(OnnxReduceL1, (Lazy, data), (Maybe<DimsIn>, axes), (Out, reduced), (Flag, keepdims, true),
        (Flag, noop_with_empty_axes, false)) {
  const Dims over = reduced_axes(data, axes, noop_with_empty_axes);
  return cast(sum(abs(data), over, keep_if(keepdims)), data.dtype());
}

OP_TYPE(OnnxReduceL2, (Lazy, data), (Maybe<DimsIn>, axes), (Out, reduced), (Flag, keepdims, true),
        (Flag, noop_with_empty_axes, false)) {
  const Dims over = reduced_axes(data, axes, noop_with_empty_axes);
  return cast(sqrt(sum(square(data), over, keep_if(keepdims))), data.dtype());
}

OP_TYPE(OnnxReduceLogSum, (Lazy, data), (Maybe<DimsIn>, axes), (Out, reduced),
        (Flag, keepdims, true), (Flag, noop_with_empty_axes, false)) {
  const Dims over = reduced_axes(data, axes, noop_with_empty_axes);
  return cast(log(sum(data, over, keep_if(keepdims))), data.dtype());
}

OP_TYPE(OnnxReduceSumSquare, (Lazy, data), (Maybe<DimsIn>, axes), (Out, reduced),
        (Flag, keepdims, true), (Flag, noop_with_empty_axes, false)) {
  const Dims over = reduced_axes(data, axes, noop_with_empty_axes);
  return cast(sum(square(data), over, keep_if(keepdims)), data.dtype());
}

OP_TYPE(OnnxArgMax, (In, data), (Out, reduced), (Int, axis, 0), (Flag, keepdims, true),
        (Flag, select_last_index, false)) {
  return position_of(Extreme::Largest, data, axis, keepdims, select_last_index);
}

OP_TYPE(OnnxArgMin, (In, data), (Out, reduced), (Int, axis, 0), (Flag, keepdims, true),
        (Flag, select_last_index, false)) {
  return position_of(Extreme::Smallest, data, axis, keepdims, select_last_index);
}

OP_TYPE(OnnxSoftmax, (In, input), (Out, output), (Int, axis, -1), (Flag, to_last_axis, false)) {
  return along_rows(softmax, input, axis, to_last_axis);
}

OP_TYPE(OnnxLogSoftmax, (In, input), (Out, output), (Int, axis, -1), (Flag, to_last_axis, false)) {
  return along_rows(precise_log_softmax, input, axis, to_last_axis);
}

OP_TYPE(OnnxHardmax, (In, input), (Out, output), (Int, axis, -1), (Flag, to_last_axis, false)) {
  return along_rows(hardmax, input, axis, to_last_axis);
}

OP_TYPE(OnnxNegativeLogLikelihoodLoss, (In, input), (In, target), (Maybe<In>, weight), (Out, loss),
        (Maybe<Int>, ignore_index), (Choice, reduction, "mean sum none"), (Like, NLLLoss)) {
  return negative_likelihood(input, target, weight, ignore_index, reduction);
}

OP_TYPE(OnnxSoftmaxCrossEntropyLoss, (In, scores), (In, labels), (Maybe<In>, weights),
        (Out, output), (Out, log_prob), (Maybe<Int>, ignore_index),
        (Choice, reduction, "mean sum none"), (Like, NLLLoss)) {
  const Tensor log_probabilities = precise_log_softmax(scores, 1);
  return {negative_likelihood(log_probabilities, labels, weights, ignore_index, reduction),
          log_probabilities};
}

}  // namespace uncanny::graph
