#include "ops/normalization/softmax.h"

#include "kernels/normalization/normalization.h"
#include "ops/aclnn/entry.h"

namespace uncanny::ops {
namespace {

using kernels::SoftmaxForm;

kernels::SoftmaxShape shape_around(const Tensor& x, int64_t axis, DType dtype) {
  axis = wrap_axis(axis, x.rank());
  return {dtype, x.shape.slice(0, axis).product(), x.size(axis), x.shape.slice(axis + 1).product()};
}

bool suits_kernel(const kernels::SoftmaxShape& shape) {
  return widens_to_float(shape.dtype) &&
         (shape.inner == 1 || shape.length <= kernels::kLongestSoftmaxColumn);
}

Tensor forward(const Tensor& input, int64_t axis, SoftmaxForm form) {
  require_floating(input);
  const kernels::SoftmaxShape shape = shape_around(input, axis, input.dtype);
  if (!suits_kernel(shape)) {
    const Tensor x = input.around(axis);
    const Expr shifted = x - amax(x, {1}, Keep::Axes);
    const Tensor total = sum(exp(shifted), {1}, Keep::Axes);
    const Expr y = form == SoftmaxForm::Plain ? exp(shifted) / total : shifted - eval(log(total));
    return eval(y, x.dtype).reshape(input.shape);
  }
  const Tensor x = dense(input);
  const Tensor y = empty(x.shape, x.dtype);
  step({x}, {y},
       [=](const Frame& frame) { kernels::softmax(shape, form, frame.in(x), frame.out(y)); });
  return y;
}

Tensor backward(const Tensor& grad, const Tensor& output, int64_t axis, SoftmaxForm form) {
  require_floating(grad);
  require_floating(output);
  require_shape(grad, output.shape);
  const DType dtype = promote(grad.dtype, output.dtype);
  const kernels::SoftmaxShape shape = shape_around(output, axis, dtype);
  if (!suits_kernel(shape)) {
    const Tensor dy = grad.around(axis);
    const Tensor y = output.around(axis);
    const Expr dx = form == SoftmaxForm::Plain ? y * (dy - sum(dy * y, {1}, Keep::Axes))
                                               : dy - exp(y) * sum(dy, {1}, Keep::Axes);
    return eval(dx, dtype).reshape(output.shape);
  }
  const Tensor dy = dense(grad, dtype);
  const Tensor y = dense(output, dtype);
  const Tensor dx = empty(y.shape, dtype);
  step({dy, y}, {dx}, [=](const Frame& frame) {
    kernels::softmax_backward(shape, form, frame.in(dy), frame.in(y), frame.out(dx));
  });
  return dx;
}

/// A result that is wider than its input must not be rounded to the input's type on the way.
Tensor as_wide_as(const Tensor& x, const Tensor& out) {
  require_floating(x);
  return x.dtype == out.dtype ? x : dense(x, promote(x.dtype, out.dtype));
}

/// Which scores are hidden: those of the mask, or all above the diagonal.
Expr hidden_scores(const Tensor& scores, const Tensor& mask, bool causal) {
  require_rank(scores, 2, Dims::kCapacity);
  if (causal) return iota(scores.size(-1)) > iota(scores.size(-2)).unsqueeze(-1);
  require(mask.defined(), "mask is needed unless fixedTriuMask is set, but is null");
  return truth(mask.expand(scores.shape));
}

}  // namespace

Tensor softmax(const Tensor& x, int64_t axis) { return forward(x, axis, SoftmaxForm::Plain); }

Tensor log_softmax(const Tensor& x, int64_t axis) {
  return forward(x, axis, SoftmaxForm::Logarithmic);
}

Tensor softmax_backward(const Tensor& grad, const Tensor& y, int64_t axis) {
  return backward(grad, y, axis, SoftmaxForm::Plain);
}

Tensor log_softmax_backward(const Tensor& grad, const Tensor& y, int64_t axis) {
  return backward(grad, y, axis, SoftmaxForm::Logarithmic);
}

Tensor masked_softmax(const Tensor& x, const Tensor& mask, double scale, bool causal) {
  // Finite, as on a card, so that a row with nothing visible is uniform and not NaN.
  constexpr double kHiddenScore = -10000;
  require_floating(x);
  const Expr scores = where(hidden_scores(x, mask, causal), kHiddenScore, x * scale);
  return softmax(eval(scores, compute_type(x.dtype)), -1);
}

Expr masked_softmax_backward(const Tensor& grad, const Tensor& y, const Tensor& mask, double scale,
                             bool causal) {
  return where(hidden_scores(y, mask, causal), 0, softmax_backward(grad, y, -1) * scale);
}

Tensor window_softmax(const Tensor& x, const Tensor& window_mask, const Tensor& bias,
                      double scale) {
  require_floating(x);
  require_rank(x, 4, 5);
  const Dims matrix = x.shape.slice(-2);
  const Tensor mask = window_mask.defined() ? window_mask.reshape(join({-1, 1}, matrix)) : Tensor{};
  const Tensor scores = x.reshape(join({-1, mask.defined() ? mask.size(0) : 1}, x.shape.slice(-3)));
  const Expr biased = scores * scale + bias.reshape(x.shape.slice(-3));
  const Tensor total = eval(mask.defined() ? biased + mask : biased, compute_type(x.dtype));
  return softmax(total, -1).reshape(x.shape);
}

ACLNN(Softmax, (In, self), (int64_t, dim), (Out, out)) {
  store(out, softmax(as_wide_as(self, out), dim));
}

ACLNN(LogSoftmax, (In, self), (int64_t, dim), (Out, out)) {
  store(out, log_softmax(as_wide_as(self, out), dim));
}

ACLNN(SoftmaxBackward, (In, gradOutput), (In, output), (int64_t, dim), (Out, out)) {
  store(out, softmax_backward(gradOutput, output, dim));
}

ACLNN(LogSoftmaxBackward, (In, gradOutput), (In, output), (int64_t, dim), (Out, out)) {
  store(out, log_softmax_backward(gradOutput, output, dim));
}

ACLNN(ScaledMaskedSoftmax, (In, x), (MaybeIn, mask), (double, scale), (bool, fixedTriuMask),
      (Out, y)) {
  store(y, masked_softmax(x, mask, scale, fixedTriuMask));
}

ACLNN(ScaledMaskedSoftmaxBackward, (In, gradOutput), (In, y), (MaybeIn, mask), (double, scale),
      (bool, fixedTriuMask), (Out, out)) {
  store(out, masked_softmax_backward(gradOutput, y, mask, scale, fixedTriuMask));
}

ACLNN(MaskedSoftmaxWithRelPosBias, (In, x), (MaybeIn, attenMask), (In, relativePosBias),
      (double, scaleValue), (int64_t, innerPrecisionMode), (Out, out)) {
  store(out, window_softmax(x, attenMask, relativePosBias, scaleValue));
}

}  // namespace uncanny::ops
