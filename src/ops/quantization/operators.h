// Static and dynamic quantisation, and their inverses.
//
// A scale or an offset has one value, or one for each position along an axis. Offsets may be left
// out. Results that are Float32 are not yet rounded to their final type.
#pragma once

#include <string_view>

#include "ops/core/expr.h"

namespace uncanny::ops {

/// x / scale + zero_point, as Int8, UInt8 or Int32.
Expr quantize_by_division(const Tensor& x, const Tensor& scale, const Tensor& zero_point,
                          int64_t axis, DType dtype);

/// x * scale + offset, as Float32. `rounding` is round, floor, ceil or trunc.
Expr levels_by_product(const Tensor& x, const Tensor& scale, const Tensor& offset, bool scale_twice,
                       std::string_view rounding, int64_t axis);

/// The same, unrounded, with a row of `scale` for each run of the matrix's rows.
Expr levels_by_groups(const Tensor& x, const Tensor& scale, const Tensor& group_ends,
                      const Tensor& offset);

/// (x + offset) * scale as Float32, from Int8 or from 4-bit integers.
Expr dequantize_levels(const Tensor& x, const Tensor& scale, const Tensor& offset,
                       bool scale_twice);

/// An Int32 product as Float32. An integer bias is added before the scales, and a floating one
/// after.
Expr dequantize_sums(const Tensor& x, const Tensor& weight_scale, const Tensor& token_scale,
                     const Tensor& bias);

struct DynamicQuantization {
  Tensor smoothing;           ///< Multiplies the input first. It may be left out, as may the next.
  Tensor group_ends;          ///< Gives each run of rows its own row of `smoothing`.
  DType dtype = DType::Int8;  ///< Int32 stands for 4-bit integers.
  bool is_symmetric = true;
  std::string_view mode = "pertoken";  ///< Or perchannel, or pertensor.
};

struct DynamicallyQuantized {
  Expr values;
  Tensor scale;   ///< Without the axis that it covers. For a whole tensor it has shape [1].
  Tensor offset;  ///< Left out for a symmetric range.
};

DynamicallyQuantized quantize_dynamically(const Tensor& x, const DynamicQuantization& how);

}  // namespace uncanny::ops
