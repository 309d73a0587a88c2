#pragma once

#include "kernels/convolution/convolution.h"
#include "ops/convolution/convolution.h"

namespace uncanny::ops {

/// The forward convolution that a call stands for. A transposed one is its adjoint, so there the
/// caller's input is the output here.
struct Geometry {
  kernels::Convolution forward;
  Dims result;
};

/// Checks the shapes and the options.
Geometry geometry_of(const Dims& input, const Dims& weight, const ConvolutionOptions& options);

}  // namespace uncanny::ops
