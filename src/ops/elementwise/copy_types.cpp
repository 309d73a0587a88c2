// The types that copy a tensor, or convert its elements.

#include "ops/schema/declare.h"

namespace uncanny::ops {

OP_TYPE(Identity, (Lazy, x), (Out, y), (View)) { return x; }
OP_TYPE_ALIAS(TensorMove, Identity)

OP_TYPE(CastLike, (Lazy, x), (TypeOf, like), (Out, y), (Like, Cast), (ExactFrom, x)) {
  return cast(x, like.dtype);
}

}  // namespace uncanny::ops
