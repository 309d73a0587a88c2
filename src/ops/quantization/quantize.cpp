#include "ops/quantization/quantize.h"

#include <bit>

#include "base/tiny_floats.h"
#include "ops/aclnn/entry.h"
#include "ops/core/primitive.h"
#include "ops/formats/nibbles.h"

namespace uncanny::ops {
namespace {

// A packed scale holds the top 19 bits of a float, a 9-bit offset, and a mark of signed output.
constexpr uint32_t kScaleMask = 0xffffe000;
constexpr int kOffsetShift = 37;
constexpr int kOffsetBits = 9;
constexpr int64_t kSignedOutput = int64_t{1} << 46;

bool is_packed(const Tensor& scale) { return is_integer(scale.dtype) && size_of(scale.dtype) == 8; }

Tensor pack_int4(const Tensor& values) {
  require(values.rank() > 0 && values.shape[-1] % kInt4PerWord == 0,
          "4-bit results need a last dimension that is a multiple of 8, but the shape is {}",
          values.shape);
  return pack_nibbles(values).reinterpret(DType::Int32);
}

Expr packed_offsets(const Tensor& scale) {
  static constexpr Primitive kOffset = primitive<int64_t>("packed offset", [](int64_t word) {
    return word << (64 - kOffsetShift - kOffsetBits) >> (64 - kOffsetBits);
  });
  return apply(kOffset, Yields::Same, {scale.reinterpret(DType::Int64)});
}

}  // namespace

Expr saturate(const Expr& value, DType dtype) {
  if (is_tiny_float(dtype)) {
    return cast(clamp(value, -largest_finite(dtype), largest_finite(dtype)), dtype);
  }
  // A float cannot hold the limits of Int32.
  const Expr wide = size_of(dtype) > 2 ? retype(value, DType::Float64) : value;
  return cast(clamp(round(wide), lowest_of(dtype), highest_of(dtype)), dtype);
}

Expr binade(const Expr& value) {
  static constexpr Primitive kBinade = primitive<float>("binade", [](float x) {
    return std::bit_cast<float>(std::bit_cast<uint32_t>(x) & 0x7f800000U);
  });
  return apply_as(kBinade, DType::Float32, DType::Float32, {value});
}

void require_usual_rounding(DType dtype, std::string_view mode) {
  const std::string_view usual = dtype == DType::HiFloat8 ? "round" : "rint";
  require(mode == usual, "roundMode must be {} for {}, but is '{}'", usual, dtype, mode);
}

Expr round_for(const Expr& value, DType dtype, std::string_view mode) {
  if (!is_float4(dtype) || mode == "rint") {
    require_usual_rounding(dtype, mode);
    return value;
  }
  require(mode == "floor" || mode == "round",
          "roundMode must be rint, floor or round for {}, but is '{}'", dtype, mode);
  // Both types' values are evenly spaced below 2.
  const Expr spacing = maximum(binade(value), 1) * tiny_format(dtype).values[1];
  const Expr steps = retype(value, DType::Float32) / spacing;
  if (mode == "floor") return floor(steps) * spacing;
  const Expr whole = trunc(steps);
  return copy_sign(whole + trunc(2 * (steps - whole)), steps) * spacing;
}

double highest_level(DType dtype) {
  if (is_tiny_float(dtype)) return largest_finite(dtype);
  return dtype == DType::Int32 ? 7 : 127;
}

Expr to_quantized(const Expr& value, DType dtype) {
  require(dtype == DType::Int8 || dtype == DType::Int32 || is_signed_tiny_float(dtype),
          "a quantised result must be {}, {} or a signed floating type of 8 or 4 bits, but is {}",
          DType::Int8, DType::Int32, dtype);
  if (dtype != DType::Int32) return saturate(value, dtype);
  return pack_int4(eval(saturate(clamp(value, -8, 7), DType::Int8)));
}

void store_quantized(const Tensor& out, const Expr& value) {
  if (!is_tiny_float(out.dtype)) require_dtype(out, {DType::Int8, DType::Int32});
  store(out, to_quantized(value, out.dtype));
}

Tensor unpack_int4(const Tensor& packed, int64_t axis) {
  return packed.dtype == DType::Int32 ? unpack_nibbles(packed, DType::Int8, axis) : packed;
}

Tensor symmetric_scale(const Expr& value, const Dims& axes, double limit) {
  return eval(amax(abs(value), axes, Keep::Axes) / limit);
}

Expr divide_by_scale(const Expr& value, const Tensor& scale) {
  return where(scale == 0, 0, retype(value, scale.dtype) / scale);
}

Expr pack_scale(const Tensor& scale, const Tensor& offset, int64_t round_mode) {
  static constexpr Primitive kPack =
      primitive<int64_t>("packed scale", [](int64_t word, int64_t shift, int64_t nearest) {
        auto bits = static_cast<uint32_t>(word);
        if (nearest != 0) bits += 0xfff + ((bits >> 13) & 1);
        return (bits & kScaleMask) | (shift & ((1 << kOffsetBits) - 1)) << kOffsetShift |
               kSignedOutput;
      });
  require(round_mode == 0 || round_mode == 1,
          "roundMode must be 0 (truncate) or 1 (to nearest), but is {}", round_mode);
  require_dtype(scale, {DType::Float32});
  require_dtype(offset, {DType::Float32});
  const Expr shift = offset.defined() ? cast(clamp(round(offset), -256, 255), DType::Int64) : 0;
  return apply_as(kPack, DType::Int64, DType::Int64,
                  {scale.reinterpret(DType::Int32), shift, round_mode});
}

Tensor scale_values(const Tensor& scale) {
  if (!is_packed(scale)) return scale;
  return scale.unsqueeze(-1).reinterpret(DType::Float32).select(-1, 0);
}

Expr rescale(const Expr& value, const Tensor& scale, const Tensor& offset) {
  const Expr scaled = retype(value, DType::Float32) * scale_values(scale);
  // torch_npu passes an offset again after packing it.
  if (offset.defined()) return scaled + (is_packed(scale) ? round(offset) : offset);
  return is_packed(scale) ? scaled + packed_offsets(scale) : scaled;
}

ACLNN(TransQuantParamV2, (In, scale), (MaybeIn, offset), (Out, out)) {
  require_dtype(out, {DType::Int64, DType::UInt64});
  store(out, pack_scale(scale, offset, 0));
}

ACLNN(TransQuantParamV3, (In, scale), (MaybeIn, offset), (int64_t, roundMode), (Out, out)) {
  require_dtype(out, {DType::Int64, DType::UInt64});
  store(out, pack_scale(scale, offset, roundMode));
}

}  // namespace uncanny::ops
