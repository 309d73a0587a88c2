#include "kernels/spectral/fourier.h"

#include <algorithm>

#include "base/parallel.h"
#include "kernels/matmul/blocking.h"
#include "kernels/matmul/widen.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/spectral/fourier.cpp"
#include <hwy/foreach_target.h>

#include "kernels/spectral/fourier-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {
namespace {

using Signal = Fourier::Signal;

/// Both arrays have a vector for each float of a row. `points` is overwritten.
void transform_lanes(const Fourier& transform, const FourierPlan& plan, float* points,
                     float* results) {
  const int64_t length = transform.length;
  if (transform.signal == Signal::FromReal) {
    for_each_frequency(plan, points, [&](int64_t k, Point value) HWY_ATTR {
      store_point(transform.is_inverse ? conjugate(value) : value, results + k * kPoint);
    });
    return;
  }
  for (int64_t k = transform.inputs(); k < length; ++k) {
    store_point(conjugate(load_point(points + (length - k) * kPoint)), points + k * kPoint);
  }
  if (length > 1) transform_points(plan, 0, length, points);
  for (int64_t k = 0; k < length; ++k) {
    // An inverse transform is a forward one with its results in reverse order.
    const int64_t frequency = transform.is_inverse && k > 0 ? length - k : k;
    const Point value = load_point(points + plan.places[frequency] * kPoint);
    transform.signal == Signal::ToReal ? store(value.real, results + k * kLanes)
                                       : store_point(value, results + k * kPoint);
  }
}

void target_transform_rows(const Fourier& transform, const FourierPlan& plan, int64_t rows,
                           const float* input, float* output) {
  const int64_t taken = transform.inputs() * (transform.signal == Signal::FromReal ? 1 : 2);
  const int64_t given = transform.outputs() * (transform.signal == Signal::ToReal ? 1 : 2);
  const int64_t stride = padded_stride(given);
  const auto transform_groups = [&](int64_t begin, int64_t end) HWY_ATTR {
    const Scratch<float> points(std::max(plan.points * kPoint, stride * kLanes));
    const Scratch<float> results(given * kLanes);
    for (int64_t row = begin * kLanes; row < std::min(end * kLanes, rows); row += kLanes) {
      const int64_t count = std::min(kLanes, rows - row);
      widen(float_rows(input + row * taken, taken).transposed(), taken, count, points.data(),
            kLanes);
      transform_lanes(transform, plan, points.data(), results.data());
      // `widen` would spill past the end of the output.
      widen(float_rows(results.data(), kLanes).transposed(), count, given, points.data(), stride);
      for (int64_t i = 0; i < count; ++i) {
        std::copy_n(&points[i * stride], given, output + (row + i) * given);
      }
    }
  };
  parallel_for(ceil_div(rows, kLanes), grain_for(transform.length * kLanes), transform_groups);
}

}  // namespace
}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::kernels {

HWY_EXPORT(target_transform_rows);

void transform_rows(const Fourier& transform, const FourierPlan& plan, int64_t rows,
                    const float* input, float* output) {
  HWY_DYNAMIC_DISPATCH(target_transform_rows)(transform, plan, rows, input, output);
}

}  // namespace uncanny::kernels
#endif
