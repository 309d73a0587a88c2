// The concatenation whose pieces may be in place already.

#include "ops/core/places.h"
#include "ops/schema/declare.h"

namespace uncanny::graph {

using namespace ops;

/// Joins images along their channels.
OP_TYPE(ChannelConcat, (InList, x), (Out, y), (IntList, _place, {}), (Like, Cat)) {
  for (const Tensor& piece : x) require(piece.defined(), "no piece of x may be left out");
  const Tensor joined = places().join(Place::from_list(_place), x);
  return joined.defined() ? joined : cat(x, 1, ResultLayout::OfOperands);
}

}  // namespace uncanny::graph
