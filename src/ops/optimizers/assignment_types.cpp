// The types that overwrite a variable.

#include "ops/schema/declare.h"

namespace uncanny::ops {

OP_TYPE(AssignAdd, (Updated, ref), (In, value), (Out, ref), (Ignored<Flag>, use_locking, false)) {
  assign(ref, ref + value.reshape(ref.shape));
  return ref;
}

}  // namespace uncanny::ops
