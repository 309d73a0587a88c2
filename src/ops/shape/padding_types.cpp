// The types that pad. Their paddings have the amounts before and after each axis in turn.

#include <algorithm>

#include "ops/schema/declare.h"
#include "ops/shape/shape.h"

namespace uncanny::ops {
namespace {

struct Margins {
  Dims before, after;
};

/// Unless they are in pairs, all the amounts before the axes come first.
Margins margins_of(const Tensor& x, const Ints& paddings, bool is_in_pairs = true) {
  require(std::ssize(paddings) == 2 * x.rank(), "paddings must have {} entries, but has {}",
          2 * x.rank(), paddings.size());
  Ints pairs = paddings;
  for (size_t i = 0; !is_in_pairs && i < pairs.size(); ++i) {
    pairs[i] = paddings[i / 2 + i % 2 * x.rank()];
  }
  const auto [before, after] = split_pairs(pairs);
  return {before, after};
}

Border border_of(std::string_view mode) {
  if (mode == "edge") return Border::Replicate;
  if (mode == "circular") return Border::Wrap;
  return mode == "SYMMETRIC" ? Border::Symmetric : Border::Reflect;
}

/// A mirror shows each entry at most once.
void check_mirror(const Dims& unpadded, const Margins& margins, Border border) {
  if (border != Border::Reflect && border != Border::Symmetric) return;
  for (int axis = 0; axis < unpadded.size(); ++axis) {
    const int64_t length = unpadded[axis];
    const int64_t most = border == Border::Symmetric ? length : std::max<int64_t>(length - 1, 0);
    require(std::max(margins.before[axis], margins.after[axis]) <= most,
            "an axis of {} entries cannot be mirrored by {} and {}", length, margins.before[axis],
            margins.after[axis]);
  }
}

Expr border_gradient(const Tensor& gradient, const Margins& margins, Border border) {
  Dims unpadded = gradient.shape;
  for (int axis = 0; axis < unpadded.size(); ++axis) {
    unpadded[axis] -= margins.before[axis] + margins.after[axis];
    require(unpadded[axis] >= 0, "the shape {} is smaller than its paddings {} and {}",
            gradient.shape, margins.before, margins.after);
  }
  check_mirror(unpadded, margins, border);
  return cast(pad_border_backward(gradient, margins.before, margins.after, border), gradient.dtype);
}

}  // namespace

OP_TYPE(Pad, (In, x), (IntsIn, paddings), (Out, y)) {
  const auto [before, after] = margins_of(x, paddings);
  return pad(x, before, after);
}

OP_TYPE(PadD, (In, x), (Out, y), (IntLists, paddings)) {
  Ints amounts;
  for (const Ints& pair : paddings) {
    require(pair.size() == 2, "each row of paddings must have 2 entries, but one has {}",
            pair.size());
    amounts.insert(amounts.end(), pair.begin(), pair.end());
  }
  const auto [before, after] = margins_of(x, amounts);
  return pad(x, before, after);
}

OP_TYPE(PadV2, (In, x), (IntsIn, paddings), (NumberIn, constant_values), (Out, y)) {
  const auto [before, after] = margins_of(x, paddings);
  return pad(x, before, after, constant_values);
}

OP_TYPE(PadV3, (In, x), (IntsIn, paddings), (AnyIn, constant_values), (Out, y),
        (Choice, mode, "constant reflect edge circular"), (Flag, paddings_contiguous, true)) {
  const auto [before, after] = margins_of(x, paddings, paddings_contiguous);
  if (mode != "constant") return pad_border(x, before, after, border_of(mode));
  return pad(x, before, after, constant_values ? constant_values.number() : Scalar(0));
}

OP_TYPE(PadV3Grad, (In, x), (IntsIn, paddings), (Out, y), (Choice, mode, "reflect edge circular"),
        (Flag, paddings_contiguous, true)) {
  return border_gradient(x, margins_of(x, paddings, paddings_contiguous), border_of(mode));
}

/// Negative amounts crop, as PyTorch's reflection padding needs.
OP_TYPE(MirrorPad, (In, x), (IntsIn, paddings), (Out, y), (Choice, mode, "REFLECT SYMMETRIC")) {
  const Margins margins = margins_of(x, paddings);
  check_mirror(x.shape, margins, border_of(mode));
  return pad_border(x, margins.before, margins.after, border_of(mode));
}

OP_TYPE(MirrorPadGrad, (In, x), (IntsIn, paddings), (Out, y), (Choice, mode, "REFLECT SYMMETRIC")) {
  return border_gradient(x, margins_of(x, paddings), border_of(mode));
}

}  // namespace uncanny::ops
