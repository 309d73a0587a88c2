// How the operator types for pooling state a window.
#pragma once

#include <string_view>

#include "ops/pooling/pool.h"

namespace uncanny::ops {

/// A data_format: NCHW, NHWC, NCDHW or NDHWC. It orders the axes of the tensors, and the entries of
/// the lists that have one for each axis.
class PoolLayout {
 public:
  explicit PoolLayout(std::string_view data_format)
      : rank_(static_cast<int>(data_format.size()) - 2),
        channels_last_(data_format.ends_with('C')) {}

  /// Views a caller's tensor with the pooled axes last. The batch axis may be missing.
  Tensor planes(const Tensor& x) const;
  /// The same for a tensor of which there is only a shape.
  Tensor planes(const Dims& shape, DType dtype) const;
  /// The way back.
  Tensor restored(const Tensor& planes) const;

  /// One value for each pooled axis, from a list that has one for all of them, one for each, or
  /// also entries for the batch and the channels.
  Dims pooled_entries(const Dims& values, std::string_view name) const;

  /// `padding` is VALID for none, SAME for as much as gives an output for each stride, or
  /// CALCULATED for `pads`, which has a pair for each pooled axis in turn.
  PoolWindow window(const Tensor& planes, const Dims& ksize, const Dims& strides,
                    std::string_view padding, const Dims& pads = {}, bool ceil_mode = false,
                    const Dims& dilation = {1}) const;

  /// For the types that take any number of pooled axes under the same data_format.
  PoolLayout with_rank_of(const Dims& shape) const;

  /// The window that covers a whole plane.
  PoolWindow whole(const Tensor& planes) const;

 private:
  int rank_;
  bool channels_last_;
};

/// Stands in for a tensor of which only the shape is used.
Tensor placeholder(const Dims& shape, DType dtype);

/// An adaptive pool's output_size, in which -1 keeps the length of an axis.
Dims adaptive_sizes(const Tensor& x, const Dims& output_size, int rank);

}  // namespace uncanny::ops
