// Tests on elements, and functions of their bits. Each means what it does in PyTorch.
#pragma once

#include "ops/core/expr.h"

namespace uncanny::ops {

Expr is_finite(const Expr& x);
Expr is_close(const Expr& a, const Expr& b, double rtol, double atol, bool equal_nan);
Expr replace_non_finite(const Expr& x, double nan, double highest, double lowest);
Expr logical_xor(const Expr& a, const Expr& b);

// These take integers and bools.
Expr bitwise_not(const Expr& x);
Expr bitwise_and(const Expr& a, const Expr& b);
Expr bitwise_or(const Expr& a, const Expr& b);
Expr bitwise_xor(const Expr& a, const Expr& b);
Expr lcm(const Expr& a, const Expr& b);
Expr count_set_bits(const Expr& x);

/// A count that is negative, or the type's width or more, shifts every bit out.
Expr shift_left(const Expr& x, const Expr& count);
Expr shift_right(const Expr& x, const Expr& count);

}  // namespace uncanny::ops
