// The types that join tensors, and cut them apart.

#include <algorithm>

#include "ops/schema/declare.h"
#include "ops/shape/shape.h"

namespace uncanny::ops {
namespace {

const Tensors& all_given(const Tensors& pieces) {
  require(!pieces.empty() && std::ranges::all_of(pieces, &Tensor::defined),
          "x must have at least one tensor, and none left out");
  return pieces;
}

/// A piece of rank zero counts as a vector.
Tensor concatenate(const Tensors& given, int64_t axis) {
  Tensors pieces;
  for (const Tensor& piece : all_given(given)) {
    pieces.push_back(piece.rank() == 0 ? piece.unsqueeze(0) : piece);
  }
  return cat(pieces, axis);
}

}  // namespace

// N repeats the number of inputs.

OP_TYPE(ConcatD, (InList, x), (Out, y), (Int, concat_dim), (Ignored<Int>, N, 1), (Like, Cat)) {
  return concatenate(x, concat_dim);
}

OP_TYPE(Concat, (NumberIn, concat_dim), (InList, x), (Out, y), (Ignored<Int>, N, 1), (Like, Cat)) {
  return concatenate(x, concat_dim.integer());
}

OP_TYPE(ConcatV2, (InList, x), (NumberIn, concat_dim), (Out, y), (Ignored<Int>, N, 1),
        (Like, Cat)) {
  return concatenate(x, concat_dim.integer());
}

OP_TYPE(Pack, (InList, x), (Out, y), (Int, axis, 0), (Ignored<Int>, N)) {
  return stack(all_given(x), axis);
}

}  // namespace uncanny::ops
