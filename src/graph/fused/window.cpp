#include "graph/fused/window.h"

#include <algorithm>

#include "base/integer_math.h"
#include "ops/schema/conventions.h"

namespace uncanny::graph {
namespace {

using ops::checked_length;
using ops::ConvolutionOptions;
using ops::PoolWindow;

void share_padding(PoolWindow& window, int axis, int64_t total, std::string_view auto_pad) {
  window.before[axis] = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
  window.after[axis] = total - window.before[axis];
}

}  // namespace

Dims list_per_axis(const Dims& values, std::string_view name, int count, int64_t least) {
  if (values.empty()) return Dims::filled(count, least);
  require(values.size() == count, "{} must have {} values, but is {}", name, count, values);
  for (const int64_t value : values) checked_length(value, name, least);
  return values;
}

int64_t reach_of(const PoolWindow& window, int axis) {
  return (window.kernel[axis] - 1) * window.dilation[axis] + 1;
}

ConvolutionOptions convolution_over(const PoolWindow& window, int64_t groups) {
  return {.stride = window.stride,
          .dilation = window.dilation,
          .padding = window.before,
          .padding_after = window.after,
          .groups = groups};
}

PoolWindow WindowAttributes::over(const Dims& sizes, const Dims& kernel) const {
  const int rank = sizes.size();
  require(rank >= 1 && rank <= 3 && kernel.size() == rank,
          "the kernel {} must match the input's 1 to 3 spatial sizes, which are {}", kernel, sizes);
  for (const int64_t length : kernel) checked_length(length, "a kernel size", 1);
  const bool is_explicit = auto_pad == "NOTSET";
  const Dims amounts = list_per_axis(is_explicit ? pads : Dims{}, "pads", 2 * rank, 0);
  PoolWindow window{.kernel = kernel,
                    .stride = list_per_axis(strides, "strides", rank, 1),
                    .before = amounts.slice(0, rank),
                    .after = amounts.slice(rank),
                    .dilation = list_per_axis(dilations, "dilations", rank, 1),
                    .ceil_mode = is_explicit && ceil_mode};
  for (int i = 0; i < rank && auto_pad.starts_with("SAME"); ++i) {
    const int64_t size = checked_length(sizes[i], "a size");
    const int64_t covered =
        (ceil_div(size, window.stride[i]) - 1) * window.stride[i] + reach_of(window, i);
    share_padding(window, i, std::max<int64_t>(covered - size, 0), auto_pad);
  }
  return window;
}

ConvolutionOptions WindowAttributes::convolution(const Dims& input, const Dims& weights,
                                                 int64_t groups) const {
  return convolution_over(over(input.slice(2), weights.slice(2)), groups);
}

ConvolutionOptions WindowAttributes::transposed_convolution(const Dims& input, const Dims& weights,
                                                            int64_t groups,
                                                            const Dims& output_padding,
                                                            const Dims& output_shape) const {
  PoolWindow window = over(input.slice(2), weights.slice(2));
  Dims extra = list_per_axis(output_padding, "output_padding", window.rank(), 0);
  const Dims wanted = output_shape.slice(-window.rank());
  require(wanted.empty() || wanted.size() == window.rank(), "output_shape cannot be {}", wanted);
  for (int i = 0; i < window.rank() && (!wanted.empty() || auto_pad.starts_with("SAME")); ++i) {
    const int64_t size = checked_length(input[2 + i], "a size");
    const int64_t output =
        wanted.empty() ? size * window.stride[i] : checked_length(wanted[i], "output_shape");
    const int64_t total = (size - 1) * window.stride[i] + extra[i] + reach_of(window, i) - output;
    share_padding(window, i, std::max<int64_t>(total, 0), auto_pad);
    extra[i] += std::max<int64_t>(-total, 0);
  }
  ConvolutionOptions options = convolution_over(window, groups);
  options.transposed = true;
  options.output_padding = extra;
  return options;
}

}  // namespace uncanny::graph
