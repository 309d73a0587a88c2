// The types for convolutions and their gradients.
//
// A card takes the order of the axes from the tensors' formats, whatever data_format says, and
// clients that leave it out mean channels first. So that is its default here, unlike in GE.

#include <tuple>

#include "ops/convolution/convolution.h"
#include "ops/core/assemble.h"
#include "ops/matmul/product_type.h"
#include "ops/quantization/integer_products.h"
#include "ops/quantization/quantize.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

Dims spatial_entries(const Dims& values, std::string_view name) {
  require(values.size() >= 3,
          "{} must begin with entries for the batch and the channels, but is {}", name, values);
  return values.slice(2);
}

/// `pads` has a pair for each spatial axis in turn.
ConvolutionOptions options_of(const Dims& strides, const Dims& pads, const Dims& dilations,
                              int64_t groups) {
  ConvolutionOptions options{.stride = spatial_entries(strides, "strides"),
                             .dilation = spatial_entries(dilations, "dilations"),
                             .groups = groups};
  std::tie(options.padding, options.padding_after) = split_pairs(pads.to_ints());
  return options;
}

/// onnxruntime passes ONNX's attribute `group`, and with it ONNX's order of the pads: all that come
/// before, then all that come after.
ConvolutionOptions with_onnx_group(ConvolutionOptions options, const Dims& pads,
                                   std::optional<int64_t> group) {
  if (!group) return options;
  options.groups = *group;
  options.padding = pads.slice(0, pads.size() / 2);
  options.padding_after = pads.slice(pads.size() / 2);
  return options;
}

/// A transposed convolution's output has the sizes that `shape` gives, and torch_npu does not
/// always pass the output_padding that leads to them. That counts only if the sizes are zeros.
ConvolutionOptions transposed_options(ConvolutionOptions options, const Dims& shape,
                                      const Dims& output_padding, const Tensor& x,
                                      const Tensor& filter) {
  options.transposed = true;
  require(shape.size() == x.rank() && options.padding.size() == x.rank() - 2,
          "input_size must have {} entries and pads a pair for each spatial one, but input_size is "
          "{} and there are {} pairs",
          x.rank(), shape, options.padding.size());
  const Dims sizes = spatial_entries(shape, "input_size");
  if (sizes == Dims::filled(sizes.size(), 0)) {
    options.output_padding = spatial_entries(output_padding, "output_padding");
    return options;
  }
  ConvolutionOptions uncropped = options;
  uncropped.padding = uncropped.padding_after = {};
  const Dims whole = convolution_shape(x.shape, filter.shape, uncropped).slice(2);
  for (int axis = 0; axis < sizes.size(); ++axis) {
    const int64_t least = whole[axis] - options.padding[axis] - options.padding_after[axis];
    options.output_padding.push_back(checked_length(sizes[axis], "a size in input_size") - least);
  }
  return options;
}

Tensor convolve(const Tensor& x, const Tensor& filter, const Tensor& bias,
                const ConvolutionOptions& options, std::optional<DType> chosen,
                const kinds::Rules::Value& obey) {
  if (!are_int8(x, filter)) obey({{"input", x}, {"weight", filter}});
  const DType dtype = product_type(x, filter, chosen);
  if (has_integer_sums(x, filter, bias, dtype))
    return integer_convolution({x}, {filter}, options, {.bias = bias});
  return convolution(x, filter, options, {.bias = bias, .dtype = dtype});
}

/// torch_npu takes a transposed convolution's gradients with the plain types. An output_padding of
/// a stride or more, which needs a larger dilation, gives those windows at the end of an axis that
/// match no input. This is how many of them `given` leaves out of `whole` on each spatial axis, or
/// nothing if that is not how the two differ.
std::optional<Dims> windows_left_out(const Dims& whole, const Dims& given,
                                     const ConvolutionOptions& options) {
  const int rank = whole.size() - 2;
  if (given == whole || given.size() != whole.size() || options.stride.size() != rank ||
      options.dilation.size() != rank) {
    return std::nullopt;
  }
  Dims counts;
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t count = whole[2 + axis] - given[2 + axis];
    if (count < 0 || count > (options.dilation[axis] - 1) / options.stride[axis]) {
      return std::nullopt;
    }
    counts.push_back(count);
  }
  return counts;
}

