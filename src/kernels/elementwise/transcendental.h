// More vectorised loops over blocks of floats.
#pragma once

#include "kernels/elementwise/float_kernels.h"

namespace uncanny::kernels {

struct TranscendentalKernels {
  BlockKernel sin, cos, atan, expm1, log1p, erfinv, hardswish;
  BlockKernel gelu_slope, gelu_tanh_slope, silu_slope;  ///< Derivatives.
};

/// The kernels for the best instruction set that this machine has.
const TranscendentalKernels& transcendental_kernels();

}  // namespace uncanny::kernels
