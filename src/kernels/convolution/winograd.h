// Winograd's F(2x2, 3x3) and F(4x4, 3x3), which save 2.25 and 4 times the multiplications of a
// 3x3 convolution. An m x m tile of outputs comes from (m + 2)^2 points, and each point is a matrix
// product: [tiles, input channels] by [input channels, output channels].
//
// The weight gradient never takes this way. Each of its elements reads just one channel of each
// operand, so no guard that sums over channels could keep its zeros and small values right.
#pragma once

#include <cstdint>

#include "kernels/convolution/convolution.h"

namespace uncanny::kernels {

/// The side of the tile that suits this convolution: 2 or 4, or 0 if the direct way is better.
int64_t winograd_side(const Convolution& convolution);

int64_t winograd_weights_size(const Convolution& convolution);

void prepare_winograd_weights(const Convolution& convolution, const void* weights, float* prepared);

/// Whether the weights that were prepared allow the method: see winograd_guard.h.
bool weights_suit_winograd(const Convolution& convolution, const float* prepared);

void convolve_winograd(const Convolution& convolution, const void* input, const void* weights,
                       const float* prepared, const Destination& output);

}  // namespace uncanny::kernels
