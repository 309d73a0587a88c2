#include "graph/lower/families.h"
#include "ops/elementwise/activations.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/functions.h"
#include "ops/elementwise/logic.h"

namespace uncanny::graph {
namespace {

/// Any number of inputs, combined from the left.
Expr combined(Site& s, Binary function) {
  Expr result = s.expr(0);
  for (int i = 1; i < s.count(); ++i) {
    // Evaluating now and then keeps the expression shallow, however many inputs there are.
    result = function(i % 8 == 0 ? Expr(eval(result)) : result, s.expr(i));
  }
  return result;
}

template <Binary function>
void variadic(Site& s) {
  s.set(0, combined(s, function));
}

void identity(Site& s) { s.set(0, s.expr(0)); }

Expr divide(const Expr& a, const Expr& b) {
  return is_integer(a.dtype()) && is_integer(b.dtype()) ? trunc_divide(a, b) : a / b;
}

void power(Site& s) {
  const Expr base = s.expr(0);
  const std::optional<Scalar> known = s.shape(1).empty() ? s.known_number(1) : std::nullopt;
  s.set(0, cast(pow(base, known ? Expr(*known) : s.expr(1)), base.dtype()));
}

void clip(Site& s) {
  Expr x = s.expr(0);
  const DType dtype = x.dtype();
  if (s.has(1)) x = maximum(x, only_element(s.tensor(1)));
  if (s.has(2)) x = minimum(x, only_element(s.tensor(2)));
  s.set(0, cast(x, dtype));
}

void select(Site& s) {
  const Expr condition = s.expr(0);
  const Expr chosen = s.expr(1);
  s.set(0, where(condition, chosen, s.expr(2)));
}

void test_infinity(Site& s) {
  const Expr x = s.expr(0);
  const Expr negative = logical_and(x < 0, s.attributes.flag("detect_negative", true));
  const Expr positive = logical_and(x > 0, s.attributes.flag("detect_positive", true));
  s.set(0, logical_and(is_inf(x), logical_or(negative, positive)));
}

void shift(Site& s) {
  require(s.attributes.has("direction"), "the attribute direction is missing");
  lower_binary(
      s, s.attributes.one_of("direction", {"LEFT", "RIGHT"}) == "LEFT" ? shift_left : shift_right);
}

Expr gelu_of(Site& s) {
  const bool exact = s.attributes.one_of("approximate", {"none", "tanh"}) == "none";
  return exact ? gelu(s.expr(0)) : gelu_tanh(s.expr(0));
}

Expr swish_of(Site& s) {
  const float alpha = s.attributes.real("alpha", 1);
  return alpha == 1 ? silu(s.expr(0)) : swish(s.expr(0), alpha);
}

void hard_sigmoid(Site& s) {
  const Expr line = s.expr(0) * s.attributes.real("alpha", 0.2F) + s.attributes.real("beta", 0.5F);
  s.set(0, clamp(line, 0, 1));
}

void scaled_elu(Site& s) {
  s.set(0, elu(s.expr(0), s.attributes.real("alpha", 1.67326319F),
               s.attributes.real("gamma", 1.05070102F)));
}

void continuous_elu(Site& s) {
  const double alpha = s.attributes.real("alpha", 1);
  s.set(0, elu(s.expr(0), alpha, 1, 1 / alpha));
}

void shrink(Site& s) {
  const Expr x = s.expr(0);
  const float bias = s.attributes.real("bias", 0);
  const float limit = s.attributes.real("lambd", 0.5F);
  s.set(0, cast(where(x < -limit, x + bias, where(x > limit, x - bias, 0)), x.dtype()));
}

void thresholded_relu(Site& s) {
  const Expr x = s.expr(0);
  s.set(0, where(x > s.attributes.real("alpha", 1), x, 0));
}

Expr softsign(const Expr& x) { return x / (abs(x) + 1); }

void dropout(Site& s) {
  const bool trains = s.has(2) && !s.number(2).is(0);
  require(!trains || (s.has(1) && s.number(1).is(0)), "training mode is not supported");
  identity(s);
  if (s.wants(1)) s.set(1, full(s.shape(0), true, DType::Bool));
}

void bit_cast(Site& s) {
  const Tensor x = s.tensor(0);
  require(size_of(x.dtype) == size_of(destination_type(s)), "{} and {} must be equally wide",
          x.dtype, destination_type(s));
  s.set(0, x.reinterpret(destination_type(s)));
}

constexpr Operator kOperators[] = {
    {"Abs", "Abs", unary<ops::abs>},
    {"Acos", "Acos", unary<ops::acos>},
    {"Acosh", "Acosh", unary<ops::acosh>},
    {"Asin", "Asin", unary<ops::asin>},
    {"Asinh", "Asinh", unary<ops::asinh>},
    {"Atan", "Atan", unary<ops::atan>},
    {"Atanh", "Atanh", unary<ops::atanh>},
    {"Ceil", "Ceil", unary<ops::ceil>},
    {"Cos", "Cos", unary<ops::cos>},
    {"Cosh", "Cosh", unary<ops::cosh>},
    {"Erf", "Erf", unary<ops::erf>},
    {"Exp", "Exp", unary<ops::exp>},
    {"Expm1", "Expm1", unary<ops::expm1>},
    {"Floor", "Floor", unary<ops::floor>},
    {"Identity", "Identity", identity},
    {"Invert", "BitwiseNot", unary<bitwise_not>},
    {"IsInf", "IsInf", test_infinity},
    {"IsNan", "IsNaN", unary<is_nan>},
    {"Log", "Log", unary<ops::log>},
    {"Log1p", "Log1p", unary<ops::log1p>},
    {"LogicalNot", "Not", unary<ops::logical_not>},
    {"Neg", "Neg", unary<ops::operator- >},
    {"Reciprocal", "Reciprocal", unary<reciprocal>},
    {"Round", "Round", unary<ops::round>},
    {"Sign", "Sign", unary<sign>},
    {"Sin", "Sin", unary<ops::sin>},
    {"Sinh", "Sinh", unary<ops::sinh>},
    {"Sqrt", "Sqrt", unary<ops::sqrt>},
    {"Tan", "Tan", unary<ops::tan>},

    {"Add", "Add", binary<ops::operator+ >},
    {"Sub", "Sub", binary<ops::operator- >},
    {"Mul", "Mul", binary<ops::operator*>},
    {"RealDiv", "Div", binary<divide>},
    {"Mod", "Mod",
     [](Site& s) { lower_binary(s, s.attributes.flag("fmod") ? ops::fmod : ops::remainder); }},
    {"Pow", "Pow", power},
    {"AddN", "Sum", variadic<ops::operator+ >},
    {"Maximum", "Max", variadic<maximum>},
    {"Minimum", "Min", variadic<minimum>},
    {"Mean", "Mean", [](Site& s) { s.set(0, combined(s, ops::operator+) / s.count()); }},
    {"Equal", "Equal", binary<ops::operator== >},
    {"Greater", "Greater", binary<(ops::operator>)>},
    {"GreaterEqual", "GreaterOrEqual", binary<(ops::operator>=)>},
    {"Less", "Less", binary<(ops::operator<)>},
    {"LessEqual", "LessOrEqual", binary<(ops::operator<=)>},
    {"LogicalAnd", "And", binary<ops::logical_and>},
    {"LogicalOr", "Or", binary<ops::logical_or>},
    {"LogicalXor", "Xor", binary<logical_xor>},
    {"BitwiseAnd", "BitwiseAnd", binary<bitwise_and>},
    {"BitwiseOr", "BitwiseOr", binary<bitwise_or>},
    {"BitwiseXor", "BitwiseXor", binary<bitwise_xor>},
    {"BitShift", "BitShift", shift},
    {"SelectV2", "Where", select},
    {"ClipByValue", "Clip", clip},

    {"Cast", "Cast", [](Site& s) { s.set(0, cast(s.expr(0), destination_type(s))); }, kVector, 0},
    {"CastLike", "CastLike", [](Site& s) { s.set(0, cast(s.expr(0), s.dtype(1))); }, kVector, 0},
    {"Bitcast", "BitCast", bit_cast, kVector, 0},
    {"Dropout", "Dropout", dropout},

    {"Celu", "Celu", continuous_elu},
    {"Elu", "Elu", [](Site& s) { s.set(0, elu(s.expr(0), s.attributes.real("alpha", 1))); }},
    {"GeGlu", "GeGLU", [](Site& s) { s.set(0, gelu_of(s) * s.expr(1)); }},
    {"Gelu", "Gelu", [](Site& s) { s.set(0, gelu_of(s)); }},
    {"HardSigmoid", "HardSigmoid", hard_sigmoid},
    {"HardSwish", "HardSwish", unary<hardswish>},
    {"LeakyRelu", "LeakyRelu",
     [](Site& s) { s.set(0, leaky_relu(s.expr(0), s.attributes.real("alpha", 0.01F))); }},
    {"Mish", "Mish", unary<mish>},
    {"PRelu", "PRelu", binary<leaky_relu>},
    {"Relu", "Relu", unary<relu>},
    {"Selu", "Selu", scaled_elu},
    {"Shrink", "Shrink", shrink},
    {"Sigmoid", "Sigmoid", unary<sigmoid>},
    {"Softplus", "Softplus", [](Site& s) { s.set(0, softplus(s.expr(0))); }},
    {"Softsign", "Softsign", unary<softsign>},
    {"SwiGlu", "SwiGLU", [](Site& s) { s.set(0, swish_of(s) * s.expr(1)); }},
    {"Swish", "Swish", [](Site& s) { s.set(0, swish_of(s)); }},
    {"Tanh", "Tanh", unary<ops::tanh>},
    {"ThresholdedRelu", "ThresholdedRelu", thresholded_relu},
};

}  // namespace

Operators elementwise_operators() { return kOperators; }

}  // namespace uncanny::graph
