// Special functions. All but `next_after` are computed in double precision.
#pragma once

#include "ops/core/expr.h"

namespace uncanny::ops {

Expr log_gamma(const Expr& x);
Expr digamma(const Expr& x);
Expr polygamma(const Expr& order, const Expr& x);

/// Hurwitz's.
Expr zeta(const Expr& x, const Expr& q);

// The regularised incomplete functions.
Expr lower_gamma(const Expr& a, const Expr& x);
Expr upper_gamma(const Expr& a, const Expr& x);
Expr incomplete_beta(const Expr& a, const Expr& b, const Expr& x);

/// The derivative of `lower_gamma` by `a`.
Expr lower_gamma_slope(const Expr& a, const Expr& x);

// The modified Bessel functions of the first kind, times e^-|x|.
Expr scaled_bessel_i0(const Expr& x);
Expr scaled_bessel_i1(const Expr& x);

Expr hypotenuse(const Expr& a, const Expr& b);

/// For float32 and float64.
Expr next_after(const Expr& from, const Expr& to);

}  // namespace uncanny::ops
