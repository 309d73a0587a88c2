#include "ops/losses/losses.h"

#include "base/choices.h"
#include "ops/core/reduce.h"

namespace uncanny::ops {

Reduction reduction_from(int64_t code) {
  using enum Reduction;
  return from_code<Reduction>("reduction", code,
                              {{0, "none", None}, {1, "mean", Mean}, {2, "sum", Sum}});
}

Reduction reduction_named(std::string_view name) {
  if (name == "none") return Reduction::None;
  if (name == "sum") return Reduction::Sum;
  require(name == "mean" || name.empty(), "reduction must be 'none', 'mean' or 'sum', but is '{}'",
          name);
  return Reduction::Mean;
}

Expr reduce_loss(const Expr& losses, Reduction reduction) {
  if (reduction == Reduction::None) return losses;
  const Dims axes = all_axes(losses);
  return reduction == Reduction::Sum ? sum(losses, axes) : mean(losses, axes);
}

}  // namespace uncanny::ops
