// The Ascend 950's floating types of 8 and 4 bits, as storage. Arithmetic happens in float.
//
// E4M3, E5M2, E8M0 and E2M1 are those of the Open Compute Project's microscaling formats. HiFloat8
// has fewer bits of mantissa the further its exponent is from zero.
#pragma once

#include <array>
#include <cstdint>

#include "base/dtype.h"

namespace uncanny {

struct TinyFormat {
  std::array<float, 256> values;  ///< Of each byte. A 4-bit type reads its lower half.
  float largest;                  ///< Finite.

  /// The nearest code. Ties go to the even one, but away from zero for HiFloat8 and E8M0. What is
  /// too large becomes infinity if the type has one, NaN for E8M0, and otherwise the largest value.
  /// A 4-bit type has no NaN, and gives zero for it.
  uint8_t (*encode)(float value);
};

const TinyFormat& tiny_format(DType dtype);

}  // namespace uncanny
