// Grouped products of quantised operands, fused with the step before or after them.

#include "ops/aclnn/tiled_parameters.h"
#include "ops/attention/conventions.h"
#include "ops/indexing/indexing.h"
#include "ops/quantization/operators.h"
#include "ops/transformer/experts.h"
#include "ops/transformer/grouped_matmul.h"

namespace uncanny::ops {

namespace {

/// Each row of the floating `x` gets a scale of its own.
Expr quantize_and_multiply(const Tensor& x, const Tensor& weight, const Tensor& scale,
                           const Tensor& ends) {
  require_rank(x, 2);
  require_rank(weight, 3);
  require_dtype(weight, {DType::Int8});
  const DynamicallyQuantized tokens = quantize_dynamically(x, {});
  const Groups groups(ends, GroupList::Ends, weight.shape[0], x.shape[0]);
  return groups.within(
      apply_experts(eval(tokens.values),
                    {.weights = unstack(weight), .scale = scale, .token_scale = tokens.scale},
                    groups, DType::Float32));
}

}  // namespace

#define QUANTIZING_EXPERTS(Name)                                                               \
  ACLNN(Name, (In, x), (TiledIn, weight), (In, weightScale), (In, groupList), (MaybeIn, bias), \
        (MaybeIn, xScale), (MaybeIn, xOffset), (MaybeIn, smoothScale), (Text, xQuantMode),     \
        (bool, transposeWeight), (Out, out)) {                                                 \
    refuse_any({bias, xScale, xOffset, smoothScale}, "the modes that use it");                 \
    require(xQuantMode.empty() || xQuantMode == "pertoken",                                    \
            "xQuantMode must be pertoken, but is '{}'", xQuantMode);                           \
    store(out, quantize_and_multiply(x, transposeWeight ? weight.transpose() : weight,         \
                                     weightScale, groupList));                                 \
  }

QUANTIZING_EXPERTS(QuantGroupedMatmulDequant)
QUANTIZING_EXPERTS(QuantGroupedMatmulDequantWeightNZ)

/// Each row of the product is weighted by its logit, and added to the token that `rowIndex` names.
ACLNN(GroupedMatmulFinalizeRoutingV3, (In, x1), (TiledIn, x2), (In, scale), (MaybeIn, bias),
      (MaybeIn, offset), (MaybeIn, antiquantScale), (MaybeIn, antiquantOffset),
      (MaybeIn, pertokenScale), (In, groupList), (MaybeIn, sharedInput), (MaybeIn, logit),
      (In, rowIndex), (int64_t, dtype), (float, sharedInputWeight), (int64_t, sharedInputOffset),
      (bool, transposeX1), (bool, transposeX2), (int64_t, groupListType), (IntList, tuningConfig),
      (Out, out)) {
  refuse_any({antiquantScale, antiquantOffset}, "the modes that use it");
  if (!is_tiny_float(x1.dtype)) require_dtype(x1, {DType::Int8});
  require_rank(x1, 2);
  require_rank(x2, 3);
  require_rank(out, 2);
  require_dtype(out, {dtype_from_code(dtype, "dtype")});
  const Tensor x = transposeX1 ? x1.transpose() : x1;
  const int64_t rows = x.shape[0];
  for (const Tensor& by_row : {pertokenScale, logit, rowIndex}) {
    if (!by_row.defined() || by_row.dtype == DType::Float8E8M0) continue;
    require(by_row.numel() == rows, "{} must have {} values, but has shape {}", name_of(by_row),
            rows, by_row.shape);
  }
  require_integer(rowIndex);
  const Groups groups(groupList, group_list_kind(groupListType), x2.shape[0], rows);
  Expr product = apply_experts(x,
                               {.weights = unstack(transposeX2 ? x2.transpose() : x2),
                                .bias = bias,
                                .scale = scale,
                                .token_scale = pertokenScale},
                               groups, DType::Float32);
  if (offset.defined()) {
    require(x2.dtype == DType::Int32, "offset must be null unless the weight has 4 bits");
    require_shape(offset, {groups.count(), 1, product.shape()[1]});
    product = product + sum(x, {1}, Keep::Axes) * groups.spread(offset.squeeze(1)) *
                            pertokenScale.reshape({rows, 1});
  }
  if (logit.defined()) product = product * logit.reshape({rows, 1});
  const Tensor owners = eval(groups.within(rowIndex.reshape({rows, 1}), -1)).squeeze(1);
  const Tensor totals = add_into_rows(product, owners, out.shape[0]);
  if (sharedInput.defined()) {
    require_shape(sharedInput, {sharedInput.size(0), totals.shape[1]});
    require(sharedInputOffset >= 0 && sharedInputOffset <= out.shape[0] - sharedInput.shape[0],
            "sharedInputOffset must be in [0, {}], but is {}", out.shape[0] - sharedInput.shape[0],
            sharedInputOffset);
    const Tensor part = totals.narrow(0, sharedInputOffset, sharedInput.shape[0]);
    assign(part, part + sharedInput * sharedInputWeight);
  }
  store(out, totals);
}

ACLNN(GroupedMatmulFinalizeRoutingWeightNzV2, (In, x1), (TiledIn, x2), (In, scale), (MaybeIn, bias),
      (MaybeIn, offset), (MaybeIn, antiquantScale), (MaybeIn, antiquantOffset),
      (MaybeIn, pertokenScale), (In, groupList), (MaybeIn, sharedInput), (MaybeIn, logit),
      (In, rowIndex), (int64_t, dtype), (float, sharedInputWeight), (int64_t, sharedInputOffset),
      (bool, transposeX1), (bool, transposeX2), (int64_t, groupListType), (IntList, tuningConfig),
      (Out, out)) {
  aclnn_GroupedMatmulFinalizeRoutingV3::Operator::define(
      x1, x2, scale, bias, offset, antiquantScale, antiquantOffset, pertokenScale, groupList,
      sharedInput, logit, rowIndex, dtype, sharedInputWeight, sharedInputOffset, transposeX1,
      transposeX2, groupListType, tuningConfig, out);
}

}  // namespace uncanny::ops
