#include "kernels/convolution/depthwise_row.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/depthwise_row.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {
namespace {

template <int kVectors>
HWY_INLINE void convolve_strip(const DepthwiseRow& row, int64_t pixel, int64_t channel) {
  Floats sums[kDepthwisePixels][kVectors];
  HWY_UNROLL(8)
  for (auto& of_pixel : sums) {
    HWY_UNROLL(2)
    for (Floats& sum : of_pixel) sum = hn::Zero(kFloats);
  }
  const int64_t step = row.input_step;
  const float* first = row.inputs + pixel * step + channel;
  const float* weights = row.weights + channel;
  for (int64_t tap = 0; tap < row.taps; ++tap, weights += row.weights_stride) {
    const float* inputs = first + row.offsets[tap];
    asm("" : "+r"(inputs));  // Or GCC keeps a pointer for each vector, on the stack.
    HWY_UNROLL(2)
    for (int v = 0; v < kVectors; ++v) {
      const Floats weight = load(weights + v * kLanes);
      HWY_UNROLL(8)
      for (int x = 0; x < kDepthwisePixels; ++x) {
        sums[x][v] = hn::MulAdd(weight, load(inputs + x * step + v * kLanes), sums[x][v]);
      }
    }
  }

  const TileEpilogue& epilogue = row.epilogue;
  const int64_t count = row.pixels - pixel;
  const int64_t stride = row.sums_stride;
  const auto for_each_sum = [&](auto* place, const auto& body) HWY_ATTR {
    place += pixel * stride + channel;
    HWY_UNROLL(8)
    for (int x = 0; x < kDepthwisePixels; ++x, place += stride) {
      if (x >= count) continue;
      HWY_UNROLL(2)
      for (int v = 0; v < kVectors; ++v) body(sums[x][v], place + v * kLanes);
    }
  };
  HWY_UNROLL(2)
  for (int v = 0; v < kVectors; ++v) {
    if (epilogue.column_bias == nullptr) break;
    const Floats bias = load(epilogue.column_bias + channel + v * kLanes);
    HWY_UNROLL(8)
    for (auto& of_pixel : sums) of_pixel[v] = hn::Add(of_pixel[v], bias);
  }
  if (epilogue.addend != nullptr) {
    for_each_sum(epilogue.addend, [](Floats& sum, const float* addend)
                                      HWY_ATTR { sum = hn::Add(sum, load(addend)); });
  }
  const Floats floor = splat(epilogue.floor);
  const Floats ceiling = splat(epilogue.ceiling);
  for_each_sum(row.sums, [&](Floats sum, float* target)
                             HWY_ATTR { store(bounded(sum, floor, ceiling), target); });
}

HWY_FLATTEN void target_convolve_depthwise_row(const DepthwiseRow& row) {
  for (int64_t pixel = 0; pixel < row.pixels; pixel += kDepthwisePixels) {
    int64_t channel = 0;
    for (; channel + 2 * kLanes <= row.channels; channel += 2 * kLanes) {
      convolve_strip<2>(row, pixel, channel);
    }
    if (channel < row.channels) convolve_strip<1>(row, pixel, channel);
  }
}

}  // namespace
}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::kernels {

HWY_EXPORT(target_convolve_depthwise_row);

void convolve_depthwise_row(const DepthwiseRow& row) {
  HWY_DYNAMIC_DISPATCH(target_convolve_depthwise_row)(row);
}

}  // namespace uncanny::kernels
#endif
