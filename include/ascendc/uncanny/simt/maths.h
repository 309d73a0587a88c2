// A thread's functions of single numbers. Those with C's names, such as expf, are the host's own.
#pragma once

#include "../language.h"

inline int32_t __popc(uint32_t bits) { return __builtin_popcount(bits); }
inline int32_t __popcll(uint64_t bits) { return __builtin_popcountll(bits); }
inline int32_t __clz(uint32_t bits) { return bits == 0 ? 32 : __builtin_clz(bits); }
inline int32_t __clzll(uint64_t bits) { return AscendC::ScalarCountLeadingZero(bits); }
inline int32_t __ffs(int32_t bits) { return __builtin_ffs(bits); }
inline int32_t __ffsll(int64_t bits) { return __builtin_ffsll(bits); }
inline uint32_t __umulhi(uint32_t a, uint32_t b) { return uint64_t{a} * b >> 32; }
inline int32_t __mulhi(int32_t a, int32_t b) { return int64_t{a} * b >> 32; }

inline uint32_t __brev(uint32_t bits) {
  uint32_t reversed = 0;
  for (int i = 0; i < 32; ++i) reversed = reversed << 1 | (bits >> i & 1);
  return reversed;
}

inline int32_t __float_as_int(float value) { return __builtin_bit_cast(int32_t, value); }
inline uint32_t __float_as_uint(float value) { return __builtin_bit_cast(uint32_t, value); }
inline float __int_as_float(int32_t bits) { return __builtin_bit_cast(float, bits); }
inline float __uint_as_float(uint32_t bits) { return __builtin_bit_cast(float, bits); }
inline float __half2float(half value) { return value; }
inline half __float2half(float value) { return static_cast<half>(value); }
inline float __bfloat162float(bfloat16_t value) { return value; }
inline bfloat16_t __float2bfloat16(float value) { return value; }

/// Declared as the newest C libraries declare their own.
extern "C" inline float rsqrtf(float value) noexcept { return 1 / __builtin_sqrtf(value); }

namespace AscendC::Simt {

#define UNCANNY_OF_FLOATS(Name, function)                                                    \
  template <class T, class... Rest>                                                          \
  T Name(T first, Rest... rest) {                                                            \
    static_assert(!std::is_integral_v<T>, #Name " takes a floating type");                   \
    return static_cast<T>(function(static_cast<float>(first), static_cast<float>(rest)...)); \
  }

// clang-format off
UNCANNY_OF_FLOATS(Floor, floorf) UNCANNY_OF_FLOATS(Ceil, ceilf) UNCANNY_OF_FLOATS(Trunc, truncf)
UNCANNY_OF_FLOATS(Rint, rintf) UNCANNY_OF_FLOATS(Round, roundf)
UNCANNY_OF_FLOATS(Sqrt, sqrtf) UNCANNY_OF_FLOATS(Rsqrt, rsqrtf) UNCANNY_OF_FLOATS(Cbrt, cbrtf)
UNCANNY_OF_FLOATS(Exp, expf) UNCANNY_OF_FLOATS(Exp2, exp2f) UNCANNY_OF_FLOATS(Exp10, exp10f)
UNCANNY_OF_FLOATS(Expm1, expm1f) UNCANNY_OF_FLOATS(Log, logf) UNCANNY_OF_FLOATS(Log2, log2f)
UNCANNY_OF_FLOATS(Log10, log10f) UNCANNY_OF_FLOATS(Log1p, log1pf) UNCANNY_OF_FLOATS(Pow, powf)
UNCANNY_OF_FLOATS(Sin, sinf) UNCANNY_OF_FLOATS(Cos, cosf) UNCANNY_OF_FLOATS(Tan, tanf)
UNCANNY_OF_FLOATS(Asin, asinf) UNCANNY_OF_FLOATS(Acos, acosf) UNCANNY_OF_FLOATS(Atan, atanf)
UNCANNY_OF_FLOATS(Sinh, sinhf) UNCANNY_OF_FLOATS(Cosh, coshf) UNCANNY_OF_FLOATS(Tanh, tanhf)
UNCANNY_OF_FLOATS(Asinh, asinhf) UNCANNY_OF_FLOATS(Acosh, acoshf) UNCANNY_OF_FLOATS(Atanh, atanhf)
UNCANNY_OF_FLOATS(Atan2, atan2f) UNCANNY_OF_FLOATS(Hypot, hypotf) UNCANNY_OF_FLOATS(Fma, fmaf)
UNCANNY_OF_FLOATS(Erf, erff) UNCANNY_OF_FLOATS(Erfc, erfcf) UNCANNY_OF_FLOATS(CopySign, copysignf)
// clang-format on
#undef UNCANNY_OF_FLOATS

                                                                            template <class T>
                                                                            T Abs(T value) {
  if constexpr (std::is_integral_v<T>) {
    return value < 0 ? -value : value;
  } else {
    return static_cast<T>(fabsf(value));
  }
}

/// A NaN loses to any number.
template <class T>
T Max(T a, T b) {
  return a < b || a != a ? b : a;
}

template <class T>
T Min(T a, T b) {
  return b < a || a != a ? b : a;
}

inline bool IsNan(float value) { return std::isnan(value); }
inline bool IsInf(float value) { return std::isinf(value); }
inline bool IsFinite(float value) { return std::isfinite(value); }

}  // namespace AscendC::Simt
