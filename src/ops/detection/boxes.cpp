#include "ops/detection/boxes.h"

#include "ops/core/reduce.h"
#include "ops/core/step.h"

namespace uncanny::ops {

Boxes Boxes::from_corners(const Tensor& rows) {
  require(rows.rank() > 0 && rows.size(-1) >= 4,
          "{} must have four coordinates for each box, but has shape {}", name_of(rows),
          rows.shape);
  const Tensor wide = dense(rows, compute_type(floating_type(rows.dtype)));
  return {wide.narrow(-1, 0, 2), wide.narrow(-1, 2, 2)};
}

Boxes Boxes::from_centres(const Tensor& rows) {
  const auto [centre, size] = from_corners(rows);
  return {eval(centre - size / 2), eval(centre + size / 2)};
}

Tensor Boxes::area(double margin) const { return prod(size(margin), {-1}); }

Expr shared_size(const Boxes& a, const Boxes& b) {
  return minimum(a.high, b.high) - maximum(a.low, b.low);
}

Tensor shared_area(const Boxes& a, const Boxes& b, double margin) {
  return prod(relu(shared_size(a, b) + margin), {-1});
}

Tensor listed_numbers(const std::vector<float>& values, int64_t count, const char* name) {
  require(std::ssize(values) == count, "{} must have {} entries, but has {}", name, count,
          values.size());
  return constant(values.data(), {count}, DType::Float32);
}

}  // namespace uncanny::ops
