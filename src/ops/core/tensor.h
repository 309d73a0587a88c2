// Tensors as operators see them while planning: a type, a shape and strides, but no address.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/dims.h"
#include "base/dtype.h"
#include "base/error.h"

namespace uncanny::ops {

/// A strided view of one slot of the current plan. The views that it makes cost nothing at run
/// time. Every axis argument may be negative, and is checked.
struct Tensor {
  int slot = -1;
  DType dtype = DType::Float32;
  int64_t offset = 0;  ///< In bytes, from the slot's address.
  Dims shape;
  Dims strides;  ///< In elements. They may be zero or negative.

  /// False for an optional argument that was left out.
  bool defined() const { return slot >= 0; }

  int rank() const { return shape.size(); }
  int64_t numel() const { return shape.product(); }
  int64_t size(int64_t axis) const;
  bool is_contiguous() const;

  /// One entry of `new_shape` may be -1. This alone may copy, when strides cannot express it, so
  /// write through its result only if the tensor is contiguous.
  Tensor reshape(const Dims& new_shape) const;
  Tensor flatten() const { return reshape({numel()}); }

  /// Reshapes to [before, size(axis), after]. A tensor of rank zero counts as one element.
  Tensor around(int64_t axis) const;

  Tensor permute(const Dims& order) const;
  Tensor transpose(int64_t a = -2, int64_t b = -1) const;
  Tensor move_axis(int64_t from, int64_t to) const;

  /// `length` entries along an axis, `step` apart from `start` on.
  Tensor narrow(int64_t axis, int64_t start, int64_t length, int64_t step = 1) const;
  Tensor select(int64_t axis, int64_t index) const;
  Tensor flip(int64_t axis) const;

  Tensor unsqueeze(int64_t axis) const;
  Tensor squeeze(int64_t axis) const;

  /// Replaces an axis by several whose lengths multiply to its own.
  Tensor split_axis(int64_t axis, const Dims& lengths) const;

  /// Broadcasts to a shape.
  Tensor expand(const Dims& new_shape) const;

  /// Sliding windows along an axis; the position within a window becomes the last axis.
  Tensor unfold(int64_t axis, int64_t window, int64_t step) const;

  /// A diagonal of the last two axes: above the main one if `shift` is positive.
  Tensor diagonal(int64_t shift = 0) const;

  /// The same bits as another type. If the sizes differ the last axis, which must be dense, is
  /// scaled.
  Tensor reinterpret(DType new_dtype) const;

  /// A complex tensor's real and imaginary parts, as a last axis of length two.
  Tensor parts() const;
};

using Tensors = std::vector<Tensor>;

/// `a == b` would compare their elements.
bool same_view(const Tensor& a, const Tensor& b);

/// The bytes that a view reaches, [low, high), from its element at position zero.
struct Extent {
  int64_t low = 0;
  int64_t high = 0;
};
Extent extent_of(const Tensor& tensor);

/// The axis counted from the front. As in PyTorch, rank zero accepts the axes 0 and -1.
int64_t wrap_axis(int64_t axis, int64_t rank);

/// Each axis wrapped, and checked to appear once.
Dims wrap_axes(const Dims& axes, int64_t rank);

/// first, first + 1, ..., last - 1.
Dims axis_range(int64_t first, int64_t last);

Dims broadcast_shapes(const Dims& a, const Dims& b);

/// The caller's name for the argument that this is a view of.
std::string_view name_of(const Tensor& tensor);

// Checks whose messages name the argument. A tensor that was left out passes them.
void require_rank(const Tensor& tensor, int least, int most);
inline void require_rank(const Tensor& tensor, int rank) { require_rank(tensor, rank, rank); }
void require_shape(const Tensor& tensor, const Dims& shape);
void require_dtype(const Tensor& tensor, std::initializer_list<DType> allowed);
void require_floating(const Tensor& tensor);
void require_integer(const Tensor& tensor);

/// "DT_FLOAT[2, 3]", with the strides if it is not contiguous.
std::string format_as(const Tensor& tensor);

}  // namespace uncanny::ops

template <>
struct fmt::formatter<uncanny::ops::Tensor> : uncanny::TextFormatter {};
