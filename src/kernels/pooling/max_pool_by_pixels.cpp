#include <algorithm>

#include "base/integer_math.h"
#include "base/parallel.h"
#include "kernels/pooling/pooling.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/pooling/max_pool_by_pixels.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/lanes-inl.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {
namespace {

/// The inputs of one output that are not padding.
struct Taps {
  Taps(const PoolAxis& axis, int64_t output) : first(output * axis.stride - axis.before) {
    count = axis.kernel;
    if (first >= 0 && first + (count - 1) * axis.dilation < axis.input) return;
    const int64_t skipped = first < 0 ? ceil_div(-first, axis.dilation) : 0;
    first += skipped * axis.dilation;
    count = first < axis.input
                ? std::min(count - skipped, ceil_div(axis.input - first, axis.dilation))
                : 0;
  }

  int64_t first;
  int64_t count;
};

template <class T>
HWY_FLATTEN void pool_row(const MaxPooling& pooling, int64_t channels, const T* image, int64_t y,
                          T* target) {
  const Taps rows(pooling.height, y);
  const int64_t row_step = pooling.height.dilation * pooling.width.input * channels;
  const int64_t column_step = pooling.width.dilation * channels;
  for (int64_t x = 0; x < pooling.width.output; ++x, target += channels) {
    const Taps columns(pooling.width, x);
    const int64_t corner = (rows.first * pooling.width.input + columns.first) * channels;
    for_each_vector(channels, [&](int64_t i, int64_t lanes) HWY_ATTR {
      Floats largest = splat(-kInfinity);
      for (int64_t row = 0; row < rows.count; ++row) {
        for (int64_t column = 0; column < columns.count; ++column) {
          const int64_t place = corner + row * row_step + column * column_step + i;
          largest = maximum(load_lanes(image + place, lanes), largest);
        }
      }
      store_lanes(largest, target + i, lanes);
    });
  }
}

void target_pool_rows(const MaxPooling& pooling, int64_t channels, const void* x, void* y,
                      int64_t begin, int64_t end) {
  const int64_t image_size = pooling.height.input * pooling.width.input * channels;
  visit_storage(pooling.dtype, [&]<class T>(T /*type*/) HWY_ATTR {
    for (int64_t row = begin; row < end; ++row) {
      pool_row(
          pooling, channels, static_cast<const T*>(x) + row / pooling.height.output * image_size,
          row % pooling.height.output, static_cast<T*>(y) + row * pooling.width.output * channels);
    }
  });
}

}  // namespace
}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::kernels {

HWY_EXPORT(target_pool_rows);

void max_pool_by_pixels(const MaxPooling& pooling, int64_t channels, const void* x, void* y) {
  const int64_t cost = pooling.width.input * channels * pooling.height.kernel;
  parallel_for(pooling.planes * pooling.height.output, grain_for(cost),
               [&](int64_t begin, int64_t end) {
                 HWY_DYNAMIC_DISPATCH(target_pool_rows)(pooling, channels, x, y, begin, end);
               });
}

}  // namespace uncanny::kernels
#endif
