// What the operator types that draw random numbers have in common.
#pragma once

#include "ops/random/random.h"

namespace uncanny::ops {

/// A state that moves on with each run. Clients pass the types that are not stateless the same
/// seeds every time, and rely on that.
RandomState next_state(int64_t seed, int64_t second_seed);

/// The shape, if it has no negative length and is not absurdly large.
Dims checked_shape(const Dims& shape);

/// The type that the attribute dtype names, if it is a floating one.
DType floating_dtype(DType dtype);

/// `dropout_mask` for a shape, in whole words of 128 bits.
Tensor padded_dropout_mask(const Dims& shape, double keep, const RandomState& state);

}  // namespace uncanny::ops
