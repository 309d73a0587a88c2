// The types for activations in which one half of a tensor gates the other.

#include "ops/schema/declare.h"
#include "ops/transformer/gated.h"

namespace uncanny::ops {

OP_TYPE(SwiGlu, (In, x), (Out, y), (Int, dim, -1)) { return swiglu(x, dim); }

OP_TYPE(SwiGluGrad, (In, y_grad), (In, x), (Out, y), (Int, dim, -1)) {
  return swiglu_gradient(y_grad, x, dim);
}

OP_TYPE(GeGluV2, (In, x), (Out, y), (Out, gelu), (Int, dim, -1), (Int, approximate, 1),
        (Flag, activate_left, false), (Like, GeGluV3)) {
  const GeluGated result = geglu(x, dim, approximate, activate_left);
  return {cast(result.product, x.dtype), cast(result.activated, x.dtype)};
}

OP_TYPE(ClippedSwiglu, (In, x), (Maybe<In>, group_index), (Out, y), (Int, dim, -1),
        (Real, alpha, 1.702), (Real, limit, 7), (Real, bias, 1), (Flag, interleaved, true)) {
  return clipped_swiglu(x, group_index, dim, {alpha, limit, bias, interleaved});
}

}  // namespace uncanny::ops
