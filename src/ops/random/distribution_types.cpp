// The random types whose generator has a state of its own.

#include <cmath>
#include <numbers>

#include "ops/elementwise/functions.h"
#include "ops/indexing/indexing.h"
#include "ops/random/draws.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

/// In [-0.5, 0.5).
Expr centred_fractions(const Dims& shape, const RandomState& state) {
  return random_uniform(checked_shape(shape), DType::Float64, 0, 1, state) - 0.5;
}

/// Draws with replacement from each row.
Expr samples(const Expr& weights, const Scalar& count, DType dtype, const RandomState& state) {
  require(!weights.shape().empty(), "logits must have an axis of classes, but is one number");
  const Dims shape = weights.shape().with(-1, checked_length(count.integer(), "num_samples"));
  if (shape.product() == 0) return empty(shape, dtype);
  return cast(multinomial(eval(weights, DType::Float64), shape[-1], true, state), dtype);
}

}  // namespace

OP_TYPE(RandomUniform, (DimsIn, shape), (Out, y), (ElementType, dtype), (Int, seed, 0),
        (Int, seed2, 0), (Random)) {
  return random_uniform(checked_shape(shape), floating_dtype(dtype), 0, 1, next_state(seed, seed2));
}

OP_TYPE(RandomUniformInt, (DimsIn, shape), (ArrayIn, min), (NumberIn, max), (Out, y),
        (Int, seed, 0), (Int, seed2, 0), (Random)) {
  const int64_t low = min.item().integer();
  require(low < max.integer(), "min must be below max, but they are {} and {}", low, max.integer());
  return random_integers(checked_shape(shape), min.dtype, low, max.integer() - 1,
                         next_state(seed, seed2));
}

OP_TYPE(RandomStandardNormal, (DimsIn, shape), (Out, y), (ElementType, dtype), (Int, seed, 0),
        (Int, seed2, 0), (Random)) {
  return random_normal(checked_shape(shape), floating_dtype(dtype), 0, 1, next_state(seed, seed2));
}

/// Within two standard deviations.
OP_TYPE(TruncatedNormal, (DimsIn, shape), (Out, y), (Int, seed, 0), (Int, seed2, 0),
        (ElementType, dtype, DType::Float32), (Random)) {
  const Expr centred = centred_fractions(shape, next_state(seed, seed2));
  return cast(erfinv(centred * (2 * std::erf(std::numbers::sqrt2))) * std::numbers::sqrt2,
              floating_dtype(dtype));
}

OP_TYPE(CustStandardLaplace, (DimsIn, shape), (Out, y), (Int, seed, 0), (Int, seed2, 0), (Random)) {
  const Expr centred = centred_fractions(shape, next_state(seed, seed2));
  return cast(-sign(centred) * log(maximum(1 - 2 * abs(centred), 0x1p-53)), DType::Float32);
}

OP_TYPE(CustCauchy, (Out, y), (DimList, size), (Real, median, 0), (Real, sigma, 1), (Random)) {
  const Expr angle = centred_fractions(size, next_state(0, 0)) * std::numbers::pi;
  return cast(tan(angle) * sigma + median, DType::Float32);
}

/// Despite its name, logits holds weights and not their logarithms.
OP_TYPE(CustMultinomial, (Lazy, logits), (NumberIn, num_samples), (Out, y),
        (ElementType, dtype, DType::Int64), (Int, seed, 0), (Int, seed2, 0), (Random)) {
  return samples(logits, num_samples, dtype, next_state(seed, seed2));
}

OP_TYPE(CustRandomCategorical, (In, logits), (NumberIn, num_samples), (NumberIn, seed), (Out, y),
        (ElementType, dtype, DType::Int64), (Random)) {
  return samples(exp(logits - amax(logits, {-1}, Keep::Axes)), num_samples, dtype,
                 next_state(seed.integer(), 0));
}

OP_TYPE(CustRandomShuffle, (In, x), (Out, y), (Int, seed, 0), (Int, seed2, 0), (Random)) {
  if (x.rank() == 0) return x;
  return index_select(x, 0, random_permutation(x.size(0), next_state(seed, seed2)));
}

OP_TYPE(CustRandperm, (NumberIn, n), (Out, output), (Int, max_length, 1), (Int, pad, -1),
        (ElementType, dtype, DType::Int32), (Random)) {
  const int64_t count = n.integer();
  require(count >= 0 && count <= checked_length(max_length, "max_length"),
          "n must be from 0 to {}, but is {}", max_length, count);
  const Tensor order = random_permutation(count, next_state(0, 0));
  return cast(ops::pad(order, {0}, {max_length - count}, pad), dtype);
}

}  // namespace uncanny::ops
