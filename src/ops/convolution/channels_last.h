// Convolutions whose result has channels innermost.
#pragma once

#include "ops/convolution/geometry.h"

namespace uncanny::ops {

/// An undefined tensor if the options do not allow that layout, or it does not suit the work.
Tensor try_channels_last(const Expr& input, const Tensor& weight, const ConvolutionOptions& options,
                         const Epilogue& epilogue);

}  // namespace uncanny::ops
