// The types that compare, that work on truth values or bits, and that choose between values.

#include "ops/elementwise/logic.h"
#include "ops/elementwise/type_forms.h"
#include "ops/random/random.h"

namespace uncanny::ops {
namespace {

/// The gradients of x1 and x2, for a function that chooses between them.
Results choice_gradients(const Tensor& gradient, const Expr& takes_first, const Tensor& x1,
                         const Tensor& x2) {
  return {cast(sum_to(where(takes_first, gradient, 0), x1.shape), gradient.dtype),
          cast(sum_to(where(takes_first, 0, gradient), x2.shape), gradient.dtype)};
}

Tensor in_rows(const Tensor& x, int64_t rows) {
  require(rows > 0 && x.numel() % rows == 0, "size must divide the result's {} elements, but is {}",
          x.numel(), rows);
  return x.reshape({rows, x.numel() / rows});
}

}  // namespace

// aclnnEqual is another operation: that of TensorEqual.
OP_TYPE(Equal, (Lazy, x1), (Lazy, x2), (Out, y), (Like, EqTensor)) { return x1 == x2; }
BINARY_TYPE(NotEqual, operator!=)
BINARY_TYPE(Less, operator<)
BINARY_TYPE(LessEqual, operator<=)
BINARY_TYPE(Greater, operator>)
BINARY_TYPE(GreaterEqual, operator>=)

OP_TYPE(TensorEqual, (Lazy, input_x), (Lazy, input_y), (Out, output_z), (Like, Equal)) {
  if (input_x.shape() != input_y.shape()) return full({1}, false, DType::Bool);
  return all(input_x == input_y, all_axes(input_x)).reshape({1});
}

OP_TYPE(ApproximateEqual, (Lazy, x1), (Lazy, x2), (Out, y), (Real, tolerance, 1e-5)) {
  return abs(x1 - x2) < tolerance;
}

OP_TYPE(IsClose, (Lazy, x1), (Lazy, x2), (Out, y), (Real, rtol, 1e-5), (Real, atol, 1e-8),
        (Flag, equal_nan, false)) {
  return is_close(x1, x2, rtol, atol, equal_nan);
}

UNARY_TYPE(IsNan, is_nan)
UNARY_TYPE(IsInf, is_inf)
UNARY_TYPE(IsFinite, is_finite)

UNARY_TYPE(LogicalNot, logical_not)
BINARY_TYPE(LogicalAnd, logical_and)
BINARY_TYPE(LogicalOr, logical_or)
BINARY_TYPE(LogicalXor, logical_xor)

UNARY_TYPE(Invert, bitwise_not)
BINARY_TYPE(BitwiseAnd, bitwise_and)
BINARY_TYPE(BitwiseOr, bitwise_or)
BINARY_TYPE(BitwiseXor, bitwise_xor)
BINARY_TYPE(CustLcm, lcm)

OP_TYPE(LeftShift, (Lazy, x), (Lazy, y), (Out, z)) { return shift_left(x, y); }

OP_TYPE(RightShift, (Lazy, x), (Lazy, y), (Out, z)) { return shift_right(x, y); }

OP_TYPE(PopulationCount, (Lazy, x), (Out, y)) {
  require(is_integer(x.dtype()), "x must hold integers, but is {}", x.dtype());
  return cast(count_set_bits(x), DType::UInt8);
}

/// A bit for each element, set unless it is negative. The bytes come in `size` rows.
OP_TYPE(SignBitsPack, (Lazy, x), (Out, y), (Int, size)) {
  return cast(in_rows(pack_mask(eval(x >= 0).flatten()), size), DType::UInt8);
}

/// 1 for each bit that is set and -1 for the others, in `size` rows.
OP_TYPE(SignBitsUnpack, (In, x), (Out, y), (Int, size), (ElementType, dtype)) {
  require(is_floating(dtype), "dtype must be a floating type, but is {}", dtype);
  return cast(where(in_rows(unpack_mask(x, {8 * x.numel()}), size), 1.0, -1.0), dtype);
}

BINARY_TYPE(Maximum, maximum)
BINARY_TYPE(Minimum, minimum)

// Where they tie, x1 takes the gradient. The attributes say which outputs will be read.
OP_TYPE(MaximumGrad, (In, grads), (In, x1), (In, x2), (Out, y1), (Out, y2),
        (Ignored<Flag>, grad_x, true), (Ignored<Flag>, grad_y, true)) {
  return choice_gradients(grads, x1 >= x2, x1, x2);
}

OP_TYPE(MinimumGrad, (In, grads), (In, x1), (In, x2), (Out, y1), (Out, y2),
        (Ignored<Flag>, grad_x, true), (Ignored<Flag>, grad_y, true)) {
  return choice_gradients(grads, x1 <= x2, x1, x2);
}

OP_TYPE(ClipByValue, (Lazy, x), (Maybe<Lazy>, clip_value_min), (Maybe<Lazy>, clip_value_max),
        (TypedOut, y)) {
  Expr clipped = x;
  if (clip_value_min) clipped = maximum(clipped, *clip_value_min);
  if (clip_value_max) clipped = minimum(clipped, *clip_value_max);
  return cast(clipped, y.value_or(x.dtype()));
}
OP_TYPE_ALIAS(ClipByValueV2, ClipByValue)

OP_TYPE(Select, (Lazy, condition), (Lazy, x1), (Lazy, x2), (Out, y)) {
  return where(condition, x1, x2);
}

// Written out because OP_TYPE cannot give the name "else" to a parameter.
const BuiltInType kSelectV2("SelectV2", __FILE__, [](OpType& type) {
  for (const char* name : {"condition", "then", "else"}) kinds::Lazy::declare(type, name);
  kinds::Out::declare(type, "result");
  type.body = [](OpCall& call) -> Results {
    const Expr condition = call.expr(0);
    const Expr chosen = call.expr(1);
    return where(condition, chosen, call.expr(2));
  };
});

OP_TYPE(MaskedFill, (Lazy, x), (Lazy, mask), (Lazy, value), (Out, y),
        (Like, InplaceMaskedFillTensor)) {
  return where(mask, cast(value, x.dtype()), x);
}

OP_TYPE(NanToNum, (Lazy, x), (Out, y), (Real, nan), (Real, posinf), (Real, neginf)) {
  require(!is_complex(x.dtype()), "x must be real, but is {}", x.dtype());
  return is_floating(x.dtype()) ? replace_non_finite(x, nan, posinf, neginf) : x;
}

OP_TYPE(CustHeaviside, (Lazy, x), (Lazy, values), (Out, y)) {
  return cast(where(x == 0, values, x > 0), result_type({x, values}));
}

}  // namespace uncanny::ops
