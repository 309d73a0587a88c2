// The types that overwrite a variable.

#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

/// Clients mix shapes such as [] and [1].
Expr shaped_like(const Tensor& variable, const Expr& value) {
  if (value.shape() == variable.shape || value.shape().product() != variable.numel()) return value;
  return eval(value).reshape(variable.shape);
}

}  // namespace

OP_TYPE(Assign, (Overwritten, ref), (Lazy, value), (Out, ref), (Fixed<Flag>, validate_shape, true),
        (Ignored<Flag>, use_locking, false)) {
  assign(ref, shaped_like(ref, value));
  return ref;
}

OP_TYPE(AssignAdd, (Updated, ref), (Lazy, value), (Out, ref), (Ignored<Flag>, use_locking, false)) {
  assign(ref, ref + shaped_like(ref, value));
  return ref;
}

OP_TYPE(AssignSub, (Updated, var), (Lazy, value), (Out, var), (Ignored<Flag>, use_locking, false)) {
  assign(var, var - shaped_like(var, value));
  return var;
}

}  // namespace uncanny::ops
