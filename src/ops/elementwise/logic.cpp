// Comparisons, logical and bitwise functions, and the operators that choose between values.

#include "ops/elementwise/logic.h"

#include <bit>
#include <limits>
#include <numeric>

#include "ops/core/primitive.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/forms.h"

namespace uncanny::ops {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

template <class Function>
Expr integer_function(const char* name, Function function, const Expr& a, const Expr& b) {
  const DType dtype = result_type({a, b});
  require(category_of(dtype) <= Category::Integer, "{} not implemented for {}", name, dtype);
  return apply(primitive<int64_t>(name, function), Yields::Same, {a, b});
}

bool both_bool(const Expr& a, const Expr& b) { return result_type({a, b}) == DType::Bool; }

uint64_t magnitude(int64_t value) {
  return value < 0 ? -static_cast<uint64_t>(value) : static_cast<uint64_t>(value);
}

Expr clamp_to(const Expr& x, const std::optional<Expr>& low, const std::optional<Expr>& high) {
  require(low || high, "At least one of 'min' or 'max' must not be None");
  if (low && high) return clamp(x, *low, *high);
  return low ? maximum(x, *low) : minimum(x, *high);
}

std::optional<Expr> if_given(const Tensor& tensor) {
  return tensor.defined() ? std::optional<Expr>(tensor) : std::nullopt;
}

void fill_where(const Tensor& target, const Tensor& mask, const Expr& value) {
  require_dtype(mask, {DType::Bool, DType::UInt8});
  assign(target, where(mask, cast(value, target.dtype), target));
}

void store_finite(const Tensor& out, const Tensor& x, double nan, double highest, double lowest) {
  if (is_complex(x.dtype)) {
    require_dtype(out, {x.dtype});
    store(out.parts(), replace_non_finite(x.parts(), nan, highest, lowest));
  } else {
    store(out, is_floating(x.dtype) ? replace_non_finite(x, nan, highest, lowest) : x);
  }
}

}  // namespace

// Only an infinity or NaN fails to cancel itself.
// NOLINTNEXTLINE(misc-redundant-expression)
Expr is_finite(const Expr& x) { return x - x == 0; }

Expr is_close(const Expr& a, const Expr& b, double rtol, double atol, bool equal_nan) {
  require(rtol >= 0, "rtol must be greater than or equal to zero, but got {}", rtol);
  require(atol >= 0, "atol must be greater than or equal to zero, but got {}", atol);
  const DType dtype = floating_type(result_type({a, b}));
  const Expr error = abs(retype(a, dtype) - retype(b, dtype));
  const Expr allowed = atol + abs(rtol * retype(b, dtype));
  const Expr close = logical_or(a == b, logical_and(is_finite(error), error <= allowed));
  return equal_nan ? logical_or(close, logical_and(is_nan(a), is_nan(b))) : close;
}

Expr replace_non_finite(const Expr& x, double nan, double highest, double lowest) {
  return where(is_nan(x), nan, where(x == kInfinity, highest, where(x == -kInfinity, lowest, x)));
}

Expr logical_xor(const Expr& a, const Expr& b) { return truth(a) != truth(b); }

Expr bitwise_not(const Expr& x) {
  return x.dtype() == DType::Bool ? logical_not(x) : bitwise_xor(x, -1);
}

Expr bitwise_and(const Expr& a, const Expr& b) {
  if (both_bool(a, b)) return logical_and(a, b);
  return integer_function("bitwise_and", [](int64_t x, int64_t y) { return x & y; }, a, b);
}

Expr bitwise_or(const Expr& a, const Expr& b) {
  if (both_bool(a, b)) return logical_or(a, b);
  return integer_function("bitwise_or", [](int64_t x, int64_t y) { return x | y; }, a, b);
}

Expr bitwise_xor(const Expr& a, const Expr& b) {
  if (both_bool(a, b)) return logical_xor(a, b);
  return integer_function("bitwise_xor", [](int64_t x, int64_t y) { return x ^ y; }, a, b);
}

Expr shift_left(const Expr& x, const Expr& count) {
  const auto shift = [](uint64_t bits, uint64_t by) { return by < 64 ? bits << by : 0; };
  return integer_function("lshift", shift, x, count);
}

Expr shift_right(const Expr& x, const Expr& count) {
  if (x.dtype() == DType::UInt64) {
    const auto shift = [](uint64_t bits, uint64_t by) { return by < 64 ? bits >> by : 0; };
    return integer_function("rshift", shift, x, count);
  }
  const auto shift = [](int64_t bits, uint64_t by) { return bits >> (by < 64 ? by : 63); };
  return integer_function("rshift", shift, x, count);
}

Expr lcm(const Expr& a, const Expr& b) {
  // Unsigned, so that overflow wraps.
  const auto multiple = [](int64_t x, int64_t y) {
    return x == 0 ? 0 : magnitude(x) / std::gcd(magnitude(x), magnitude(y)) * magnitude(y);
  };
  return integer_function("lcm", multiple, a, b);
}

