#include "ops/quantization/quantize.h"

#include "base/parallel.h"
#include "ops/aclnn/entry.h"
#include "ops/core/primitive.h"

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
  const Tensor bytes = empty(values.shape.with(-1, values.shape[-1] / 2), DType::UInt8);
  step({values}, {bytes}, [=](const Frame& frame) {
    const auto* in = frame.in<uint8_t>(values);
    auto* out = frame.out<uint8_t>(bytes);
    parallel_for(bytes.numel(), grain_for(1), [&](int64_t first, int64_t last) {
      for (int64_t i = first; i < last; ++i) out[i] = (in[2 * i] & 15) | (in[2 * i + 1] << 4);
    });
  });
  return bytes.reinterpret(DType::Int32);
}

Expr packed_offsets(const Tensor& scale) {
  static constexpr Primitive kOffset = primitive<int64_t>("packed offset", [](int64_t word) {
    return word << (64 - kOffsetShift - kOffsetBits) >> (64 - kOffsetBits);
  });
  return apply(kOffset, Yields::Same, {scale.reinterpret(DType::Int64)});
}

}  // namespace

Expr saturate(const Expr& value, DType dtype) {
  // A float cannot hold the limits of Int32.
  const Expr wide = size_of(dtype) > 2 ? retype(value, DType::Float64) : value;
  return cast(clamp(round(wide), lowest_of(dtype), highest_of(dtype)), dtype);
}

Expr to_small_integers(const Expr& value, DType dtype) {
  require(dtype == DType::Int8 || dtype == DType::Int32,
          "a quantised result must be {} or {}, but is {}", DType::Int8, DType::Int32, dtype);
  if (dtype == DType::Int8) return saturate(value, DType::Int8);
  return pack_int4(eval(saturate(clamp(value, -8, 7), DType::Int8)));
}

void store_quantized(const Tensor& out, const Expr& value) {
  require_dtype(out, {DType::Int8, DType::Int32});
  store(out, to_small_integers(value, out.dtype));
}

Tensor unpack_int4(const Tensor& packed, int64_t axis) {
  if (packed.dtype != DType::Int32) return packed;
  const Tensor bytes = dense(packed.transpose(axis, -1)).reinterpret(DType::Int8);
  const Tensor values = empty(bytes.shape.with(-1, 2 * bytes.shape[-1]), DType::Int8);
  step({bytes}, {values}, [=](const Frame& frame) {
    const auto* in = frame.in<int8_t>(bytes);
    auto* out = frame.out<int8_t>(values);
    parallel_for(bytes.numel(), grain_for(1), [&](int64_t first, int64_t last) {
      for (int64_t i = first; i < last; ++i) {
        out[2 * i] = static_cast<int8_t>(in[i] << 4) >> 4;
        out[2 * i + 1] = in[i] >> 4;
      }
    });
  });
  return values.transpose(axis, -1);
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
