// ONNX's random operators. They take no generator, so each plan counts its own runs.

#include <atomic>
#include <bit>
#include <memory>
#include <random>

#include "ops/normalization/softmax.h"
#include "ops/random/random.h"
#include "ops/schema/declare.h"

namespace uncanny::graph {

using namespace ops;

namespace {

/// Each run of the plan draws anew. With a seed, its n-th run always draws the same.
RandomState state_from(std::optional<double> seed) {
  std::random_device entropy;
  const uint64_t key =
      seed ? std::bit_cast<uint64_t>(*seed) : uint64_t{entropy()} << 32 | entropy();
  const Tensor run = empty({}, DType::Int64);
  const auto runs = std::make_shared<std::atomic<int64_t>>();
  step({}, {run}, [=](const Frame& frame) { *frame.out<int64_t>(run) = (*runs)++; });
  return {constant(&key, {}, DType::Int64), run, 0};
}

void require_drawable(const TensorType& type) {
  require(is_floating(type.dtype), "dtype must be a floating type, but is {}", type.dtype);
  type.bytes();  // Refuses absurd sizes.
}

Tensor uniform(const TensorType& type, double low, double high, std::optional<double> seed) {
  require_drawable(type);
  return random_uniform(type.shape, type.dtype, low, high, state_from(seed));
}

Tensor normal(const TensorType& type, double centre, double deviation, std::optional<double> seed) {
  require_drawable(type);
  return random_normal(type.shape, type.dtype, centre, deviation, state_from(seed));
}

}  // namespace

OP_TYPE(OnnxRandomUniform, (Out, output), (DimList, shape), (ElementType, dtype, DType::Float32),
        (Real, low, 0), (Real, high, 1), (Maybe<Real>, seed), (Random)) {
  return uniform({dtype, shape}, low, high, seed);
}

OP_TYPE(OnnxRandomUniformLike, (TypeOf, input), (Out, output), (Maybe<ElementType>, dtype),
        (Real, low, 0), (Real, high, 1), (Maybe<Real>, seed), (Random)) {
  return uniform({dtype.value_or(input.dtype), input.shape}, low, high, seed);
}

OP_TYPE(OnnxRandomNormal, (Out, output), (DimList, shape), (ElementType, dtype, DType::Float32),
        (Real, mean, 0), (Real, scale, 1), (Maybe<Real>, seed), (Random)) {
  return normal({dtype, shape}, mean, scale, seed);
}

OP_TYPE(OnnxRandomNormalLike, (TypeOf, input), (Out, output), (Maybe<ElementType>, dtype),
        (Real, mean, 0), (Real, scale, 1), (Maybe<Real>, seed), (Random)) {
  return normal({dtype.value_or(input.dtype), input.shape}, mean, scale, seed);
}

OP_TYPE(OnnxBernoulli, (Lazy, input), (Out, output), (Maybe<ElementType>, dtype),
        (Maybe<Real>, seed), (Random)) {
  const Tensor draws = uniform({compute_type(input.dtype()), input.shape()}, 0, 1, seed);
  return cast(draws < input, dtype.value_or(input.dtype()));
}

/// Each row of the input holds the logarithms of its classes' weights.
OP_TYPE(OnnxMultinomial, (In, input), (Out, output), (ElementType, dtype, DType::Int32),
        (Int, sample_size, 1), (Maybe<Real>, seed), (Random)) {
  require_rank(input, 2);
  const int64_t count = checked_length(sample_size, "sample_size", 1);
  return cast(multinomial(softmax(widened(input), 1), count, true, state_from(seed)), dtype);
}

OP_TYPE(OnnxDropout, (Lazy, data), (AnyIn, ratio), (Maybe<NumberIn>, training_mode), (Out, output),
        (WantedOut, mask), (Maybe<Int>, seed), (Random)) {
  const bool trains = training_mode && !training_mode->is(0);
  const double drop = !trains ? 0 : (ratio ? ratio.number().real() : 0.5);
  if (drop == 0) return {data, mask ? full(data.shape(), true, DType::Bool) : Tensor{}};
  const int64_t bytes = (TensorType{DType::Bool, data.shape()}.bytes() + 7) / 8;
  const Tensor bits = dropout_mask(bytes, drop, state_from(seed));
  return {cast(apply_dropout(data, bits, drop), data.dtype()),
          mask ? unpack_mask(bits, data.shape()) : Tensor{}};
}

}  // namespace uncanny::graph
