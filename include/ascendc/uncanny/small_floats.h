// The Ascend 950's floating types of 8 bits and fewer.
#pragma once

#include <cmath>

#include "machine.h"

namespace AscendC::machine {

/// Codes leave out the sign, which is the highest bit.
struct SmallFormat {
  int exponent_bits;
  int fraction_bits;
  int largest_code;
  int overflow_code;
  int nan_code;

  constexpr int sign_bit() const { return 1 << (exponent_bits + fraction_bits); }
  constexpr int least_exponent() const { return 2 - (1 << (exponent_bits - 1)); }

  float decode(int bits) const {
    const int code = bits & (sign_bit() - 1);
    const int binade = code >> fraction_bits == 0 ? 0 : (code >> fraction_bits) - 1;
    float magnitude = std::ldexp(static_cast<float>(code - (binade << fraction_bits)),
                                 binade + least_exponent() - fraction_bits);
    if (code > largest_code) magnitude = code == overflow_code && code != nan_code ? INFINITY : NAN;
    return (bits & sign_bit()) != 0 ? -magnitude : magnitude;
  }

  /// Rounds to the nearest, and ties to even.
  uint8_t encode(double value) const {
    const int sign = std::signbit(value) ? sign_bit() : 0;
    if (!std::isfinite(value)) return sign | (std::isnan(value) ? nan_code : overflow_code);
    const int exponent = std::ilogb(std::fmax(std::fabs(value), std::ldexp(1, least_exponent())));
    const double steps = std::nearbyint(std::ldexp(std::fabs(value), fraction_bits - exponent));
    const int code = ((exponent - least_exponent()) << fraction_bits) + static_cast<int>(steps);
    return sign | (code > largest_code ? overflow_code : code);
  }
};

constexpr bool is_small_float(Element element) {
  return element == Element::Float8E4M3 || element == Element::Float8E5M2 ||
         element == Element::Float4E2M1;
}

constexpr SmallFormat format_of(Element small_float) {
  if (small_float == Element::Float8E4M3) return {4, 3, 0x7e, 0x7f, 0x7f};
  if (small_float == Element::Float8E5M2) return {5, 2, 0x7b, 0x7c, 0x7f};
  return {2, 1, 7, 7, 0};
}

template <Element kFormat>
struct Float8 {
  static constexpr Element kElement = kFormat;
  uint8_t bits;

  Float8() = default;
  Float8(float value) : bits(format_of(kFormat).encode(value)) {}
  operator float() const { return format_of(kFormat).decode(bits); }
};

/// The first is in the low bits.
struct Float4Pair {
  static constexpr Element kElement = Element::Float4E2M1;
  uint8_t bits;
};

}  // namespace AscendC::machine
