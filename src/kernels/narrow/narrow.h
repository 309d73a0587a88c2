// Convolutions and products of 8-bit integers, or of bfloat16, that never widen them to floats.
// A product is a 1 x 1 convolution of one row of pixels. They run on the pool.
//
// The shape's `dtype` is the input's, whose channels must be contiguous. Results have channels
// last.
#pragma once

#include <cstdint>

#include "kernels/convolution/convolution.h"
#include "kernels/narrow/tile.h"

namespace uncanny::kernels {

/// The shape of left[rows, depth] * right[depth, columns].
Convolution as_convolution(int64_t rows, int64_t depth, int64_t columns, DType left_type,
                           int64_t left_stride);

/// Whether these functions can take the shape, and fill their vectors.
bool suits_narrow_tile(const Convolution& shape);

/// [filter, channel of its group, tap], with strides in elements.
struct NarrowFilters {
  const void* data = nullptr;
  DType dtype = DType::Int8;
  int64_t filter_stride = 0;
  int64_t channel_stride = 0;
  int64_t tap_stride = 0;
};

/// The words that `pack_narrow_filters` writes.
int64_t packed_narrow_size(const Convolution& shape);

void pack_narrow_filters(const Convolution& shape, const NarrowFilters& filters, Word* packed);

/// A residual connection after an 8-bit result. The two stand for real numbers, whose sum is
/// quantised to the same type again.
struct IntegerAddition {
  const void* addend = nullptr;  ///< Laid out as the result, and of its type. Null for none.
  float addend_step = 1;
  int32_t addend_zero_point = 0;
  bool rectifies = false;  ///< Whether a ReLU follows the sum.
  float step = 1;
  int32_t zero_point = 0;
};

/// What becomes of exact sums. Arrays have a value for each filter, and may be null.
struct IntegerResult {
  void* data = nullptr;
  DType dtype = DType::Int32;  ///< Int32, Float32, Int8 or UInt8.
  const int32_t* bias = nullptr;

  // Unless the result is Int32: real = activation((sum + bias) * scale + shift).
  const float* scales = nullptr;
  const float* shifts = nullptr;
  Activation activation;  ///< A bound.

  // For an 8-bit result: round(real / step) + zero_point, saturated.
  float step = 1;
  int32_t zero_point = 0;
  IntegerAddition addition;
};

/// What is taken from each stored integer before it is multiplied.
struct ZeroPoints {
  int32_t of_input = 0;
  const int32_t* of_filters = nullptr;  ///< Null for zeros.
  DType filter_type = DType::Int8;
};

/// Sums wrap around at 32 bits.
void convolve_integers(const Convolution& shape, const void* input, const Word* packed,
                       const ZeroPoints& zero_points, const IntegerResult& result);

/// Floats hold a sum of this many products of bytes exactly.
inline constexpr int64_t kMostByteProductsInFloats = (1 << 24) / (255 * 255);

bool suits_depthwise_integers(const Convolution& shape);

/// `weights` are [channel, tap], less their zero points.
void convolve_depthwise_integers(const Convolution& shape, const void* input, int32_t zero_point,
                                 const float* weights, const IntegerResult& result);

/// The result has a row for each pixel.
void convolve_bfloat16(const Convolution& shape, const void* input, const Word* packed,
                       const Destination& result);

}  // namespace uncanny::kernels
