// The types and the arrays of a graph's values.
#pragma once

#include <cstdint>

#include "ops/core/array.h"

namespace uncanny::graph {

/// Stands in a shape for a length that is known only when the model runs.
constexpr int64_t kDynamic = -1;
/// As the only length of a shape that clients give or get: even the rank is unknown.
constexpr int64_t kUnknownRank = -2;

using Type = ops::TensorType;
using ops::Array;
using ops::Arrays;

}  // namespace uncanny::graph
