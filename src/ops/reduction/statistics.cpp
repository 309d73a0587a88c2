// Norms, variances and log-sum-exp.

#include <algorithm>
#include <cmath>

#include "ops/aclnn/entry.h"
#include "ops/reduction/reduction.h"

namespace uncanny::ops {
namespace {

Expr as_floating(const Expr& value) { return retype(value, floating_type(value.dtype())); }

Expr squared_magnitude(const Expr& value) {
  return square(is_complex(value.dtype()) ? abs(value) : value);
}

void store_norm(const Tensor& out, const Expr& input, double p, const Dims& dims, bool keep_dim) {
  store(out, vector_norm(input, p, axes_or_all(dims, input), keep_if(keep_dim)));
}

/// Scales down each slice along `axis` whose norm is more than `limit`.
Expr renorm(const Tensor& input, double p, int64_t axis, double limit) {
  require_rank(input, 2, Dims::kCapacity);
  require(p >= 0, "p must not be negative, but is {}", p);  // A card takes 0; PyTorch does not.
  require(limit >= 0, "maxNorm must not be negative, but is {}", limit);
  Dims others = all_axes(input);
  others.erase(wrap_axis(axis, input.rank()));
  return input * shrink_factor(vector_norm(input, p, others, Keep::Axes), limit);
}

Moments moments_over(const Tensor& input, const Dims& dims, int64_t correction, bool keep_dim) {
  return moments(input, axes_or_all(dims, input), correction, keep_if(keep_dim));
}

}  // namespace

Expr power_sum(const Expr& value, double p, const Dims& axes, Keep keep) {
  const Expr x = as_floating(value);
  if (p == 2) return sum(squared_magnitude(x), axes, keep);
  if (p == 1) return sum(abs(x), axes, keep);
  if (p == 0) return sum(retype(truth(x), real_of(x.dtype())), axes, keep);
  if (std::isinf(p)) return p > 0 ? maximum(amax(abs(x), axes, keep), 0) : amin(abs(x), axes, keep);
  return sum(pow(abs(x), p), axes, keep);
}

Expr norm_from_power_sum(const Expr& total, double p) {
  if (p == 2) return sqrt(total);
  return p == 1 || p == 0 || std::isinf(p) ? total : pow(total, 1 / p);
}

Expr vector_norm(const Expr& value, double p, const Dims& axes, Keep keep) {
  return norm_from_power_sum(power_sum(value, p, axes, keep), p);
}

Tensor shrink_factor(const Expr& norm, double limit) {
  constexpr double kEpsilon = 1e-7;  // PyTorch's.
  return eval(where(norm > limit, limit / (norm + kEpsilon), 1));
}

Expr log_sum_exp(const Expr& value, const Dims& axes, Keep keep) {
  const Expr x = as_floating(value);
  const Tensor peak = amax(cast(x, real_of(x.dtype())), axes, Keep::Axes);
  const Tensor shift = eval(where(is_inf(peak), 0, peak));
  const Tensor total = sum(exp(x - shift), axes, keep);
  return log(total) + shift.reshape(total.shape);
}

Moments moments(const Expr& value, const Dims& axes, int64_t correction, Keep keep) {
  // The square of a float overflows from 2e19 and vanishes below 1e-23, long before a deviation.
  const DType floating = floating_type(value.dtype());
  const Expr x =
      retype(value, floating == DType::Float16 ? floating : promote(floating, DType::Float64));
  const Tensor centre = mean(x, axes, Keep::Axes);
  const Tensor squares = sum(squared_magnitude(x - centre), axes, keep);
  const double freedom =
      static_cast<double>(reduced_count(x.shape(), axes)) - static_cast<double>(correction);
  const Expr variance = squares / std::max(freedom, 0.0);
  const DType compute = compute_type(floating);
  return {dense(centre.reshape(squares.shape), compute), cast(variance, real_of(compute)),
          cast(sqrt(variance), real_of(compute))};
}

ACLNN(Norm, (In, self), (Number, p), (DimList, dim), (bool, keepDim), (Out, out)) {
  store_norm(out, retype(self, promote(self.dtype, out.dtype)), p.real(), dim, keepDim);
}

ACLNN(LinalgVectorNorm, (In, self), (Number, ord), (DimList, dims), (bool, keepDims), (Type, dtype),
      (Out, out)) {
  store_norm(out, retype(self, promote(self.dtype, dtype)), ord.real(), dims, keepDims);
}

ACLNN(Renorm, (In, self), (Number, p), (int64_t, dim), (Number, maxNorm), (Out, out)) {
  store(out, renorm(self, p.real(), dim, maxNorm.real()));
}

ACLNN(InplaceRenorm, (InOut, selfRef), (Number, p), (int64_t, dim), (Number, maxNorm)) {
  store(selfRef, renorm(selfRef, p.real(), dim, maxNorm.real()));
}

ACLNN(LogSumExp, (In, self), (DimList, dim), (bool, keepDim), (Out, out)) {
  store(out, log_sum_exp(self, axes_or_all(dim, self), keep_if(keepDim)));
}

ACLNN(Std, (In, self), (DimList, dim), (int64_t, correction), (bool, keepDim), (Out, out)) {
  store(out, moments_over(self, dim, correction, keepDim).deviation);
}

ACLNN(Var, (In, self), (DimList, dim), (bool, unbiased), (bool, keepDim), (Out, out)) {
  store(out, moments_over(self, dim, unbiased ? 1 : 0, keepDim).variance);
}

ACLNN(VarCorrection, (In, self), (DimList, dim), (int64_t, correction), (bool, keepDim),
      (Out, out)) {
  store(out, moments_over(self, dim, correction, keepDim).variance);
}

ACLNN(VarMean, (In, self), (DimList, dim), (int64_t, correction), (bool, keepDim), (Out, varOut),
      (Out, meanOut)) {
  const Moments result = moments_over(self, dim, correction, keepDim);
  store(varOut, result.variance);
  store(meanOut, result.mean);
}

ACLNN(StdMeanCorrection, (In, self), (DimList, dim), (int64_t, correction), (bool, keepDim),
      (Out, stdOut), (Out, meanOut)) {
  const Moments result = moments_over(self, dim, correction, keepDim);
  store(stdOut, result.deviation);
  store(meanOut, result.mean);
}

}  // namespace uncanny::ops