Expr count_set_bits(const Expr& x) {
  const auto count = [](uint64_t bits, int64_t unused) { return std::popcount(bits << unused); };
  return integer_function("popcount", count, x, 64 - 8 * size_of(x.dtype()));
}

BINARY_OPERATOR(EqTensor, EqScalar, operator==)
BINARY_OPERATOR(NeTensor, NeScalar, operator!=)
BINARY_OPERATOR(LtTensor, LtScalar, operator<)
BINARY_OPERATOR(LeTensor, LeScalar, operator<=)
BINARY_OPERATOR(GtTensor, GtScalar, operator>)
BINARY_OPERATOR(GeTensor, GeScalar, operator>=)

// Despite its name, torch_npu calls this for `number >= tensor`.
ACLNN(LessScalar, (In, self), (Number, other), (Out, out)) { store(out, self <= other); }

ACLNN(IsFinite, (In, self), (Out, out)) { store(out, is_finite(self)); }

ACLNN(IsInf, (In, self), (Out, out)) { store(out, is_inf(self)); }

ACLNN(IsPosInf, (In, self), (Out, out)) { store(out, logical_and(is_inf(self), self > 0)); }

ACLNN(IsNegInf, (In, self), (Out, out)) { store(out, logical_and(is_inf(self), self < 0)); }

ACLNN(Signbit, (In, self), (Out, out)) { store(out, copy_sign(1, self) < 0); }

ACLNN(IsClose, (In, self), (In, other), (double, rtol), (double, atol), (bool, equalNan),
      (Out, out)) {
  store(out, is_close(self, other, rtol, atol, equalNan));
}

UNARY_OPERATOR(LogicalNot, logical_not)
OPERATOR_WITH(LogicalAnd, In, logical_and)
OPERATOR_WITH(LogicalOr, In, logical_or)

ACLNN(LogicalXor, (In, self), (In, other), (Out, out)) { store(out, logical_xor(self, other)); }

ACLNN(BitwiseNot, (In, self), (Out, out)) { store(out, bitwise_not(self)); }

BINARY_OPERATOR(BitwiseAndTensor, BitwiseAndScalar, bitwise_and)
BINARY_OPERATOR(BitwiseOrTensor, BitwiseOrScalar, bitwise_or)
BINARY_OPERATOR(BitwiseXorTensor, BitwiseXorScalar, bitwise_xor)

ACLNN(LeftShift, (In, self), (In, shiftBits), (Out, out)) {
  store(out, shift_left(self, shiftBits));
}

ACLNN(LeftShifts, (In, self), (Number, shiftBits), (Out, out)) {
  store(out, shift_left(self, shiftBits));
}

ACLNN(RightShift, (In, self), (In, shiftBits), (Out, out)) {
  store(out, shift_right(self, shiftBits));
}

ACLNN(Gcd, (In, self), (In, other), (Out, out)) {
  const auto divisor = [](int64_t a, int64_t b) { return std::gcd(magnitude(a), magnitude(b)); };
  store(out, integer_function("gcd", divisor, self, other));
}

ACLNN(SWhere, (In, condition), (In, self), (In, other), (Out, out)) {
  require_dtype(condition, {DType::Bool, DType::UInt8});
  store(out, where(condition, self, other));
}

ACLNN(InplaceMaskedFillScalar, (InOut, selfRef), (In, mask), (Number, value)) {
  fill_where(selfRef, mask, value);
}

ACLNN(InplaceMaskedFillTensor, (InOut, selfRef), (In, mask), (In, value)) {
  fill_where(selfRef, mask, only_element(value));
}

ACLNN(Maximum, (In, self), (In, other), (Out, out)) { store(out, maximum(self, other)); }

ACLNN(Minimum, (In, self), (In, other), (Out, out)) { store(out, minimum(self, other)); }

ACLNN(Clamp, (In, self), (MaybeNumber, min), (MaybeNumber, max), (Out, out)) {
  store(out, clamp_to(self, min, max));
}

ACLNN(ClampTensor, (In, self), (MaybeIn, min), (MaybeIn, max), (Out, out)) {
  store(out, clamp_to(self, if_given(min), if_given(max)));
}

ACLNN(ClampMin, (In, self), (Number, min), (Out, out)) { store(out, maximum(self, min)); }

OPERATOR_WITH(ClampMinTensor, In, maximum)
BINARY_OPERATOR(ClampMaxTensor, ClampMax, minimum)

ACLNN(NanToNum, (In, self), (float, nan), (float, posinf), (float, neginf), (Out, out)) {
  store_finite(out, self, nan, posinf, neginf);
}

ACLNN(InplaceNanToNum, (InOut, selfRef), (float, nan), (float, posinf), (float, neginf)) {
  store_finite(selfRef, selfRef, nan, posinf, neginf);
}

}  // namespace uncanny::ops
