#include "ops/quantization/float_products.h"

#include "ops/aclnn/entry.h"
#include "ops/matmul/matmul.h"
#include "ops/quantization/quantize.h"
#include "ops/quantization/scaled_matrix.h"

namespace uncanny::ops {
namespace {

bool is_vector(const Tensor& scale) { return scale.defined() && scale.rank() <= 1; }

Tensor checked_vector(const Tensor& scale, int64_t length) {
  require_dtype(scale, {DType::Float32, DType::BFloat16, DType::Int64, DType::UInt64});
  require(scale.numel() == 1 || scale.numel() == length,
          "{} must have 1 or {} values, but has shape {}", name_of(scale), length, scale.shape);
  return scale_values(scale.flatten());
}

/// A permutation of an operand's axes, applied to its scales if they are by blocks.
Tensor permuted_scale(const Tensor& scale, const Dims& order) {
  if (!scale.defined() || is_vector(scale)) return scale;
  require_dtype(scale, {DType::Float8E8M0});
  require_rank(scale, 4);
  return scale.permute(join(order, {3}));
}

/// Transposes scales by blocks, whose pairs, if they come so, stay last.
Tensor transposed_scale(const Tensor& scale) {
  if (!scale.defined() || is_vector(scale)) return scale;
  const bool is_paired = scale.dtype == DType::Float8E8M0 && scale.rank() > 2;
  return is_paired ? scale.transpose(-3, -2) : scale.transpose();
}

}  // namespace

Expr tiny_float_product(const QuantizedProduct& p, DType dtype) {
  require(widens_to_float(dtype) || is_signed_tiny_float(dtype),
          "the result must be floating when the operands are, but is {}", dtype);
  require(!p.offset.defined() && !p.y_offset.defined(),
          "the offsets must be null when the operands are floating");
  require_floating(p.bias);
  require(!p.bias.defined() || !p.scale.defined() || !is_integer(p.scale.dtype),
          "Uncanny lacks a bias with floating operands and a packed scale: give pertokenScale too");
  const auto side = [&](int position) { return p.group_sizes >> (16 * position) & 0xffff; };
  const auto by_blocks = [](const Tensor& scale, bool transposes) {
    if (is_vector(scale)) return Tensor{};
    return transposes ? transposed_scale(scale) : scale;
  };
  const Tensor left = ScaledMatrix::left(p.transpose_x ? p.x.transpose() : p.x,
                                         by_blocks(p.token_scale, p.transpose_x), side(2), side(0))
                          .real();
  const Tensor right = ScaledMatrix::right(p.transpose_weight ? p.weight.transpose() : p.weight,
                                           by_blocks(p.scale, p.transpose_weight), side(0), side(1))
                           .real();
  require(left.shape[-1] == right.shape[-2],
          "x1 and x2 cannot be multiplied: shapes {} and {} have different inner sizes", left.shape,
          right.shape);
  Expr value = matmul(left, right);
  if (is_vector(p.scale)) value = value * checked_vector(p.scale, right.shape[-1]);
  if (is_vector(p.token_scale)) {
    value = value * checked_vector(p.token_scale, left.shape[-2]).unsqueeze(1);
  }
  if (p.bias.defined()) value = value + p.bias;
  return is_tiny_float(dtype) ? saturate(value, dtype) : cast(value, dtype);
}

Tensor widened_weight(const WeightOnlyProduct& p) {
  require(!p.offset.defined(), "antiquantOffset must be null when the weight is floating");
  require(p.group_size >= 0, "antiquantGroupSize must not be negative, but is {}", p.group_size);
  const Tensor scales = p.group_size == 0 ? p.scale.reshape({1, p.scale.numel()}) : p.scale;
  return dense(ScaledMatrix::right(p.weight, scales, p.group_size, 0).real(), p.x.dtype);
}

#define TRANSPOSED_PRODUCT(Name)                                                                   \
  ACLNN(Name, (In, x1), (In, x2), (MaybeIn, bias), (MaybeIn, x1Scale), (MaybeIn, x2Scale),         \
        (Type, dtype), (int64_t, groupSize), (DimList, permX1), (DimList, permX2),                 \
        (DimList, permY), (int64_t, batchSplitFactor), (Out, out)) {                               \
    require_rank(x1, 3);                                                                           \
    require_rank(x2, 3);                                                                           \
    require_dtype(out, {dtype});                                                                   \
    require(!bias.defined(), "bias must be null");                                                 \
    require(permX1 == Dims{1, 0, 2}, "permX1 must be [1, 0, 2], but is {}", permX1);               \
    require(permX2 == Dims{0, 1, 2} || permX2 == Dims{0, 2, 1},                                    \
            "permX2 must be [0, 1, 2] or [0, 2, 1], but is {}", permX2);                           \
    require(permY == Dims{1, 0, 2}, "permY must be [1, 0, 2], but is {}", permY);                  \
    require(batchSplitFactor == 1, "batchSplitFactor must be 1, but is {}", batchSplitFactor);     \
    require(x1.shape[1] == x2.shape[0], "x1 and x2 must have as many batches, but have {} and {}", \
            x1.shape[1], x2.shape[0]);                                                             \
    const Expr product = tiny_float_product({.x = x1.permute(permX1),                              \
                                             .weight = x2.permute(permX2),                         \
                                             .token_scale = permuted_scale(x1Scale, permX1),       \
                                             .scale = permuted_scale(x2Scale, permX2),             \
                                             .group_sizes = groupSize},                            \
                                            dtype);                                                \
    store(out, eval(product).permute(permY));                                                      \
  }

TRANSPOSED_PRODUCT(TransposeQuantBatchMatMul)
TRANSPOSED_PRODUCT(TransposeQuantBatchMatMulWeightNz)

}  // namespace uncanny::ops
