// The signatures that most elementwise types have.
#pragma once

#include "ops/schema/declare.h"

namespace uncanny::ops {

/// Refuses an output that would lose the value's fraction. torch_npu gives one to the sine or the
/// root of an integer tensor, for which PyTorch's result is floating.
inline Expr with_fraction(const Expr& value, std::optional<DType> output) {
  require(!output || category_of(*output) >= Category::Floating,
          "the result is floating, but the output is {}; convert the input to a floating type",
          output.value_or(value.dtype()));
  return value;
}

}  // namespace uncanny::ops

/// y = function(x), which is floating whatever x is.
#define FLOATING_TYPE(Name, function) \
  OP_TYPE(Name, (Lazy, x), (TypedOut, y)) { return with_fraction(function(x), y); }

/// y = function(x).
#define UNARY_TYPE(Name, function) \
  OP_TYPE(Name, (Lazy, x), (Out, y)) { return function(x); }

/// y = function(x1, x2).
#define BINARY_TYPE(Name, function) \
  OP_TYPE(Name, (Lazy, x1), (Lazy, x2), (Out, y)) { return function(x1, x2); }
