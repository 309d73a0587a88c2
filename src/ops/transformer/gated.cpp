#include "ops/transformer/gated.h"

#include <utility>

#include "ops/aclnn/entry.h"
#include "ops/elementwise/activations.h"

namespace uncanny::ops {
namespace {

/// The half that GELU takes comes first.
Halves geglu_halves(const Tensor& x, int64_t axis, bool activate_left) {
  Halves halves = halves_of(x, axis);
  if (!activate_left) std::swap(halves.first, halves.second);
  return halves;
}

bool is_tanh_form(int64_t approximate) {
  require(approximate == 0 || approximate == 1,
          "approximate must be 0 (none) or 1 (tanh), but is {}", approximate);
  return approximate == 1;
}

}  // namespace

Halves halves_of(const Tensor& x, int64_t axis) {
  require_floating(x);
  require(x.size(axis) % 2 == 0, "dimension {} of {} must have an even length, but its shape is {}",
          axis, name_of(x), x.shape);
  const int64_t half = x.size(axis) / 2;
  return {x.narrow(axis, 0, half), x.narrow(axis, half, half)};
}

Expr swiglu(const Tensor& x, int64_t axis) {
  const auto [gate, value] = halves_of(x, axis);
  return silu(gate) * value;
}

Tensor swiglu_gradient(const Tensor& grad, const Tensor& x, int64_t axis) {
  const auto [gate, value] = halves_of(x, axis);
  require_shape(grad, gate.shape);
  const Tensor result = empty(x.shape, x.dtype);
  const Halves gradients = halves_of(result, axis);
  store(gradients.first, grad * value * swish_slope(gate));
  store(gradients.second, grad * silu(gate));
  return result;
}

GeluGated geglu(const Tensor& x, int64_t axis, int64_t approximate, bool activate_left) {
  const auto [gate, value] = geglu_halves(x, axis, activate_left);
  const Tensor activated =
      eval(is_tanh_form(approximate) ? gelu_tanh(gate) : gelu(gate), compute_type(x.dtype));
  return {activated * value, activated};
}

Tensor clipped_swiglu(const Tensor& x, const Tensor& group_sizes, int64_t axis,
                      const SwigluClipping& clipping) {
  const auto [alpha, limit, bias, is_interleaved] = clipping;
  const Dims shape = halves_of(x, axis).first.shape;
  axis = wrap_axis(axis, x.rank());
  const int64_t width = shape.slice(axis).product();
  const Tensor rows = x.reshape({shape.slice(0, axis).product(), 2 * width});
  const auto [gate, value] = is_interleaved
                                 ? Halves{rows.narrow(1, 0, width, 2), rows.narrow(1, 1, width, 2)}
                                 : halves_of(rows, 1);
  Expr result = swish(minimum(gate, limit), alpha) * (clamp(value, -limit, limit) + bias);
  if (group_sizes.defined()) {
    require_rank(group_sizes, 1);
    result = where(iota(rows.shape[0]).unsqueeze(1) < sum(group_sizes, {0}), result, 0);
  }
  return eval(result).reshape(shape);
}

ACLNN(SwiGlu, (In, x), (int64_t, dim), (Out, out)) { store(out, swiglu(x, dim)); }

ACLNN(SwiGluGrad, (In, yGrad), (In, x), (int64_t, dim), (Out, out)) {
  require_shape(out, x.shape);
  store(out, swiglu_gradient(yGrad, x, dim));
}

ACLNN(GeGluV3, (In, self), (int64_t, dim), (int64_t, approximate), (bool, activateLeft), (Out, out),
      (Out, outGelu)) {
  const GeluGated result = geglu(self, dim, approximate, activateLeft);
  store(out, result.product);
  store(outGelu, result.activated);
}

ACLNN(GeGluV3Backward, (In, gradOutput), (In, self), (In, gelu), (int64_t, dim),
      (int64_t, approximate), (bool, activateLeft), (Out, gradInput)) {
  const auto [gate, value] = geglu_halves(self, dim, activateLeft);
  require_shape(gradOutput, gate.shape);
  require_shape(gelu, gate.shape);
  require_shape(gradInput, self.shape);
  const Halves gradients = geglu_halves(gradInput, dim, activateLeft);
  const Expr slope = is_tanh_form(approximate) ? gelu_tanh_slope(gate) : gelu_slope(gate);
  store(gradients.first, gradOutput * value * slope);
  store(gradients.second, gradOutput * gelu);
}

ACLNN(GeluMul, (In, input), (Text, approximate), (Out, out)) {
  require(approximate == "none" || approximate == "tanh",
          "approximate must be none or tanh, but is '{}'", approximate);
  const auto [gate, value] = halves_of(input, -1);
  store(out, (approximate == "tanh" ? gelu_tanh(gate) : gelu(gate)) * value);
}

ACLNN(ClippedSwiglu, (In, x), (MaybeIn, groupIndex), (int64_t, dim), (double, alpha),
      (double, limit), (double, bias), (bool, interleaved), (Out, out)) {
  store(out, clipped_swiglu(x, groupIndex, dim, {alpha, limit, bias, interleaved}));
}

}  // namespace uncanny::ops
