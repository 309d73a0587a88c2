#include "ops/schema/conventions.h"

#include "ops/core/assemble.h"

namespace uncanny::ops {

int64_t checked_length(int64_t value, std::string_view name, int64_t least) {
  constexpr int64_t kMost = int64_t{1} << 28;
  require(value >= least && value <= kMost, "{} must be in [{}, {}], but is {}", name, least, kMost,
          value);
  return value;
}

std::pair<Dims, Dims> split_pairs(const Ints& pairs) {
  require(pairs.size() % 2 == 0, "the amounts {} must come in pairs", format_list(pairs));
  Dims before;
  Dims after;
  for (size_t i = 0; i < pairs.size(); ++i) {
    (i % 2 == 0 ? before : after).push_back(checked_length(pairs[i], "a pad", -INT32_MAX));
  }
  return {before, after};
}

int64_t only_axis(const Dims& axes) {
  require(axes.size() <= 1, "the list of axes must have one entry, but is {}", axes);
  return axes.empty() ? -1 : axes[0];
}

int64_t existing_axis(int64_t axis, const Dims& shape) {
  require(!shape.empty(), "the input must have at least one dimension");
  return wrap_axis(axis, shape.size());
}

Tensor positions(int64_t length, int64_t axis, int rank) { return along(iota(length), axis, rank); }

Tensor along(const Tensor& values, int64_t axis, int rank) {
  if (values.numel() == 1) return values.reshape({});
  require(rank > 0, "{} must have one element, but has shape {}", name_of(values), values.shape);
  return values.reshape(Dims::filled(rank, 1).with(wrap_axis(axis, rank), values.numel()));
}

}  // namespace uncanny::ops
