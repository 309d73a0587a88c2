// The types for evenly spaced values.

#include <algorithm>
#include <cmath>

#include "ops/schema/declare.h"
#include "ops/shape/shape.h"

namespace uncanny::ops {
namespace {

double count_steps(const Scalar& start, const Scalar& end, const Scalar& step) {
  if (std::max({start.category(), end.category(), step.category()}) > Category::Integer) {
    return std::ceil((end.real() - start.real()) / step.real());
  }
  // Large integers are not exact as doubles.
  const __int128 distance = __int128{end.integer()} - start.integer();
  const int64_t gap = step.integer();
  const __int128 count = (distance + gap - (gap > 0 ? 1 : -1)) / gap;
  return static_cast<double>(count);
}

}  // namespace

/// The bounds may differ in type. The result has that of start.
OP_TYPE(Range, (ArrayIn, start), (NumberIn, limit), (NumberIn, delta), (Out, y)) {
  require(!delta.is(0), "delta must not be zero");
  const double count = count_steps(start.item(), limit, delta);
  require(count < 0x1p40, "a range cannot have {} elements", count);
  return arange(start.item(), delta, static_cast<int64_t>(std::max(count, 0.0)), start.dtype);
}

}  // namespace uncanny::ops
