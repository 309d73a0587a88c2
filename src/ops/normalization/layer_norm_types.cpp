// The types for layer norm and RMS norm, and their forms with a residual sum.

#include <algorithm>

#include "ops/normalization/epsilon_notes.h"
#include "ops/normalization/layer_norm.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

/// How many axes there are from `first` on. torch_npu can leave none.
int64_t axes_from(int64_t first, const Tensor& x) {
  return first == x.rank() ? 0 : x.rank() - wrap_axis(first, x.rank());
}

/// The kernel takes gamma and beta only if they are the same for every row.
Normalized normalized_from(int64_t first_axis, const Tensor& x, const Tensor& gamma,
                           const Tensor& beta, double epsilon) {
  const int64_t axes = axes_from(first_axis, x);
  if (gamma.rank() <= axes && beta.rank() <= axes) return layer_norm(x, axes, gamma, beta, epsilon);
  Normalized result = layer_norm(widened(x), axes, {}, {}, epsilon);
  const auto spread = [&](const Tensor& values, double absent) {
    return values.defined() ? Expr(values.expand(x.shape)) : Expr(absent);
  };
  result.output = eval(result.output * spread(gamma, 1) + spread(beta, 0), x.dtype);
  return result;
}

Results layer_norm_gradients(const Tensor& dy, const Tensor& x, const Tensor& rstd,
                             const Tensor& mean, const Tensor& gamma) {
  // The mean has length one along the normalised axes.
  int64_t axes = std::min(1, x.rank());
  while (axes < x.rank() && x.shape.slice(0, -axes).product() != mean.numel()) ++axes;
  NormGradients gradients;
  if (gamma.shape == x.shape.slice(-axes)) {
    gradients = layer_norm_backward(dy, x, axes, gamma, mean, rstd);
  } else {
    const Dims statistics = join(x.shape.slice(0, x.rank() - axes), Dims::filled(axes, 1));
    const Expr normal = (x - values_shaped(mean, statistics)) * values_shaped(rstd, statistics);
    const Tensor weighted = eval(dy * gamma, compute_type(x.dtype));
    gradients = {layer_norm_backward(weighted, x, axes, {}, mean, rstd).input,
                 sum_to(dy * normal, gamma.shape), sum_to(dy, gamma.shape)};
  }
  return {gradients.input, cast(gradients.weight, gamma.dtype), cast(gradients.bias, gamma.dtype)};
}

}  // namespace

// In these two, gamma's rank tells the axis at which it begins.

OP_TYPE(LayerNorm, (In, x), (In, gamma), (In, beta), (Out, y), (Out, mean), (TypedOut, variance),
        (Int, begin_norm_axis, 0), (Ignored<Int>, begin_params_axis, 0), (Real, epsilon, 1e-7),
        (ExactFrom, gamma)) {
  const Normalized result = normalized_from(begin_norm_axis, x, gamma, beta, epsilon);
  // Taking epsilon back out of rstd would lose a variance that is far below it.
  const Dims axes = axis_range(x.rank() - axes_from(begin_norm_axis, x), x.rank());
  // In the caller's type it is computed in the caller's memory, where LayerNormGrad finds it.
  const DType dtype = variance.value_or(gamma.dtype);
  const Tensor spread = dense(mean(square(x - result.mean), axes, Keep::Axes), dtype);
  note_epsilon(spread, epsilon);
  return {result.output, cast(result.mean, dtype), spread};
}

OP_TYPE(LayerNormV3, (In, x), (Maybe<In>, gamma), (Maybe<In>, beta), (Out, y), (Out, mean),
        (Out, rstd), (Int, begin_norm_axis, 0), (Ignored<Int>, begin_params_axis, 0),
        (Real, epsilon, 1e-5), (ExactFrom, gamma), (Like, LayerNorm)) {
  const Normalized result = normalized_from(begin_norm_axis, x, gamma, beta, epsilon);
  const DType dtype = gamma.defined() ? gamma.dtype : x.dtype;
  return {result.output, cast(result.mean, dtype), cast(result.rstd, dtype)};
}

OP_TYPE(LayerNormV4, (In, x), (DimsIn, normalized_shape), (Maybe<In>, gamma), (Maybe<In>, beta),
        (Out, y), (Out, mean), (Out, rstd), (Real, epsilon, 1e-5), (ExactFrom, gamma),
        (Like, LayerNorm)) {
  const Normalized result =
      layer_norm(x, trailing_axes(x, normalized_shape, "normalized_shape"), gamma, beta, epsilon);
  return {result.output, result.mean, result.rstd};
}

