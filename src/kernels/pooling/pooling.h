// The vectorised loops of pooling and resampling, on contiguous arrays and on the pool.
#pragma once

#include <cstdint>

#include "base/dtype.h"

namespace uncanny::kernels {

/// Along one axis, output `o` looks at inputs o * stride - before + k * dilation, for k < kernel.
struct PoolAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t before = 0;
  int64_t dilation = 1;
};

struct MaxPooling {
  DType dtype;
  int64_t planes;
  PoolAxis depth;
  PoolAxis height;
  PoolAxis width;
};

/// Whether `max_pool` takes this: float32 or a half type, a stride of 1 or 2 along the width, rows
/// that are worth a vector, and positions that fit in 32 bits.
bool is_vectorised(const MaxPooling& pooling);

/// `indices` count within a plane. As in PyTorch, the last NaN wins, or else the first of the
/// largest values. A window with no input in it gives minus infinity and -1.
void max_pool(const MaxPooling& pooling, const void* x, void* y, int32_t* indices);

/// The same values, of dense [planes, height, width, channels] images of any of the three types.
void max_pool_by_pixels(const MaxPooling& pooling, int64_t channels, const void* x, void* y);

/// One output as a weighted sum of `count` neighbouring inputs from `first` on.
struct Band {
  int64_t first;
  int64_t count;
  int64_t weights;  ///< Where its weights start in the table's array.
};

/// Maps x[outer, inputs, inner] to y[outer, outputs, inner], with one band per output.
/// There is at least one output.
struct AxisMix {
  int64_t outer;
  int64_t inputs;
  int64_t outputs;
  int64_t inner;
  const Band* bands;
};

/// Each type is float32, float16 or bfloat16. Inputs of weight zero are left out.
void mix_axis(const AxisMix& mix, const float* weights, const void* x, DType x_dtype, void* y,
              DType y_dtype);

void mix_axis(const AxisMix& mix, const double* weights, const double* x, double* y);

}  // namespace uncanny::kernels
