// Joining tensors, and cutting them apart.

#include <algorithm>

#include "base/integer_math.h"
#include "ops/aclnn/entry.h"
#include "ops/shape/shape.h"

namespace uncanny::ops {
namespace {

void store_pieces(const Tensors& out, const Tensor& input, const Ints& lengths, int64_t axis) {
  require(out.size() == lengths.size(), "out must hold {} tensors, but holds {}", lengths.size(),
          out.size());
  const Tensors pieces = split_axis_into(input, lengths, axis);
  for (size_t i = 0; i < out.size(); ++i) store(out[i], pieces[i]);
}

}  // namespace

Tensors split_axis_into(const Tensor& input, const Ints& lengths, int64_t axis) {
  Tensors pieces;
  int64_t start = 0;
  for (const int64_t length : lengths) {
    pieces.push_back(input.narrow(axis, start, length));
    start += length;
  }
  require(start == input.size(axis), "the pieces must cover {} entries, but cover {}",
          input.size(axis), start);
  return pieces;
}

ACLNN(Cat, (InList, tensors), (int64_t, dim), (Out, out)) { store(out, cat(tensors, dim)); }

ACLNN(Stack, (InList, tensors), (int64_t, dim), (Out, out)) { store(out, stack(tensors, dim)); }

// Each tensor is padded with zeros to a whole number of chunks; matching chunks then share a row.
ACLNN(ChunkCat, (InList, tensors), (int64_t, dim), (int64_t, numChunks), (Out, out)) {
  require(numChunks > 0 && numChunks == out.size(-2), "numChunks is {}, but out has shape {}",
          numChunks, out.shape);
  Tensors rows;
  for (const Tensor& tensor : tensors) {
    require_rank(tensor, 1, Dims::kCapacity);
    const int64_t axis = wrap_axis(dim, tensor.rank());
    const int64_t missing = round_up(tensor.shape[axis], numChunks) - tensor.shape[axis];
    const Dims none = Dims::filled(tensor.rank(), 0);
    const Tensor whole = missing == 0 ? tensor : pad(tensor, none, none.with(axis, missing));
    rows.push_back(whole.reshape(join(tensor.shape.slice(0, axis), {numChunks, -1})));
  }
  store(out, cat(rows, -1));
}

ACLNN(SplitWithSize, (In, self), (IntList, splitSize), (int64_t, dim), (OutList, out)) {
  store_pieces(out, self, splitSize, dim);
}

ACLNN(SplitTensor, (In, self), (int64_t, splitSections), (int64_t, dim), (OutList, out)) {
  require(splitSections >= 0, "splitSections must not be negative, but is {}", splitSections);
  Ints lengths;
  for (int64_t left = self.size(dim); lengths.size() < out.size(); left -= lengths.back()) {
    lengths.push_back(std::min(left, splitSections));
  }
  store_pieces(out, self, lengths, dim);
}

}  // namespace uncanny::ops