/// Both a TypedOut and a ShapedOut.
struct DescribedOut : kinds::Out {
  using Value = std::optional<TensorType>;
  static Value decode(OpCall& call, const char* name) {
    return call.output_type(call.output_position(name));
  }
};

Tensor convolve_for(const std::optional<TensorType>& output, const Tensor& x, const Tensor& filter,
                    const Tensor& bias, const ConvolutionOptions& options,
                    const kinds::Rules::Value& obey) {
  if (!output) return convolve(x, filter, bias, options, std::nullopt, obey);
  Tensor y = convolve(x, filter, bias, options, output->dtype, obey);
  if (windows_left_out(y.shape, output->shape, options)) {
    for (int axis = 2; axis < y.rank(); ++axis) y = y.narrow(axis, 0, output->shape[axis]);
  }
  return y;
}

Tensor filter_gradient(Tensor gradient, const Tensor& x, const Dims& filter_shape,
                       const ConvolutionOptions& options) {
  const Dims whole = convolution_shape(x.shape, filter_shape, options);
  if (const auto counts = windows_left_out(whole, gradient.shape, options)) {
    gradient = pad(gradient, Dims::filled(counts->size(), 0), *counts);
  }
  return convolution_weight_gradient(gradient, x, filter_shape, options);
}

/// A depthwise filter is [multiplier, channels, height, width]. This is the shape of the same
/// filter with a group for each channel.
Dims grouped_shape(const Dims& shape) {
  require(shape.size() == 4, "the filter must have 4 dimensions, but has shape {}", shape);
  return {checked_length(shape[0], "the multiplier") * checked_length(shape[1], "the channels"), 1,
          shape[2], shape[3]};
}

Tensor grouped_filter(const Tensor& filter) {
  const Dims shape = grouped_shape(filter.shape);
  return filter.transpose(0, 1).reshape(shape);
}

int64_t channels_of(const Dims& shape) {
  require(shape.size() == 4, "the input must have 4 dimensions, but has shape {}", shape);
  return shape[1];
}

/// Refuses a shape that no tensor could have.
Dims checked_shape(const Dims& shape, std::string_view name) {
  for (const int64_t length : shape) checked_length(length, name);
  return shape;
}

}  // namespace

// The last four attributes are onnxruntime's. It has already applied auto_pad to the pads.

OP_TYPE(Conv2D, (In, x), (In, filter), (Maybe<In>, bias), (Fixed<In>, offset_w), (DescribedOut, y),
        (DimList, strides), (DimList, pads), (DimList, dilations, {1, 1, 1, 1}), (Int, groups, 1),
        (Fixed<Text>, data_format, "NCHW"), (Fixed<Int>, offset_x, 0), (Maybe<Int>, group),
        (Ignored<Text>, auto_pad), (Ignored<Int>, dim_size), (Ignored<Flag>, trans_2d), (Cube),
        (ExactFrom, bias), (Rules, obey, "Convolution")) {
  const ConvolutionOptions options = options_of(strides, pads, dilations, groups);
  return convolve_for(y, x, filter, bias, with_onnx_group(options, pads, group), obey);
}

OP_TYPE(Conv3D, (In, x), (In, filter), (Maybe<In>, bias), (Fixed<In>, offset_w), (DescribedOut, y),
        (DimList, strides), (DimList, pads), (DimList, dilations, {1, 1, 1, 1, 1}),
        (Int, groups, 1), (Fixed<Text>, data_format, "NCDHW"), (Fixed<Int>, offset_x, 0),
        (Maybe<Int>, group), (Ignored<Text>, auto_pad), (Ignored<Int>, dim_size),
        (Ignored<Flag>, trans_2d), (Cube), (ExactFrom, bias), (Rules, obey, "Convolution")) {
  const ConvolutionOptions options = options_of(strides, pads, dilations, groups);
  return convolve_for(y, x, filter, bias, with_onnx_group(options, pads, group), obey);
}

