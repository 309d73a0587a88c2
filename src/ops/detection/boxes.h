// Upright boxes, as expressions.
#pragma once

#include "ops/core/math.h"

namespace uncanny::ops {

/// Both corners have x and y along their last axis, and are of the compute type.
struct Boxes {
  /// From (x1, y1, x2, y2) along the last axis. Any further entries are left aside.
  static Boxes from_corners(const Tensor& rows);
  /// From (x, y, width, height).
  static Boxes from_centres(const Tensor& rows);

  /// With a new axis, to pair each box with each of another list.
  Boxes unsqueeze(int64_t axis) const { return {low.unsqueeze(axis), high.unsqueeze(axis)}; }

  /// A margin of one counts the last pixel too.
  Expr size(double margin = 0) const { return high - low + margin; }
  Expr centre() const { return (low + high) / 2; }
  Tensor area(double margin = 0) const;

  Tensor low;
  Tensor high;
};

/// The width and the height of what two boxes share. Each is negative if there is a gap.
Expr shared_size(const Boxes& a, const Boxes& b);

Tensor shared_area(const Boxes& a, const Boxes& b, double margin = 0);

/// A list of this many numbers, from an attribute.
Tensor listed_numbers(const std::vector<float>& values, int64_t count, const char* name);

}  // namespace uncanny::ops
