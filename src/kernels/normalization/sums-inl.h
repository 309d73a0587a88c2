// Sums over runs of elements, and the loops that softmax and the normalisations share.

#if defined(UNCANNY_KERNELS_NORMALIZATION_SUMS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_KERNELS_NORMALIZATION_SUMS_INL_H
#undef UNCANNY_KERNELS_NORMALIZATION_SUMS_INL_H
#else
#define UNCANNY_KERNELS_NORMALIZATION_SUMS_INL_H
#endif

#include <cmath>

#include "base/parallel.h"
#include "kernels/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {

/// Elements that share their statistics: `count` runs of `length`, `stride` apart.
struct Runs {
  int64_t length;
  int64_t count = 1;
  int64_t stride = 0;
};

/// As `for_each_vector`, for a body that may see elements twice. The last vector then overlaps the
/// one before it, which is much faster than a masked store.
template <class Body>
HWY_INLINE HWY_FLATTEN void cover(int64_t count, const Body& body) {
  if (count < kLanes) return body(0, count);
  for (int64_t i = 0; i < count - kLanes; i += kLanes) body(i, kLanes);
  body(count - kLanes, kLanes);
}

struct Terms {
  Floats first;
  Floats second;
};

struct Totals {
  double first = 0;
  double second = 0;
};

/// Adds up `terms(i, lanes)` over all vectors of the runs. An unused second sum is optimised away.
template <class Function>
HWY_INLINE HWY_FLATTEN Totals add_up(const Runs& runs, const Function& terms) {
  constexpr int64_t kBlock = 128 * kLanes;
  Totals totals;
  Terms sums{splat(0), splat(0)};
  int64_t pending = 0;
  for (int64_t run = 0; run < runs.count; ++run) {
    const int64_t run_end = run * runs.stride + runs.length;
    for (int64_t i = run * runs.stride; i < run_end;) {
      const int64_t end = HWY_MIN(i + kBlock, run_end);
      pending += end - i;
      for (; i + 2 * kLanes <= end; i += 2 * kLanes) {
        const Terms a = terms(i, kLanes);
        const Terms b = terms(i + kLanes, kLanes);
        sums.first = hn::Add(sums.first, hn::Add(a.first, b.first));
        sums.second = hn::Add(sums.second, hn::Add(a.second, b.second));
      }
      for (; i < end; i += kLanes) {
        const int64_t lanes = HWY_MIN(end - i, kLanes);
        const auto present = hn::FirstN(kFloats, lanes);
        const Terms a = terms(i, lanes);
        sums.first = hn::Add(sums.first, hn::IfThenElseZero(present, a.first));
        sums.second = hn::Add(sums.second, hn::IfThenElseZero(present, a.second));
      }
      if (pending < kBlock && run + 1 < runs.count) continue;
      totals.first += hn::ReduceSum(kFloats, sums.first);
      totals.second += hn::ReduceSum(kFloats, sums.second);
      sums = {splat(0), splat(0)};
      pending = 0;
    }
  }
  return totals;
}

template <class T>
HWY_NOINLINE double sum_of(const Runs& runs, const T* x) {
  return add_up(runs, [=](int64_t i, int64_t lanes)
                          HWY_ATTR { return Terms{load_lanes(x + i, lanes), splat(0)}; })
      .first;
}

/// The sums of x - centre and of its square.
template <class T>
HWY_NOINLINE Totals deviations(const Runs& runs, const T* x, float centre) {
  const auto scaled_by = [&](auto scale) HWY_ATTR {
    return add_up(runs, [=](int64_t i, int64_t lanes) HWY_ATTR {
      const Floats deviation = scale(hn::Sub(load_lanes(x + i, lanes), splat(centre)));
      return Terms{deviation, hn::Mul(deviation, deviation)};
    });
  };
  const Totals plain = scaled_by([](Floats value) HWY_ATTR { return value; });
  if (!std::isinf(plain.second)) return plain;
  // Squares overflow from 2e19, and would normalise the whole row to zero.
  constexpr double kShrink = 0x1p-72;
  const Totals shrunk =
      scaled_by([](Floats value) HWY_ATTR { return hn::Mul(value, splat(kShrink)); });
  return {shrunk.first / kShrink, shrunk.second / kShrink / kShrink};
}

/// The sums of dy and of dy * (x - centre).
template <class T>
HWY_NOINLINE Totals gradient_sums(const Runs& runs, const T* dy, const T* x, float centre) {
  return add_up(runs, [=](int64_t i, int64_t lanes) HWY_ATTR {
    const Floats gradient = load_lanes(dy + i, lanes);
    return Terms{gradient, hn::Mul(gradient, hn::Sub(load_lanes(x + i, lanes), splat(centre)))};
  });
}

struct Moments {
  double mean;
  double variance;
};

/// Two passes, of which the second also mends the rounding error of the first.
template <class T>
Moments moments_of(const Runs& runs, const T* x) {
  const double share = 1 / static_cast<double>(runs.count * runs.length);
  const auto centre = static_cast<float>(sum_of(runs, x) * share);
  const Totals totals = deviations(runs, x, centre);
  const double error = std::isfinite(centre) ? totals.first * share : 0;
  const double variance = totals.second * share - error * error;
  return {centre + error, variance < 0 ? 0 : variance};
}

template <class T>
const T* at(const void* data, int64_t offset) {
  return static_cast<const T*>(data) + offset;
}

template <class T>
T* at(void* data, int64_t offset) {
  return static_cast<T*>(data) + offset;
}

/// Calls `body(T{}, first, last)` on ranges of items that hold `size` elements each.
template <class Body>
void in_parallel(DType dtype, int64_t count, int64_t size, const Body& body) {
  parallel_for(count, grain_for(size), [&](int64_t first, int64_t last) HWY_ATTR {
    visit_storage(dtype, [&](auto type) HWY_ATTR { body(type, first, last); });
  });
}

}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
