#include "ops/quantization/products.h"

#include "acl/acl_base.h"
#include "base/integer_math.h"
#include "ops/aclnn/call.h"
#include "ops/matmul/matmul.h"
#include "ops/quantization/float_products.h"
#include "ops/quantization/integer_products.h"
#include "ops/quantization/quantize.h"
#include "ops/quantization/quantized_weight.h"

namespace uncanny::ops {
namespace parameter {

/// ggml describes 4-bit weights as ACL_INT4. They arrive as Int32 words, as torch_npu's do.
struct PackedWeight : In {
  static Tensor decode(Call& call) {
    const void* pointer = call.next().pointer;
    const bool is_int4 = live<TensorHandle>(pointer, call.name())->dtype == ACL_INT4;
    return is_int4 ? call.declare_int4(pointer) : call.declare_plain(pointer);
  }
};

}  // namespace parameter

namespace {

/// So few rows that the weight is best read as it is stored, with no rearranged copy.
constexpr int64_t kFewRows = 4;

/// torch_npu passes empty tensors for arguments that it leaves out.
Tensor unless_empty(const Tensor& tensor) { return tensor.numel() == 0 ? Tensor{} : tensor; }

/// An Int32 bias is added before the scales, and a floating one after.
Expr scaled_by_channel(const QuantizedProduct& p, DType dtype) {
  const bool early = p.bias.defined() && is_integer(p.bias.dtype);
  const int64_t depth = p.x.shape[-1];
  const auto sums = [&](DType sum_type) -> Expr {
    if (sum_type == DType::Float32 && p.x.numel() <= kFewRows * depth) {
      const Tensor real =
          matmul(dense(p.x, sum_type), QuantizedWeight(p.weight, depth), {}, sum_type);
      return early ? real + p.bias : real;
    }
    const Tensor weight = unpack_int4(p.weight, packed_axis(p.weight, depth));
    const bool is_by_column = early && p.bias.rank() == 1;
    const Tensor exact =
        integer_matmul({p.x}, {weight}, {sum_type, is_by_column ? p.bias : Tensor{}});
    return early && !is_by_column ? cast(exact + p.bias, sum_type) : exact;
  };
  if (dtype == DType::Int32) {
    require_dtype(p.bias, {DType::Int32});
    return sums(dtype);
  }
  Expr value = rescale(sums(DType::Float32), p.scale, p.offset);
  if (p.token_scale.defined()) value = value * p.token_scale;
  if (p.bias.defined() && !early) value = value + p.bias;
  return dtype == DType::Int8 ? saturate(value, dtype) : cast(value, dtype);
}

/// A 4-bit weight with a scale for each group of its rows. The card multiplies an 8-bit `x`
/// as two signed halves, which lowers it by 8; callers make up for that in `y_offset`.
Expr scaled_by_group(const QuantizedProduct& p, bool is_8_bit, DType dtype) {
  require(is_floating(dtype),
          "the result must be floating when scale is given by groups, but is {}", dtype);
  int64_t group_size = p.group_sizes;
  require(!p.bias.defined(), "bias must be null when scale is given by groups");
  if (group_size == 0 && p.scale.rank() == 2 && p.scale.shape[0] > 1) {
    group_size = ceil_div(p.x.shape[-1], p.scale.shape[0]);
  }
  const Tensor offset = p.offset.defined() ? eval(-p.offset) : Tensor{};
  Expr value = matmul(eval(retype(p.x, DType::Float32) - (is_8_bit ? 8 : 0)),
                      QuantizedWeight(p.weight, p.x.shape[-1], p.scale, offset, group_size), {},
                      DType::Float32);
  if (p.y_offset.defined()) value = value + p.y_offset;
  return cast(p.token_scale.defined() ? value * p.token_scale : value, dtype);
}

}  // namespace

Expr quantized_product(QuantizedProduct p, DType dtype) {
  if (is_tiny_float(p.x.dtype)) return tiny_float_product(p, dtype);
  for (const Tensor& operand : {p.x, p.weight}) {
    require_dtype(operand, {DType::Int8, DType::Int32});
    require_rank(operand, 2, 6);
  }
  require_dtype(p.scale,
                {DType::UInt64, DType::Int64, DType::Float32, DType::BFloat16, DType::Float16});
  require_dtype(p.token_scale, {DType::Float32});
  require(dtype == DType::Int8 || dtype == DType::Int32 || dtype == DType::Float16 ||
              dtype == DType::BFloat16,
          "out must be {}, {}, {} or {}, but is {}", DType::Int8, DType::Int32, DType::Float16,
          DType::BFloat16, dtype);
  require(p.group_sizes >> 16 == 0,
          "groupSize must group along k alone, but is {}: Uncanny lacks groups along m and n",
          p.group_sizes);
  const bool is_mixed = p.x.dtype == DType::Int8 && p.weight.dtype == DType::Int32;
  p.x = unpack_int4(p.x);
  if (p.transpose_x) p.x = p.x.transpose();
  if (p.transpose_weight) p.weight = p.weight.transpose();
  const Dims weight_shape = QuantizedWeight::shape_of(p.weight, p.x.shape[-1]);
  require(p.x.shape[-1] == weight_shape[-2],
          "x1 and x2 cannot be multiplied: shapes {} and {} have different inner sizes", p.x.shape,
          weight_shape);
  if (p.token_scale.defined()) p.token_scale = p.token_scale.reshape({p.x.shape[-2], 1});

  if (is_mixed || (p.scale.rank() == 2 && p.scale.shape[0] > 1)) {
    return scaled_by_group(p, is_mixed, dtype);
  }
  require(!p.y_offset.defined(), "yOffset must be null unless x1 has 8 bits and x2 has 4");
  require(p.scale.numel() == 1 || p.scale.numel() == weight_shape[-1],
          "scale must have 1 or {} values, but has shape {}", weight_shape[-1], p.scale.shape);
  return scaled_by_channel(p, dtype);
}

Expr weight_only_product(const WeightOnlyProduct& p) {
  require_dtype(p.x, {DType::Float16, DType::BFloat16});
  require_rank(p.x, 2, 6);
  require_rank(p.weight, 2, 6);
  if (is_tiny_float(p.weight.dtype)) {
    require(!p.output_scale.defined(), "quantScale must be null when the weight is floating");
    return matmul(p.x, widened_weight(p), {.bias = p.bias});
  }
  const QuantizedWeight weight(p.weight, p.x.shape[-1], p.scale, p.offset, p.group_size, p.x.dtype);
  if (!p.output_scale.defined()) return matmul(p.x, weight, p.bias, p.x.dtype);
  const Tensor sums = matmul(p.x, weight, p.bias, DType::Float32);
  return saturate(rescale(sums, p.output_scale, p.output_offset), DType::Int8);
}

#define QUANTIZED_PRODUCT(Name)                                                                \
  ACLNN(Name, (In, x1), (In, x2), (MaybeIn, pertokenScale), (In, scale), (MaybeIn, yScale),    \
        (MaybeIn, x1Offset), (MaybeIn, x2Offset), (MaybeIn, yOffset), (MaybeIn, bias),         \
        (bool, transposeX1), (bool, transposeX2), (int64_t, groupSize), (Out, out)) {          \
    require(!unless_empty(yScale).defined() && !unless_empty(x1Offset).defined(),              \
            "yScale and x1Offset must be null: Uncanny lacks the modes that use them");        \
    store(out, quantized_product({x1, x2, pertokenScale, scale, unless_empty(x2Offset), bias,  \
                                  unless_empty(yOffset), transposeX1, transposeX2, groupSize}, \
                                 out.dtype));                                                  \
  }

QUANTIZED_PRODUCT(QuantMatmulV5)
QUANTIZED_PRODUCT(QuantMatmulWeightNz)

/// The versions differ only in their last parameters.
#define WEIGHT_ONLY_PRODUCT(Name, ...)                                                             \
  ACLNN(Name, (In, x), (PackedWeight, weight), (In, antiquantScale), (MaybeIn, antiquantOffset),   \
        (MaybeIn, quantScale), (MaybeIn, quantOffset), (MaybeIn, bias), (int, antiquantGroupSize), \
        __VA_ARGS__) {                                                                             \
    if (quantScale.defined()) require_dtype(y, {DType::Int8});                                     \
    store(y, weight_only_product({x, weight, antiquantScale, antiquantOffset, quantScale,          \
                                  quantOffset, bias, antiquantGroupSize}));                        \
  }

WEIGHT_ONLY_PRODUCT(WeightQuantBatchMatmulV2, (Out, y))
WEIGHT_ONLY_PRODUCT(WeightQuantBatchMatmulV3, (int64_t, innerPrecise), (Out, y))
WEIGHT_ONLY_PRODUCT(WeightQuantBatchMatmulNz, (Out, y))

}  // namespace uncanny::ops
