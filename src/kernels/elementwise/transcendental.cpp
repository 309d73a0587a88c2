#include "kernels/elementwise/transcendental.h"

#include <cmath>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/transcendental.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/transcendental-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {
namespace {

template <auto kFunction>
void unary(const void* a, const void* /*b*/, const void* /*c*/, void* out, int64_t count) {
  transform(count, kFunction, static_cast<float*>(out), static_cast<const float*>(a));
}

/// sin (0) or cos (1). The C library takes the rare angles that are too large to reduce here.
template <int kMoreQuarters>
Floats sine_of_any(Floats x) {
  const Floats values = sine<kMoreQuarters>(reduce_angle(x));
  if (hn::AllFalse(kFloats, hn::Gt(hn::Abs(x), splat(kLargestAngle)))) return values;
  float angles[kLanes];
  float results[kLanes];
  store(x, angles);
  store(values, results);
  for (int64_t i = 0; i < kLanes; ++i) {
    if (std::abs(angles[i]) > kLargestAngle) {
      results[i] = kMoreQuarters == 0 ? std::sin(angles[i]) : std::cos(angles[i]);
    }
  }
  return load(results);
}

Floats atan(Floats x) {
  // Turning by none, one or two eighths of a circle leaves a tangent of at most tan(pi / 8).
  constexpr float kRoot2 = std::numbers::sqrt2_v<float>;
  constexpr float kEighth = std::numbers::pi_v<float> / 4;
  const Floats size = hn::Abs(x);
  const Floats one = splat(1);
  const auto choose = [&](Floats low, Floats middle, Floats high) HWY_ATTR {
    return hn::IfThenElse(hn::Gt(size, splat(kRoot2 + 1)), high,
                          hn::IfThenElse(hn::Gt(size, splat(kRoot2 - 1)), middle, low));
  };
  const Floats t =
      hn::Div(choose(size, hn::Sub(size, one), splat(-1)), choose(one, hn::Add(size, one), size));
  const Floats series = polynomial(hn::Mul(t, t), 1.0F, -1.0F / 3, 1.0F / 5, -1.0F / 7, 1.0F / 9,
                                   -1.0F / 11, 1.0F / 13, -1.0F / 15);
  return hn::CopySign(hn::MulAdd(t, series, choose(splat(0), splat(kEighth), splat(2 * kEighth))),
                      x);
}

/// Giles, "Approximating the erfinv function" (2010).
Floats erfinv(Floats x) {
  const Floats w = hn::Neg(log(hn::Mul(hn::Sub(splat(1), x), hn::Add(splat(1), x))));
  const Floats centre = polynomial(hn::Sub(w, splat(2.5F)), 1.50140941F, 0.246640727F,
                                   -0.00417768164F, -0.00125372503F, 0.00021858087F,
                                   -4.39150654e-6F, -3.5233877e-6F, 3.43273939e-7F, 2.81022636e-8F);
  const Floats tail = polynomial(hn::Sub(hn::Sqrt(w), splat(3)), 2.83297682F, 1.00167406F,
                                 0.00943887047F, -0.0076224613F, 0.00573950773F, -0.00367342844F,
                                 0.00134934322F, 0.000100950558F, -0.000200214257F);
  const Floats outer = hn::IfThenElse(hn::Eq(w, splat(kInfinity)), w, tail);
  return hn::Mul(x, hn::IfThenElse(hn::Lt(w, splat(5)), centre, outer));
}

Floats gelu_slope(Floats x) {
  const Floats u = hn::Mul(x, splat(1 / std::numbers::sqrt2_v<float>));
  const Floats tail = hn::Mul(splat(0.5F), erfc_of_magnitude(u));
  const Floats below = hn::IfThenElse(hn::Lt(x, splat(0)), tail, hn::Sub(splat(1), tail));
  const Floats bell = exp_nonpositive(hn::Neg(hn::Mul(u, u)));
  return hn::MulAdd(hn::Mul(u, splat(std::numbers::inv_sqrtpi_v<float>)), bell, below);
}

/// The derivative of x * sigmoid(u), given u and x times the derivative of u.
HWY_INLINE Floats gated_slope(Floats u, Floats x_times_slope) {
  const Floats gate = sigmoid(u);
  return hn::MulAdd(hn::Mul(gate, hn::Sub(splat(1), gate)), x_times_slope, gate);
}

Floats gelu_tanh_slope(Floats x) {
  constexpr float kLinear = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  constexpr float kCubic = kLinear * 0.044715F;
  const Floats squared = hn::Mul(x, x);
  return gated_slope(hn::Mul(x, polynomial(squared, kLinear, kCubic)),
                     hn::Mul(x, polynomial(squared, kLinear, 3 * kCubic)));
}

Floats silu_slope(Floats x) { return gated_slope(x, x); }

const TranscendentalKernels* target_transcendental_kernels() {
  static constexpr TranscendentalKernels kKernels = {
      .sin = unary<sine_of_any<0>>,
      .cos = unary<sine_of_any<1>>,
      .atan = unary<atan>,
      .expm1 = unary<expm1>,
      .log1p = unary<log1p>,
      .erfinv = unary<erfinv>,
      .hardswish = unary<hardswish>,
      .gelu_slope = unary<gelu_slope>,
      .gelu_tanh_slope = unary<gelu_tanh_slope>,
      .silu_slope = unary<silu_slope>,
  };
  return &kKernels;
}

}  // namespace
}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace uncanny::kernels {

HWY_EXPORT(target_transcendental_kernels);

const TranscendentalKernels& transcendental_kernels() {
  return *HWY_DYNAMIC_DISPATCH(target_transcendental_kernels)();
}

}  // namespace uncanny::kernels
#endif
