// Between real numbers and small integers.
//
// 4-bit integers travel eight to an Int32, the first in its lowest bits.
#pragma once

#include "ops/core/expr.h"

namespace uncanny::ops {

inline constexpr int64_t kInt4PerWord = 8;

/// Rounds to the nearest integer, ties to even, and clamps to the range of an integer type.
Expr saturate(const Expr& value, DType dtype);

/// Saturates to Int8, or to packed 4-bit integers if `dtype` is Int32.
Expr to_small_integers(const Expr& value, DType dtype);

/// The same, in the type of `out`.
void store_quantized(const Tensor& out, const Expr& value);

/// The Int8 values that an Int32 tensor packs along `axis`. Any other tensor is returned as it is.
Tensor unpack_int4(const Tensor& packed, int64_t axis = -1);

/// The axis along which a [..., depth, columns] weight is packed, if it is.
inline int packed_axis(const Tensor& weight, int64_t depth) {
  return weight.size(-2) == depth ? -1 : -2;
}

/// The factor that brings the largest magnitude along `axes`, which stay, to `limit`.
Tensor symmetric_scale(const Expr& value, const Dims& axes, double limit);

/// value / scale, or zero where the scale is zero.
Expr divide_by_scale(const Expr& value, const Tensor& scale);

/// A Float32 scale and an offset, which may be left out, in one Int64 as a card's products take
/// them. The scale is truncated if `round_mode` is 0, and rounded if it is 1.
Expr pack_scale(const Tensor& scale, const Tensor& offset, int64_t round_mode);

/// A scale as floats. A 64-bit one is in the form that `pack_scale` makes.
Tensor scale_values(const Tensor& scale);

/// value * scale + offset, where a 64-bit scale may hold the offset. `offset` may be left out.
Expr rescale(const Expr& value, const Tensor& scale, const Tensor& offset = {});

}  // namespace uncanny::ops
