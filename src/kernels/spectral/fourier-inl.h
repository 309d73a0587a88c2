// The fast Fourier transform of one frame in each lane, in place. A complex point is two vectors.

#if defined(UNCANNY_KERNELS_SPECTRAL_FOURIER_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_KERNELS_SPECTRAL_FOURIER_INL_H
#undef UNCANNY_KERNELS_SPECTRAL_FOURIER_INL_H
#else
#define UNCANNY_KERNELS_SPECTRAL_FOURIER_INL_H
#endif

#include "base/scratch.h"
#include "kernels/simd/storage-inl.h"
#include "kernels/spectral/fourier.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {

/// The floats of a point.
inline constexpr int64_t kPoint = 2 * kLanes;

struct Point {
  Floats real;
  Floats imaginary;
};

HWY_INLINE Point load_point(const float* source) { return {load(source), load(source + kLanes)}; }

HWY_INLINE void store_point(Point point, float* target) {
  store(point.real, target);
  store(point.imaginary, target + kLanes);
}

HWY_INLINE Point operator+(Point a, Point b) {
  return {hn::Add(a.real, b.real), hn::Add(a.imaginary, b.imaginary)};
}

HWY_INLINE Point operator-(Point a, Point b) {
  return {hn::Sub(a.real, b.real), hn::Sub(a.imaginary, b.imaginary)};
}

HWY_INLINE Point operator*(Point a, std::complex<float> b) {
  const Floats real = splat(b.real());
  const Floats imaginary = splat(b.imag());
  return {hn::NegMulAdd(a.imaginary, imaginary, hn::Mul(a.real, real)),
          hn::MulAdd(a.real, imaginary, hn::Mul(a.imaginary, real))};
}

HWY_INLINE Point add_scaled(Point sum, Point a, float factor) {
  return {hn::MulAdd(a.real, splat(factor), sum.real),
          hn::MulAdd(a.imaginary, splat(factor), sum.imaginary)};
}

HWY_INLINE Point times_i(Point a) { return {hn::Neg(a.imaginary), a.real}; }
HWY_INLINE Point conjugate(Point a) { return {a.real, hn::Neg(a.imaginary)}; }

/// The points that one butterfly takes, and the twiddle factors of its results.
struct Butterfly {
  float* first;
  int64_t stride;
  const std::complex<float>* roots;
  int64_t twiddle_step;

  HWY_INLINE Point input(int64_t i) const { return load_point(first + i * stride); }

  HWY_INLINE void output(int64_t i, Point value) const {
    store_point(i == 0 ? value : value * roots[i * twiddle_step], first + i * stride);
  }
};

HWY_INLINE void radix_2(const Butterfly& b) {
  const Point even = b.input(0);
  const Point odd = b.input(1);
  b.output(0, even + odd);
  b.output(1, even - odd);
}

HWY_INLINE void radix_4(const Butterfly& b) {
  const Point even_sum = b.input(0) + b.input(2);
  const Point even_difference = b.input(0) - b.input(2);
  const Point odd_sum = b.input(1) + b.input(3);
  const Point odd_difference = times_i(b.input(1) - b.input(3));
  b.output(0, even_sum + odd_sum);
  b.output(1, even_difference - odd_difference);
  b.output(2, even_sum - odd_sum);
  b.output(3, even_difference + odd_difference);
}

/// Opposite inputs share a cosine, and so do opposite outputs. `pairs` is room for `radix` points,
/// and `roots[root_step]` is the radix's own root of one.
HWY_INLINE void odd_radix(const Butterfly& b, int64_t radix, int64_t root_step, float* pairs) {
  const Point first = b.input(0);
  Point total = first;
  for (int64_t i = 1; 2 * i < radix; ++i) {
    const Point one = b.input(i);
    const Point opposite = b.input(radix - i);
    store_point(one + opposite, pairs + i * kPoint);
    store_point(one - opposite, pairs + (radix - i) * kPoint);
    total = total + one + opposite;
  }
  b.output(0, total);
  for (int64_t k = 1; 2 * k < radix; ++k) {
    Point cosines = first;
    Point sines{splat(0), splat(0)};
    for (int64_t i = 1, turn = k; 2 * i < radix; ++i, turn += turn + k < radix ? k : k - radix) {
      const std::complex<float> root = b.roots[turn * root_step];
      cosines = add_scaled(cosines, load_point(pairs + i * kPoint), root.real());
      sines = add_scaled(sines, load_point(pairs + (radix - i) * kPoint), root.imag());
    }
    b.output(k, cosines + times_i(sines));
    b.output(radix - k, cosines - times_i(sines));
  }
}

/// Transforms `span` points by the passes from this one on. Going depth first keeps them in cache.
inline void transform_points(const FourierPlan& plan, size_t pass, int64_t span, float* points) {
  const int64_t radix = plan.radices[pass];
  const int64_t count = span / radix;
  const int64_t twiddle_step = plan.length / span;
  const auto for_each_butterfly = [&](const auto& body) HWY_ATTR {
    for (int64_t i = 0; i < count; ++i) {
      body(Butterfly{points + i * kPoint, count * kPoint, plan.roots.data(), i * twiddle_step});
    }
  };
  const int64_t root_step = twiddle_step * count;
  float pairs[5 * kPoint];
  if (radix == 4) {
    for_each_butterfly([](const Butterfly& b) HWY_ATTR { radix_4(b); });
  } else if (radix == 2) {
    for_each_butterfly([](const Butterfly& b) HWY_ATTR { radix_2(b); });
  } else if (radix == 3) {
    for_each_butterfly([&](const Butterfly& b) HWY_ATTR { odd_radix(b, 3, root_step, pairs); });
  } else if (radix == 5) {
    for_each_butterfly([&](const Butterfly& b) HWY_ATTR { odd_radix(b, 5, root_step, pairs); });
  } else {
    const Scratch<float> room(radix * kPoint);
    for_each_butterfly([&](const Butterfly& b)
                           HWY_ATTR { odd_radix(b, radix, root_step, room.data()); });
  }
  for (int64_t i = 0; count > 1 && i < radix; ++i) {
    transform_points(plan, pass + 1, count, points + i * count * kPoint);
  }
}

/// Calls `visit(k, value)` for each k up to length / 2, in no particular order. `samples` holds a
/// vector for each sample, has room for `plan.points` points, and is overwritten.
template <class Visit>
HWY_INLINE void for_each_frequency(const FourierPlan& plan, float* samples, const Visit& visit) {
  const bool paired = plan.points < plan.length;
  for (int64_t i = plan.length - 1; !paired && i >= 0; --i) {
    store_point({load(samples + i * kLanes), splat(0)}, samples + i * kPoint);
  }
  if (plan.points > 1) transform_points(plan, 0, plan.points, samples);
  const auto at = [&](int64_t k) HWY_ATTR { return load_point(samples + plan.places[k] * kPoint); };
  if (!paired) {
    for (int64_t k = 0; 2 * k < plan.length; ++k) visit(k, at(k));
    return;
  }
  // The even samples went in as real parts and the odd ones as imaginary parts.
  const Point zero{splat(0), splat(0)};
  for (int64_t k = 0; 2 * k <= plan.points; ++k) {
    const Point mirror = conjugate(at(k == 0 ? 0 : plan.points - k));
    const Point even = add_scaled(zero, at(k) + mirror, 0.5F);
    const Point odd = times_i(mirror - at(k)) * (0.5F * plan.roots[k]);
    visit(k, even + odd);
    if (2 * k < plan.points) visit(plan.points - k, conjugate(even - odd));
  }
}

}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
