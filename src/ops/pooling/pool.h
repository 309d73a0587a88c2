// Pooling over the last one to three axes of a tensor. What the other axes hold is a plane.
#pragma once

#include "ops/core/tensor.h"

namespace uncanny::ops {

/// Each list has one entry per pooled axis.
struct PoolWindow {
  Dims kernel;
  Dims stride;
  Dims before;  ///< Padding.
  Dims after;
  Dims dilation;
  bool ceil_mode = false;

  int rank() const { return kernel.size(); }

  /// Checks the window against x, and gives the lengths of the pooled axes of the result.
  Dims output_sizes(const Tensor& x) const;
};

/// A window as PyTorch states it: one value stands for all axes, no stride for the kernel's size,
/// and the padding is the same on both sides and at most half the kernel.
PoolWindow symmetric_window(int rank, const Dims& kernel, const Dims& stride, const Dims& padding,
                            const Dims& dilation, bool ceil_mode);

struct MaxPooled {
  Tensor values;
  Tensor indices;  ///< Row-major positions within a plane, as Int32 or Int64.
};

MaxPooled max_pool(const Tensor& x, const PoolWindow& window);
MaxPooled adaptive_max_pool(const Tensor& x, const Dims& sizes);

/// Without the indices. It keeps channels last.
Tensor max_pool_values(const Tensor& x, const PoolWindow& window);

/// `sizes` are the lengths of the pooled axes of the input.
Tensor max_pool_backward(const Tensor& grad, const Tensor& indices, const Dims& sizes);

/// Puts each value at its index in planes of `sizes` that are otherwise zero.
Tensor max_unpool(const Tensor& x, const Tensor& indices, const Dims& sizes);

/// What the sum of a window is divided by.
struct PoolDivisor {
  bool counts_padding = true;
  int64_t fixed = 0;  ///< Replaces the count, unless it is zero.
};

Tensor average_pool(const Tensor& x, const PoolWindow& window, const PoolDivisor& divisor);
Tensor adaptive_average_pool(const Tensor& x, const Dims& sizes);

/// Of `x` these use only the shape.
Tensor average_pool_backward(const Tensor& grad, const Tensor& x, const PoolWindow& window,
                             const PoolDivisor& divisor);
Tensor adaptive_average_pool_backward(const Tensor& grad, const Tensor& x, int rank);

}  // namespace uncanny::ops
