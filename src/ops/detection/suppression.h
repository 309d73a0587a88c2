// Non-maximum suppression.
#pragma once

#include <limits>

#include "ops/core/expr.h"

namespace uncanny::ops {

struct Suppression {
  /// Whether a box is its centre and size, (x, y, width, height), rather than opposite corners.
  bool centred_boxes = false;
  int64_t most_per_class = 0;
  float overlap_threshold = 0;  ///< A greater intersection over union suppresses.
  float score_threshold = -std::numeric_limits<float>::infinity();  ///< Only greater scores count.
};

/// The survivors of some lists of boxes, by falling score and then by position. Both are Int64.
struct KeptBoxes {
  Tensor indices;  ///< [lists..., the most that there can be], with zeros after the survivors.
  Tensor counts;   ///< [lists...].
};

/// For [batch, classes, count] scores, and boxes [batch, classes or 1, count, 4].
KeptBoxes suppress_each_class(const Tensor& boxes, const Tensor& scores,
                              const Suppression& options);

/// The same for [batch, count, 4] boxes, as Int64 rows of (batch, class, box).
Bounded non_max_suppression(const Tensor& boxes, const Tensor& scores, const Suppression& options);

/// Which boxes are left, as Bool, when each in turn that is left removes the later ones that its
/// row of the square matrix marks.
Tensor survivors(const Expr& suppresses);

}  // namespace uncanny::ops
