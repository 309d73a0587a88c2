#include "kernels/convolution/winograd_magnitudes.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/convolution/winograd_magnitudes.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {
namespace {

/// What a positive number loses when its lowest set bit is cleared.
HWY_INLINE Floats lowest_bit(Floats magnitude) {
  const hn::RebindToUnsigned<FloatTag> words;
  const auto bits = hn::BitCast(words, magnitude);
  const auto cleared = hn::And(bits, hn::Sub(bits, hn::Set(words, 1)));
  return hn::Sub(magnitude, hn::BitCast(kFloats, cleared));
}

void target_add_to_figures(const float* taps, int64_t channels, int64_t width,
                           FilterFigures& figures, float* channel_totals) {
  for (int64_t lane = 0; lane < width; lane += kLanes) {
    Floats largest = load(&figures.largest[lane]);
    Floats zeros = load(&figures.zeros[lane]);
    Floats grid = load(&figures.grid[lane]);
    for (int64_t channel = 0; channel < channels; ++channel) {
      Floats total = splat(0);
      for (int tap = 0; tap < 9; ++tap) {
        const Floats magnitude = hn::Abs(load(taps + (9 * channel + tap) * width + lane));
        const auto is_zero = hn::Eq(magnitude, splat(0));
        float* tap_total = &figures.tap_totals[tap][lane];
        store(hn::Add(load(tap_total), magnitude), tap_total);
        total = hn::Add(total, magnitude);
        largest = hn::Max(largest, magnitude);
        zeros = hn::MaskedAddOr(zeros, is_zero, zeros, splat(1));
        grid = hn::Min(grid, hn::IfThenElse(is_zero, hn::Inf(kFloats), lowest_bit(magnitude)));
      }
      store(total, channel_totals + channel * width + lane);
    }
    store(largest, &figures.largest[lane]);
    store(zeros, &figures.zeros[lane]);
    store(grid, &figures.grid[lane]);
  }
}

/// For channels that lie side by side.
template <class T>
HWY_INLINE float magnitude_of(const T* pixel, int64_t channels, const float* scales) {
  Floats sum = splat(0);
  for_each_vector(channels, [&](int64_t i, int64_t lanes) HWY_ATTR {
    sum = hn::MulAdd(hn::Abs(load_lanes(pixel + i, lanes)), load_lanes(scales + i, lanes), sum);
  });
  const float total = hn::ReduceSum(kFloats, sum);
  return __builtin_isnan(total) ? Activation::kNoBound : total;
}

void target_sum_magnitudes(const Matrix& pixels, int64_t count, int64_t channels,
                           const float* scales, float* target) {
  visit_storage(pixels.dtype, [&]<class T>(T /*type*/) {
    if (pixels.column_stride == 1) {
      for (int64_t i = 0; i < count; ++i) {
        target[i] = magnitude_of(static_cast<const T*>(pixels.data) + i * pixels.row_stride,
                                 channels, scales);
      }
      return;
    }
    for_each_vector(count, [&](int64_t i, int64_t lanes) {
      const T* first = static_cast<const T*>(pixels.data) + i;
      const auto plus_channel = [&](Floats sum, int64_t channel) {
        const Floats values = load_lanes(first + channel * pixels.column_stride, lanes);
        return hn::MulAdd(hn::Abs(values), splat(scales[channel]), sum);
      };
      Floats even = splat(0);
      Floats odd = channels % 2 == 1 ? plus_channel(even, channels - 1) : even;
      for (int64_t channel = 0; channel + 1 < channels; channel += 2) {
        even = plus_channel(even, channel);
        odd = plus_channel(odd, channel + 1);
      }
      const Floats sum = hn::Add(even, odd);
      store_lanes(hn::IfThenElse(hn::IsNaN(sum), hn::Inf(kFloats), sum), target + i, lanes);
    });
  });
}

}  // namespace
}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::kernels {

HWY_EXPORT(target_add_to_figures);
HWY_EXPORT(target_sum_magnitudes);

void FilterFigures::merge(const FilterFigures& other) {
  for (int64_t filter = 0; filter < kMostFilters; ++filter) {
    for (int tap = 0; tap < 9; ++tap) tap_totals[tap][filter] += other.tap_totals[tap][filter];
    largest[filter] = std::max(largest[filter], other.largest[filter]);
    zeros[filter] += other.zeros[filter];
    grid[filter] = std::min(grid[filter], other.grid[filter]);
  }
}

void add_to_figures(const float* taps, int64_t channels, int64_t width, FilterFigures& figures,
                    float* channel_totals) {
  HWY_DYNAMIC_DISPATCH(target_add_to_figures)(taps, channels, width, figures, channel_totals);
}

void sum_magnitudes(const Matrix& pixels, int64_t count, int64_t channels, const float* scales,
                    float* target) {
  HWY_DYNAMIC_DISPATCH(target_sum_magnitudes)(pixels, count, channels, scales, target);
}

}  // namespace uncanny::kernels
#endif
