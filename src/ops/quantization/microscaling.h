// Microscaling (MX): tiny floats with a power of two for each short run of them.
#pragma once

#include <string_view>

#include "ops/quantization/operators.h"

namespace uncanny::ops {

inline constexpr int64_t kMxBlock = 32;

struct Microscaling {
  DType dtype;
  /// `scaleAlg`. With 0, a block's largest magnitude lands in the type's highest binade, and may
  /// saturate. With 1, for float8, and 2, for Float4E2M1, the scale is rounded up so that it
  /// cannot.
  int64_t algorithm = 0;
  std::string_view rounding = "rint";
  int64_t axis = -1;
  int64_t block = kMxBlock;
  double highest = 0;          ///< With algorithm 2, it replaces the type's largest value.
  double least_magnitude = 0;  ///< With algorithm 1, what a block is taken to reach at least.
};

/// The scales are Float8E8M0, in pairs: `axis` counts the pairs, and a last axis of 2 is added. A
/// block with an infinity or a NaN has the scale NaN.
DynamicallyQuantized quantize_mx(const Tensor& x, const Microscaling& how);

/// Hands that result to the caller.
void store_mx(const Tensor& values, const Tensor& scale, const Tensor& x, const Microscaling& how);

}  // namespace uncanny::ops
