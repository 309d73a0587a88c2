// What the parameters of many operator types have in common.
#pragma once

#include <cstdint>
#include <string_view>
#include <utility>

#include "ops/core/tensor.h"

namespace uncanny::ops {

/// A length or a count from an attribute or an input. Refuses one so large that sums and products
/// of a few could overflow.
int64_t checked_length(int64_t value, std::string_view name, int64_t least = 0);

/// The amounts before and after each axis, from a list that has a pair for each in turn.
std::pair<Dims, Dims> split_pairs(const Ints& pairs);

/// The one axis that a list names. If it is empty, the last.
int64_t only_axis(const Dims& axes);

/// An axis of a shape that must have one, counted from the front.
int64_t existing_axis(int64_t axis, const Dims& shape);

/// The positions along one axis of a tensor of this rank, shaped to broadcast against it.
Tensor positions(int64_t length, int64_t axis, int rank);

/// A vector with a value for each entry along an axis, or one for all, shaped likewise.
Tensor along(const Tensor& values, int64_t axis, int rank);

}  // namespace uncanny::ops
