// Convolution in one to three dimensions, on [batch, channels, spatial...] tensors of any strides
// and type. Results are new, and contiguous unless the options allow channels last.
#pragma once

#include "ops/core/places.h"
#include "ops/matmul/epilogue.h"

namespace uncanny::ops {

/// Each list has a value for each spatial axis, or one for all, or is empty for the default.
struct ConvolutionOptions {
  Dims stride;
  Dims dilation;
  Dims padding;        ///< Before each axis. A transposed convolution crops that much instead.
  Dims padding_after;  ///< By default the same as before.
  int64_t groups = 1;

  /// Weights are [out, in / groups, kernel...], or [in, out / groups, kernel...] if transposed.
  bool transposed = false;
  Dims output_padding;  ///< Lengthens the output of a transposed convolution.

  /// Where Winograd's method applies: tiles of side 2 or 4, 0 for none, or -1 to go by an estimate.
  int winograd_side = -1;

  /// Lets the result have its channels innermost, as in ops/core/layout.h.
  bool channels_last = false;
  Place place;  ///< Where such a result is wanted.
};

/// Checks the shapes, and gives that of the result.
Dims convolution_shape(const Dims& input, const Dims& weight, const ConvolutionOptions& options);

Tensor convolution(const Expr& images, const Tensor& filters, const ConvolutionOptions& options,
                   const Epilogue& epilogue = {});

/// A 1 x 1 convolution. It is left out if its weight is.
struct PointwiseLayer {
  Tensor weight;
  Epilogue epilogue;
};

/// A convolution between two 1 x 1 ones, of which only the last may have a residual. If it is
/// depthwise and large, its input and its output are never stored.
Tensor depthwise_chain(const Tensor& input, const PointwiseLayer& expansion, const Tensor& weight,
                       const ConvolutionOptions& options, const Epilogue& epilogue,
                       const PointwiseLayer& projection);

Tensor convolution_input_gradient(const Tensor& gradient, const Dims& input_shape,
                                  const Tensor& weight, const ConvolutionOptions& options);

Tensor convolution_weight_gradient(const Tensor& gradient, const Tensor& input,
                                   const Dims& weight_shape, const ConvolutionOptions& options);

}  // namespace uncanny::ops
