// The sliding windows of convolutions and pools, as ONNX's attributes describe them.
#pragma once

#include <string_view>

#include "ops/convolution/convolution.h"
#include "ops/pooling/pool.h"

namespace uncanny::graph {

/// The choices of the attribute auto_pad.
constexpr const char* kAutoPads = "NOTSET VALID SAME_UPPER SAME_LOWER";

/// A list that is empty has the default for each axis.
struct WindowAttributes {
  /// The window over the spatial axes `sizes`.
  ops::PoolWindow over(const Dims& sizes, const Dims& kernel) const;

  ops::ConvolutionOptions convolution(const Dims& input, const Dims& weights, int64_t groups) const;
  ops::ConvolutionOptions transposed_convolution(const Dims& input, const Dims& weights,
                                                 int64_t groups, const Dims& output_padding,
                                                 const Dims& output_shape) const;

  Dims strides;
  Dims dilations;
  Dims pads;  ///< Before each axis, and then after each.
  std::string_view auto_pad = "NOTSET";
  bool ceil_mode = false;
};

/// Checks a list of `count` values that are at least `least`, which is also the default.
Dims list_per_axis(const Dims& values, std::string_view name, int count, int64_t least);

/// How many entries of an axis one window spans.
int64_t reach_of(const ops::PoolWindow& window, int axis);

ops::ConvolutionOptions convolution_over(const ops::PoolWindow& window, int64_t groups);

}  // namespace uncanny::graph
