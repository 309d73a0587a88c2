// Rounding, and the exponential, trigonometric, special and complex functions.

#include "ops/elementwise/functions.h"

#include <cmath>
#include <complex>
#include <limits>
#include <numbers>

#include "kernels/elementwise/transcendental.h"
#include "ops/core/primitive.h"
#include "ops/elementwise/forms.h"

namespace uncanny::ops {
namespace {

using Complex = std::complex<double>;
using std::numbers::ln2;
using std::numbers::pi;

constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// `x` in the floating type in which it meets `other`.
Expr floating_with(const Expr& x, const Expr& other) {
  return retype(x, floating_type(result_type({x, other})));
}

/// Whether a function of `x` is quicker composed of others than in a loop of its own.
bool is_vectorised(const Expr& x) { return compute_type(x.dtype()) == DType::Float32; }

double inverse_erf(double y) {
  const double size = std::abs(y);
  if (size == 1) return y * std::numeric_limits<double>::infinity();
  // Winitzki's approximation is good to three digits, and each of Halley's steps triples them.
  constexpr double kShape = 0.147;
  const double log_rest = std::log1p(-size) + std::log1p(size);
  const double t = 2 / (pi * kShape) + log_rest / 2;
  double x = std::sqrt(std::sqrt(t * t - log_rest / kShape) - t);
  for (int round = 0; round < 3; ++round) {
    const double miss = size < 0.5 ? std::erf(x) - size : (1 - size) - std::erfc(x);
    const double step = miss * std::exp(x * x) / (2 * std::numbers::inv_sqrtpi);
    x -= step / (1 + x * step);
  }
  return std::copysign(x, y);
}

Expr sinc(const Expr& x) {
  const Expr angle = pi * x;
  return where(x == 0, 1, sin(angle) / angle);
}

Expr real_part(const Expr& x) {
  if (!is_complex(x.dtype())) return x;
  return apply(primitive<Complex>("real", [](Complex z) { return z.real(); }), Yields::Real, {x});
}

}  // namespace

Expr reciprocal(const Expr& x) { return 1 / x; }

Expr frac(const Expr& x) { return x - trunc(x); }

Expr round_to_decimals(const Expr& x, int64_t decimals) {
  if (decimals == 0) return round(x);
  require(is_floating(x.dtype()), "round with decimals not implemented for {}", x.dtype());
  const double scale = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  return decimals > 0 ? round(x * scale) / scale : round(x / scale) * scale;
}

Expr angle(const Expr& x) {
  if (is_complex(x.dtype())) {
    const auto argument = [](Complex z) { return std::arg(z); };
    return apply(primitive<Complex>("angle", argument), Yields::Real, {x});
  }
  const Expr real = retype(x, floating_type(x.dtype()));
  return where(is_nan(real), real, retype(real < 0, real.dtype()) * pi);
}

Expr exp2(const Expr& x) {
  if (is_complex(x.dtype())) return exp(x * ln2);
  const auto function = [](auto v) { return std::exp2(v); };
  return apply(primitive<float, double>("exp2", function), Yields::Floating, {x});
}

Expr log2(const Expr& x) {
  if (is_complex(x.dtype())) return log(x) / ln2;
  const auto function = [](auto v) { return std::log2(v); };
  return apply(primitive<float, double>("log2", function), Yields::Floating, {x});
}

Expr log10(const Expr& x) {
  const auto function = [](auto v) { return std::log10(v); };
  return apply(primitive<float, double, Complex>("log10", function), Yields::Floating, {x});
}

/// The C++ library's function of that name, as a primitive for real and complex numbers.
#define LIBRARY_PRIMITIVE(name) \
  primitive<double, Complex>(#name, [](auto v) { return std::name(v); })

Expr tan(const Expr& x) {
  return is_vectorised(x) ? sin(x) / cos(x) : apply(LIBRARY_PRIMITIVE(tan), Yields::Floating, {x});
}

Expr asin(const Expr& x) {
  if (is_vectorised(x)) return atan(x / sqrt((1 - x) * (1 + x)));
  return apply(LIBRARY_PRIMITIVE(asin), Yields::Floating, {x});
}

Expr acos(const Expr& x) {
  if (is_vectorised(x)) return 2 * atan(sqrt((1 - x) / (1 + x)));
  return apply(LIBRARY_PRIMITIVE(acos), Yields::Floating, {x});
}

Expr atan(const Expr& x) {
  return apply(LIBRARY_PRIMITIVE(atan).with(kernels::transcendental_kernels().atan),
               Yields::Floating, {x});
}

Expr sinh(const Expr& x) { return apply(LIBRARY_PRIMITIVE(sinh), Yields::Floating, {x}); }

Expr cosh(const Expr& x) { return apply(LIBRARY_PRIMITIVE(cosh), Yields::Floating, {x}); }

Expr asinh(const Expr& x) { return apply(LIBRARY_PRIMITIVE(asinh), Yields::Floating, {x}); }

Expr acosh(const Expr& x) { return apply(LIBRARY_PRIMITIVE(acosh), Yields::Floating, {x}); }

Expr atanh(const Expr& x) { return apply(LIBRARY_PRIMITIVE(atanh), Yields::Floating, {x}); }

Expr atan2(const Expr& y, const Expr& x) {
  const auto function = [](double a, double b) { return std::atan2(a, b); };
  return apply(primitive<double>("atan2", function), Yields::Floating, {y, x});
}

Expr erfc(const Expr& x) {
  const auto function = [](double v) { return std::erfc(v); };
  return apply(primitive<double>("erfc", function), Yields::Floating, {x});
}

Expr erfinv(const Expr& x) {
  const auto function = [](double v) { return inverse_erf(v); };
  return apply(primitive<double>("erfinv", function).with(kernels::transcendental_kernels().erfinv),
               Yields::Floating, {x});
}

Expr xlogy(const Expr& x, const Expr& y) {
  const Expr real_x = floating_with(x, y);
  const Expr real_y = floating_with(y, x);
  return where(logical_and(real_x == 0, logical_not(is_nan(real_y))), 0, real_x * log(real_y));
}

Expr log_add_exp(const Expr& a, const Expr& b, double log_base) {
  const Expr x = floating_with(a, b);
  const Expr y = floating_with(b, a);
  // Equal infinities have no difference.
  const Expr excess = log1p(exp(where(x == y, 0, abs(x - y) * -log_base)));
  return maximum(x, y) + (log_base == 1 ? excess : excess / log_base);
}

Expr logit(const Expr& probability, double eps) {
  const DType dtype = floating_type(probability.dtype());
  const Expr x = retype(probability, compute_type(dtype));
  const Expr p = eps < 0 ? x : where(x < eps, eps, minimum(x, 1 - eps));
  return retype(log(p / (1 - p)), dtype);
}

Expr make_complex(const Expr& real, const Expr& imag) {
  const auto join = [](Complex a, Complex b) { return Complex(a.real(), b.real()); };
  const DType dtype = complex_of(floating_type(result_type({real, imag})));
  return apply_as(primitive<Complex>("complex", join), dtype, dtype, {real, imag});
}

ACLNN(Abs, (In, self), (Out, out)) { store(out, abs(self)); }

ACLNN(Sign, (In, self), (Out, out)) { store(out, sign(self)); }

UNARY_OPERATOR(Neg, operator-)
UNARY_OPERATOR(Reciprocal, reciprocal)
UNARY_OPERATOR(Sqrt, sqrt)
UNARY_OPERATOR(Rsqrt, rsqrt)

UNARY_OPERATOR(Floor, floor)
UNARY_OPERATOR(Ceil, ceil)
UNARY_OPERATOR(Trunc, trunc)
UNARY_OPERATOR(Round, round)
UNARY_OPERATOR(Frac, frac)

ACLNN(RoundDecimals, (In, self), (int64_t, decimals), (Out, out)) {
  store(out, round_to_decimals(self, decimals));
}

ACLNN(InplaceRoundDecimals, (InOut, selfRef), (int64_t, decimals)) {
  store(selfRef, round_to_decimals(selfRef, decimals));
}

UNARY_OPERATOR(Exp, exp)
UNARY_OPERATOR(Exp2, exp2)
UNARY_OPERATOR(Expm1, expm1)
UNARY_OPERATOR(Log, log)
UNARY_OPERATOR(Log2, log2)
UNARY_OPERATOR(Log10, log10)
UNARY_OPERATOR(Log1p, log1p)

BINARY_OPERATOR(XLogYTensor, XLogYScalarOther, xlogy)

ACLNN(XLogYScalarSelf, (Number, self), (In, other), (Out, out)) { store(out, xlogy(self, other)); }

ACLNN(LogAddExp, (In, self), (In, other), (Out, out)) { store(out, log_add_exp(self, other)); }

ACLNN(LogAddExp2, (In, self), (In, other), (Out, out)) {
  store(out, log_add_exp(self, other, ln2));
}

ACLNN(Logit, (In, self), (double, eps), (Out, out)) { store(out, logit(self, eps)); }

ACLNN(LogitGrad, (In, self), (In, gradOutput), (double, eps), (Out, gradInput)) {
  const Expr x = retype(self, compute_type(self.dtype));
  const double margin = eps < 0 ? 0 : eps;
  const Expr outside = logical_or(x < margin, x > 1 - margin);
  store(gradInput, where(outside, eps < 0 ? kNan : 0, gradOutput / (x * (1 - x))));
}

UNARY_OPERATOR(Sin, sin)
UNARY_OPERATOR(Cos, cos)
UNARY_OPERATOR(Tan, tan)
UNARY_OPERATOR(Asin, asin)
UNARY_OPERATOR(Acos, acos)
UNARY_OPERATOR(Atan, atan)
OPERATOR_WITH(Atan2, In, atan2)
UNARY_OPERATOR(Sinh, sinh)
UNARY_OPERATOR(Cosh, cosh)
UNARY_OPERATOR(Asinh, asinh)
UNARY_OPERATOR(Acosh, acosh)
UNARY_OPERATOR(Atanh, atanh)
UNARY_OPERATOR(Sinc, sinc)

UNARY_OPERATOR(Erf, erf)
UNARY_OPERATOR(Erfc, erfc)
UNARY_OPERATOR(Erfinv, erfinv)

ACLNN(Complex, (In, real), (In, imag), (Out, out)) { store(out, make_complex(real, imag)); }

ACLNN(Polar, (In, input), (In, angle), (Out, out)) {
  store(out, make_complex(input * cos(angle), input * sin(angle)));
}

ACLNN(Real, (In, self), (Out, out)) { store(out, real_part(self)); }

ACLNN(AngleV2, (In, self), (Out, out)) { store(out, angle(self)); }

}  // namespace uncanny::ops
