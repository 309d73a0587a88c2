// Interpolation of a point cloud's features from three neighbours, as in PointNet++.

#include "ops/aclnn/entry.h"
#include "ops/indexing/indexing.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

/// The neighbours that `index` [batch, points, 3] names in `table` [batch, known, channels].
Selection neighbours(const Tensor& table, const Tensor& index, const Tensor& weight) {
  require_rank(index, 3);
  require_shape(index, {table.shape[0], index.shape[1], 3});
  require_shape(weight, index.shape);
  require_floating(weight);
  const Tensor checked = checked_integers(index, 0, table.shape[1] - 1, "the neighbours' indices");
  return Selection::coordinates(table, checked.unsqueeze(3), 1);
}

}  // namespace

/// The result is [batch, points, channels], even in a buffer that the caller describes otherwise.
OP_TYPE(ThreeInterpolate, (In, features), (In, idx), (In, weight), (ShapedOut, y)) {
  require_rank(features, 3);
  require_floating(features);
  const Tensor chosen = neighbours(features, idx, weight).read();
  const Tensor values = eval(cast(sum(widened(chosen) * weight.unsqueeze(3), {2}), features.dtype));
  require(!y || y->product() == values.numel(), "y must have the size of {}", values.shape);
  return values.reshape(y.value_or(values.shape));
}

/// Both gradients are [batch, channels, points, 1].
ACLNN(ThreeInterpolateBackward, (In, gradX), (In, idx), (In, weight), (int, m), (Out, gradY)) {
  require_rank(gradX, 4);
  require_rank(idx, 3);
  require_floating(gradX);
  const int64_t batch = gradX.shape[0];
  const int64_t channels = gradX.shape[1];
  require_shape(gradX, {batch, channels, idx.shape[1], 1});
  require_shape(gradY, {batch, channels, m, 1});
  const Tensor totals = zeros({batch, m, channels}, compute_type(gradX.dtype));
  const Selection chosen = neighbours(totals, idx, weight);
  chosen.write(widened(gradX).permute({0, 2, 3, 1}) * weight.unsqueeze(3), Combine::Add);
  store(gradY, totals.permute({0, 2, 1}).unsqueeze(3));
}

}  // namespace uncanny::ops
