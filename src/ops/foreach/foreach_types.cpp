// The types over lists of tensors, which compiled optimisers are made of.

#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/functions.h"
#include "ops/foreach/foreach.h"
#include "ops/reduction/reduction.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

using List = std::vector<Operand>;

Column members(const List& list) {
  std::vector<Expr> values;
  for (const Operand& member : list) values.push_back(member.expr());
  return values;
}

/// The usual exponents have quicker forms, if they are known.
Column exponents(const Operand& numbers) {
  const std::optional<Scalar> known = numbers.known_number();
  return known ? Column(*known) : Column(numbers.tensor());
}

/// A result has its member's type, unless it is of a higher kind, as the root of an integer is.
template <class Function, class... Columns>
Results map_rows(Function function, const List& list, const Columns&... columns) {
  (columns.require_length(list.size()), ...);
  Results results;
  for (size_t i = 0; i < list.size(); ++i) {
    const Expr x = list[i].expr();
    const Expr y = function(x, columns[i]...);
    const bool is_same_kind = category_of(y.dtype()) == category_of(x.dtype());
    results.each.emplace_back(is_same_kind ? cast(y, x.dtype()) : y);
  }
  return results;
}

Results each(Unary function, const List& x) { return map_rows(function, x); }

Results each(Binary function, const List& a, const Column& b) { return map_rows(function, a, b); }

Results each(Ternary function, const List& a, const List& b, const Column& c) {
  return map_rows(function, a, members(b), c);
}

Results each(Quaternary function, const List& a, const List& b, const List& c, const Column& d) {
  return map_rows(function, a, members(b), members(c), d);
}

}  // namespace

#define FOREACH_UNARY(Name, function) \
  OP_TYPE(Foreach##Name, (AnyList, x), (OutList, y)) { return each(function, x); }

FOREACH_UNARY(Abs, abs)
FOREACH_UNARY(ACos, acos)
FOREACH_UNARY(ASin, asin)
FOREACH_UNARY(ATan, atan)
FOREACH_UNARY(Cos, cos)
FOREACH_UNARY(Cosh, cosh)
FOREACH_UNARY(Erf, erf)
FOREACH_UNARY(Erfc, erfc)
FOREACH_UNARY(Exp, exp)
FOREACH_UNARY(Expm1, expm1)
FOREACH_UNARY(Log, log)
FOREACH_UNARY(Log10, log10)
FOREACH_UNARY(Log1p, log1p)
FOREACH_UNARY(Log2, log2)
FOREACH_UNARY(Neg, operator-)
FOREACH_UNARY(Reciprocal, reciprocal)
FOREACH_UNARY(Sigmoid, sigmoid)
FOREACH_UNARY(Sin, sin)
FOREACH_UNARY(Sinh, sinh)
FOREACH_UNARY(Sqrt, sqrt)
FOREACH_UNARY(Tan, tan)
FOREACH_UNARY(Tanh, tanh)

/// With one number for all the members, and with a vector of one for each.
#define FOREACH_WITH_NUMBERS(Name, function)                                       \
  OP_TYPE(Foreach##Name##Scalar, (AnyList, x), (ScalarIn, scalar), (OutList, y)) { \
    return each(function, x, scalar);                                              \
  }                                                                                \
  OP_TYPE(Foreach##Name##ScalarList, (AnyList, x), (In, scalars), (OutList, y)) {  \
    return each(function, x, scalars);                                             \
  }

FOREACH_WITH_NUMBERS(Add, operator+)
FOREACH_WITH_NUMBERS(Sub, operator-)
FOREACH_WITH_NUMBERS(Mul, operator*)
FOREACH_WITH_NUMBERS(Div, operator/)
FOREACH_WITH_NUMBERS(Maximum, maximum)
FOREACH_WITH_NUMBERS(Minimum, minimum)

#define FOREACH_WITH_LIST(Name, function)                                    \
  OP_TYPE(Foreach##Name##List, (AnyList, x1), (AnyList, x2), (OutList, y)) { \
    return each(function, x1, members(x2));                                  \
  }

FOREACH_WITH_LIST(Mul, operator*)
FOREACH_WITH_LIST(Div, operator/)
FOREACH_WITH_LIST(Maximum, maximum)
FOREACH_WITH_LIST(Minimum, minimum)
FOREACH_WITH_LIST(Pow, pow)

OP_TYPE(ForeachAddList, (AnyList, x1), (AnyList, x2), (ScalarIn, alpha), (OutList, y)) {
  return each(add_scaled, x1, x2, alpha);
}

OP_TYPE(ForeachSubList, (AnyList, x1), (AnyList, x2), (ScalarIn, alpha), (OutList, y)) {
  return each(subtract_scaled, x1, x2, alpha);
}

OP_TYPE(ForeachPowScalar, (AnyList, x), (AnyIn, scalar), (OutList, y)) {
  return each(pow, x, exponents(scalar));
}

OP_TYPE(ForeachPowScalarList, (AnyList, x), (AnyIn, scalars), (OutList, y)) {
  return each(pow, x, exponents(scalars));
}

OP_TYPE(ForeachPowScalarAndTensor, (ScalarIn, scalar), (AnyList, x), (OutList, y)) {
  return each([](const Expr& exponent, const Expr& base) { return pow(base, exponent); }, x,
              scalar);
}

OP_TYPE(ForeachLerpScalar, (AnyList, x1), (AnyList, x2), (ScalarIn, weight), (OutList, y)) {
  return each(lerp, x1, x2, weight);
}

OP_TYPE(ForeachLerpList, (AnyList, x1), (AnyList, x2), (AnyList, weights), (OutList, y)) {
  return each(lerp, x1, x2, members(weights));
}

/// The List form takes its factors as the ScalarList form does.
#define FOREACH_WITH_FACTOR(Name, function)                                                       \
  OP_TYPE(Foreach##Name##Scalar, (AnyList, x1), (AnyList, x2), (AnyList, x3), (ScalarIn, scalar), \
          (OutList, y)) {                                                                         \
    return each(function, x1, x2, x3, scalar);                                                    \
  }                                                                                               \
  OP_TYPE(Foreach##Name##ScalarList, (AnyList, x1), (AnyList, x2), (AnyList, x3), (In, scalars),  \
          (OutList, y)) {                                                                         \
    return each(function, x1, x2, x3, scalars);                                                   \
  }                                                                                               \
  OP_TYPE_ALIAS(Foreach##Name##List, Foreach##Name##ScalarList)

FOREACH_WITH_FACTOR(Addcmul, addcmul)
FOREACH_WITH_FACTOR(Addcdiv, addcdiv)

OP_TYPE(ForeachRoundOffNumber, (AnyList, x), (NumberIn, roundMode), (OutList, y)) {
  return each(rounding_of(roundMode.integer()), x);
}

OP_TYPE(ForeachNorm, (AnyList, x), (NumberIn, scalar), (OutList, y)) {
  return map_rows(
      [&](const Expr& member) { return vector_norm(member, scalar.real(), all_axes(member)); }, x);
}

}  // namespace uncanny::ops
