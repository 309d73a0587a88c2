#include "ops/quantization/microscaling.h"

#include <cmath>
#include <utility>

#include "base/integer_math.h"
#include "ops/aclnn/entry.h"
#include "ops/quantization/quantize.h"
#include "ops/quantization/quantized_norms.h"
#include "ops/quantization/scaled_matrix.h"

namespace uncanny::ops {
namespace {

constexpr int64_t kLongestBlock = 1024;

void check(const Microscaling& how) {
  const bool is_float8 = how.dtype == DType::Float8E4M3 || how.dtype == DType::Float8E5M2;
  require(is_float8 || is_float4(how.dtype), "dstType must be {}, {}, {} or {}, but is {}",
          DType::Float8E4M3, DType::Float8E5M2, DType::Float4E2M1, DType::Float4E1M2, how.dtype);
  require(how.block > 0 && how.block <= kLongestBlock && how.block % kMxBlock == 0,
          "blocksize must be a multiple of {} up to {}, but is {}", kMxBlock, kLongestBlock,
          how.block);
  require(how.algorithm == 0 || (how.algorithm == 1 && is_float8) ||
              (how.algorithm == 2 && how.dtype == DType::Float4E2M1),
          "scaleAlg must be 0, or 1 for float8, or 2 for {}, but is {} for {}", DType::Float4E2M1,
          how.algorithm, how.dtype);
  require(
      how.highest == 0 || (how.dtype == DType::Float4E2M1 && how.highest >= 6 && how.highest <= 12),
      "dstTypeMax must be 0, or in [6, 12] for {}, but is {} for {}", DType::Float4E2M1,
      how.highest, how.dtype);
  require(how.least_magnitude == 0 || (how.least_magnitude > 0 && how.algorithm == 1),
          "maxLowBound must be 0, or positive if scaleAlg is 1, but is {}", how.least_magnitude);
}

/// The power of two for blocks that reach these magnitudes. Float8E8M0 raises it to 2^-127.
Expr shared_scale(const Tensor& magnitude, const Microscaling& how) {
  const double largest = largest_finite(how.dtype);
  if (how.algorithm == 0) return binade(magnitude) / std::exp2(std::ilogb(largest));
  const Expr needed =
      maximum(magnitude, how.least_magnitude) / (how.highest == 0 ? largest : how.highest);
  const Expr below = maximum(binade(needed), 0x1p-127);
  return where(needed > below, 2 * below, below);
}

/// The values and their scales. The elements along `axes` share one, and those axes stay.
std::pair<Tensor, Tensor> quantize_along(const Tensor& blocks, const Dims& axes,
                                         const Microscaling& how) {
  const Tensor scale =
      eval(shared_scale(amax(abs(blocks), axes, Keep::Axes), how), DType::Float8E8M0);
  const Expr levels = retype(blocks, DType::Float32) / dense(scale, DType::Float32);
  return {eval(saturate(round_for(levels, how.dtype, how.rounding), how.dtype)), scale};
}

/// As if by two operators: the normalised values are rounded to the input's type.
void store_normalized(const Tensor& values, const Tensor& scale, const Tensor& rstd,
                      const Normalized& normalized, DType input_type, const Microscaling& how) {
  store_mx(values, scale, dense(normalized.output, input_type), how);
  store(rstd, normalized.rstd);
}

}  // namespace

DynamicallyQuantized quantize_mx(const Tensor& x, const Microscaling& how) {
  require_dtype(x, {DType::Float32, DType::Float16, DType::BFloat16});
  require_rank(x, 1, 7);
  check(how);
  const int64_t axis = wrap_axis(how.axis, x.rank());
  const Tensor rows = x.move_axis(axis, -1);
  const int64_t length = rows.shape[-1];
  const int64_t pairs = ceil_div(length, 2 * how.block);
  const int64_t missing = pairs * 2 * how.block - length;
  const Tensor padded = missing == 0 ? rows : pad(rows, {0}, {missing});
  const Tensor blocks = padded.split_axis(-1, {2 * pairs, how.block});
  const auto [values, scale] = quantize_along(blocks, {-1}, how);
  return {values.reshape(padded.shape).narrow(-1, 0, length).move_axis(-1, axis),
          scale.reshape(join(rows.shape.slice(0, -1), {pairs, 2})).move_axis(-2, axis)};
}

void store_mx(const Tensor& values, const Tensor& scale, const Tensor& x, const Microscaling& how) {
  require_dtype(values, {how.dtype});
  require_dtype(scale, {DType::Float8E8M0});
  const DynamicallyQuantized result = quantize_mx(x, how);
  store(values, result.values);
  store(scale, result.scale);
}

ACLNN(DynamicMxQuant, (In, x), (int64_t, axis), (Text, roundMode), (Type, dstType),
      (int64_t, blocksize), (int64_t, scaleAlg), (Out, yOut), (Out, mxscaleOut)) {
  store_mx(yOut, mxscaleOut, x, {dstType, scaleAlg, roundMode, axis, blocksize});
}

ACLNN(DynamicMxQuantV2, (In, x), (int64_t, axis), (Text, roundMode), (Type, dstType),
      (int64_t, blocksize), (int64_t, scaleAlg), (double, dstTypeMax), (Out, yOut),
      (Out, mxscaleOut)) {
  store_mx(yOut, mxscaleOut, x, {dstType, scaleAlg, roundMode, axis, blocksize, dstTypeMax});
}

ACLNN(DynamicMxQuantV3, (In, x), (int64_t, axis), (Text, roundMode), (Type, dstType),
      (int64_t, blocksize), (int64_t, scaleAlg), (double, dstTypeMax), (double, maxLowBound),
      (Out, yOut), (Out, mxscaleOut)) {
  store_mx(yOut, mxscaleOut, x,
           {dstType, scaleAlg, roundMode, axis, blocksize, dstTypeMax, maxLowBound});
}

/// Quantises twice: along the rows, and along the columns.
ACLNN(DynamicMxQuantWithDualAxisV2, (In, x), (Text, roundMode), (Type, dstType),
      (int64_t, scaleAlg), (double, dstTypeMax), (Out, y1Out), (Out, mxscale1Out), (Out, y2Out),
      (Out, mxscale2Out)) {
  require_rank(x, 2, 7);
  store_mx(y1Out, mxscale1Out, x, {dstType, scaleAlg, roundMode, -1, kMxBlock, dstTypeMax});
  store_mx(y2Out, mxscale2Out, x, {dstType, scaleAlg, roundMode, -2, kMxBlock, dstTypeMax});
}

/// Each square of 32 by 32 has one scale. It is given twice: as the rows' scales would be laid out,
/// and as the columns'.
ACLNN(DynamicBlockMxQuant, (In, x), (Text, roundMode), (Type, dstType), (int64_t, scaleAlg),
      (double, dstTypeMax), (Out, yOut), (Out, scale1Out), (Out, scale2Out)) {
  const Microscaling how{dstType, scaleAlg, roundMode, -1, kMxBlock, dstTypeMax};
  require_dtype(x, {DType::Float32, DType::Float16, DType::BFloat16});
  require_rank(x, 2, 3);
  check(how);
  require_dtype(yOut, {dstType});
  const Dims batch = x.shape.slice(0, -2);
  const int64_t height = x.shape[-2];
  const int64_t width = x.shape[-1];
  const int64_t down = 2 * ceil_div(height, 2 * kMxBlock);
  const int64_t across = 2 * ceil_div(width, 2 * kMxBlock);
  const Tensor padded = pad(x, {0, 0}, {down * kMxBlock - height, across * kMxBlock - width});
  const auto [values, scale] = quantize_along(
      padded.reshape(join(batch, {down, kMxBlock, across, kMxBlock})), {-3, -1}, how);
  store(yOut, values.reshape(padded.shape).narrow(-2, 0, height).narrow(-1, 0, width));
  const Tensor by_row = scale.expand(scale.shape.with(-3, kMxBlock));
  const Tensor by_column = scale.expand(scale.shape.with(-1, kMxBlock));
  store(scale1Out,
        by_row.reshape(join(batch, {down * kMxBlock, across / 2, 2})).narrow(-3, 0, height));
  store(scale2Out, by_column.reshape(join(batch, {down / 2, 2, across * kMxBlock}))
                       .narrow(-1, 0, width)
                       .move_axis(-2, -1));
}

ACLNN(AntiMxQuant, (In, x), (In, mxscale), (int64_t, axis), (Type, dstType), (Out, y)) {
  require_dtype(mxscale, {DType::Float8E8M0});
  require_rank(x, 1, 7);
  require_rank(mxscale, x.rank() + 1);
  require_floating(y);
  require_dtype(y, {dstType});
  const int64_t along = wrap_axis(axis, x.rank());
  const ScaledMatrix rows = ScaledMatrix::left(x.move_axis(along, -1).unsqueeze(0),
                                               mxscale.move_axis(along, -2).unsqueeze(0), 1, 0);
  store(y, rows.real().squeeze(0).move_axis(-1, along));
}

ACLNN(RmsNormDynamicMxQuant, (In, x), (In, gamma), (MaybeIn, beta), (double, epsilon),
      (int64_t, scaleAlg), (Text, roundMode), (Type, dstType), (bool, outputRstd), (Out, yOut),
      (Out, mxscaleOut), (MaybeOut, rstdOut)) {
  store_normalized(yOut, mxscaleOut, outputRstd ? rstdOut : Tensor{},
                   unrounded_rms_norm(x, gamma, beta, epsilon), x.dtype,
                   {dstType, scaleAlg, roundMode});
}

ACLNN(AddRmsNormDynamicMxQuant, (In, x1), (In, x2), (In, gamma), (MaybeIn, beta), (double, epsilon),
      (int64_t, scaleAlg), (Text, roundMode), (Type, dstType), (bool, outputRstd), (Out, yOut),
      (Out, xOut), (Out, mxscaleOut), (MaybeOut, rstdOut)) {
  const auto [total, normalized] = unrounded_add_rms_norm(x1, x2, gamma, beta, epsilon);
  store_normalized(yOut, mxscaleOut, outputRstd ? rstdOut : Tensor{}, normalized, x1.dtype,
                   {dstType, scaleAlg, roundMode});
  store(xOut, total);
}

}  // namespace uncanny::ops
