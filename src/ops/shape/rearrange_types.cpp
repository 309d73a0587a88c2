// The types that repeat elements, or put them in another order.

#include "ops/schema/declare.h"
#include "ops/shape/shape.h"

namespace uncanny::ops {

OP_TYPE(BroadcastTo, (In, x), (DimsIn, shape), (Out, y)) { return broadcast_to(x, shape); }
OP_TYPE(BroadcastToD, (In, x), (Out, y), (DimList, shape)) { return broadcast_to(x, shape); }

/// Unlike in BroadcastTo, the shape is broadcast too.
OP_TYPE(Expand, (In, x), (DimsIn, shape), (Out, y)) {
  return x.expand(broadcast_shapes(x.shape, shape));
}

OP_TYPE(Tile, (In, x), (DimsIn, multiples), (Out, y)) { return repeat(x, multiples); }

/// An axis of 1000 stands for all the elements as a vector.
OP_TYPE(RepeatInterleave, (In, x), (AnyIn, repeats), (Out, y), (Int, axis, 1000)) {
  const bool is_flat = axis == 1000 || x.rank() == 0;
  const Tensor source = is_flat ? x.flatten() : x;
  const int64_t chosen = axis == 1000 ? 0 : axis;
  require(is_integer(repeats.dtype()), "repeats must be integers, but are {}", repeats.dtype());
  const Array& counts = repeats.values();
  if (counts.numel() == 1) return repeat_interleave(source, counts.item().integer(), chosen);
  int64_t total = 0;
  for (int64_t i = 0; i < counts.numel(); ++i) {
    total += checked_length(counts.at(i).integer(), "each of repeats");
  }
  return repeat_each(source, repeats.tensor(), chosen, total);
}

OP_TYPE(ReverseV2, (In, x), (DimsIn, axis), (Out, y)) { return flip(x, axis); }

OP_TYPE(Roll, (In, x), (Out, y), (IntList, shifts), (IntList, dims, {})) {
  return roll(x, shifts, dims);
}

OP_TYPE(ShuffleChannel, (In, x), (Out, y), (Int, group, 1)) { return channel_shuffle(x, group); }

}  // namespace uncanny::ops
