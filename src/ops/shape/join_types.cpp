// The types that join tensors, and cut them apart.

#include <algorithm>

#include "ops/schema/declare.h"
#include "ops/shape/shape.h"

namespace uncanny::ops {
namespace {

Tensors all_given(const Tensors& pieces) {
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
  return cat(pieces, axis, ResultLayout::OfOperands);
}

}  // namespace

// N repeats the number of inputs.

OP_TYPE(ConcatD, (InList, x), (Out, y), (Int, concat_dim), (Ignored<Int>, N, 1), (Like, Cat)) {
  // torch_npu leaves out the pieces that are empty, which may be all of them.
  return x.empty() ? empty({0}, DType::Float32) : concatenate(x, concat_dim);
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

OP_TYPE(Unpack, (In, x), (CountedOutList, y), (Int, num), (Int, axis, 0)) {
  require(num == y && num == x.shape[existing_axis(axis, x.shape)],
          "num is {} and there are {} outputs, but both must be the length of dimension {} of {}",
          num, y, axis, x.shape);
  Tensors layers;
  for (int i = 0; i < y; ++i) layers.push_back(x.select(axis, i));
  return layers;
}

OP_TYPE(Split, (NumberIn, split_dim), (In, x), (CountedOutList, y), (Int, num_split)) {
  const int64_t axis = split_dim.integer();
  require(num_split == y, "num_split is {}, but there are {} outputs", num_split, y);
  require(y > 0 && x.size(axis) % y == 0, "{} entries cannot make {} equal pieces", x.size(axis),
          y);
  return split_axis_into(x, Ints(y, x.size(axis) / y), axis);
}

/// One size may be -1, for all that the others leave.
OP_TYPE(SplitV, (In, x), (IntsIn, size_splits), (NumberIn, split_dim), (OutList, y),
        (Int, num_split)) {
  require(std::ssize(size_splits) == num_split, "num_split is {}, but size_splits is {}", num_split,
          format_list(size_splits));
  Ints lengths = size_splits;
  if (const auto rest = std::ranges::find(lengths, -1); rest != lengths.end()) {
    int64_t left = x.size(split_dim.integer());
    *rest = 0;
    for (const int64_t length : lengths) {
      require(length >= 0 && length <= left, "size_splits {} must fit in {} entries",
              format_list(size_splits), x.size(split_dim.integer()));
      left -= length;
    }
    *rest = left;
  }
  return split_axis_into(x, lengths, split_dim.integer());
}

}  // namespace uncanny::ops
