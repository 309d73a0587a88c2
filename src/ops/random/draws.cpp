#include "ops/random/draws.h"

#include <atomic>

#include "base/integer_math.h"
#include "ops/core/array.h"
#include "ops/core/step.h"

namespace uncanny::ops {

RandomState next_state(int64_t seed, int64_t second_seed) {
  static std::atomic<int64_t> draws = 0;
  const Tensor offset = empty({1}, DType::Int64);
  step({}, {offset}, [=](const Frame& frame) { *frame.out<int64_t>(offset) = draws++; });
  // Small second seeds must not run into each other's offsets.
  return {constant({seed}), offset, static_cast<uint64_t>(second_seed) << 32};
}

Dims checked_shape(const Dims& shape) {
  TensorType{DType::Bool, shape}.bytes();
  return shape;
}

DType floating_dtype(DType dtype) {
  require(is_floating(dtype), "dtype must be a floating type, but is {}", dtype);
  return dtype;
}

Tensor padded_dropout_mask(const Dims& shape, double keep, const RandomState& state) {
  return dropout_mask(round_up(checked_shape(shape).product(), 128) / 8, 1 - keep, state);
}

}  // namespace uncanny::ops
