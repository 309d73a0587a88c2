// Activations in which one half of a tensor gates the other.
#pragma once

#include "ops/core/expr.h"

namespace uncanny::ops {

struct Halves {
  Tensor first;
  Tensor second;
};

/// Views of the two halves of an axis, whose length must be even.
Halves halves_of(const Tensor& x, int64_t axis);

/// silu(first half) * second half.
Expr swiglu(const Tensor& x, int64_t axis);

Tensor swiglu_gradient(const Tensor& grad, const Tensor& x, int64_t axis);

struct GeluGated {
  Expr product;
  Tensor activated;  ///< The half that went through GELU, in the compute type.
};

/// `approximate` is 0 for the exact GELU, and 1 for its form with tanh.
GeluGated geglu(const Tensor& x, int64_t axis, int64_t approximate, bool activate_left);

struct SwigluClipping {
  double alpha;  ///< Scales the gate within the sigmoid.
  double limit;
  double bias;  ///< Added to the other half.
  bool is_interleaved;
};

/// The form of gpt-oss. If `group_sizes` is given, rows past those that it counts are zero.
Tensor clipped_swiglu(const Tensor& x, const Tensor& group_sizes, int64_t axis,
                      const SwigluClipping& clipping);

}  // namespace uncanny::ops
