// ONNX's elementwise operators that no GE type matches.

#include "ops/elementwise/activations.h"
#include "ops/elementwise/logic.h"
#include "ops/schema/declare.h"

namespace uncanny::graph {

using namespace ops;

namespace {

/// Any number of inputs, combined from the left.
Expr combined(const std::vector<Operand>& inputs, Expr (*function)(const Expr&, const Expr&)) {
  require(!inputs.empty(), "it needs at least one input");
  Expr result = inputs[0].expr();
  for (size_t i = 1; i < inputs.size(); ++i) {
    // Evaluating now and then keeps the expression shallow, however many inputs there are.
    result = function(i % 8 == 0 ? Expr(eval(result)) : result, inputs[i].expr());
  }
  return result;
}

}  // namespace

OP_TYPE(OnnxMax, (AnyList, data), (Out, y)) { return combined(data, maximum); }
OP_TYPE(OnnxMin, (AnyList, data), (Out, y)) { return combined(data, minimum); }

OP_TYPE(OnnxMean, (AnyList, data), (Out, y), (Like, Add, "self")) {
  return combined(data, ops::operator+) / std::ssize(data);
}

OP_TYPE(OnnxIsInf, (Lazy, x), (Out, y), (Flag, detect_negative, true),
        (Flag, detect_positive, true)) {
  return logical_and(is_inf(x), logical_or(logical_and(x < 0, detect_negative),
                                           logical_and(x > 0, detect_positive)));
}

OP_TYPE(OnnxBitShift, (Lazy, x), (Lazy, y), (Out, z), (Text, direction)) {
  return from_name<decltype(&shift_left)>("direction", direction,
                                          {{"LEFT", shift_left}, {"RIGHT", shift_right}})(x, y);
}

OP_TYPE(OnnxBitCast, (In, input), (Out, output), (ElementType, to), (ExactFrom, input)) {
  require(size_of(input.dtype) == size_of(to), "{} and {} must be equally wide", input.dtype, to);
  return input.reinterpret(to);
}

/// The slope broadcasts from the last axis, where that of GE's PRelu runs along the channels.
OP_TYPE(OnnxPRelu, (Lazy, x), (Lazy, slope), (Out, y), (Like, Prelu)) {
  return leaky_relu(x, slope);
}

OP_TYPE(OnnxThresholdedRelu, (Lazy, x), (Out, y), (Real, alpha, 1), (Like, Threshold)) {
  return where(x > alpha, x, 0);
}

OP_TYPE(OnnxShrink, (Lazy, x), (Out, y), (Real, lambd, 0.5), (Real, bias, 0)) {
  return cast(where(x < -lambd, x + bias, where(x > lambd, x - bias, 0)), x.dtype());
}

OP_TYPE(OnnxGeGLU, (Lazy, a), (Lazy, b), (Out, y), (Choice, approximate, "none tanh"),
        (Like, Gelu)) {
  return (approximate == "none" ? gelu(a) : gelu_tanh(a)) * b;
}

OP_TYPE(OnnxSwiGLU, (Lazy, a), (Lazy, b), (Out, y), (Real, alpha, 1), (Like, Silu)) {
  return (alpha == 1 ? silu(a) : swish(a, alpha)) * b;
}

}  // namespace uncanny::graph
