// Normalisation over the last axes: layer norm, RMS norm, and their forms with a residual sum.

#include "ops/normalization/layer_norm.h"

#include "base/integer_math.h"
#include "kernels/normalization/normalization.h"
#include "ops/aclnn/entry.h"

namespace uncanny::ops {
namespace {

/// A tensor seen as rows that are normalised one by one.
struct RowLayout {
  RowLayout(const Tensor& x, int64_t axes) {
    require_floating(x);
    require(axes >= 0 && axes <= x.rank(),
            "{} has shape {}, so it cannot be normalised over its last {} dimensions", name_of(x),
            x.shape, axes);
    const Dims leading = x.shape.slice(0, x.rank() - axes);
    row_shape = x.shape.slice(x.rank() - axes);
    statistics_shape = join(leading, Dims::filled(axes, 1));
    rows = {x.dtype, leading.product(), row_shape.product()};
    compute = compute_type(x.dtype);
  }

  bool suits_kernel() const {
    return widens_to_float(rows.dtype) && rows.count > 0 && rows.length > 0;
  }

  Tensor matrix(const Tensor& x) const { return x.reshape({rows.count, rows.length}); }

  /// A weight or bias as one row of the compute type.
  Tensor row(const Tensor& values) const {
    if (!values.defined()) return values;
    require_floating(values);
    return dense(values.expand(row_shape), compute).flatten();
  }

  Tensor row_or_ones(const Tensor& values) const {
    return values.defined() ? row(values) : full({rows.length}, 1, compute);
  }

  /// A statistic as one column of the compute type.
  Tensor column(const Tensor& values) const {
    return dense(values_shaped(values, {rows.count, 1}), compute);
  }

