#include "ops/convolution/geometry.h"

#include <algorithm>

#include "base/settings.h"

namespace uncanny::ops {
namespace {

/// Keeps the arithmetic on positions far from overflow.
constexpr int64_t kLargestOption = (int64_t{1} << 31) - 1;

Dims per_axis(const Dims& values, const char* name, const Dims& fallback, int64_t least) {
  const int rank = fallback.size();
  require(values.size() <= 1 || values.size() == rank,
          "{} must have one value for each of {} spatial dimensions, but is {}", name, rank,
          values);
  for (const int64_t value : values) {
    require(value >= least && value <= kLargestOption, "{} must be in [{}, {}], but is {}", name,
            least, kLargestOption, values);
  }
  if (values.empty()) return fallback;
  return values.size() == rank ? values : Dims::filled(rank, values[0]);
}

void require_channels(const Dims& input, const Dims& weight, const ConvolutionOptions& options) {
  require(input.size() >= 3 && input.size() <= 5,
          "input must have 3 to 5 dimensions, but has shape {}", input);
  require(weight.size() == input.size(),
          "weight must have as many dimensions as the input {}, but has shape {}", input, weight);
  require(
      options.groups >= 1 && options.groups <= kLargestOption && weight[0] % options.groups == 0,
      "groups must be positive and divide the first size of the weight {}, but is {}", weight,
      options.groups);
  const int64_t channels = options.transposed ? weight[0] : weight[1] * options.groups;
  require(input[1] == channels,
          "input must have {} channels for a weight of shape {} in {} groups, but has shape {}",
          channels, weight, options.groups, input);
}

}  // namespace

Geometry geometry_of(const Dims& input, const Dims& weight, const ConvolutionOptions& options) {
  static const bool allow_winograd = flag_setting("UNCANNY_WINOGRAD").value_or(true);
  require_channels(input, weight, options);
  const int rank = input.size() - 2;
  const Dims none = Dims::filled(rank, 0);
  const Dims stride = per_axis(options.stride, "stride", Dims::filled(rank, 1), 1);
  const Dims dilation = per_axis(options.dilation, "dilation", Dims::filled(rank, 1), 1);
  const Dims before = per_axis(options.padding, "padding", none, 0);
  const Dims after = per_axis(options.padding_after, "padding", before, 0);
  const Dims extra =
      options.transposed ? per_axis(options.output_padding, "outputPadding", none, 0) : none;

  Geometry geometry{{.batch = input[0],
                     .groups = options.groups,
                     .in_channels = weight[1],
                     .out_channels = weight[0] / options.groups,
                     .allow_winograd = allow_winograd,
                     .forced_winograd_side = options.winograd_side},
                    {input[0], options.transposed ? weight[1] * options.groups : weight[0]}};
  for (int i = 0; i < rank; ++i) {
    const int64_t given = input[2 + i];
    const int64_t kernel = weight[2 + i];
    require(
        kernel >= 1 && kernel <= kLargestOption && given <= kLargestOption,
        "kernel sizes must be in [1, {0}] and input sizes at most {0}, but the weight has shape "
        "{1} and the input {2}",
        kLargestOption, weight, input);
    const int64_t window = (kernel - 1) * dilation[i] + 1;
    const int64_t padding = before[i] + after[i];
    int64_t size = 0;
    if (options.transposed) {
      require(extra[i] < std::max(stride[i], dilation[i]),
              "outputPadding must be less than the stride {} or the dilation {}, but is {}", stride,
              dilation, extra);
      size = (given - 1) * stride[i] + window + extra[i] - padding;
      require(size >= 1, "the padding {} leaves no output from an input of shape {}", before,
              input);
    } else {
      require(given + padding >= window,
              "the padded input must be at least as long as the kernel's reach of {} in dimension "
              "{}, but is {} long",
              window, 2 + i, given + padding);
      size = (given + padding - window) / stride[i] + 1;
    }
    geometry.result.push_back(size);
    geometry.forward.axes[3 - rank + i] = {options.transposed ? size : given,
                                           options.transposed ? given : size,
                                           kernel,
                                           stride[i],
                                           dilation[i],
                                           before[i]};
  }
  return geometry;
}

}  // namespace uncanny::ops
