// The types for static and dynamic quantisation, and their inverses.
//
// 4-bit integers stay packed in Int32 throughout a graph: see graph/ge/torchair.cpp.

#include "acl/acl_base.h"
#include "ops/quantization/operators.h"
#include "ops/quantization/quantize.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

/// The type that holds the integers which dst_type names.
DType holder_of(int64_t dst_type) {
  return from_code<DType>("dst_type", dst_type,
                          {{ACL_INT8, "int8", DType::Int8}, {ACL_INT4, "int4", DType::Int32}});
}

Expr as_real(const Expr& value, DType dtype) {
  require(is_floating(dtype), "the result's type must be a floating one, but is {}", dtype);
  return cast(value, dtype);
}

}  // namespace

OP_TYPE(Quantize, (In, x), (In, scales), (Maybe<In>, zero_points), (Out, y),
        (Choice, dtype, "torch.qint8 torch.quint8 torch.qint32"), (Int, axis, 1)) {
  const DType wider = dtype == "torch.quint8" ? DType::UInt8 : DType::Int32;
  return quantize_by_division(x, scales, zero_points, axis,
                              dtype == "torch.qint8" ? DType::Int8 : wider);
}

OP_TYPE(AscendQuantV2, (In, x), (In, scale), (Maybe<In>, offset), (Out, y),
        (Flag, sqrt_mode, false), (Choice, round_mode, "round floor ceil trunc"),
        (Int, dst_type, ACL_INT8), (Int, axis, -1), (Like, AscendQuantV3)) {
  return to_quantized(levels_by_product(x, scale, offset, sqrt_mode, round_mode, axis),
                      holder_of(dst_type));
}

OP_TYPE(GroupQuant, (In, x), (In, scale), (In, group_index), (Maybe<In>, offset), (Out, y),
        (Int, dst_type, ACL_INT8)) {
  return to_quantized(levels_by_groups(x, scale, group_index, offset), holder_of(dst_type));
}

OP_TYPE(DynamicQuant, (In, x), (Maybe<In>, smooth_scales), (Maybe<In>, group_index), (Out, y),
        (Out, scale), (Int, dst_type, ACL_INT8)) {
  const DynamicallyQuantized result =
      quantize_dynamically(x, {smooth_scales, group_index, holder_of(dst_type)});
  return {result.values, result.scale};
}

OP_TYPE(DynamicQuantV2, (In, x), (Maybe<In>, smooth_scales), (Maybe<In>, group_index), (Out, y),
        (Out, scale), (Out, offset), (Int, dst_type, ACL_INT8), (Flag, is_symmetrical, false),
        (Choice, quant_mode, "pertoken perchannel pertensor"), (Fixed<Real>, dst_type_max, 0)) {
  const DynamicallyQuantized result = quantize_dynamically(
      x, {smooth_scales, group_index, holder_of(dst_type), is_symmetrical, quant_mode});
  return {result.values, result.scale,
          is_symmetrical ? zeros(result.scale.shape, DType::Float32) : result.offset};
}

OP_TYPE(AscendAntiQuantV2, (In, x), (In, scale), (Maybe<In>, offset), (Out, y),
        (ElementType, dst_type, DType::Float16), (Flag, sqrt_mode, false),
        (Like, AscendAntiQuant)) {
  return as_real(dequantize_levels(x, scale, offset, sqrt_mode), dst_type);
}

OP_TYPE(DequantBias, (In, x), (In, weight_scale), (Maybe<In>, activate_scale), (Maybe<In>, bias),
        (Out, y), (ElementType, output_dtype)) {
  return as_real(dequantize_sums(x, weight_scale, activate_scale, bias), output_dtype);
}

OP_TYPE(TransQuantParamV2, (In, scale), (Maybe<In>, offset), (Out, y), (Int, round_mode, 0),
        (ExactFrom, scale)) {
  return pack_scale(scale, offset, round_mode);
}

}  // namespace uncanny::ops
