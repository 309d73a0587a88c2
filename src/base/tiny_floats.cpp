#include "base/tiny_floats.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "base/error.h"

namespace uncanny {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNan = std::numeric_limits<float>::quiet_NaN();

// The layout of a float.
constexpr int kFloatMantissaBits = 23;
constexpr int kFloatBias = 127;
constexpr uint32_t kInfinityBits = 0x7f800000;

constexpr float power_of_two(int exponent) {
  return std::bit_cast<float>(static_cast<uint32_t>(exponent + kFloatBias) << kFloatMantissaBits);
}

/// (1 + mantissa / 2^width) * 2^exponent.
constexpr float normal(int exponent, unsigned mantissa, int width) {
  return static_cast<float>((1U << width) + mantissa) * power_of_two(exponent - width);
}

uint32_t magnitude_bits(float value) { return std::bit_cast<uint32_t>(value) & 0x7fffffffU; }
bool has_sign(float value) { return std::bit_cast<int32_t>(value) < 0; }

/// A sign, an exponent and a mantissa, with subnormal numbers. Codes are given without the sign.
struct Layout {
  int bits;
  int mantissa_bits;
  int bias;
  uint32_t largest;
  uint32_t overflow;  ///< If it is not `largest`, it is infinity. Any higher code is NaN.
  uint32_t nan;
};

template <Layout kLayout>
struct Regular {
  static constexpr uint32_t kSign = 1U << (kLayout.bits - 1);
  static constexpr int kWidth = kLayout.mantissa_bits;
  static constexpr uint8_t kLargest = kLayout.largest;
  static constexpr float kSmallestNormal = power_of_two(1 - kLayout.bias);
  static constexpr float kSubnormalStep = kSmallestNormal / (1 << kWidth);

  static constexpr float decode(unsigned byte) {
    const unsigned code = byte & (kSign - 1);
    if (code > kLayout.overflow) return kNan;
    const int exponent = static_cast<int>(code >> kWidth);
    float magnitude = normal(exponent - kLayout.bias, code & ((1U << kWidth) - 1), kWidth);
    if (exponent == 0) magnitude = static_cast<float>(code) * kSubnormalStep;
    if (code > kLayout.largest) magnitude = kInfinity;
    return (byte & kSign) != 0 ? -magnitude : magnitude;
  }

  static uint8_t encode(float value) {
    const uint32_t bits = magnitude_bits(value);
    const uint32_t sign = has_sign(value) ? kSign : 0;
    if (bits > kInfinityBits) return kLayout.nan == 0 ? 0 : sign | kLayout.nan;
    if (const auto magnitude = std::bit_cast<float>(bits); magnitude < kSmallestNormal) {
      // Floats next to this one are as far apart as the subnormal numbers, so the sum rounds.
      constexpr float kRounder = kSubnormalStep * (1 << kFloatMantissaBits);
      return sign | (magnitude_bits(magnitude + kRounder) - magnitude_bits(kRounder));
    }
    constexpr int kDropped = kFloatMantissaBits - kWidth;
    const uint32_t rounded = bits + (1U << (kDropped - 1)) - 1 + (bits >> kDropped & 1);
    const uint32_t code = (rounded >> kDropped) - ((kFloatBias - kLayout.bias) << kWidth);
    return sign | std::min(code, kLayout.overflow);
  }
};

/// A float's exponent alone. It has no sign and no zero.
struct PowerOfTwo {
  static constexpr uint8_t kLargest = 254;
  static constexpr uint8_t kNanCode = 255;

  static constexpr float decode(unsigned byte) {
    if (byte == kNanCode) return kNan;
    return byte == 0 ? 0x1p-127F : power_of_two(static_cast<int>(byte) - kFloatBias);
  }

  static uint8_t encode(float value) {
    constexpr uint32_t kHalf = 1U << (kFloatMantissaBits - 1);  // Also the bits of 2^-127.
    const uint32_t bits = magnitude_bits(value);
    if (bits >= kInfinityBits) return kNanCode;
    return bits <= kHalf ? 0 : (bits + kHalf) >> kFloatMantissaBits;
  }
};

/// After the sign, a prefix says how many bits the exponent has. Those are its sign, and its
/// magnitude without the leading one. The mantissa has the rest. The codes 1 to 7 are the powers of
/// two from 2^-22 on.
struct Tapered {
  static constexpr uint8_t kSign = 0x80;  // Alone, it is NaN.
  static constexpr uint8_t kLargest = 0x6e;
  static constexpr uint8_t kInfinityCode = 0x6f;
  static constexpr int kSubnormalBias = 23;
  static constexpr int kWidestExponent = 4;

