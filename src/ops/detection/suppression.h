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

/// Of [batch, count, 4] boxes with [batch, classes, count] scores, the survivors as Int64 rows of
/// (batch, class, box). Within a class they come by falling score, and then by position.
Bounded non_max_suppression(const Tensor& boxes, const Tensor& scores, const Suppression& options);

/// Which boxes are left, as Bool, when each in turn that is left removes the later ones that its
/// row of the square matrix marks.
Tensor survivors(const Expr& suppresses);

}  // namespace uncanny::ops
