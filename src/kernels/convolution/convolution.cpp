// Chooses a convolution's method.

#include "kernels/convolution/convolution.h"

#include "base/scratch.h"
#include "kernels/convolution/by_pixels.h"
#include "kernels/convolution/by_planes.h"
#include "kernels/convolution/depthwise.h"
#include "kernels/convolution/winograd.h"

namespace uncanny::kernels {

int64_t prepared_weights_size(const Convolution& convolution) {
  if (winograd_side(convolution) != 0) return winograd_weights_size(convolution);
  return convolution.channels_last ? packed_filters_size(convolution) : 0;
}

void prepare_weights(const Convolution& convolution, const void* weights, float* prepared) {
  (winograd_side(convolution) != 0 ? prepare_winograd_weights : pack_filters)(convolution, weights,
                                                                              prepared);
}

void convolve(const Convolution& convolution, const void* input, const void* weights,
              const Destination& output, const float* prepared) {
  const Convolution& shape = convolution;
  if (shape.batch * shape.groups * shape.out_channels * shape.output_size() == 0) return;
  const int64_t missing = prepared == nullptr ? prepared_weights_size(shape) : 0;
  const Scratch<float> own(missing);
  if (missing > 0) {
    prepare_weights(shape, weights, own.data());
    prepared = own.data();
  }
  if (winograd_side(shape) != 0) {
    if (weights_suit_winograd(shape, prepared)) {
      return convolve_winograd(shape, input, weights, prepared, output);
    }
    Convolution direct = shape;
    direct.allow_winograd = false;
    return convolve(direct, input, weights, output);
  }
  if (!shape.channels_last) return convolve_by_planes(shape, input, weights, output);
  if (shape.is_depthwise()) return convolve_depthwise(shape, input, weights, output);
  convolve_by_pixels(shape, input, prepared, output);
}

}  // namespace uncanny::kernels
