// A depthwise convolution has no depth for the dot products to use. Its few products are summed
// exactly in floats, between a reader and a finish that keep the tensors in bytes.

#include "kernels/convolution/depthwise.h"
#include "kernels/narrow/finish_integers.h"
#include "kernels/narrow/narrow.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/narrow/depthwise_integers.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {
namespace {

template <class T>
HWY_FLATTEN void centre_as(const T* source, int64_t source_stride, int32_t zero_point,
                           const PixelRun& given) {
  const PixelRun run = given;
  const Floats zero = splat(static_cast<float>(zero_point));
  for (int64_t x = 0; x < run.pixels; ++x) {
    for_each_vector(run.channels, [&](int64_t i, int64_t lanes) HWY_ATTR {
      store(hn::Sub(load_bytes(source + x * source_stride + i, lanes), zero),
            run.target + x * run.stride + i);
    });
  }
}

void target_centre(const Convolution& shape, const void* input, int32_t zero_point,
                   const PixelRun& run) {
  const ImageStrides strides = shape.input_strides();
  const int64_t first =
      run.image * strides.image + run.y * strides.row + run.x * strides.column + run.first_channel;
  if (shape.dtype == DType::Int8) {
    return centre_as(static_cast<const int8_t*>(input) + first, strides.column, zero_point, run);
  }
  centre_as(static_cast<const uint8_t*>(input) + first, strides.column, zero_point, run);
}

}  // namespace
}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::kernels {

HWY_EXPORT(target_centre);

bool suits_depthwise_integers(const Convolution& shape) {
  return shape.is_depthwise() && shape.taps() <= kMostByteProductsInFloats &&
         suits_channels_last(shape);
}

void convolve_depthwise_integers(const Convolution& shape, const void* input, int32_t zero_point,
                                 const float* weights, const IntegerResult& result) {
  const auto read = [&](const PixelRun& run) {
    HWY_DYNAMIC_DISPATCH(target_centre)(shape, input, zero_point, run);
  };
  const auto deliver = [&](const SumsBlock& block) {
    finish_integers({.sums = reinterpret_cast<const Word*>(block.sums),
                     .has_float_sums = true,
                     .sums_stride = block.sums_stride,
                     .rows = block.rows,
                     .columns = block.columns,
                     .offset = block.offset,
                     .stride = block.stride,
                     .first_filter = block.first_column_bias},
                    result);
  };
  convolve_depthwise(shape, weights, {read, deliver});
}

}  // namespace uncanny::kernels
#endif
