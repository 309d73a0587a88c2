// The GE types for layer norm.

#include "ops/aclop/operation.h"
#include "ops/normalization/epsilon_notes.h"
#include "ops/normalization/norms.h"

namespace uncanny::ops {
namespace {

/// Inputs 0, 1, 3 and 4 are the gradient, x, the mean and the weight.
void store_layer_norm_gradients(const Operation& op, const Tensor& rstd) {
  const Tensor& grad = op.input(0);
  const Tensor& x = op.input(1);
  const Tensor& centre = op.input(3);
  const Tensor& weight = op.input(4);
  // The mean has length one along the normalised axes.
  int64_t axes = std::min(1, x.rank());
  while (axes < x.rank() && x.shape.slice(0, -axes).product() != centre.numel()) ++axes;
  if (weight.shape == x.shape.slice(-axes)) {
    const NormGradients gradients = layer_norm_backward(grad, x, axes, weight, centre, rstd);
    store(op.output(0), gradients.input);
    store(op.output(1), gradients.weight);
    store(op.output(2), gradients.bias);
    return;
  }
  store(op.output(0), layer_norm_backward(eval(grad * weight), x, axes, {}, centre, rstd).input);
  store(op.output(1), sum_to(grad * (x - centre) * rstd, weight.shape));
  store(op.output(2), sum_to(grad, weight.shape));
}

}  // namespace

GE_TYPE(LayerNormV3) {
  const Tensor& x = op.input(0);
  const int64_t axes = x.rank() - wrap_axis(op.integer("begin_norm_axis", 0), x.rank());
  const Normalized result =
      layer_norm(x, axes, op.optional_input(1), op.optional_input(2), op.real("epsilon", 1e-5));
  store(op.output(0), result.output);
  store(op.optional_output(1), result.mean);
  store(op.optional_output(2), result.rstd);
}

GE_TYPE(LayerNorm) {
  const Tensor& x = op.input(0);
  const int64_t axes = x.rank() - wrap_axis(op.integer("begin_norm_axis", 0), x.rank());
  const double epsilon = op.real("epsilon", 1e-7);
  const bool fuses = op.input(1).rank() <= axes;
  const Normalized result = fuses ? layer_norm(x, axes, op.input(1), op.input(2), epsilon)
                                  : layer_norm(x, axes, {}, {}, epsilon);
  store(op.output(0), fuses ? Expr(result.output) : result.output * op.input(1) + op.input(2));
  store(op.output(1), result.mean);
  // Taking epsilon back out of rstd would lose a variance that is far below it.
  const Tensor variance = mean(square(x - result.mean), all_axes(x).slice(-axes), Keep::Axes);
  store(op.output(2), variance);
  note_epsilon(op.output(2), epsilon);
}

GE_TYPE(LayerNormGrad) {
  const Tensor& variance = op.input(2);
  store_layer_norm_gradients(op, eval(rsqrt(widened(variance) + noted_epsilon(variance))));
}

GE_TYPE(LayerNormGradV3) { store_layer_norm_gradients(op, op.input(2)); }

}  // namespace uncanny::ops