  Dims row_shape;
  Dims statistics_shape;
  kernels::Rows rows{};
  DType compute{};
};

enum class Centring : bool { Zero, Mean };

Normalized normalize_composed(const Tensor& x, const Tensor& weight, const Tensor& bias,
                              double epsilon, Centring centring) {
  const Tensor centre = centring == Centring::Mean ? mean(x, {1}, Keep::Axes) : Tensor{};
  const Expr deviation = centre.defined() ? x - centre : x;
  const Tensor rstd = eval(rsqrt(mean(square(deviation), {1}, Keep::Axes) + epsilon));
  const Expr scaled = deviation * rstd * weight;
  return {eval(bias.defined() ? scaled + bias : scaled, x.dtype), centre, rstd};
}

Normalized normalize_by_kernel(const kernels::Rows& rows, const Tensor& x, const Tensor& weight,
                               const Tensor& bias, double epsilon, Centring centring) {
  const Tensor y = empty(x.shape, x.dtype);
  const Tensor centre = centring == Centring::Mean ? empty({rows.count}, DType::Float32) : Tensor{};
  const Tensor rstd = empty({rows.count}, DType::Float32);
  step({x, weight, bias}, {y, centre, rstd}, [=](const Frame& frame) {
    kernels::normalize_rows(rows, frame.in(x), frame.in<float>(weight), frame.in<float>(bias),
                            epsilon, frame.out(y), frame.out<float>(centre),
                            frame.out<float>(rstd));
  });
  return {y, centre, rstd};
}

Normalized normalize(const Tensor& x, int64_t axes, const Tensor& weight, const Tensor& bias,
                     double epsilon, Centring centring) {
  const RowLayout layout(x, axes);
  const Tensor scale = layout.row_or_ones(weight);
  const Tensor shift = layout.row(bias);
  const Normalized flat =
      layout.suits_kernel()
          ? normalize_by_kernel(layout.rows, dense(x), scale, shift, epsilon, centring)
          : normalize_composed(layout.matrix(x), scale, shift, epsilon, centring);
  return {flat.output.reshape(x.shape), values_shaped(flat.mean, layout.statistics_shape),
          flat.rstd.reshape(layout.statistics_shape)};
}

NormGradients differentiate_composed(const Tensor& dy, const Tensor& x, const Tensor& weight,
                                     const Tensor& centre, const Tensor& rstd) {
  const Expr normal = (centre.defined() ? x - centre : x) * rstd;
  const Expr weighted = dy * weight;
  const Expr excess = weighted - normal * mean(weighted * normal, {1}, Keep::Axes);
  const Expr dx = (centre.defined() ? excess - mean(weighted, {1}, Keep::Axes) : excess) * rstd;
  return {eval(dx, x.dtype), sum(dy * normal, {0}), sum(dy, {0})};
}

NormGradients differentiate_by_kernel(const kernels::Rows& rows, const Tensor& dy, const Tensor& x,
                                      const Tensor& weight, const Tensor& centre,
                                      const Tensor& rstd) {
  const Tensor dx = empty(x.shape, x.dtype);
  const Tensor partial_sums =
      empty({ceil_div(rows.count, kernels::kRowsPerPartialSum), 2, rows.length}, DType::Float32);
  step({dy, x, weight, centre, rstd}, {dx, partial_sums}, [=](const Frame& frame) {
    kernels::normalize_rows_backward(rows, frame.in(dy), frame.in(x), frame.in<float>(weight),
                                     frame.in<float>(centre), frame.in<float>(rstd), frame.out(dx),
                                     frame.out<float>(partial_sums));
  });
  const Tensor sums = sum(partial_sums, {0});
  return {dx, sums.select(0, 0), sums.select(0, 1)};
}

void store_normalized(const Normalized& outs, const Normalized& result) {
  store(outs.output, result.output);
  if (outs.mean.defined()) store(outs.mean, result.mean);
  store(outs.rstd, result.rstd);
}

Normalized layer_norm_over(const Tensor& x, const Dims& shape, const Tensor& weight,
                           const Tensor& bias, double epsilon) {
  require_shape(weight, shape);
  require_shape(bias, shape);
  return layer_norm(x, trailing_axes(x, shape, "normalizedShape"), weight, bias, epsilon);
}

}  // namespace

int64_t trailing_axes(const Tensor& x, const Dims& shape, std::string_view shape_name) {
  require(shape.size() <= x.rank() && x.shape.slice(x.rank() - shape.size()) == shape,
          "{} has shape {}, which does not end in {}, given by {}", name_of(x), x.shape, shape,
          shape_name);
  return shape.size();
}

int64_t trailing_axes(const Tensor& x, const Tensor& gamma) {
  return trailing_axes(x, gamma.shape, name_of(gamma));
}

Tensor residual_sum(const Tensor& x1, const Tensor& x2, double alpha) {
  require_floating(x1);
  require_floating(x2);
  require_shape(x2, x1.shape);
  const Expr total = alpha == 1 ? x1 + x2 : x1 * alpha + x2;
  return eval(total, compute_type(total.dtype()));
}

AddedAndNormalized add_layer_norm(const Tensor& x1, const Tensor& x2, const Tensor& bias,
                                  const Tensor& gamma, const Tensor& beta, double epsilon) {
  const int64_t axes = trailing_axes(x1, gamma);
  Tensor total = residual_sum(x1, x2);
  if (bias.defined()) total = residual_sum(total, bias.expand(total.shape));
  return {total, layer_norm(total, axes, gamma, beta, epsilon)};
}

AddedAndNormalized add_rms_norm(const Tensor& x1, const Tensor& x2, const Tensor& gamma,
                                double epsilon) {
  require_floating(x1);
  require_shape(x2, x1.shape);
  const int64_t axes = trailing_axes(x1, gamma);
  const Tensor total = eval(x1 + x2);
  return {total, rms_norm(total, axes, gamma, epsilon)};
}

Normalized layer_norm(const Tensor& x, int64_t axes, const Tensor& weight, const Tensor& bias,
                      double epsilon) {
  return normalize(x, axes, weight, bias, epsilon, Centring::Mean);
}

Normalized rms_norm(const Tensor& x, int64_t axes, const Tensor& weight, double epsilon) {
  return normalize(x, axes, weight, {}, epsilon, Centring::Zero);
}

NormGradients layer_norm_backward(const Tensor& grad, const Tensor& x, int64_t axes,
                                  const Tensor& weight, const Tensor& mean, const Tensor& rstd) {
  const RowLayout layout(x, axes);
  require_floating(grad);
  require_shape(grad, x.shape);
  const Tensor scale = layout.row_or_ones(weight);
  const Tensor centres = layout.column(mean);
  const Tensor rstds = layout.column(rstd);
  const NormGradients flat =
      layout.suits_kernel() && promote(grad.dtype, x.dtype) == x.dtype
          ? differentiate_by_kernel(layout.rows, dense(grad, x.dtype), dense(x), scale, centres,
                                    rstds)
          : differentiate_composed(layout.matrix(grad), layout.matrix(x), scale, centres, rstds);
  return {flat.input.reshape(x.shape), flat.weight.reshape(layout.row_shape),
          flat.bias.reshape(layout.row_shape)};
}

#define LAYER_NORM_OPERATOR(Name, ...)                                                     \
  ACLNN(Name, (In, input), (DimList, normalizedShape), (MaybeIn, weight), (MaybeIn, bias), \
        (double, eps), (Out, out), (MaybeOut, meanOut),                                    \
        (MaybeOut, rstdOut)__VA_OPT__(, ) __VA_ARGS__) {                                   \
    store_normalized({out, meanOut, rstdOut},                                              \
                     layer_norm_over(input, normalizedShape, weight, bias, eps));          \
  }

// On a card these trade accuracy for speed. Here the accurate way is the fast one too.
LAYER_NORM_OPERATOR(LayerNorm)
LAYER_NORM_OPERATOR(FastLayerNorm)
LAYER_NORM_OPERATOR(LayerNormWithImplMode, (int32_t, implMode))

ACLNN(LayerNormBackward, (In, gradOut), (In, input), (DimList, normalizedShape), (In, mean),
      (In, rstd), (MaybeIn, weight), (MaybeIn, bias), (BoolList, outputMask),
      (MaybeOut, gradInputOut), (MaybeOut, gradWeightOut), (MaybeOut, gradBiasOut)) {
  const int64_t axes = trailing_axes(input, normalizedShape, "normalizedShape");
  require_shape(weight, normalizedShape);
  store_masked({gradInputOut, gradWeightOut, gradBiasOut},
               layer_norm_backward(gradOut, input, axes, weight, mean, rstd), outputMask);
}

ACLNN(AddLayerNorm, (In, x1), (In, x2), (In, gamma), (In, beta), (MaybeIn, bias), (double, epsilon),
      (bool, additionalOutput), (Out, yOut), (MaybeOut, meanOut), (MaybeOut, rstdOut),
      (MaybeOut, xOut)) {
  const auto [total, normalized] = add_layer_norm(x1, x2, bias, gamma, beta, epsilon);
  store_normalized({yOut, meanOut, rstdOut}, normalized);
  if (additionalOutput) store(xOut, total);
}

ACLNN(AddLayerNormGrad, (In, dy), (In, x1), (In, x2), (In, rstd), (In, mean), (In, gamma),
      (MaybeIn, dsum), (Out, dxOut), (Out, dgammaOut), (Out, dbetaOut)) {
  require_shape(dsum, x1.shape);
  const NormGradients gradients =
      layer_norm_backward(dy, residual_sum(x1, x2), trailing_axes(x1, gamma), gamma, mean, rstd);
  store(dxOut, dsum.defined() ? gradients.input + dsum : gradients.input);
  store(dgammaOut, gradients.weight);
  store(dbetaOut, gradients.bias);
}

ACLNN(DeepNorm, (In, x), (In, gx), (In, beta), (In, gamma), (double, alpha), (double, epsilon),
      (Out, meanOut), (Out, rstdOut), (Out, yOut)) {
  const int64_t axes = trailing_axes(x, gamma);
  store_normalized({yOut, meanOut, rstdOut},
                   layer_norm(residual_sum(x, gx, alpha), axes, gamma, beta, epsilon));
}

ACLNN(DeepNormGrad, (In, dy), (In, x), (In, gx), (In, gamma), (In, mean), (In, rstd),
      (double, alpha), (Out, dxOut), (Out, dgxOut), (Out, dbetaOut), (Out, dgammaOut)) {
  const NormGradients gradients = layer_norm_backward(dy, residual_sum(x, gx, alpha),
                                                      trailing_axes(x, gamma), gamma, mean, rstd);
  store(dxOut, gradients.input * alpha);
  store(dgxOut, gradients.input);
  store(dbetaOut, gradients.bias);
  store(dgammaOut, gradients.weight);
}

ACLNN(RmsNorm, (In, x), (In, gamma), (double, epsilon), (Out, yOut), (MaybeOut, rstdOut)) {
  store_normalized({yOut, {}, rstdOut}, rms_norm(x, trailing_axes(x, gamma), gamma, epsilon));
}

ACLNN(GemmaRmsNorm, (In, x), (In, gamma), (double, epsilon), (Out, yOut), (MaybeOut, rstdOut)) {
  const Tensor weight = eval(gamma + 1, compute_type(gamma.dtype));
  store_normalized({yOut, {}, rstdOut}, rms_norm(x, trailing_axes(x, gamma), weight, epsilon));
}

ACLNN(RmsNormGrad, (In, dy), (In, x), (In, rstd), (In, gamma), (Out, dxOut), (Out, dgammaOut)) {
  const NormGradients gradients =
      layer_norm_backward(dy, x, trailing_axes(x, gamma), gamma, {}, rstd);
  store(dxOut, gradients.input);
  store(dgammaOut, gradients.weight);
}

ACLNN(AddRmsNorm, (In, x1), (In, x2), (In, gamma), (double, epsilon), (Out, yOut),
      (MaybeOut, rstdOut), (MaybeOut, xOut)) {
  const auto [total, normalized] = add_rms_norm(x1, x2, gamma, epsilon);
  store_normalized({yOut, {}, rstdOut}, normalized);
  store(xOut, total);
}

ACLNN(InplaceAddRmsNorm, (InOut, x1Ref), (InOut, x2Ref), (In, gamma), (double, epsilon),
      (MaybeOut, rstdOut)) {
  const auto [total, normalized] = add_rms_norm(x1Ref, x2Ref, gamma, epsilon);
  store_normalized({x1Ref, {}, rstdOut}, normalized);
  store(x2Ref, total);
}

ACLNN(AddRmsNormCast, (In, x1), (In, x2), (In, gamma), (double, epsilon), (Out, y1Out),
      (Out, y2Out), (MaybeOut, rstdOut), (MaybeOut, xOut)) {
  const auto [total, normalized] = add_rms_norm(x1, x2, gamma, epsilon);
  store(y1Out, normalized.output);
  store_normalized({y2Out, {}, rstdOut}, normalized);
  store(xOut, total);
}

}  // namespace uncanny::ops