OP_TYPE(Conv2DTranspose, (DimsIn, input_size), (In, x), (In, filter), (Maybe<In>, bias),
        (Fixed<In>, offset_w), (TypedOut, y), (DimList, strides), (DimList, pads),
        (DimList, dilations, {1, 1, 1, 1}), (Int, groups, 1), (Fixed<Text>, data_format, "NCHW"),
        (DimList, output_padding, {0, 0, 0, 0}), (Fixed<Int>, offset_x, 0), (Cube),
        (ExactFrom, bias), (Rules, obey, "Convolution")) {
  const ConvolutionOptions options = transposed_options(
      options_of(strides, pads, dilations, groups), input_size, output_padding, x, filter);
  return convolve(x, filter, bias, options, y, obey);
}

OP_TYPE(Conv3DTranspose, (DimsIn, input_size), (In, x), (In, filter), (Maybe<In>, bias),
        (Fixed<In>, offset_w), (TypedOut, y), (DimList, strides), (DimList, pads),
        (DimList, dilations, {1, 1, 1, 1, 1}), (Int, groups, 1),
        (Fixed<Text>, data_format, "NCDHW"), (DimList, output_padding, {0, 0, 0, 0, 0}),
        (Fixed<Int>, offset_x, 0), (Cube), (ExactFrom, bias), (Rules, obey, "Convolution")) {
  const ConvolutionOptions options = transposed_options(
      options_of(strides, pads, dilations, groups), input_size, output_padding, x, filter);
  return convolve(x, filter, bias, options, y, obey);
}

OP_TYPE(Conv2DBackpropInput, (DimsIn, input_size), (In, filter), (In, out_backprop), (Out, y),
        (DimList, strides), (DimList, pads), (DimList, dilations, {1, 1, 1, 1}), (Int, groups, 1),
        (Fixed<Text>, data_format, "NCHW"), (Cube),
        (Like, ConvolutionBackward, "_ weight gradOutput")) {
  return convolution_input_gradient(out_backprop, checked_shape(input_size, "a size in input_size"),
                                    filter, options_of(strides, pads, dilations, groups));
}

OP_TYPE(Conv2DBackpropInputD, (In, filter), (In, out_backprop), (Out, y), (DimList, input_size),
        (DimList, strides), (DimList, pads), (DimList, dilations, {1, 1, 1, 1}), (Int, groups, 1),
        (Fixed<Text>, data_format, "NCHW"), (Cube),
        (Like, ConvolutionBackward, "weight gradOutput")) {
  return convolution_input_gradient(out_backprop, checked_shape(input_size, "a size in input_size"),
                                    filter, options_of(strides, pads, dilations, groups));
}

OP_TYPE(Conv3DBackpropInput, (DimsIn, input_size), (In, filter), (In, out_backprop), (Out, y),
        (DimList, strides), (DimList, pads), (DimList, dilations, {1, 1, 1, 1, 1}),
        (Int, groups, 1), (Fixed<Text>, data_format, "NCDHW"), (Cube),
        (Like, ConvolutionBackward, "_ weight gradOutput")) {
  return convolution_input_gradient(out_backprop, checked_shape(input_size, "a size in input_size"),
                                    filter, options_of(strides, pads, dilations, groups));
}

OP_TYPE(Conv2DBackpropFilter, (In, x), (DimsIn, filter_size), (In, out_backprop), (Out, y),
        (DimList, strides), (DimList, pads), (DimList, dilations, {1, 1, 1, 1}), (Int, groups, 1),
        (Fixed<Text>, data_format, "NCHW"), (Cube),
        (Like, ConvolutionBackward, "input _ gradOutput")) {
  return filter_gradient(out_backprop, x, checked_shape(filter_size, "a size in filter_size"),
                         options_of(strides, pads, dilations, groups));
}

