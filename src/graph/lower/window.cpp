// Windows, and the pools.

#include "graph/lower/window.h"

#include <algorithm>

#include "base/integer_math.h"
#include "graph/lower/families.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/indexing/indexing.h"
#include "ops/reduction/reduction.h"

namespace uncanny::graph {
namespace {

enum class AutoPad : uint8_t { Explicit, Valid, SameUpper, SameLower };

AutoPad auto_pad_of(const Attributes& attributes) {
  if (attributes.text("auto_pad").empty()) return AutoPad::Explicit;
  return attributes.choice<AutoPad>("auto_pad", {{"NOTSET", AutoPad::Explicit},
                                                 {"VALID", AutoPad::Valid},
                                                 {"SAME_UPPER", AutoPad::SameUpper},
                                                 {"SAME_LOWER", AutoPad::SameLower}});
}

/// A list of `count` values that are at least `least`, which is also the default.
Dims list_of(const Attributes& attributes, std::string_view name, int count, int64_t least) {
  const Dims values = attributes.integers(name);
  if (values.empty()) return Dims::filled(count, least);
  require(values.size() == count, "{} must have {} values, but is {}", name, count, values);
  for (const int64_t value : values) checked_length(value, name, least);
  return values;
}

int64_t reach(const PoolWindow& window, int axis) {
  return (window.kernel[axis] - 1) * window.dilation[axis] + 1;
}

void share_padding(PoolWindow& window, int axis, int64_t total, AutoPad mode) {
  window.before[axis] = mode == AutoPad::SameUpper ? total / 2 : total - total / 2;
  window.after[axis] = total - window.before[axis];
}

ConvolutionOptions options_from(const PoolWindow& window, const Attributes& attributes) {
  ConvolutionOptions options{.stride = window.stride,
                             .dilation = window.dilation,
                             .padding = window.before,
                             .padding_after = window.after,
                             .groups = attributes.integer("group", 1)};
  for (const Algorithm& algorithm : kAlgorithms) {
    if (attributes.text(kAlgorithmHint) == algorithm.name)
      options.winograd_side = algorithm.winograd_side;
  }
  return options;
}

PoolWindow pool_window(const Site& s) {
  return window_of(s.attributes, s.shape(0).slice(2), s.attributes.integers("kernel_shape"));
}

/// Where each plane of [batch, channels, ...] starts, were the tensor flat.
Expr plane_starts(const Dims& shape) {
  const Dims planes = join(shape.slice(0, 2), Dims::filled(shape.size() - 2, 1));
  return iota(planes.product()).reshape(planes) * shape.slice(2).product();
}

/// The column-major position of the element at a row-major one.
Expr column_major(Expr position, const Dims& sizes) {
  Expr result = 0;
  for (int axis = sizes.size() - 1; axis >= 0; --axis) {
    result = result * sizes[axis] + ops::remainder(position, sizes[axis]);
    position = floor_divide(position, sizes[axis]);
  }
  return result;
}

void pool_maximum(Site& s) {
  const MaxPooled pooled = max_pool(s.tensor(0), pool_window(s));
  s.set(0, pooled.values);
  if (!s.wants(1)) return;
  Expr within = cast(pooled.indices, DType::Int64);
  if (s.attributes.flag("storage_order")) within = column_major(within, s.shape(0).slice(2));
  s.set(1, within + plane_starts(s.shape(0)));
}

void pool_average(Site& s) {
  const PoolDivisor divisor{.counts_padding = s.attributes.flag("count_include_pad"),
                            .fixed = s.attributes.integer("divisor_override", 0)};
  s.set(0, average_pool(s.tensor(0), pool_window(s), divisor));
}

void pool_norm(Site& s) {
  const auto p = static_cast<double>(s.attributes.integer("p", 2));
  const Tensor powers = eval(ops::pow(ops::abs(s.expr(0)), p), compute_type(s.dtype(0)));
  s.set(0, cast(ops::pow(average_pool(powers, pool_window(s), {.fixed = 1}), 1 / p), s.dtype(0)));
}

Dims spatial_axes(const Site& s) { return axis_range(2, s.shape(0).size()); }

template <Tensor (*reduce)(const Expr&, const Dims&, Keep)>
void pool_globally(Site& s) {
  s.set(0, cast(reduce(s.expr(0), spatial_axes(s), Keep::Axes), s.dtype(0)));
}

void pool_norm_globally(Site& s) {
  const auto p = static_cast<double>(s.attributes.integer("p", 2));
  s.set(0, cast(vector_norm(s.expr(0), p, spatial_axes(s), Keep::Axes), s.dtype(0)));
}

void unpool(Site& s) {
  const PoolWindow window = pool_window(s);
  const Dims wanted = dims_input(s, 2);
  const Tensor x = s.tensor(0);
  Dims shape = x.shape;
  for (int i = 0; i < window.rank(); ++i) {
    shape[2 + i] = (checked_length(shape[2 + i], "a size") - 1) * window.stride[i] +
                   window.kernel[i] - window.before[i] - window.after[i];
  }
  if (s.has(2)) shape = wanted;
  const Tensor result = zeros(shape, x.dtype);
  scatter_into(result.flatten(), 0, s.tensor(1).flatten(), x.flatten());
  s.set(0, result);
}

/// Adding up patches is a transposed convolution with filters that each pick one tap.
void columns_to_image(Site& s) {
  const Dims sizes = dims_input(s, 1);
  const PoolWindow window = window_of(s.attributes, sizes, dims_input(s, 2));
  const Tensor x = s.tensor(0);
  require_rank(x, 3);
  const int64_t taps = window.kernel.product();
  ConvolutionOptions options = options_from(window, {});
  options.transposed = true;
  Dims patches;
  for (int i = 0; i < window.rank(); ++i) {
    const int64_t slack =
        checked_length(sizes[i], "a size") + window.before[i] + window.after[i] - reach(window, i);
    patches.push_back(floor_div(slack, window.stride[i]) + 1);
    options.output_padding.push_back(slack % window.stride[i]);
  }
  const Dims planes{x.shape[0], x.shape[1] / taps};
  const Tensor filters = eval(iota(taps) == iota(taps).unsqueeze(1), x.dtype);
  const Tensor image = convolution(x.reshape(join({planes.product(), taps}, patches)),
                                   filters.reshape(join({taps, 1}, window.kernel)), options);
  s.set(0, image.reshape(join(planes, sizes)));
}

constexpr Operator kOperators[] = {
    {"AvgPoolV2", "AveragePool", pool_average},
    {"Col2im", "Col2Im", columns_to_image},
    {"GlobalAveragePool", "GlobalAveragePool", pool_globally<mean>},
    {"GlobalLpPool", "GlobalLpPool", pool_norm_globally},
    {"GlobalMaxPool", "GlobalMaxPool", pool_globally<amax>},
    {"LpPool", "LpPool", pool_norm},
    {"MaxPoolV3", "MaxPool", pool_maximum},
    {"MaxUnpool", "MaxUnpool", unpool},
};

}  // namespace

PoolWindow window_of(const Attributes& attributes, const Dims& sizes, const Dims& kernel) {
  const int rank = sizes.size();
  require(rank >= 1 && rank <= 3 && kernel.size() == rank,
          "the kernel {} must match the input's 1 to 3 spatial sizes, which are {}", kernel, sizes);
  for (const int64_t length : kernel) checked_length(length, "a kernel size", 1);
  const AutoPad mode = auto_pad_of(attributes);
  const Dims pads = mode == AutoPad::Explicit ? list_of(attributes, "pads", 2 * rank, 0)
                                              : Dims::filled(2 * rank, 0);
  PoolWindow window{.kernel = kernel,
                    .stride = list_of(attributes, "strides", rank, 1),
                    .before = pads.slice(0, rank),
                    .after = pads.slice(rank),
                    .dilation = list_of(attributes, "dilations", rank, 1),
                    .ceil_mode = mode == AutoPad::Explicit && attributes.flag("ceil_mode")};
  for (int i = 0; i < rank && mode >= AutoPad::SameUpper; ++i) {
    const int64_t size = checked_length(sizes[i], "a size");
    const int64_t covered =
        (ceil_div(size, window.stride[i]) - 1) * window.stride[i] + reach(window, i);
    share_padding(window, i, std::max<int64_t>(covered - size, 0), mode);
  }
  return window;
}

ConvolutionOptions convolution_options(const Attributes& attributes, const Dims& input,
                                       const Dims& weights) {
  return options_from(window_of(attributes, input.slice(2), weights.slice(2)), attributes);
}

ConvolutionOptions transposed_convolution_options(const Attributes& attributes, const Dims& input,
                                                  const Dims& weights) {
  PoolWindow window = window_of(attributes, input.slice(2), weights.slice(2));
  Dims extra = list_of(attributes, "output_padding", window.rank(), 0);
  const AutoPad mode = auto_pad_of(attributes);
  const Dims wanted = Dims(attributes.integers("output_shape")).slice(-window.rank());
  require(wanted.empty() || wanted.size() == window.rank(), "output_shape cannot be {}", wanted);
  for (int i = 0; i < window.rank() && (!wanted.empty() || mode >= AutoPad::SameUpper); ++i) {
    const int64_t size = checked_length(input[2 + i], "a size");
    const int64_t output =
        wanted.empty() ? size * window.stride[i] : checked_length(wanted[i], "output_shape");
    const int64_t total = (size - 1) * window.stride[i] + extra[i] + reach(window, i) - output;
    share_padding(window, i, std::max<int64_t>(total, 0), mode);
    extra[i] += std::max<int64_t>(-total, 0);
  }
  ConvolutionOptions options = options_from(window, attributes);
  options.transposed = true;
  options.output_padding = extra;
  return options;
}

Operators window_operators() { return kOperators; }

}  // namespace uncanny::graph
