// The direct methods for a result with channels innermost.
#pragma once

#include <cstdint>

#include "kernels/convolution/convolution.h"

namespace uncanny::kernels {

/// The floats that `pack_filters` writes. Zero for a depthwise convolution, which needs none.
int64_t packed_filters_size(const Convolution& shape);

void pack_filters(const Convolution& shape, const void* weights, float* packed);

/// A product with a row for each output pixel, read from a padded copy of the input.
void convolve_by_pixels(const Convolution& shape, const void* input, const float* packed,
                        const Destination& output);

}  // namespace uncanny::kernels
