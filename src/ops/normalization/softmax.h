// Softmax along one axis. Results are new, contiguous and of the input's type.
#pragma once

#include "ops/core/expr.h"

namespace uncanny::ops {

Tensor softmax(const Tensor& x, int64_t axis);
Tensor log_softmax(const Tensor& x, int64_t axis);

/// `y` is the result of the forward function.
Tensor softmax_backward(const Tensor& grad, const Tensor& y, int64_t axis);
Tensor log_softmax_backward(const Tensor& grad, const Tensor& y, int64_t axis);

// These three work along the last axis, and may give the compute type.

/// Of x * scale. It hides the scores that the mask marks or, if `causal`, those above the diagonal.
Tensor masked_softmax(const Tensor& x, const Tensor& mask, double scale, bool causal);
Expr masked_softmax_backward(const Tensor& grad, const Tensor& y, const Tensor& mask, double scale,
                             bool causal);

/// Of x * scale + mask + bias. x is [batch, windows, heads, queries, keys], perhaps with the first
/// two merged. The mask, which may be left out, has one matrix for each window, and the bias one
/// for each head.
Tensor window_softmax(const Tensor& x, const Tensor& window_mask, const Tensor& bias, double scale);

}  // namespace uncanny::ops
