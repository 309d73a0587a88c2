// Convolutions whose result has channels innermost.
#pragma once

#include "ops/convolution/geometry.h"

namespace uncanny::ops {

/// Whether each output reads one pixel of the input, with no padding.
bool is_one_tap(const kernels::Convolution& shape);

/// The pixels that a convolution of one tap reads.
Tensor sampled(Tensor input, const Geometry& geometry);

kernels::ImageStrides strides_of(const Tensor& images);

/// An undefined tensor if the options do not allow that layout, or it does not suit the work.
Tensor try_channels_last(const Geometry& geometry, const Expr& input, const Tensor& weight,
                         const ConvolutionOptions& options, const Epilogue& epilogue);

}  // namespace uncanny::ops