  // By the number of the exponent's bits.
  static constexpr std::array<unsigned, 5> kPrefixes{0x08, 0x10, 0x20, 0x40, 0x60};
  static constexpr std::array<int, 6> kMantissaBits{3, 3, 3, 2, 1, 0};

  static constexpr float decode(unsigned byte) {
    if (byte == kSign) return kNan;
    if (byte > kSign) return -decode(byte - kSign);
    if (byte == kInfinityCode) return kInfinity;
    if (byte < kPrefixes[0]) {
      return byte == 0 ? 0 : power_of_two(static_cast<int>(byte) - kSubnormalBias);
    }
    int length = kWidestExponent;
    while (byte < kPrefixes[length]) --length;
    const int width = kMantissaBits[length];
    const auto field = static_cast<int>((byte - kPrefixes[length]) >> width);
    const int leading = (1 << length) / 2;
    return normal(field >= leading ? -field : field + leading, byte & ((1U << width) - 1), width);
  }

  static int exponent_of(uint32_t bits) {
    return static_cast<int>(bits >> kFloatMantissaBits) - kFloatBias;
  }

  static int length_of(int exponent) {
    const auto magnitude = static_cast<unsigned>(exponent < 0 ? -exponent : exponent);
    return std::min<int>(std::bit_width(magnitude), kWidestExponent + 1);
  }

  static uint8_t encode(float value) {
    uint32_t bits = magnitude_bits(value);
    if (bits > kInfinityBits) return kSign;
    if (exponent_of(bits) < -kSubnormalBias) return 0;
    const unsigned sign = has_sign(value) ? kSign : 0;
    const int dropped = kFloatMantissaBits - kMantissaBits[length_of(exponent_of(bits))];
    bits = (bits + (1U << (dropped - 1))) >> dropped << dropped;
    if (std::bit_cast<float>(bits) > decode(kLargest)) return sign | kInfinityCode;
    const int exponent = exponent_of(bits);
    const int length = length_of(exponent);
    if (length > kWidestExponent) return sign | std::max(exponent + kSubnormalBias, 1);
    const int width = kMantissaBits[length];
    const unsigned field = exponent < 0 ? -exponent : exponent - (1 << length) / 2;
    const unsigned mantissa = bits >> (kFloatMantissaBits - width) & ((1U << width) - 1);
    return sign | kPrefixes[length] | field << width | mantissa;
  }
};

template <class Codec>
constexpr TinyFormat kFormat = [] {
  TinyFormat format{.largest = Codec::decode(Codec::kLargest), .encode = Codec::encode};
  for (unsigned byte = 0; byte < format.values.size(); ++byte) {
    format.values[byte] = Codec::decode(byte);
  }
  return format;
}();

constexpr Layout kE5M2{8, 2, 15, 0x7b, 0x7c, 0x7f};
constexpr Layout kE4M3{8, 3, 7, 0x7e, 0x7e, 0x7f};
constexpr Layout kE2M1{4, 1, 1, 7, 7, 0};
constexpr Layout kE1M2{4, 2, 1, 7, 7, 0};

}  // namespace

const TinyFormat& tiny_format(DType dtype) {
  switch (dtype) {
    case DType::HiFloat8:
      return kFormat<Tapered>;
    case DType::Float8E5M2:
      return kFormat<Regular<kE5M2>>;
    case DType::Float8E4M3:
      return kFormat<Regular<kE4M3>>;
    case DType::Float8E8M0:
      return kFormat<PowerOfTwo>;
    case DType::Float4E2M1:
      return kFormat<Regular<kE2M1>>;
    case DType::Float4E1M2:
      return kFormat<Regular<kE1M2>>;
    default:
      internal_error("a type that is no tiny float was asked for its format");
  }
}

}  // namespace uncanny
