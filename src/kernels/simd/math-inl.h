// Mathematical functions of float vectors. Unlike Highway's own, they take any input: NaN and
// infinities come out as they do from the C library.

#if defined(UNCANNY_KERNELS_SIMD_MATH_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_KERNELS_SIMD_MATH_INL_H
#undef UNCANNY_KERNELS_SIMD_MATH_INL_H
#else
#define UNCANNY_KERNELS_SIMD_MATH_INL_H
#endif

#include <limits>
#include <numbers>

#include "kernels/simd/storage-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

/// c0 + c1 x + c2 x^2 + ...
template <class... Rest>
HWY_INLINE Floats polynomial(Floats x, float c0, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(c0);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(c0));
  }
}

/// NaN if either is.
HWY_INLINE Floats maximum(Floats a, Floats b) {
  return hn::IfThenElse(hn::Or(hn::Gt(a, b), hn::IsNaN(a)), a, b);
}

HWY_INLINE Floats minimum(Floats a, Floats b) {
  return hn::IfThenElse(hn::Or(hn::Lt(a, b), hn::IsNaN(a)), a, b);
}

/// Keeps a NaN in `x`. The bounds must not be NaN.
HWY_INLINE Floats bounded(Floats x, Floats floor, Floats ceiling) {
  // On x86 these two give their second operand unless the comparison holds.
  if constexpr (HWY_ARCH_X86) return hn::Min(ceiling, hn::Max(floor, x));
  const Floats raised = hn::IfThenElse(hn::Lt(x, floor), floor, x);
  return hn::IfThenElse(hn::Gt(raised, ceiling), ceiling, raised);
}

HWY_INLINE Floats relu(Floats x) { return hn::IfThenZeroElse(hn::Lt(x, splat(0)), x); }

/// e^x as mantissa * 2^exponent, for |x| < 2^21.
struct SplitExp {
  Floats mantissa;
  hn::Vec<hn::RebindToSigned<FloatTag>> exponent;
};

/// e^(x - n ln 2), where n is the whole number nearest to x / ln 2.
HWY_INLINE Floats exp_of_remainder(Floats x, Floats n) {
  // ln 2 in two parts, the first short enough that n times it is exact.
  const Floats r =
      hn::NegMulAdd(n, splat(1.42860682e-6F), hn::NegMulAdd(n, splat(0x1.62e4p-1F), x));
  // A minimax fit, with a relative error under 5e-9.
  return polynomial(r, 1.0F, 1.0F, 0.49999994F, 0.166665196F, 0.0416683927F, 0.00836878084F,
                    0.00138144684F);
}

HWY_INLINE SplitExp split_exp(Floats x) {
  // Floats near 1.5 * 2^23 are whole numbers, so adding it rounds, and leaves n in the low bits.
  const hn::RebindToSigned<FloatTag> integers;
  const Floats shift = splat(0x1.8p23F);
  const Floats shifted = hn::MulAdd(x, splat(std::numbers::log2e_v<float>), shift);
  return {exp_of_remainder(x, hn::Sub(shifted, shift)),
          hn::Sub(hn::BitCast(integers, shifted), hn::BitCast(integers, shift))};
}

HWY_INLINE Floats power_of_two(hn::Vec<hn::RebindToSigned<FloatTag>> exponent) {
  const hn::RebindToSigned<FloatTag> integers;
  return hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::Add(exponent, hn::Set(integers, 127))));
}

HWY_INLINE Floats exp(Floats x) {
  // Masked-out scores are common, and computing their underflow would be slow.
  const auto vanishes = hn::Lt(x, splat(-104));
  const auto [mantissa, exponent] = split_exp(minimum(hn::IfThenZeroElse(vanishes, x), splat(89)));
  const auto half = hn::ShiftRight<1>(exponent);
  const Floats scaled = hn::Mul(mantissa, power_of_two(half));
  return hn::IfThenZeroElse(vanishes, hn::Mul(scaled, power_of_two(hn::Sub(exponent, half))));
}

/// A quicker e^x for x <= 0, as softmax needs. Results that would be subnormal are zero.
HWY_INLINE Floats exp_nonpositive(Floats x) {
  const auto vanishes = hn::Lt(x, splat(-87));
  const auto [mantissa, exponent] = split_exp(hn::IfThenZeroElse(vanishes, x));
  return hn::IfThenZeroElse(vanishes, hn::Mul(mantissa, power_of_two(exponent)));
}

/// 1 + e^-x, which is infinite from x = -88.4 down.
HWY_INLINE Floats sigmoid_divisor(Floats x) {
  // With the exponent's bias in the shift, the low bits are the exponent field of 2^n. For n = 128
  // that is infinity's.
  const hn::RebindToSigned<FloatTag> integers;
  const Floats shift = splat(0x1.8p23F + 127);
  const Floats power = bounded(hn::Neg(x), splat(-30), splat(88.7F));
  const Floats shifted = hn::MulAdd(power, splat(std::numbers::log2e_v<float>), shift);
  const Floats scale = hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(integers, shifted)));
  return hn::MulAdd(exp_of_remainder(power, hn::Sub(shifted, shift)), scale, splat(1));
}

