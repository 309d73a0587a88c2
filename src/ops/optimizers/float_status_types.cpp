// The types that clear and read a device's record of overflows. It is eight numbers, which are all
// zero if there was none.

#include "ops/core/float_status.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

constexpr int64_t kStatusLength = 8;

Expr status_words(FloatStatus status) {
  return cast(read_float_status(status).expand({kStatusLength}), DType::Int32);
}

}  // namespace

OP_TYPE(NPUAllocFloatStatus, (Out, data), (SideEffects)) {
  watch_for_overflows();
  return zeros({kStatusLength}, DType::Float32);
}

/// addr only orders this among other nodes.
OP_TYPE(NPUClearFloatStatus, (Ignored<In>, addr), (Out, data), (SideEffects)) {
  clear_float_status(FloatStatus::Normal);
  return zeros({kStatusLength}, DType::Float32);
}

/// The status goes to addr, not to the output.
OP_TYPE(NPUGetFloatStatus, (Updated, addr), (Out, data), (SideEffects)) {
  assign(addr, read_float_status(FloatStatus::Normal));
  return zeros(addr.shape, addr.dtype);
}

OP_TYPE(NPUClearFloatStatusV2, (SideEffects)) {
  clear_float_status(FloatStatus::Normal);
  return {};
}

OP_TYPE(NPUGetFloatStatusV2, (Out, data), (SideEffects)) {
  return status_words(FloatStatus::Normal);
}

OP_TYPE(NPUClearFloatDebugStatus, (SideEffects)) {
  clear_float_status(FloatStatus::Debug);
  return {};
}

OP_TYPE(NPUGetFloatDebugStatus, (Out, data), (SideEffects)) {
  return status_words(FloatStatus::Debug);
}

}  // namespace uncanny::ops
