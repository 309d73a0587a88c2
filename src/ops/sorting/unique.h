// Distinct elements and slices. As in PyTorch, no NaN equals another.
#pragma once

#include <optional>

#include "ops/core/expr.h"

namespace uncanny::ops {

/// Which entries are merged, and in what order the rest come.
enum class Distinction : uint8_t { Sorted, ByFirstAppearance, AmongNeighbours };

/// All but the values are Int64.
struct Distinct {
  Bounded values;
  Bounded firsts;  ///< Where in the input each value first appears.
  Bounded counts;
  Tensor inverse;  ///< Each entry's place among the values.
};

/// Of the slices along an axis, or without one of the elements.
Distinct unique(const Tensor& input, std::optional<int64_t> axis, Distinction distinction);

/// What clients pass for an axis that they leave out.
constexpr int64_t kNoAxis = 1000;

inline std::optional<int64_t> axis_unless_none(int64_t axis) {
  return axis == kNoAxis ? std::nullopt : std::optional(axis);
}

}  // namespace uncanny::ops