OP_TYPE(Conv2DBackpropFilterD, (In, x), (In, out_backprop), (Out, y), (DimList, filter_size),
        (DimList, strides), (DimList, pads), (DimList, dilations, {1, 1, 1, 1}), (Int, groups, 1),
        (Fixed<Text>, data_format, "NCHW"), (Cube),
        (Like, ConvolutionBackward, "input gradOutput")) {
  return filter_gradient(out_backprop, x, checked_shape(filter_size, "a size in filter_size"),
                         options_of(strides, pads, dilations, groups));
}

OP_TYPE(Conv3DBackpropFilter, (In, x), (DimsIn, filter_size), (In, out_backprop), (Out, y),
        (DimList, strides), (DimList, pads), (DimList, dilations, {1, 1, 1, 1, 1}),
        (Int, groups, 1), (Fixed<Text>, data_format, "NCDHW"), (Cube),
        (Like, ConvolutionBackward, "input _ gradOutput")) {
  return filter_gradient(out_backprop, x, checked_shape(filter_size, "a size in filter_size"),
                         options_of(strides, pads, dilations, groups));
}

OP_TYPE(DepthwiseConv2D, (In, x), (In, filter), (Maybe<In>, bias), (Fixed<In>, offset_w),
        (TypedOut, y), (DimList, strides), (DimList, dilations, {1, 1, 1, 1}), (DimList, pads),
        (Fixed<Text>, data_format, "NCHW"), (Fixed<Int>, offset_x, 0), (Cube), (ExactFrom, bias),
        (Rules, obey, "Convolution")) {
  return convolve(x, grouped_filter(filter), bias,
                  options_of(strides, pads, dilations, channels_of(x.shape)), y, obey);
}

OP_TYPE(DepthwiseConv2DBackpropInput, (DimsIn, input_size), (In, filter), (In, out_backprop),
        (Out, input_grad), (DimList, strides), (DimList, dilations, {1, 1, 1, 1}), (DimList, pads),
        (Fixed<Text>, data_format, "NCHW"), (Cube),
        (Like, ConvolutionBackward, "_ weight gradOutput")) {
  return convolution_input_gradient(out_backprop, checked_shape(input_size, "a size in input_size"),
                                    grouped_filter(filter),
                                    options_of(strides, pads, dilations, channels_of(input_size)));
}

OP_TYPE(DepthwiseConv2DBackpropFilter, (In, input), (DimsIn, filter_size), (In, out_backprop),
        (Out, filter_grad), (DimList, strides), (DimList, dilations, {1, 1, 1, 1}), (DimList, pads),
        (Fixed<Text>, data_format, "NCHW"), (Cube),
        (Like, ConvolutionBackward, "input _ gradOutput")) {
  const Tensor grouped =
      convolution_weight_gradient(out_backprop, input, grouped_shape(filter_size),
                                  options_of(strides, pads, dilations, channels_of(input.shape)));
  return grouped.reshape(filter_size.with(0, filter_size[1]).with(1, filter_size[0]))
      .transpose(0, 1);
}

/// (x * filter + bias) * scale, with exact sums, and a bias and a scale for each output channel.
OP_TYPE(QuantConv2D, (In, x), (In, filter), (In, scale), (Maybe<In>, bias), (Fixed<In>, offset),
        (Out, y), (ElementType, dtype), (DimList, strides), (DimList, pads),
        (DimList, dilations, {1, 1, 1, 1}), (Int, groups, 1), (Fixed<Text>, data_format, "NCHW"),
        (Fixed<Int>, offset_x, 0), (Fixed<Text>, round_mode, "rint"), (Cube), (ExactFrom, scale)) {
  require_dtype(x, {DType::Int8});
  require_dtype(filter, {DType::Int8});
  require_dtype(scale, {DType::Float32, DType::Int64, DType::UInt64});
  require_dtype(bias, {DType::Int32});
  require(is_floating(dtype), "dtype must be a floating type, but is {}", dtype);
  const Tensor sums = integer_convolution(
      {x}, {filter}, options_of(strides, pads, dilations, groups), {.bias = bias});
  const Tensor factors = along(scale_values(dense(scale)), 1, sums.rank());
  return cast(retype(sums, DType::Float32) * factors.expand(sums.shape), dtype);
}

}  // namespace uncanny::ops
