// Rotated boxes, as rows of (x, y, width, height, degrees). A positive angle turns x towards y.
#pragma once

#include "ops/detection/suppression.h"

namespace uncanny::ops {

/// From rows of (x1, y1, x2, y2, degrees), with the angle multiplied by `direction`.
Tensor centred_rows(const Tensor& corner_rows, int direction = 1);

/// [batch, n, 5] and [batch, k, 5] give Float32 [batch, n, k].
Tensor rotated_shared_area(const Tensor& a, const Tensor& b);

/// For [count, 5] boxes. With labels, only a box of the same label suppresses another.
KeptBoxes suppress_rotated(const Tensor& boxes, const Tensor& scores, const Tensor& labels,
                           const Suppression& options);

}  // namespace uncanny::ops
