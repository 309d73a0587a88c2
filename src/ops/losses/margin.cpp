// Hinge losses between each of a sample's classes and every other class.

#include <algorithm>

#include "base/parallel.h"
#include "ops/aclnn/entry.h"
#include "ops/indexing/indexing.h"
#include "ops/losses/classification.h"

namespace uncanny::ops {
namespace {

double sample_loss(const double* scores, const int64_t* targets, int64_t classes, bool* is_target) {
  std::fill_n(is_target, classes, false);
  const int64_t count =
      std::find_if(targets, targets + classes, [](int64_t target) { return target < 0; }) - targets;
  for (int64_t i = 0; i < count; ++i) is_target[checked_index(targets[i], classes)] = true;
  double loss = 0;
  for (int64_t i = 0; i < count; ++i) {
    for (int64_t other = 0; other < classes; ++other) {
      const double shortfall = 1 - scores[targets[i]] + scores[other];
      if (!is_target[other] && shortfall > 0) loss += shortfall;
    }
  }
  return loss / static_cast<double>(classes);
}

}  // namespace

MultilabelMargins multilabel_margins(const Tensor& x, const Tensor& target) {
  require_rank(x, 0, 2);
  require_floating(x);
  require_integer(target);
  if (x.rank() == 2 || target.numel() != x.numel()) require_shape(target, x.shape);
  const int64_t samples = x.rank() == 2 ? x.size(0) : 1;
  const int64_t classes = x.rank() == 0 ? 1 : x.size(-1);
  require(classes > 0, "{} must have at least one class, but has shape {}", name_of(x), x.shape);

  const Tensor scores = dense(x, DType::Float64);
  const Tensor targets = dense(target, DType::Int64);
  const Tensor losses = empty({samples}, DType::Float64);
  const Tensor flags = empty(target.shape, DType::Bool);
  step({scores, targets}, {losses, flags}, [=](const Frame& frame) {
    parallel_for(samples, grain_for(4 * classes), [&](int64_t first, int64_t last) {
      for (int64_t i = first; i < last; ++i) {
        const int64_t row = i * classes;
        frame.out<double>(losses)[i] =
            sample_loss(frame.in<double>(scores) + row, frame.in<int64_t>(targets) + row, classes,
                        frame.out<bool>(flags) + row);
      }
    });
  });
  return {losses, flags};
}

ACLNN(MultilabelMarginLoss, (In, self), (In, target), (int64_t, reduction), (Out, out),
      (Out, isTarget)) {
  const MultilabelMargins margins = multilabel_margins(self, target);
  store(out, reduce_loss(margins.losses, reduction_from(reduction)));
  store(isTarget, margins.is_target);
}

}  // namespace uncanny::ops
