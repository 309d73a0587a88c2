// Elementwise operators over lists of tensors. An output list may be one of the input lists.

#include "ops/foreach/foreach.h"

#include "ops/aclnn/entry.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/functions.h"
#include "ops/reduction/reduction.h"

namespace uncanny::ops {
namespace {

template <class Function, class... Columns>
void store_rows(const Tensors& out, Function function, const Columns&... columns) {
  (columns.require_length(out.size()), ...);
  for (size_t i = 0; i < out.size(); ++i) {
    require(out[i].defined(), "out[{}] is null", i);
    store(out[i], function(columns[i]...));
  }
}

void store_each(const Tensors& out, Unary function, const Column& x) {
  store_rows(out, function, x);
}

void store_each(const Tensors& out, Binary function, const Column& a, const Column& b) {
  store_rows(out, function, a, b);
}

void store_each(const Tensors& out, Ternary function, const Column& a, const Column& b,
                const Column& c) {
  store_rows(out, function, a, b, c);
}

void store_each(const Tensors& out, Quaternary function, const Column& a, const Column& b,
                const Column& c, const Column& d) {
  store_rows(out, function, a, b, c, d);
}

/// The rounding modes of ForeachRoundOffNumber. torch_npu sends 1 for PyTorch's round, and
/// torchair 4.
constexpr struct {
  int64_t code;
  Unary function;
} kRoundings[] = {{1, round}, {2, floor}, {3, ceil}, {4, round}, {5, trunc}, {7, frac}};

Expr round_in_mode(const Expr& x, const Expr& mode) {
  Expr result = x;
  for (const auto& rounding : kRoundings) {
    result = where(mode == rounding.code, rounding.function(x), result);
  }
  return result;
}

Expr norm(const Tensor& x, double order) {
  const bool is_largest = order == highest_of(DType::Float64).real();
  require(order == 1 || order == 2 || is_largest, "scalar must be 1, 2 or inf, but is {}", order);
  require(!is_largest || x.numel() > 0, "the infinity norm of an empty tensor has no value");
  return vector_norm(x, order, all_axes(x));
}

}  // namespace

Expr add_scaled(const Expr& a, const Expr& b, const Expr& alpha) { return a + b * alpha; }

Expr subtract_scaled(const Expr& a, const Expr& b, const Expr& alpha) { return a - b * alpha; }

Unary rounding_of(int64_t mode) {
  for (const auto& rounding : kRoundings) {
    if (rounding.code == mode) return rounding.function;
  }
  refuse("roundMode must be 1 or 4 (round), 2 (floor), 3 (ceil), 5 (trunc) or 7 (frac), but is {}",
         mode);
}

#define FOREACH_UNARY(Name, function) \
  ACLNN(Foreach##Name, (InList, x), (OutList, out)) { store_each(out, function, x); }

FOREACH_UNARY(Abs, abs)
FOREACH_UNARY(Acos, acos)
FOREACH_UNARY(Asin, asin)
FOREACH_UNARY(Atan, atan)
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
FOREACH_UNARY(Sign, sign)
FOREACH_UNARY(Sin, sin)
FOREACH_UNARY(Sinh, sinh)
FOREACH_UNARY(Sqrt, sqrt)
FOREACH_UNARY(Tan, tan)
FOREACH_UNARY(Tanh, tanh)

#define FOREACH_WITH(Name, Kind, function)                           \
  ACLNN(Foreach##Name, (InList, x), (Kind, other), (OutList, out)) { \
    store_each(out, function, x, other);                             \
  }

#define FOREACH_WITH_NUMBERS(Name, function)     \
  FOREACH_WITH(Name##Scalar, In, function)       \
  FOREACH_WITH(Name##ScalarV2, Number, function) \
  FOREACH_WITH(Name##ScalarList, NumberList, function)

#define FOREACH_BINARY(Name, function) \
  FOREACH_WITH_NUMBERS(Name, function) \
  FOREACH_WITH(Name##List, InList, function)

FOREACH_WITH_NUMBERS(Add, operator+)
FOREACH_WITH_NUMBERS(Sub, operator-)
FOREACH_BINARY(Mul, operator*)
FOREACH_BINARY(Div, operator/)
FOREACH_BINARY(Pow, pow)
FOREACH_BINARY(Maximum, maximum)
FOREACH_BINARY(Minimum, minimum)

ACLNN(ForeachPowScalarAndTensor, (Number, scalar), (InList, x), (OutList, out)) {
  store_each(out, pow, scalar, x);
}

#define FOREACH_TERNARY(Name, Kind, function)                                        \
  ACLNN(Foreach##Name, (InList, x1), (InList, x2), (Kind, factor), (OutList, out)) { \
    store_each(out, function, x1, x2, factor);                                       \
  }

FOREACH_TERNARY(AddList, In, add_scaled)
FOREACH_TERNARY(AddListV2, Number, add_scaled)
FOREACH_TERNARY(SubList, In, subtract_scaled)
FOREACH_TERNARY(SubListV2, Number, subtract_scaled)
FOREACH_TERNARY(LerpList, InList, lerp)

ACLNN(ForeachLerpScalar, (InList, x1), (InList, x2), (Number, weight), (OutList, out)) {
  const auto function = [&](const Expr& a, const Expr& b) { return lerp_by(a, b, weight); };
  store_rows(out, function, Column(x1), Column(x2));
}

#define FOREACH_QUATERNARY(Name, Kind, function)                                                   \
  ACLNN(Foreach##Name, (InList, x1), (InList, x2), (InList, x3), (Kind, factor), (OutList, out)) { \
    store_each(out, function, x1, x2, x3, factor);                                                 \
  }

FOREACH_QUATERNARY(AddcmulScalar, In, addcmul)
FOREACH_QUATERNARY(AddcmulScalarV2, Number, addcmul)
FOREACH_QUATERNARY(AddcmulScalarList, In, addcmul)
FOREACH_QUATERNARY(AddcdivScalar, In, addcdiv)
FOREACH_QUATERNARY(AddcdivScalarV2, Number, addcdiv)
FOREACH_QUATERNARY(AddcdivScalarList, In, addcdiv)

FOREACH_WITH(RoundOffNumber, In, round_in_mode)

ACLNN(ForeachRoundOffNumberV2, (InList, x), (Number, roundMode), (OutList, out)) {
  store_each(out, rounding_of(roundMode.integer()), x);
}

ACLNN(ForeachCopy, (InList, x), (OutList, out)) {
  Column(x).require_length(out.size());
  for (size_t i = 0; i < out.size(); ++i) assign(out[i], x[i]);
}

ACLNN(ForeachZeroInplace, (OutList, x)) {
  for (const Tensor& tensor : x) assign(tensor, 0);
}

ACLNN(ForeachNorm, (InList, x), (Number, scalar), (OutList, out)) {
  Column(x).require_length(out.size());
  for (size_t i = 0; i < out.size(); ++i) store(out[i], norm(x[i], scalar.real()));
}

}  // namespace uncanny::ops