HWY_INLINE Floats sigmoid(Floats x) { return hn::Div(splat(1), sigmoid_divisor(x)); }

HWY_INLINE Floats silu(Floats x) { return hn::Div(x, sigmoid_divisor(x)); }

HWY_INLINE Floats hardswish(Floats x) {
  const Floats gate = bounded(hn::Add(x, splat(3)), splat(0), splat(6));
  return hn::Mul(x, hn::Mul(gate, splat(1.0F / 6)));
}

HWY_INLINE Floats tanh(Floats x) {
  const Floats magnitude = hn::Abs(x);
  const Floats e = exp_nonpositive(hn::Mul(magnitude, splat(-2)));
  const Floats far = hn::Div(hn::Sub(splat(1), e), hn::Add(splat(1), e));
  // Near zero 1 - e cancels, so the Taylor series takes over.
  const Floats series = polynomial(hn::Mul(x, x), 1.0F, -1.0F / 3, 2.0F / 15, -17.0F / 315,
                                   62.0F / 2835, -1382.0F / 155925);
  return hn::IfThenElse(hn::Lt(magnitude, splat(0.35F)), hn::Mul(x, series), hn::CopySign(far, x));
}

/// erfc(|x|) to within 2e-7: Abramowitz and Stegun, formula 7.1.26.
HWY_INLINE Floats erfc_of_magnitude(Floats x) {
  const Floats t = hn::Div(splat(1), hn::MulAdd(hn::Abs(x), splat(0.3275911F), splat(1)));
  const Floats sum =
      polynomial(t, 0.254829592F, -0.284496736F, 1.421413741F, -1.453152027F, 1.061405429F);
  return hn::Mul(hn::Mul(t, sum), exp_nonpositive(hn::Neg(hn::Mul(x, x))));
}

HWY_INLINE Floats erf(Floats x) {
  const Floats series = polynomial(hn::Mul(x, x), 1.0F, -1.0F / 3, 1.0F / 10, -1.0F / 42,
                                   1.0F / 216, -1.0F / 1320, 1.0F / 9360);
  const Floats near = hn::Mul(hn::Mul(x, splat(2 * std::numbers::inv_sqrtpi_v<float>)), series);
  const Floats far = hn::CopySign(hn::Sub(splat(1), erfc_of_magnitude(x)), x);
  return hn::IfThenElse(hn::Lt(hn::Abs(x), splat(0.7F)), near, far);
}

HWY_INLINE Floats gelu(Floats x) {
  const Floats tail =
      hn::Mul(splat(0.5F), erfc_of_magnitude(hn::Mul(x, splat(1 / std::numbers::sqrt2_v<float>))));
  return hn::Mul(x, hn::IfThenElse(hn::Lt(x, splat(0)), tail, hn::Sub(splat(1), tail)));
}

/// GELU's tanh approximation, through (1 + tanh u) / 2 = sigmoid(2u).
HWY_INLINE Floats gelu_tanh(Floats x) {
  constexpr float kScale = 2 * std::numbers::sqrt2_v<float> * std::numbers::inv_sqrtpi_v<float>;
  const Floats gate = hn::Mul(x, polynomial(hn::Mul(x, x), kScale, kScale * 0.044715F));
  return hn::Div(x, sigmoid_divisor(gate));
}

HWY_INLINE Floats log(Floats x) {
  const hn::RebindToSigned<FloatTag> integers;
  const auto subnormal = hn::Lt(x, splat(std::numeric_limits<float>::min()));
  const auto bits = hn::BitCast(integers, hn::IfThenElse(subnormal, hn::Mul(x, splat(0x1p24F)), x));
  // x = m * 2^k with m in [1/sqrt 2, sqrt 2), and log m = 2 atanh((m - 1) / (m + 1)).
  const auto lowest = hn::BitCast(integers, splat(1 / std::numbers::sqrt2_v<float>));
  const auto k = hn::ShiftRight<23>(hn::Sub(bits, lowest));
  const Floats m = hn::BitCast(kFloats, hn::Sub(bits, hn::ShiftLeft<23>(k)));
  const Floats s = hn::Div(hn::Sub(m, splat(1)), hn::Add(m, splat(1)));
  const Floats log_m =
      hn::Mul(s, polynomial(hn::Mul(s, s), 2.0F, 2.0F / 3, 2.0F / 5, 2.0F / 7, 2.0F / 9));
  const Floats power = hn::Sub(hn::ConvertTo(kFloats, k), hn::IfThenElseZero(subnormal, splat(24)));
  Floats result = hn::MulAdd(power, splat(std::numbers::ln2_v<float>), log_m);
  result = hn::IfThenElse(hn::Lt(x, splat(kInfinity)), result, x);
  result = hn::IfThenElse(hn::Eq(x, splat(0)), splat(-kInfinity), result);
  return hn::IfThenElse(hn::Lt(x, splat(0)), hn::NaN(kFloats), result);
}

}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
