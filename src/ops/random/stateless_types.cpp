// The random types that are given their generator's state. They read it when the plan runs, so a
// graph draws anew without being planned again.

#include "ops/elementwise/logic.h"
#include "ops/random/draws.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

Tensor joined(const Tensor& high, const Tensor& low) {
  return eval(bitwise_xor(shift_left(cast(high, DType::Int64), 32), cast(low, DType::Int64)));
}

/// A card's counter has two words. Clients leave the first at zero, which keeps the second as it
/// is.
Tensor one_word(const Tensor& words) {
  require_integer(words);
  require(words.numel() == 1 || words.numel() == 2, "{} must have one or two entries, but has {}",
          name_of(words), words.numel());
  const Tensor flat = words.flatten();
  return flat.numel() == 1 ? flat.select(0, 0) : joined(flat.select(0, 0), flat.select(0, 1));
}

RandomState state_of(const Tensor& seed, const Tensor& offset) {
  return {one_word(seed), offset.defined() ? one_word(offset) : constant({0}), 0};
}

}  // namespace

// alg chooses among generators whose bits Uncanny does not reproduce.

OP_TYPE(StatelessRandomUniformV2, (DimsIn, shape), (SeedIn, key), (SeedIn, counter),
        (Ignored<NumberIn>, alg), (Out, y), (ElementType, dtype, DType::Float32), (Random)) {
  return random_uniform(checked_shape(shape), floating_dtype(dtype), 0, 1, state_of(key, counter));
}

OP_TYPE(StatelessRandomNormalV2, (DimsIn, shape), (SeedIn, key), (SeedIn, counter),
        (Ignored<NumberIn>, alg), (Out, y), (ElementType, dtype, DType::Float32), (Random)) {
  return random_normal(checked_shape(shape), floating_dtype(dtype), 0, 1, state_of(key, counter));
}

OP_TYPE(StatelessBernoulli, (DimsIn, shape), (Lazy, prob), (SeedIn, seed), (SeedIn, offset),
        (Out, y), (ElementType, dtype, DType::Float32), (Random), (ExactFrom, prob)) {
  require(broadcast_shapes(checked_shape(shape), prob.shape()) == shape,
          "prob must broadcast to the shape {}, but has shape {}", shape, prob.shape());
  return cast(random_uniform(shape, DType::Float32, 0, 1, state_of(seed, offset)) < prob, dtype);
}

/// A bit for each element, which is set with the probability prob. seed1 is the seed's high half.
OP_TYPE(StatelessDropOutGenMask, (DimsIn, shape), (NumberIn, prob), (SeedIn, seed), (SeedIn, seed1),
        (Maybe<SeedIn>, offset), (Out, y), (Random)) {
  return padded_dropout_mask(shape, prob.real(),
                             state_of(joined(one_word(seed1), one_word(seed)), offset));
}

/// torch_npu sets layout to 1 and torchair to 0, for the same dense vector.
OP_TYPE(StatelessRandperm, (NumberIn, n), (SeedIn, seed), (SeedIn, offset), (Out, y),
        (Ignored<Int>, layout, 0), (ElementType, dtype, DType::Int64), (Random)) {
  return cast(random_permutation(checked_length(n.integer(), "n"), state_of(seed, offset)), dtype);
}

OP_TYPE(MultinomialWithReplacement, (In, x), (SeedIn, seed), (SeedIn, offset), (Out, y),
        (Int, numsamples), (Flag, replacement, false), (Random), (Like, Multinomial),
        (ExactFrom, x)) {
  return multinomial(x, checked_length(numsamples, "numsamples", 1), replacement,
                     state_of(seed, offset));
}

}  // namespace uncanny::ops
