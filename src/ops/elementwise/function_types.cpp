// The types for rounding, and for the exponential, trigonometric and complex functions.

#include <cmath>

#include "ops/elementwise/functions.h"
#include "ops/elementwise/type_forms.h"

namespace uncanny::ops {
namespace {

/// Stands for e as a base.
constexpr double kNaturalBase = -1;

double log_of_base(double base) {
  require(base == kNaturalBase || base > 0, "base must be positive, or -1 for e, but is {}", base);
  return base == kNaturalBase ? 1 : std::log(base);
}

Expr logarithm(const Expr& x, double base) {
  // These two are exact at the powers of their base.
  if (base == 2) return log2(x);
  if (base == 10) return log10(x);
  return base == kNaturalBase ? log(x) : log(x) / log_of_base(base);
}

Expr scaled_and_shifted(const Expr& x, double scale, double shift) {
  const Expr scaled = scale == 1 ? x : x * scale;
  return shift == 0 ? scaled : scaled + shift;
}

}  // namespace

UNARY_TYPE(Abs, abs)
UNARY_TYPE(Sign, sign)
UNARY_TYPE(Floor, floor)
UNARY_TYPE(Ceil, ceil)
UNARY_TYPE(Rint, round)

OP_TYPE(Round, (Lazy, x), (Out, y), (Int, decimals, 0)) { return round_to_decimals(x, decimals); }

OP_TYPE(Trunc, (Lazy, input_x), (Out, output_y)) { return trunc(input_x); }

UNARY_TYPE(Reciprocal, reciprocal)
OP_TYPE_ALIAS(Inv, Reciprocal)
FLOATING_TYPE(Sqrt, sqrt)
FLOATING_TYPE(Rsqrt, rsqrt)

OP_TYPE(Exp, (Lazy, x), (TypedOut, y), (Real, base, kNaturalBase), (Real, scale, 1),
        (Real, shift, 0)) {
  return with_fraction(exp(scaled_and_shifted(x, scale, shift) * log_of_base(base)), y);
}

OP_TYPE(Log, (Lazy, x), (TypedOut, y), (Real, base, kNaturalBase), (Real, scale, 1),
        (Real, shift, 0)) {
  return with_fraction(logarithm(scaled_and_shifted(x, scale, shift), base), y);
}

FLOATING_TYPE(Expm1, expm1)
FLOATING_TYPE(Log1p, log1p)

OP_TYPE(Xlogy, (Lazy, x1), (Lazy, x2), (TypedOut, y)) { return with_fraction(xlogy(x1, x2), y); }

OP_TYPE(LogAddExp, (Lazy, x1), (Lazy, x2), (Out, y), (Real, base, kNaturalBase),
        (Fixed<Real>, scale, 1), (Fixed<Real>, shift, 0)) {
  require(base == kNaturalBase || base > 1, "base must be above 1, or -1 for e, but is {}", base);
  return log_add_exp(x1, x2, log_of_base(base));
}

OP_TYPE(CustLogit, (Lazy, x), (Out, output), (Real, eps, -1), (Like, Logit)) {
  return logit(x, eps);
}

FLOATING_TYPE(Sin, sin)
FLOATING_TYPE(Cos, cos)
FLOATING_TYPE(Tan, tan)
FLOATING_TYPE(Asin, asin)
FLOATING_TYPE(Acos, acos)
FLOATING_TYPE(Atan, atan)

OP_TYPE(Atan2, (Lazy, x1), (Lazy, x2), (TypedOut, y)) { return with_fraction(atan2(x1, x2), y); }

FLOATING_TYPE(Sinh, sinh)
FLOATING_TYPE(Cosh, cosh)
FLOATING_TYPE(Asinh, asinh)
FLOATING_TYPE(Acosh, acosh)
FLOATING_TYPE(Atanh, atanh)

FLOATING_TYPE(Erf, erf)
FLOATING_TYPE(Erfc, erfc)

OP_TYPE(Erfinv, (Lazy, input_x), (TypedOut, output_y)) {
  return with_fraction(erfinv(input_x), output_y);
}

// The input's type decides the output's. torchair leaves Tout at its default even for doubles.

OP_TYPE(Complex, (Lazy, real), (Lazy, imag), (Out, out),
        (Ignored<ElementType>, Tout, DType::Complex64)) {
  return make_complex(real, imag);
}

OP_TYPE(Real, (In, input), (Out, output), (Ignored<ElementType>, Tout, DType::Float32)) {
  return is_complex(input.dtype) ? input.parts().select(-1, 0) : input;
}
OP_TYPE_ALIAS(CustReal, Real)

OP_TYPE(Imag, (In, input), (Out, output), (Ignored<ElementType>, Tout, DType::Float32)) {
  return is_complex(input.dtype) ? input.parts().select(-1, 1) : zeros(input.shape, input.dtype);
}

OP_TYPE(Angle, (Lazy, input), (Out, output), (Ignored<ElementType>, Tout, DType::Float32)) {
  return angle(input);
}

OP_TYPE(ComplexAbs, (Lazy, x), (Out, y), (Ignored<ElementType>, Tout, DType::Float32)) {
  return abs(x);
}

OP_TYPE(Conj, (Lazy, input), (Out, output)) { return conj(input); }

// In these gradients, y is the function's input.
OP_TYPE(AbsGrad, (Lazy, y), (Lazy, dy), (Out, z)) { return dy * sign(y); }
OP_TYPE(AsinGrad, (Lazy, y), (Lazy, dy), (Out, z)) { return dy * rsqrt(1 - square(y)); }
OP_TYPE(AcosGrad, (Lazy, y), (Lazy, dy), (Out, z)) { return -dy * rsqrt(1 - square(y)); }
OP_TYPE(AtanGrad, (Lazy, y), (Lazy, dy), (Out, z)) { return dy / (1 + square(y)); }

// In these, the first input is the function's result.
OP_TYPE(AsinhGrad, (Lazy, y), (Lazy, dy), (Out, z)) { return dy / cosh(y); }
OP_TYPE(AcoshGrad, (Lazy, y), (Lazy, dy), (Out, z)) { return dy / sinh(y); }
OP_TYPE(SqrtGrad, (Lazy, y), (Lazy, dy), (Out, z)) { return dy / (2 * y); }
OP_TYPE(RsqrtGrad, (Lazy, y), (Lazy, dy), (Out, z)) { return -0.5 * dy * y * square(y); }
OP_TYPE(ReciprocalGrad, (Lazy, y), (Lazy, dy), (Out, z)) { return -dy * square(y); }
OP_TYPE(InvGrad, (Lazy, x), (Lazy, grad), (Out, y)) { return -grad * square(x); }

}  // namespace uncanny::ops
