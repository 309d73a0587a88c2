// Hinge losses between a sample's class, or each of its classes, and every other class.

#include <algorithm>

#include "base/parallel.h"
#include "ops/aclnn/entry.h"
#include "ops/indexing/indexing.h"
#include "ops/losses/losses.h"

namespace uncanny::ops {
namespace {

/// A sample's classes are its targets up to the first negative one.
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

ACLNN(MultilabelMarginLoss, (In, self), (In, target), (int64_t, reduction), (Out, out),
      (Out, isTarget)) {
  require_rank(self, 0, 2);
  require_floating(self);
  require_integer(target);
  if (self.rank() == 2 || target.numel() != self.numel()) require_shape(target, self.shape);
  const int64_t samples = self.rank() == 2 ? self.size(0) : 1;
  const int64_t classes = self.rank() == 0 ? 1 : self.size(-1);
  require(classes > 0, "self must have at least one class, but has shape {}", self.shape);

  const Tensor scores = dense(self, DType::Float64);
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
  store(out, reduce_loss(losses, reduction_from(reduction)));
  store(isTarget, flags);
}

}  // namespace uncanny::ops
