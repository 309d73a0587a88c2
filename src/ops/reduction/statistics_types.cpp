// The types for deviations, variances and norms.

#include <cmath>
#include <limits>

#include "ops/reduction/reduction.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

Moments moments_over(const Expr& x, const Dims& dim, int64_t correction, bool keepdim) {
  return moments(x, axes_or_all(dim, x), correction, keep_if(keepdim));
}

/// The extremes of int32 stand for the infinities.
double norm_order(double p) {
  return std::abs(p) >= INT32_MAX ? std::copysign(std::numeric_limits<double>::infinity(), p) : p;
}

/// The type of a norm or a deviation of x.
DType magnitude_type(const Expr& x) { return real_of(floating_type(x.dtype())); }

Expr inverse_length(const Tensor& x, const Dims& axes, double least_square) {
  return eval(rsqrt(maximum(sum(square(x), axes_or_all(axes, x), Keep::Axes), least_square)));
}

Expr sum_of_squares(const Expr& x) { return sum(square(x), all_axes(x)); }

}  // namespace

OP_TYPE(ReduceStd, (In, x), (Out, y1), (Out, y2), (DimList, dim, {}), (Flag, unbiased, true),
        (Flag, keepdim, false), (Like, Std)) {
  const Moments found = moments_over(x, dim, unbiased ? 1 : 0, keepdim);
  return {cast(found.deviation, magnitude_type(x)), cast(found.mean, floating_type(x.dtype))};
}

/// is_mean_out only lets a card skip the mean.
OP_TYPE(ReduceStdV2, (In, x), (Out, std), (Out, mean), (DimList, dim, {}), (Int, correction, 1),
        (Flag, keepdim, false), (Ignored<Flag>, is_mean_out, true), (Like, Std)) {
  const Moments found = moments_over(x, dim, correction, keepdim);
  return {cast(found.deviation, magnitude_type(x)), cast(found.mean, floating_type(x.dtype))};
}

// These two are given the mean of x, but find it again: that one is rounded to the type of x, and
// where torchair reduces over all axes it is no mean at all.

OP_TYPE(ReduceStdWithMean, (In, x), (Ignored<In>, mean), (Out, y), (DimList, dim, {}),
        (Flag, unbiased, true), (Flag, keepdim, false), (Flag, invert, false),
        (Real, epsilon, 1e-3), (Int, correction, 1), (Like, Std)) {
  const Moments found = moments_over(x, dim, unbiased ? correction : 0, keepdim);
  return cast(invert ? rsqrt(found.variance + epsilon) : found.deviation, magnitude_type(x));
}

OP_TYPE(ReduceStdV2Update, (In, x), (Ignored<In>, mean), (Out, output_var), (DimList, dim),
        (Flag, if_std, false), (Flag, unbiased, true), (Flag, keepdim, false), (Int, correction, 1),
        (Like, Var)) {
  const Moments found = moments_over(x, dim, unbiased ? correction : 0, keepdim);
  return cast(if_std ? found.deviation : found.variance, magnitude_type(x));
}

OP_TYPE(LpNormV2, (Lazy, x), (Out, y), (Real, p, 2), (DimList, axes, {}), (Flag, keepdim, false),
        (Real, epsilon, 1e-12)) {
  const Expr norm = vector_norm(x, norm_order(p), axes_or_all(axes, x), keep_if(keepdim));
  return cast(maximum(norm, epsilon), magnitude_type(x));
}
OP_TYPE_ALIAS(LpNorm, LpNormV2)

// The same in two halves, of which the second applies epsilon.

OP_TYPE(LpNormReduceV2, (Lazy, x), (Out, y), (Real, p, 2), (DimList, axes, {}),
        (Flag, keepdim, false), (Ignored<Real>, epsilon, 1e-12)) {
  return cast(power_sum(x, norm_order(p), axes_or_all(axes, x), keep_if(keepdim)),
              magnitude_type(x));
}

OP_TYPE(LpNormUpdateV2, (Lazy, x), (Out, y), (Real, p, 2), (Real, epsilon, 1e-12)) {
  return cast(maximum(norm_from_power_sum(x, norm_order(p)), epsilon), magnitude_type(x));
}

/// The factor for each slice along `dim`, by which the caller multiplies.
OP_TYPE(Renorm, (In, x), (TypedOut, y), (Real, p), (Int, dim), (Real, maxnorm)) {
  require_floating(x);
  const int64_t axis = existing_axis(dim, x.shape);
  Dims others = all_axes(x);
  others.erase(axis);
  const Tensor factors =
      dense(shrink_factor(vector_norm(x, p, others, Keep::Axes), maxnorm), x.dtype);
  // For an embedding's rows, torch_npu gives an output as large as x, and reads the start of it.
  const bool may_have_more_room = y.has_value() && x.rank() == 2 && axis == 0;
  if (may_have_more_room) return Bounded{factors, constant(factors.shape.to_ints())};
  return factors;
}

OP_TYPE(L2Loss, (Lazy, x), (Out, y)) { return cast(sum_of_squares(x) / 2, x.dtype()); }

OP_TYPE(SquareSumAll, (Lazy, x1), (Lazy, x2), (Out, y1), (Out, y2)) {
  return {cast(sum_of_squares(x1), x1.dtype()), cast(sum_of_squares(x2), x2.dtype())};
}

OP_TYPE(L2Normalize, (In, x), (Out, y), (DimList, axis, {}), (Real, eps, 1e-4)) {
  return cast(x * inverse_length(x, axis, eps), x.dtype);
}

OP_TYPE(L2NormalizeGrad, (In, x), (In, y), (In, dy), (Out, dx), (DimList, dim, {}),
        (Real, eps, 1e-4)) {
  require_shape(y, x.shape);
  require_shape(dy, x.shape);
  const Tensor along_y = sum(y * dy, axes_or_all(dim, y), Keep::Axes);
  return cast((dy - y * along_y) * inverse_length(x, dim, eps), x.dtype);
}

}  // namespace uncanny::ops
