// SwiGLU and its gradient, quantised for the products that train a layer of experts in float8.

#include "ops/aclnn/entry.h"
#include "ops/quantization/grouped.h"
#include "ops/quantization/quantize.h"
#include "ops/reduction/reduction.h"
#include "ops/transformer/experts.h"
#include "ops/transformer/gated.h"

namespace uncanny::ops {
namespace {

/// Swaps the halves of the last axis, unless the gate is the first already.
Tensor with_gate_first(const Tensor& x, bool activates_left) {
  const auto [left, right] = halves_of(x, -1);
  return activates_left ? x : cat({right, left}, -1);
}

}  // namespace

/// The first result is for the forward product, and the second for the weights' gradient.
ACLNN(SwigluMxQuantWithDualAxis, (In, x), (MaybeIn, groupIndex), (bool, activateLeft),
      (Text, roundMode), (int64_t, scaleAlg), (Type, dstType), (double, dstTypeMax), (Out, y1Out),
      (Out, mxscale1Out), (Out, y2Out), (Out, mxscale2Out)) {
  require_floating(x);
  require_rank(x, 2, 7);
  const Tensor activated = eval(swiglu(with_gate_first(x, activateLeft), -1), x.dtype);
  const Microscaling how{dstType, scaleAlg, roundMode, -1, kMxBlock, dstTypeMax};
  store_mx(y1Out, mxscale1Out, activated, how);
  store_grouped_mx(y2Out, mxscale2Out, activated, groupIndex, how);
}

ACLNN(SwigluBackwardMxQuantWithDualAxis, (In, x), (In, yGrad), (MaybeIn, groupIndex),
      (bool, activateLeft), (Text, roundMode), (int64_t, scaleAlg), (Type, dstType),
      (double, dstTypeMax), (Out, y1Out), (Out, mxscale1Out), (Out, y2Out), (Out, mxscale2Out)) {
  require_floating(x);
  require_rank(x, 2, 7);
  const Tensor gradient =
      with_gate_first(swiglu_gradient(yGrad, with_gate_first(x, activateLeft), -1), activateLeft);
  const Microscaling how{dstType, scaleAlg, roundMode, -1, kMxBlock, dstTypeMax};
  store_mx(y1Out, mxscale1Out, gradient, how);
  store_grouped_mx(y2Out, mxscale2Out, gradient, groupIndex, how);
}

/// Mode 3 gives hifloat8, with a scale for each group. It reads no `scale` and has no blocks.
ACLNN(SwigluGroupQuant, (In, x), (MaybeIn, weight), (MaybeIn, groupIndex), (MaybeIn, scale),
      (Type, dstType), (int64_t, quantMode), (int64_t, blockSize), (bool, roundScale),
      (double, clampLimit), (double, dstTypeMax), (bool, outputOrigin), (Out, yOut),
      (Out, yScaleOut), (MaybeOut, yOriginOut)) {
  constexpr double kLeastMagnitude = 1e-8;
  require(quantMode == 3 && blockSize == 0 && !roundScale,
          "quantMode must be 3, without blockSize or roundScale: Uncanny lacks the others");
  require_floating(x);
  require_dtype(yOut, {DType::HiFloat8});
  require_dtype(yOut, {dstType});
  require(dstTypeMax >= 0, "dstTypeMax must not be negative, but is {}", dstTypeMax);
  const auto [gate, other] = halves_of(dense(token_rows(x), DType::Float32), 1);
  const int64_t rows = gate.shape[0];
  Expr value = clampLimit > 0 ? silu(minimum(gate, clampLimit)) *
                                    minimum(maximum(other, -clampLimit), clampLimit)
                              : silu(gate) * other;
  if (weight.defined()) value = value * weight.reshape({rows, 1});
  const Tensor activated = eval(value, DType::Float32);
  // The counts may add up to more rows than there are.
  const Tensor ends =
      groupIndex.defined() ? eval(minimum(cumsum(groupIndex, 0, DType::Int64), rows)) : Tensor{};
  const Groups groups = Groups::or_one(ends, GroupList::Ends, rows);
  const Tensor scales = eval(maximum(group_magnitudes(activated, groups), kLeastMagnitude) /
                             (dstTypeMax == 0 ? highest_level(dstType) : dstTypeMax));
  const Dims shape = x.shape.with(-1, gate.shape[1]);
  const Expr levels = groups.within(activated / groups.spread(scales));
  store(yOut, eval(saturate(levels, dstType)).reshape(shape));
  store(yScaleOut, scales.squeeze(1));
  if (outputOrigin) store(yOriginOut, activated.reshape(shape));
}

}  // namespace uncanny::ops
