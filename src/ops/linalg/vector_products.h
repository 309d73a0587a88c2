#pragma once

#include "ops/core/tensor.h"

namespace uncanny::ops {

/// The cross products of the vectors along an axis. The operands broadcast.
Tensor cross(const Tensor& a, const Tensor& b, int64_t axis);

}  // namespace uncanny::ops
