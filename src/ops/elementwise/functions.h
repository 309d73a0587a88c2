// The mathematical functions that core/math.h lacks. Each means what it does in PyTorch.
#pragma once

#include "ops/core/expr.h"

namespace uncanny::ops {

Expr reciprocal(const Expr& x);
Expr frac(const Expr& x);
Expr round_to_decimals(const Expr& x, int64_t decimals);

Expr exp2(const Expr& x);
Expr log2(const Expr& x);
Expr log10(const Expr& x);

Expr tan(const Expr& x);
Expr asin(const Expr& x);
Expr acos(const Expr& x);
Expr atan(const Expr& x);
Expr atan2(const Expr& y, const Expr& x);
Expr sinh(const Expr& x);
Expr cosh(const Expr& x);
Expr asinh(const Expr& x);
Expr acosh(const Expr& x);
Expr atanh(const Expr& x);

Expr erfc(const Expr& x);
Expr erfinv(const Expr& x);

/// x log y, and zero where x is.
Expr xlogy(const Expr& x, const Expr& y);

/// log(e^a + e^b), without overflow. `log_base`, which is positive, is the logarithm of another
/// base.
Expr log_add_exp(const Expr& a, const Expr& b, double log_base = 1);

/// A negative eps stands for none.
Expr logit(const Expr& probability, double eps);

Expr make_complex(const Expr& real, const Expr& imag);
Expr angle(const Expr& x);

}  // namespace uncanny::ops
