#include "ops/quantization/operators.h"

#include "ops/aclnn/entry.h"
#include "ops/indexing/groups.h"
#include "ops/quantization/quantize.h"

namespace uncanny::ops {
namespace {

/// One value, or one for each position along an axis of `x`, shaped to broadcast.
Tensor along(const Tensor& values, const Tensor& x, int64_t axis) {
  if (!values.defined()) return values;
  if (values.numel() == 1) return values.reshape({});
  require(values.numel() == x.size(axis), "{} must have 1 or {} values, but has shape {}",
          name_of(values), x.size(axis), values.shape);
  return values.reshape(Dims::filled(x.rank(), 1).with(wrap_axis(axis, x.rank()), values.numel()));
}

Expr as_float(const Expr& x) { return retype(x, DType::Float32); }

/// Adds a tensor that may be left out.
Expr plus(const Expr& value, const Tensor& term) { return term.defined() ? value + term : value; }

Expr round_by(const Expr& value, std::string_view mode) {
  if (mode == "floor") return floor(value);
  if (mode == "ceil") return ceil(value);
  if (mode == "trunc") return trunc(value);
  require(mode == "round", "roundMode must be round, floor, ceil or trunc, but is '{}'", mode);
  return round(value);
}

/// Each run of rows times its own row of factors. `ends` counts rows of all leading axes.
Expr scale_by_group(const Tensor& x, const Tensor& factors, const Tensor& ends) {
  const Tensor rows = x.reshape({x.shape.slice(0, -1).product(), x.size(-1)});
  const Groups groups(ends, GroupList::Ends, ends.numel(), rows.shape[0]);
  require_shape(factors, {groups.count(), rows.shape[1]});
  return eval(as_float(rows) * groups.spread(factors)).reshape(x.shape);
}

void store_dynamic(const Tensor& values, const Tensor& scale, const Tensor& offset, const Tensor& x,
                   const DynamicQuantization& how) {
  require_dtype(values, {how.dtype});
  const DynamicallyQuantized result = quantize_dynamically(x, how);
  store(values, result.values);
  store(scale, result.scale);
  if (!how.is_symmetric) store(offset, result.offset);
}

Expr scaled_and_shifted(const Tensor& x, const Tensor& scale, const Tensor& offset,
                        bool scale_twice, int64_t axis) {
  require_floating(x);
  require_floating(scale);
  const Expr factor = as_float(along(scale, x, axis));
  return plus(as_float(x) * (scale_twice ? square(factor) : factor), along(offset, x, axis));
}

/// For a tiny float, "round" means its own way of rounding, which torch_npu always asks for so.
void store_by_product(const Tensor& y, const Tensor& x, const Tensor& scale, const Tensor& offset,
                      bool scale_twice, std::string_view rounding, int64_t axis) {
  if (is_tiny_float(y.dtype)) {
    require(rounding == "round", "roundMode must be round for {}, but is '{}'", y.dtype, rounding);
    return store_quantized(y, scaled_and_shifted(x, scale, offset, scale_twice, axis));
  }
  store_quantized(y, levels_by_product(x, scale, offset, scale_twice, rounding, axis));
}

/// Rounds to the grid and back. The mask says which values were within its range.
void fake_quantize(const Tensor& out, const Tensor& mask, const Tensor& x, const Tensor& scale,
                   const Tensor& zero_point, int64_t least, int64_t most) {
  require_floating(x);
  require(least <= most, "quantMin must not exceed quantMax, but they are {} and {}", least, most);
  const Expr level = round(as_float(x) * (1 / as_float(scale))) + zero_point;
  store(mask, logical_and(level >= least, level <= most));
  store(out, (clamp(level, least, most) - zero_point) * scale);
}

}  // namespace

Expr quantize_by_division(const Tensor& x, const Tensor& scale, const Tensor& zero_point,
                          int64_t axis, DType dtype) {
  require_floating(x);
  const Expr scaled = as_float(x) / cast(along(scale, x, axis), DType::Float32);
  // As in PyTorch, a whole zero point is added after rounding, so that it cannot sway a tie.
  const bool whole = zero_point.defined() && is_integer(zero_point.dtype) && is_integer(dtype);
  return saturate(plus(whole ? round(scaled) : scaled, along(zero_point, x, axis)), dtype);
}

Expr levels_by_product(const Tensor& x, const Tensor& scale, const Tensor& offset, bool scale_twice,
                       std::string_view rounding, int64_t axis) {
  return round_by(scaled_and_shifted(x, scale, offset, scale_twice, axis), rounding);
}

Expr levels_by_groups(const Tensor& x, const Tensor& scale, const Tensor& group_ends,
                      const Tensor& offset) {
  require_floating(x);
  require_rank(x, 2);
  return plus(scale_by_group(x, scale, group_ends), along(offset, x, -1));
}

Expr dequantize_levels(const Tensor& x, const Tensor& scale, const Tensor& offset,
                       bool scale_twice) {
  if (!is_signed_tiny_float(x.dtype)) require_dtype(x, {DType::Int8, DType::Int32});
  const Tensor values = unpack_int4(x);
  const Expr factor = as_float(along(scale, values, -1));
  return plus(as_float(values), along(offset, values, -1)) *
         (scale_twice ? square(factor) : factor);
}

Expr dequantize_sums(const Tensor& x, const Tensor& weight_scale, const Tensor& token_scale,
                     const Tensor& bias) {
  require_dtype(x, {DType::Int32});
  require_rank(x, 2);
  const Tensor term = along(bias, x, 1);
  const bool early = bias.defined() && is_integer(bias.dtype);
  Expr value = as_float(early ? x + term : x) * along(weight_scale, x, 1);
  if (token_scale.defined()) value = value * along(token_scale, x, 0);
  return early ? value : plus(value, term);
}

DynamicallyQuantized quantize_dynamically(const Tensor& x, const DynamicQuantization& how) {
  require_floating(x);
  require_rank(x, 2, 8);
  require(how.mode == "pertoken" || how.mode == "perchannel" || how.mode == "pertensor",
          "quantMode must be pertoken, perchannel or pertensor, but is '{}'", how.mode);
  const int64_t axis = how.mode == "perchannel" ? -2 : -1;
  const Dims axes = how.mode == "pertensor" ? all_axes(x) : Dims{axis};
  const auto squeezed = [&](const Tensor& kept) {
    return how.mode == "pertensor" ? kept.flatten() : kept.squeeze(axis);
  };
  Expr value = as_float(x);
  if (how.smoothing.defined()) {
    value = how.group_ends.defined() ? scale_by_group(x, how.smoothing, how.group_ends)
                                     : value * along(how.smoothing, x, axis);
  }
  const double top = highest_level(how.dtype);
  if (how.is_symmetric) {
    const Tensor scale = symmetric_scale(value, axes, top);
    return {to_quantized(divide_by_scale(value, scale), how.dtype), squeezed(scale)};
  }
  const Tensor largest = amax(value, axes, Keep::Axes);
  const double bottom = is_integer(how.dtype) ? -top - 1 : -top;
  const Tensor scale = eval((largest - amin(value, axes, Keep::Axes)) / (top - bottom));
  const Tensor offset = eval(top - divide_by_scale(largest, scale));
  return {to_quantized(divide_by_scale(value, scale) + offset, how.dtype), squeezed(scale),
          squeezed(offset)};
}

ACLNN(Quantize, (In, x), (In, scales), (MaybeIn, zeroPoints), (Type, dtype), (int64_t, axis),
      (Out, out)) {
  require_dtype(out, {DType::Int8, DType::UInt8, DType::Int32, DType::HiFloat8, DType::Float8E5M2,
                      DType::Float8E4M3});
  require_dtype(out, {dtype});
  store(out, quantize_by_division(x, scales, zeroPoints, axis, dtype));
}

ACLNN(AscendQuant, (In, x), (In, scale), (MaybeIn, offset), (bool, sqrtMode), (Text, roundMode),
      (Type, dstType), (Out, y)) {
  require_dtype(y, {dstType});
  store_by_product(y, x, scale, offset, sqrtMode, roundMode, -1);
}

ACLNN(AscendQuantV3, (In, x), (In, scale), (MaybeIn, offset), (bool, sqrtMode), (Text, roundMode),
      (Type, dstType), (int32_t, axis), (Out, y)) {
  require_dtype(y, {dstType});
  store_by_product(y, x, scale, offset, sqrtMode, roundMode, axis);
}

ACLNN(GroupQuant, (In, x), (In, scale), (In, groupIndex), (MaybeIn, offset), (Type, dstType),
      (Out, y)) {
  require_dtype(y, {dstType});
  store_quantized(y, levels_by_groups(x, scale, groupIndex, offset));
}

ACLNN(AscendAntiQuant, (In, x), (In, scale), (MaybeIn, offset), (Type, dstType), (bool, sqrtMode),
      (Out, y)) {
  require_dtype(y, {dstType});
  store(y, dequantize_levels(x, scale, offset, sqrtMode));
}

ACLNN(DequantBias, (In, x), (In, weightScale), (MaybeIn, activateScale), (MaybeIn, bias),
      (int64_t, outputDtype), (Out, out)) {
  require_dtype(out, {dtype_from_code(outputDtype, "outputDtype")});
  store(out, dequantize_sums(x, weightScale, activateScale, bias));
}

ACLNN(DynamicQuant, (In, x), (MaybeIn, smoothScales), (Out, yOut), (Out, scaleOut)) {
  store_dynamic(yOut, scaleOut, {}, x, {smoothScales, {}, yOut.dtype});
}

ACLNN(DynamicQuantV2, (In, x), (MaybeIn, smoothScales), (MaybeIn, groupIndex), (Type, dstType),
      (Out, yOut), (Out, scaleOut), (MaybeOut, offsetOut)) {
  store_dynamic(yOut, scaleOut, offsetOut, x,
                {smoothScales, groupIndex, dstType, !offsetOut.defined()});
}

ACLNN(DynamicQuantV3, (In, x), (MaybeIn, smoothScales), (MaybeIn, groupIndex), (Type, dstType),
      (bool, isSymmetrical), (Text, quantMode), (Out, yOut), (Out, scaleOut),
      (MaybeOut, offsetOut)) {
  require(isSymmetrical || offsetOut.defined(),
          "offsetOut must be given unless isSymmetrical is true");
  store_dynamic(yOut, scaleOut, offsetOut, x,
                {smoothScales, groupIndex, dstType, isSymmetrical, quantMode});
}

ACLNN(FakeQuantPerTensorAffineCachemask, (In, self), (In, scale), (In, zeroPoint),
      (float, fakeQuantEnabled), (int64_t, quantMin), (int64_t, quantMax), (Out, out),
      (Out, mask)) {
  if (fakeQuantEnabled < 1) {
    assign(mask, true);
    return store(out, self);
  }
  fake_quantize(out, mask, self, scale.reshape({}), zeroPoint.reshape({}), quantMin, quantMax);
}

ACLNN(FakeQuantPerChannelAffineCachemask, (In, self), (In, scale), (In, zeroPoint), (int64_t, axis),
      (int64_t, quantMin), (int64_t, quantMax), (Out, out), (Out, mask)) {
  fake_quantize(out, mask, self, along(scale, self, axis), along(zeroPoint, self, axis), quantMin,
                quantMax);
}

}  // namespace uncanny::ops
