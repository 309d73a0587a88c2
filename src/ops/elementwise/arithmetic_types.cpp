// The types for sums, products, every kind of division, and powers.

#include <cmath>

#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/type_forms.h"

namespace uncanny::ops {
namespace {

/// A float attribute, as an integer if that keeps arithmetic on integers exact.
Scalar number_for(const Expr& x, double value) {
  const bool is_whole = value == std::trunc(value) && std::abs(value) < 0x1p62;
  return is_whole ? fitted_to(value, x.dtype()) : value;
}

/// One element is a number whatever its rank, and so changes neither a shape nor a type.
Tensor factor_of(const Tensor& value) { return value.numel() == 1 ? value.reshape({}) : value; }

Expr divide(const Expr& a, const Expr& b) {
  return is_integer(a.dtype()) && is_integer(b.dtype()) ? trunc_divide(a, b) : a / b;
}

}  // namespace

UNARY_TYPE(Neg, operator-)
UNARY_TYPE(Square, square)

BINARY_TYPE(Add, operator+)
OP_TYPE_ALIAS(AddV2, Add)
BINARY_TYPE(Sub, operator-)
BINARY_TYPE(Mul, operator*)

OP_TYPE(Adds, (Lazy, x), (Out, y), (Real, value)) {
  return cast(x + number_for(x, value), x.dtype());
}

OP_TYPE(Muls, (Lazy, x), (Out, y), (Real, value)) {
  return cast(x * number_for(x, value), x.dtype());
}

OP_TYPE(Axpy, (Lazy, x1), (Lazy, x2), (Out, y), (Real, alpha), (Like, Add)) {
  return cast(x1 + x2 * number_for(x2, alpha), result_type({x1, x2}));
}

OP_TYPE(AxpyV2, (Lazy, x1), (Lazy, x2), (Lazy, alpha), (Out, y), (Like, Add)) {
  return x1 + x2 * alpha;
}

OP_TYPE(Sxpy, (Lazy, x1), (Lazy, x2), (Maybe<Lazy>, alpha), (Out, y), (Like, Sub)) {
  return x1 - (alpha ? x2 * *alpha : x2);
}

OP_TYPE(AddN, (AnyList, x), (Out, y), (Maybe<Int>, N), (Like, Add)) {
  require(!x.empty(), "x must have at least one tensor");
  require(!N || *N == std::ssize(x), "N is {}, but x has {} tensors", N.value_or(0), x.size());
  Expr total = x[0].expr();
  for (size_t i = 1; i < x.size(); ++i) {
    // Evaluating now and then keeps the expression shallow, however many inputs there are.
    if (i % 8 == 0) total = retype(eval(total, compute_type(total.dtype())), total.dtype());
    total = total + x[i].expr();
  }
  return total;
}
OP_TYPE_ALIAS(AccumulateNV2, AddN)

OP_TYPE(SquaredDifference, (Lazy, x1), (Lazy, x2), (Out, y)) { return square(x1 - x2); }

OP_TYPE(MulNoNan, (Lazy, x1), (Lazy, x2), (Out, y)) { return where(x2 == 0, 0, x1 * x2); }

/// Integers give a truncated quotient, unless the caller has chosen a floating output.
OP_TYPE(RealDiv, (Lazy, x1), (Lazy, x2), (TypedOut, y)) {
  return y && category_of(*y) >= Category::Floating ? x1 / x2 : divide(x1, x2);
}
OP_TYPE_ALIAS(Div, RealDiv)

BINARY_TYPE(FloorDiv, floor_divide)
BINARY_TYPE(TruncateDiv, trunc_divide)
BINARY_TYPE(FloorMod, remainder)
BINARY_TYPE(Mod, fmod)
OP_TYPE_ALIAS(TruncateMod, Mod)

OP_TYPE(DivNoNan, (Lazy, x1), (Lazy, x2), (Out, y)) { return where(x2 == 0, 0, divide(x1, x2)); }

OP_TYPE(Xdivy, (Lazy, x1), (Lazy, x2), (Out, y)) { return where(x1 == 0, 0, x1 / x2); }

OP_TYPE(Pow, (Lazy, x1), (AnyIn, x2), (TypedOut, y)) {
  // The usual exponents have quicker forms.
  const std::optional<Scalar> known = x2.shape().empty() ? x2.known_number() : std::nullopt;
  return cast(pow(x1, known ? Expr(*known) : x2.expr()), y.value_or(x1.dtype()));
}

OP_TYPE(Addcmul, (Lazy, input_data), (Lazy, x1), (Lazy, x2), (In, value), (Out, y)) {
  return cast(addcmul(input_data, x1, x2, factor_of(value)), result_type({input_data, x1, x2}));
}

OP_TYPE(Addcdiv, (Lazy, input_data), (Lazy, x1), (Lazy, x2), (In, value), (Out, y)) {
  return cast(addcdiv(input_data, x1, x2, factor_of(value)),
              floating_type(result_type({input_data, x1, x2})));
}

OP_TYPE(Lerp, (Lazy, start), (Lazy, end), (Lazy, weight), (Out, y)) {
  return cast(lerp(start, end, weight), result_type({start, end}));
}

}  // namespace uncanny::ops
