// Padding with a constant, or with the tensor's own values.

#include <algorithm>

#include "base/function_ref.h"
#include "base/parallel.h"
#include "ops/aclnn/entry.h"
#include "ops/indexing/indexing.h"
#include "ops/shape/shape.h"

namespace uncanny::ops {
namespace {

struct Margins {
  Dims before, after;
};

/// PyTorch lists a pair for the last axis first.
Margins margins_from_pairs(const Ints& pairs) {
  require(pairs.size() % 2 == 0, "padding must hold pairs, but has {} entries", pairs.size());
  Margins margins;
  for (size_t i = 0; i < pairs.size(); i += 2) {
    margins.before.insert(0, pairs[i]);
    margins.after.insert(0, pairs[i + 1]);
  }
  return margins;
}

/// The entry of an axis of this length that shows at a position outside it.
int64_t source_of(int64_t position, int64_t length, Border border) {
  if (border == Border::Replicate || length == 1) return position < 0 ? 0 : length - 1;
  const int64_t repeats_edge = border == Border::Symmetric ? 1 : 0;
  const int64_t period = border == Border::Wrap ? length : 2 * (length - 1 + repeats_edge);
  const int64_t phase = (position % period + period) % period;
  return phase < length ? phase : period - repeats_edge - phase;
}

/// Writes each row of the result at once. `x` is the dense input, and `leads` has the padding
/// before each of its axes.
template <class T>
void pad_rows(const T* source, const Tensor& x, const Dims& leads, Border border, T* target,
              const Dims& shape) {
  const auto shown = [&](int axis, int64_t place) {
    const int64_t position = place - leads[axis];
    const bool inside = position >= 0 && position < x.shape[axis];
    return inside ? position : source_of(position, x.shape[axis], border);
  };
  const int64_t width = shape[-1];
  const int64_t start = std::clamp<int64_t>(leads[-1], 0, width);
  const int64_t stop = std::clamp(leads[-1] + x.shape[-1], start, width);
  Ints margins;
  for (int64_t i = 0; i < start; ++i) margins.push_back(shown(-1, i));
  for (int64_t i = stop; i < width; ++i) margins.push_back(shown(-1, i));
  const Dims rows = shape.slice(0, -1);
  parallel_for(rows.product(), grain_for(width), [&](int64_t row, int64_t end) {
    for (Dims at = unravel(row, rows); row < end; ++row, advance(at, rows)) {
      const T* from = source;
      for (int axis = 0; axis < rows.size(); ++axis)
        from += shown(axis, at[axis]) * x.strides[axis];
      T* to = target + row * width;
      for (int64_t i = 0; i < start; ++i) to[i] = from[margins[i]];
      if (stop > start) std::copy_n(from + start - leads[-1], stop - start, to + start);
      for (int64_t i = stop; i < width; ++i) to[i] = from[margins[start + i - stop]];
    }
  });
}

/// Adds each entry of both margins of one axis to the entry that it shows. Returns the interior.
Tensor fold_margins(const Tensor& padded, int axis, int64_t before, int64_t length, Border border) {
  const Tensor interior = padded.narrow(axis, before, length);
  const auto visit = [&](int64_t start, int64_t count) {
    if (count == 0 || padded.numel() == 0) return;
    require(length > 0, "dimension {} is empty, so it has no values to pad with", axis);
    // Made by the run, since planning must not take memory in proportion to a margin.
    const Tensor sources = empty({count}, DType::Int64);
    step({}, {sources}, [=](const Frame& frame) {
      auto* out = frame.out<int64_t>(sources);
      for (int64_t i = 0; i < count; ++i) out[i] = source_of(start + i - before, length, border);
    });
    Selection::slices(interior, axis, sources)
        .write(padded.narrow(axis, start, count), Combine::Add);
  };
  visit(0, before);
  visit(before + length, padded.shape[axis] - before - length);
  return interior;
}

/// Each amount times `sign`, or zero if that is negative.
Dims positive_part(Dims amounts, int sign = 1) {
  for (int64_t& amount : amounts) amount = std::max<int64_t>(sign * amount, 0);
  return amounts;
}

/// The margins of an entry point that pads `axes` axes of `input`, with `padded` as the result.
Margins checked_margins(const Tensor& input, const Tensor& padded, const Ints& pairs, int axes,
                        Border border) {
  require_rank(input, axes + 1, axes + 2);
  require(std::ssize(pairs) == 2 * axes, "padding must have {} entries, but has {}", 2 * axes,
          pairs.size());
  const Margins margins = margins_from_pairs(pairs);
  Dims shape = input.shape;
  for (int axis = -axes; axis < 0; ++axis) {
    constexpr int64_t kWidest = int64_t{1} << 56;
    const int64_t length = input.shape[axis];
    const int64_t most =
        border == Border::Replicate ? kWidest : length - (border == Border::Reflect ? 1 : 0);
    for (const int64_t amount : {margins.before[axis], margins.after[axis]}) {
      require(amount >= -kWidest && amount <= most,
              "dimension {} of {} has {} entries, so it cannot be padded by {}", axis,
              name_of(input), length, amount);
      shape[axis] += amount;
    }
  }
  require_shape(padded, shape);
  return margins;
}

void store_padded(const Tensor& out, const Tensor& input, const Ints& pairs, int axes,
                  Border border) {
  const Margins margins = checked_margins(input, out, pairs, axes, border);
  store(out, pad_border(input, margins.before, margins.after, border));
}

void store_gradient(const Tensor& out, const Tensor& gradient, const Tensor& input,
                    const Ints& pairs, int axes, Border border) {
  const auto [before, after] = checked_margins(input, gradient, pairs, axes, border);
  store(out, cast(pad_border_backward(gradient, before, after, border), gradient.dtype));
}

}  // namespace

Tensor pad_border(const Tensor& input, const Dims& before, const Dims& after, Border border) {
  const Tensor result = empty(padded_shape(input, before, after), input.dtype);
  if (result.numel() == 0) return result;
  if (before.empty()) return dense(input);
  for (int axis = -before.size(); axis < 0; ++axis) {
    require(input.shape[axis] > 0, "dimension {} is empty, so it has no values to pad with", axis);
  }
  const Tensor x = dense(input);
  const Dims leads = join(Dims::filled(x.rank() - before.size(), 0), before);
  step({x}, {result}, [=](const Frame& frame) {
    visit_bits(x.dtype, [&]<class T>(T) {
      pad_rows(frame.in<T>(x), x, leads, border, frame.out<T>(result), result.shape);
    });
  });
  return result;
}

Tensor pad_border_backward(const Tensor& gradient, const Dims& before, const Dims& after,
                           Border border) {
  Tensor totals = pad(widened(gradient), positive_part(before, -1), positive_part(after, -1));
  for (int axis = -before.size(); axis < 0; ++axis) {
    const int64_t length = gradient.shape[axis] - before[axis] - after[axis];
    totals = fold_margins(totals, axis, positive_part(before)[axis], length, border);
  }
  return totals;
}

#define BORDER_PAD(Name, axes, border)                                                        \
  ACLNN(Name, (In, self), (IntList, padding), (Out, out)) {                                   \
    store_padded(out, self, padding, axes, Border::border);                                   \
  }                                                                                           \
  ACLNN(Name##Backward, (In, gradOutput), (In, self), (IntList, padding), (Out, gradInput)) { \
    store_gradient(gradInput, gradOutput, self, padding, axes, Border::border);               \
  }

BORDER_PAD(ReflectionPad1d, 1, Reflect)
BORDER_PAD(ReflectionPad2d, 2, Reflect)
BORDER_PAD(ReflectionPad3d, 3, Reflect)
BORDER_PAD(ReplicationPad1d, 1, Replicate)
BORDER_PAD(ReplicationPad2d, 2, Replicate)
BORDER_PAD(ReplicationPad3d, 3, Replicate)
BORDER_PAD(CircularPad2d, 2, Wrap)
BORDER_PAD(CircularPad3d, 3, Wrap)

ACLNN(ConstantPadNd, (In, self), (IntList, padding), (Number, value), (Out, out)) {
  const Margins margins = margins_from_pairs(padding);
  store(out, pad(self, margins.before, margins.after, value));
}

}  // namespace uncanny::ops
