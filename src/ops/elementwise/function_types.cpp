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
UNARY_TYPE(Sqrt, sqrt)
UNARY_TYPE(Rsqrt, rsqrt)

OP_TYPE(Exp, (Lazy, x), (Out, y), (Real, base, kNaturalBase), (Real, scale, 1), (Real, shift, 0)) {
  return exp(scaled_and_shifted(x, scale, shift) * log_of_base(base));
}

OP_TYPE(Log, (Lazy, x), (Out, y), (Real, base, kNaturalBase), (Real, scale, 1), (Real, shift, 0)) {
  const Expr argument = scaled_and_shifted(x, scale, shift);
  // These two are exact at the powers of their base.
  if (base == 2) return log2(argument);
  if (base == 10) return log10(argument);
  return base == kNaturalBase ? log(argument) : log(argument) / log_of_base(base);
}

UNARY_TYPE(Expm1, expm1)
UNARY_TYPE(Log1p, log1p)
BINARY_TYPE(Xlogy, xlogy)

OP_TYPE(LogAddExp, (Lazy, x1), (Lazy, x2), (Out, y), (Real, base, kNaturalBase),
        (Fixed<Real>, scale, 1), (Fixed<Real>, shift, 0)) {
  require(base == kNaturalBase || base > 1, "base must be above 1, or -1 for e, but is {}", base);
  return log_add_exp(x1, x2, log_of_base(base));
}

OP_TYPE(CustLogit, (Lazy, x), (Out, output), (Real, eps, -1), (Like, Logit)) {
  return logit(x, eps);
}

UNARY_TYPE(Sin, sin)
UNARY_TYPE(Cos, cos)
UNARY_TYPE(Tan, tan)
UNARY_TYPE(Asin, asin)
UNARY_TYPE(Acos, acos)
UNARY_TYPE(Atan, atan)
BINARY_TYPE(Atan2, atan2)
UNARY_TYPE(Sinh, sinh)
UNARY_TYPE(Cosh, cosh)
UNARY_TYPE(Asinh, asinh)
UNARY_TYPE(Acosh, acosh)
UNARY_TYPE(Atanh, atanh)

UNARY_TYPE(Erf, erf)
UNARY_TYPE(Erfc, erfc)

OP_TYPE(Erfinv, (Lazy, input_x), (Out, output_y)) { return erfinv(input_x); }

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
