// The direct method for images that are stored a channel at a time.
#pragma once

#include "kernels/convolution/convolution.h"

namespace uncanny::kernels {

void convolve_by_planes(const Convolution& shape, const void* input, const void* weights,
                        const Destination& output);

}  // namespace uncanny::kernels
