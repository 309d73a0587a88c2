// Depthwise convolution with channels innermost, alone or between 1 x 1 convolutions.
#pragma once

#include <cstdint>

#include "base/function_ref.h"
#include "kernels/convolution/convolution.h"
#include "kernels/matmul/finish.h"
#include "kernels/matmul/packed_product.h"

namespace uncanny::kernels {

/// A 1 x 1 convolution that makes a depthwise one's input. Its result is several times the size of
/// its input, so it is computed a row at a time as it is needed, and never leaves the cache.
struct Expansion {
  PackedMatrix filters;
  Epilogue epilogue;  ///< With a bias by column, and no addend.
};

/// A 1 x 1 convolution that takes each row of a depthwise one's result as soon as it is made.
struct Projection {
  PackedMatrix filters;
  Destination result;  ///< Dense, with a bias by column.
};

/// Whether the input of this depthwise convolution is too large to stay in the caches anyway.
bool gains_from_expansion(const Convolution& shape);

/// The same for its output, where the rows of all its channels do fit.
bool gains_from_projection(const Convolution& shape);

/// With an expansion, `input` and the shape's strides are those of the expansion's input. With a
/// projection, `output` has no data and no addend. The values are the same as if the layers ran one
/// after the other.
void convolve_depthwise(const Convolution& shape, const void* input, const void* weights,
                        const Destination& output, const Expansion* expansion = nullptr,
                        const Projection* projection = nullptr);

/// Some channels of a run of the input's pixels, and where they go. Each pixel may be written up to
/// a whole number of vectors.
struct PixelRun {
  int64_t image;
  int64_t y;
  int64_t x;
  int64_t pixels;
  int64_t first_channel;
  int64_t channels;
  float* target;
  int64_t stride;
};

/// For tensors of other types than the floating ones.
struct DepthwiseEnds {
  FunctionRef<void(const PixelRun&)> read;
  FunctionRef<void(const SumsBlock&)> deliver;
};

void convolve_depthwise(const Convolution& shape, const float* weights, const DepthwiseEnds& ends);

}  // namespace uncanny::kernels
