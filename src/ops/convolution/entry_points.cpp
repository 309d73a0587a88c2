// cubeMathType has its effect through the plan's number formats.

#include "ops/aclnn/entry.h"
#include "ops/convolution/convolution.h"

namespace uncanny::ops {
namespace {

/// `padding` may give both ends of each spatial axis in turn.
ConvolutionOptions options_for(const Tensor& weight, const Dims& stride, const Dims& padding,
                               const Dims& dilation, int64_t groups, bool transposed = false,
                               const Dims& output_padding = {}) {
  ConvolutionOptions options{stride, dilation, padding, {}, groups, transposed, output_padding};
  if (padding.size() == 2 * (weight.rank() - 2)) {
    options.padding = {};
    for (int i = 0; i < padding.size(); i += 2) {
      options.padding.push_back(padding[i]);
      options.padding_after.push_back(padding[i + 1]);
    }
  }
  return options;
}

void store_convolution(const Tensor& out, const Tensor& input, const Tensor& weight,
                       const Tensor& bias, const ConvolutionOptions& options) {
  const DType promoted = promote(input.dtype, weight.dtype);
  const bool same_kind = category_of(out.dtype) == category_of(promoted);
  store(out, convolution(input, weight, options,
                         {.bias = bias, .dtype = same_kind ? out.dtype : promoted}));
}

/// Outputs that are left out are not computed.
void store_gradients(const Tensor& gradient, const Tensor& input, const Tensor& weight,
                     const ConvolutionOptions& options, const Tensor& of_input,
                     const Tensor& of_weight, const Tensor& of_bias) {
  require_shape(gradient, convolution_shape(input.shape, weight.shape, options));
  const Tensor upstream = dense(gradient);
  if (of_input.defined()) {
    store(of_input, convolution_input_gradient(upstream, input.shape, weight, options));
  }
  if (of_weight.defined()) {
    store(of_weight, convolution_weight_gradient(upstream, input, weight.shape, options));
  }
  if (of_bias.defined()) store(of_bias, sum(upstream, join({0}, axis_range(2, upstream.rank()))));
}

/// [time, batch, channels] as [batch, channels, time].
Tensor from_time_major(const Tensor& tensor) {
  require_rank(tensor, 3);
  return tensor.permute({1, 2, 0});
}

/// [kernel, in, out] as [out, in, kernel].
Tensor from_kernel_major(const Tensor& weight) {
  require_rank(weight, 3);
  return weight.permute({2, 1, 0});
}

}  // namespace

ACLNN(Convolution, (In, input), (In, weight), (MaybeIn, bias), (DimList, stride),
      (DimList, padding), (DimList, dilation), (bool, transposed), (DimList, outputPadding),
      (int64_t, groups), (Out, output), (int8_t, cubeMathType)) {
  store_convolution(
      output, input, weight, bias,
      options_for(weight, stride, padding, dilation, groups, transposed, outputPadding));
}

ACLNN(ConvolutionBackward, (In, gradOutput), (In, input), (In, weight), (DimList, biasSizes),
      (DimList, stride), (DimList, padding), (DimList, dilation), (bool, transposed),
      (DimList, outputPadding), (int, groups), (BoolList, outputMask), (int8_t, cubeMathType),
      (MaybeOut, gradInput), (MaybeOut, gradWeight), (MaybeOut, gradBias)) {
  require(outputMask.size() == 3, "outputMask must have 3 values, but has {}", outputMask.size());
  const auto wanted = [&](int i, const Tensor& out, const char* name) {
    require(!outputMask[i] || out.defined(), "{} must not be null when outputMask asks for it",
            name);
    return outputMask[i] ? out : Tensor{};
  };
  store_gradients(gradOutput, input, weight,
                  options_for(weight, stride, padding, dilation, groups, transposed, outputPadding),
                  wanted(0, gradInput, "gradInput"), wanted(1, gradWeight, "gradWeight"),
                  wanted(2, gradBias, "gradBias"));
}

ACLNN(ConvDepthwise2d, (In, self), (In, weight), (DimList, kernelSize), (MaybeIn, bias),
      (DimList, stride), (DimList, padding), (DimList, dilation), (Out, out),
      (int8_t, cubeMathType)) {
  require_rank(self, 4);
  require_rank(weight, 4);
  require_shape(weight, join({weight.size(0), 1}, kernelSize));
  store_convolution(out, self, weight, bias,
                    options_for(weight, stride, padding, dilation, self.size(1)));
}

ACLNN(ConvTbc, (In, self), (In, weight), (In, bias), (int64_t, pad), (Out, output),
      (int8_t, cubeMathType)) {
  store_convolution(from_time_major(output), from_time_major(self), from_kernel_major(weight), bias,
                    {.padding = {pad}});
}

ACLNN(ConvTbcBackward, (In, self), (In, input), (In, weight), (In, bias), (int64_t, pad),
      (int8_t, cubeMathType), (Out, gradInput), (Out, gradWeight), (Out, gradBias)) {
  store_gradients(from_time_major(self), from_time_major(input), from_kernel_major(weight),
                  {.padding = {pad}}, from_time_major(gradInput), from_kernel_major(gradWeight),
                  gradBias);
}

}  // namespace uncanny::ops
