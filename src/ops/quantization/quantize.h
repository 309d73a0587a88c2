// Between real numbers and quantised ones: small integers, or the tiny floats.
//
// 4-bit integers travel eight to an Int32, the first in its lowest bits.
#pragma once

#include <string_view>

#include "ops/core/expr.h"

namespace uncanny::ops {

inline constexpr int64_t kInt4PerWord = 8;

/// A tiny float that holds values, as Float8E8M0 holds scales.
inline bool is_signed_tiny_float(DType dtype) {
  return is_tiny_float(dtype) && dtype != DType::Float8E8M0;
}

/// Rounds to the nearest value of an integer type or a tiny float, and clamps to its finite range.
Expr saturate(const Expr& value, DType dtype);

/// The largest power of two within a float's magnitude. It is zero for a subnormal number, and
/// infinite for a NaN.
Expr binade(const Expr& value);

/// Refuses a `roundMode` that is not how `saturate` rounds to the type.
void require_usual_rounding(DType dtype, std::string_view mode);

/// Makes `saturate` round as an operator's `roundMode` says. Only the 4-bit floats have a choice.
Expr round_for(const Expr& value, DType dtype, std::string_view mode);

/// The largest result of `to_quantized`.
double highest_level(DType dtype);

/// Saturates to Int8 or a tiny float, or to packed 4-bit integers if `dtype` is Int32.
Expr to_quantized(const Expr& value, DType dtype);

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
