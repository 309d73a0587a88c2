// The types for matrix products of quantised operands.

#include "ops/quantization/products.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

Expr checked_product(const kinds::Rules::Value& obey, const QuantizedProduct& p, DType dtype) {
  const Expr result = quantized_product(p, dtype);
  // The rules limit the rows in memory, and cannot see that a view is transposed.
  obey({{"x1", p.x},
        {"x2", p.weight.strides[-1] == 1 ? p.weight : p.weight.transpose()},
        {"pertokenScale", p.token_scale},
        {"scale", p.scale},
        {"bias", p.bias},
        {"out", TensorType{dtype, result.shape()}}});
  return result;
}

}  // namespace

OP_TYPE(QuantBatchMatmulV3, (In, x1), (In, x2), (In, scale), (Maybe<In>, offset), (Maybe<In>, bias),
        (Maybe<In>, pertoken_scale), (Out, y), (ElementType, dtype), (Flag, transpose_x1, false),
        (Flag, transpose_x2, false), (Rules, obey, "QuantMatmulV5"), (Cube), (ExactFrom, scale)) {
  return checked_product(
      obey, {x1, x2, pertoken_scale, scale, offset, bias, {}, transpose_x1, transpose_x2}, dtype);
}

OP_TYPE(QuantBatchMatmulV4, (In, x1), (In, x2), (Maybe<In>, bias), (Maybe<In>, x1_scale),
        (In, x2_scale), (Fixed<In>, y_scale), (Fixed<In>, x1_offset), (Maybe<In>, x2_offset),
        (Maybe<In>, y_offset), (Fixed<In>, x2_table), (Out, y), (ElementType, dtype),
        (Fixed<Int>, compute_type, -1), (Flag, transpose_x1, false), (Flag, transpose_x2, false),
        (Int, group_size, -1), (Rules, obey, "QuantMatmulV5"), (Cube), (ExactFrom, bias)) {
  return checked_product(obey,
                         {x1, x2, x1_scale, x2_scale, x2_offset, bias, y_offset, transpose_x1,
                          transpose_x2, group_size == -1 ? 0 : group_size},
                         dtype);
}

/// The operands settle the result's type, so dtype is always -1.
OP_TYPE(WeightQuantBatchMatmulV2, (In, x), (In, weight), (In, antiquant_scale),
        (Maybe<In>, antiquant_offset), (Maybe<In>, quant_scale), (Maybe<In>, quant_offset),
        (Maybe<In>, bias), (Out, y), (Flag, transpose_x, false), (Flag, transpose_weight, false),
        (Int, antiquant_group_size, 0), (Fixed<Int>, dtype, -1), (Ignored<Int>, inner_precise, 0),
        (Rules, obey, "WeightQuantBatchMatmulV2"), (Cube), (ExactFrom, antiquant_scale)) {
  const auto like_weight = [&](const Tensor& tensor) {
    return transpose_weight && tensor.rank() >= 2 ? tensor.transpose() : tensor;
  };
  const WeightOnlyProduct p{transpose_x ? x.transpose() : x,
                            like_weight(weight),
                            like_weight(antiquant_scale),
                            like_weight(antiquant_offset),
                            quant_scale,
                            quant_offset,
                            bias,
                            antiquant_group_size};
  const Expr result = weight_only_product(p);
  obey({{"x", p.x},
        {"weight", p.weight},
        {"antiquantScale", p.scale},
        {"antiquantOffset", p.offset},
        {"bias", bias},
        {"antiquantGroupSize", antiquant_group_size},
        {"y", TensorType{result.dtype(), result.shape()}}});
  return result;
}

}  // namespace uncanny::ops