OP_TYPE(LayerNormGrad, (In, dy), (In, x), (In, variance), (In, mean), (In, gamma), (Out, pd_x),
        (Out, pd_gamma), (Out, pd_beta), (ExactFrom, variance)) {
  const Tensor rstd = eval(rsqrt(widened(variance) + noted_epsilon(variance)));
  return layer_norm_gradients(dy, x, rstd, mean, gamma);
}

OP_TYPE(LayerNormGradV3, (In, dy), (In, x), (In, rstd), (In, mean), (In, gamma), (Out, pd_x),
        (Out, pd_gamma), (Out, pd_beta), (ExactFrom, rstd)) {
  return layer_norm_gradients(dy, x, rstd, mean, gamma);
}

// From here on, statistics and the parameters' gradients are of the compute type.

/// Without additional_output, nothing is known of x.
OP_TYPE(AddLayerNorm, (In, x1), (In, x2), (In, gamma), (In, beta), (Maybe<In>, bias), (Out, y),
        (Out, mean), (Out, rstd), (Out, x), (Real, epsilon, 1e-5),
        (Flag, additional_output, false)) {
  const auto [total, normalized] = add_layer_norm(x1, x2, bias, gamma, beta, epsilon);
  const DType dtype = promote(x1.dtype, x2.dtype);
  return {cast(normalized.output, dtype), normalized.mean, normalized.rstd,
          additional_output ? Result(cast(total, dtype)) : Unspecified{}};
}

OP_TYPE(AddLayerNormGrad, (In, dy), (In, x1), (In, x2), (In, rstd), (In, mean), (In, gamma),
        (Maybe<In>, dsum), (Out, dx), (Out, dgamma), (Out, dbeta), (ExactFrom, rstd)) {
  require_shape(dsum, x1.shape);
  const NormGradients gradients =
      layer_norm_backward(dy, residual_sum(x1, x2), trailing_axes(x1, gamma), gamma, mean, rstd);
  return {cast(dsum.defined() ? gradients.input + dsum : gradients.input, dy.dtype),
          gradients.weight, gradients.bias};
}

OP_TYPE(DeepNorm, (In, x), (In, gx), (In, beta), (In, gamma), (Out, mean), (Out, rstd), (Out, y),
        (Real, alpha, 0.3), (Real, epsilon, 1e-6)) {
  const Normalized result =
      layer_norm(residual_sum(x, gx, alpha), trailing_axes(x, gamma), gamma, beta, epsilon);
  return {result.mean, result.rstd, cast(result.output, x.dtype)};
}

OP_TYPE(DeepNormGrad, (In, dy), (In, x), (In, gx), (In, gamma), (In, mean), (In, rstd), (Out, dx),
        (Out, dgx), (Out, dbeta), (Out, dgamma), (Real, alpha, 0.3), (ExactFrom, mean)) {
  const NormGradients gradients = layer_norm_backward(dy, residual_sum(x, gx, alpha),
                                                      trailing_axes(x, gamma), gamma, mean, rstd);
  return {cast(gradients.input * alpha, x.dtype), cast(gradients.input, gx.dtype), gradients.bias,
          gradients.weight};
}

OP_TYPE(RmsNorm, (In, x), (In, gamma), (Out, y), (Out, rstd), (Real, epsilon, 1e-6)) {
  const Normalized result = rms_norm(x, gamma.rank(), gamma, epsilon);
  return {result.output, result.rstd};
}

OP_TYPE(RmsNormGrad, (In, dy), (In, x), (In, rstd), (In, gamma), (Out, dx), (Out, dgamma),
        (ExactFrom, rstd)) {
  const NormGradients gradients = layer_norm_backward(dy, x, gamma.rank(), gamma, {}, rstd);
  return {gradients.input, gradients.weight};
}

OP_TYPE(AddRmsNorm, (In, x1), (In, x2), (In, gamma), (Out, y), (Out, rstd), (Out, x),
        (Real, epsilon, 1e-6)) {
  const auto [total, normalized] = add_rms_norm(x1, x2, gamma, epsilon);
  return {normalized.output, normalized.rstd, total};
}

OP_TYPE(AddRmsNormCast, (In, x1), (In, x2), (In, gamma), (Out, y1), (Out, y2), (Out, rstd),
        (Out, x), (Real, epsilon, 1e-6)) {
  const auto [total, normalized] = add_rms_norm(x1, x2, gamma, epsilon);
  return {cast(normalized.output, DType::Float32), normalized.output, normalized.rstd, total};
}

}  // namespace uncanny::ops
