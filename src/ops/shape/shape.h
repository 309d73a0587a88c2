// Rearrangements and ranges beyond the views of core/tensor.h and the joins of core/assemble.h.
// Slices and flips are views; other results are new and contiguous.
#pragma once

#include <optional>

#include "ops/core/expr.h"

namespace uncanny::ops {

/// start, start + step, and so on: `count` values, computed in 64 bits.
Tensor arange(const Scalar& start, const Scalar& step, int64_t count, DType dtype);

/// Zeroes what lies above a diagonal of the last two axes, or below it.
Tensor tril(const Tensor& input, int64_t diagonal = 0);
Tensor triu(const Tensor& input, int64_t diagonal = 0);

/// As Tensor.fill_diagonal_.
void fill_diagonal(const Tensor& target, const Scalar& value, bool wrap);

Tensor identity_matrix(int64_t rows, int64_t columns, DType dtype);

Tensor flip(Tensor input, const Dims& axes);

/// As torch.roll: with no axes, the elements move as those of a vector.
Tensor roll(const Tensor& input, const Ints& shifts, const Ints& axes);

/// Broadcasts to a shape in which -1 keeps the input's length.
Tensor broadcast_to(const Tensor& input, Dims shape);

/// A permutation and a reshape, in either order.
Tensor permute_and_reshape(const Tensor& input, const Dims& order, const Dims& shape,
                           bool permutes_first);

/// Interleaves `groups` equal runs of axis 1.
Tensor channel_shuffle(const Tensor& input, int64_t groups);

/// Views that cut an axis into these lengths, which must cover it.
Tensors split_axis_into(const Tensor& input, const Ints& lengths, int64_t axis);

/// Tiles the whole tensor. There may be more counts than axes.
Tensor repeat(const Tensor& input, const Dims& counts);

/// Repeats each entry along an axis.
Tensor repeat_interleave(const Tensor& input, int64_t count, int64_t axis);

/// Repeats each entry as often as `repeats` says. The stream faults unless that comes to `total`.
Tensor repeat_each(const Tensor& input, const Tensor& repeats, int64_t axis, int64_t total);

/// How a tensor goes on past its edges.
enum class Border : uint8_t {
  Reflect,    ///< c b | a b c | b a
  Symmetric,  ///< b a | a b c | c b
  Replicate,  ///< a a | a b c | c c
  Wrap,       ///< b c | a b c | a b
};

/// As `pad`, but with the tensor's own values.
Tensor pad_border(const Tensor& input, const Dims& before, const Dims& after, Border border);

/// Its gradient, as a view of a new tensor of the compute type.
Tensor pad_border_backward(const Tensor& gradient, const Dims& before, const Dims& after,
                           Border border);

/// Python's `tensor[begin:end:step]` along one axis. An absent bound is the axis's own end.
Tensor python_slice(Tensor tensor, int64_t axis, std::optional<int64_t> begin,
                    std::optional<int64_t> end, int64_t step);

/// One bit for each entry of a strided slice.
struct SliceMasks {
  int64_t begin, end, ellipsis, new_axis, shrink_axis;
};

/// TensorFlow's strided slice.
Tensor strided_slice(Tensor tensor, const Dims& begin, const Dims& end, const Dims& strides,
                     const SliceMasks& masks);

}  // namespace uncanny::ops
