// The types for rotary position embedding.

#include "ops/schema/declare.h"
#include "ops/transformer/rotary.h"

namespace uncanny::ops {

// These two do not inherit the rules of aclnnRotaryPositionEmbedding: torch_npu calls them on the
// chips that lack it.

OP_TYPE(RotaryMul, (In, x), (In, r1), (In, r2), (Out, y)) {
  return rotate_pairs(x, r1, r2, Pairing::Halves);
}

/// need_backward lets a card skip the gradients of r1 and r2.
OP_TYPE(RotaryMulGrad, (In, x), (In, r1), (In, r2), (In, dy), (Out, dx), (WantedOut, dr1),
        (WantedOut, dr2), (Ignored<Flag>, need_backward, true)) {
  const RotaryGradients result =
      rotary_gradients(dy, dr1 || dr2 ? x : Tensor{}, r1, r2, Pairing::Halves);
  return {result.x, result.cos, result.sin};
}

OP_TYPE(RotaryPositionEmbedding, (In, x), (In, cos), (In, sin), (Maybe<In>, rotate), (Out, y),
        (Int, mode, 0)) {
  if (rotate.defined()) return cast(rotate_by_matrix(x, cos, sin, rotate), x.dtype);
  return rotate_pairs(x, cos, sin, pairing_from_code(mode));
}

OP_TYPE(RotaryPositionEmbeddingGrad, (In, dy), (In, cos), (In, sin), (Maybe<In>, x), (Out, dx),
        (WantedOut, dcos), (WantedOut, dsin), (Int, mode, 0)) {
  const RotaryGradients result =
      rotary_gradients(dy, dcos || dsin ? x : Tensor{}, cos, sin, pairing_from_code(mode));
  return {result.x, result.cos, result.sin};
}

OP_TYPE(InterleaveRope, (In, x), (In, cos), (In, sin), (Out, y)) {
  return rotate_pairs(x, cos, sin, Pairing::NeighboursApart);
}

OP_TYPE(ApplyRotaryPosEmb, (Updated, query), (Updated, key), (In, cos), (In, sin), (Out, query),
        (Out, key), (Int, layout, 1), (Choice, rotary_mode, "half interleave quarter"),
        (Rules, obey, "ApplyRotaryPosEmbV2")) {
  obey({{"queryRef", query},
        {"keyRef", key},
        {"cos", cos},
        {"sin", sin},
        {"rotaryMode", rotary_mode}});
  rotate_in_place({query, key}, cos, sin, layout, pairing_from_name(rotary_mode));
  return {query, key};
}

}  // namespace uncanny::ops
