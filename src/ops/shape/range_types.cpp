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

/// The values at these positions among `count`, which run from start to end.
Expr evenly_spaced(const Expr& start, const Expr& end, const Expr& position, int64_t count) {
  const Expr first = retype(start, DType::Float64);
  const Expr step = (end - first) / std::max<int64_t>(count - 1, 1);
  return first + retype(position, DType::Float64) * step;
}

}  // namespace

/// The bounds may differ in type. The result has that of start. aclop's callers count with the
/// bounds before they round them, so their output's length holds.
OP_TYPE(Range, (ArrayIn, start), (NumberIn, limit), (NumberIn, delta), (ShapedOut, y),
        (Rules, obey, "Arange")) {
  require(!delta.is(0), "delta must not be zero");
  const double count =
      y ? static_cast<double>(y->product()) : count_steps(start.item(), limit, delta);
  require(count < 0x1p40, "a range cannot have {} elements", count);
  const auto length = static_cast<int64_t>(std::max(count, 0.0));
  obey({{"out", TensorType{start.dtype, {length}}}});
  return arange(start.item(), delta, length, start.dtype);
}

/// x holds 0, 1, 2 and so on, so the caller has applied the limit.
OP_TYPE(RangeD, (Lazy, x), (Out, y), (Real, start), (Ignored<Real>, limit), (Real, delta)) {
  if (is_integer(x.dtype())) return x * Scalar(delta).integer() + Scalar(start).integer();
  return cast(retype(x, DType::Float64) * delta + start, x.dtype());
}

OP_TYPE(LinSpace, (ScalarIn, start), (ScalarIn, stop), (NumberIn, num), (Out, output)) {
  const int64_t count = checked_length(num.integer(), "num");
  return cast(evenly_spaced(start, stop, iota(count), count), floating_type(start.dtype));
}

OP_TYPE(CustLogSpace, (ScalarIn, start), (ScalarIn, end), (Out, y), (Int, steps), (Real, base, 10),
        (ElementType, dtype, DType::Float32)) {
  const Tensor position = iota(checked_length(steps, "steps"));
  return cast(pow(base, evenly_spaced(start, end, position, steps)), dtype);
}

/// assist holds 0, 1, 2 and so on. dtype is 0 for Float16 and 1 for Float32, unlike elsewhere.
OP_TYPE(LogSpaceD, (Lazy, assist), (Out, y), (Real, start), (Real, end), (Int, steps, 100),
        (Real, base, 10), (Int, dtype, 1)) {
  require(dtype == 0 || dtype == 1, "dtype must be 0 or 1, but is {}", dtype);
  require(assist.shape() == Dims{steps}, "assist must have {} entries, but has shape {}", steps,
          assist.shape());
  return cast(pow(base, evenly_spaced(start, end, assist, steps)),
              dtype == 0 ? DType::Float16 : DType::Float32);
}

}  // namespace uncanny::ops
