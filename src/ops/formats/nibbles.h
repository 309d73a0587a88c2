// Values of 4 bits, which travel two to a byte with the first in the lower half.
#pragma once

#include "ops/core/tensor.h"

namespace uncanny::ops {

/// UInt8, from the lower halves of a type of one byte. The length of `axis` must be even.
Tensor pack_nibbles(const Tensor& values, int64_t axis = -1);

/// A byte of `dtype` for each half, with its highest bit extended as a sign.
Tensor unpack_nibbles(const Tensor& packed, DType dtype, int64_t axis = -1);

}  // namespace uncanny::ops
