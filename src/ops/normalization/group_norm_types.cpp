// The types for group normalisation. Their statistics are [batch, groups], in the input's type.

#include "ops/elementwise/activations.h"
#include "ops/normalization/norms.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

Results with_mean_and_rstd(const Expr& y, const Normalized& result) {
  const DType dtype = result.output.dtype;
  return {cast(y, dtype), cast(result.mean, dtype), cast(result.rstd, dtype)};
}

}  // namespace

// Clients leave the data_format of these two at its default, and pass the channels first.

OP_TYPE(GroupNorm, (In, x), (In, gamma), (In, beta), (Out, y), (Out, mean), (Out, variance),
        (Int, num_groups), (Ignored<Text>, data_format, "NHWC"), (Real, eps, 1e-4),
        (Ignored<Flag>, is_training, true), (ExactFrom, gamma)) {
  const Normalized result = group_norm(x, num_groups, gamma, beta, eps);
  return {result.output, cast(result.mean, x.dtype), cast(result.variance, x.dtype)};
}

OP_TYPE(GroupNormV2, (In, x), (In, gamma), (In, beta), (Out, y), (Out, mean), (Out, rstd),
        (Int, num_groups), (Ignored<Text>, data_format, "NHWC"), (Real, eps, 1e-5),
        (Ignored<Flag>, is_training, true), (ExactFrom, gamma), (Like, GroupNorm)) {
  const Normalized result = group_norm(x, num_groups, gamma, beta, eps);
  return with_mean_and_rstd(result.output, result);
}

OP_TYPE(GroupNormSwish, (In, x), (In, gamma), (In, beta), (Out, y), (Out, mean), (Out, rstd),
        (Int, num_groups), (Fixed<Text>, data_format, "NCHW"), (Real, eps, 1e-5),
        (Flag, activate_swish, true), (Real, swish_scale, 1), (ExactFrom, gamma),
        (Like, GroupNorm)) {
  const Normalized result = group_norm(x, num_groups, gamma, beta, eps);
  return with_mean_and_rstd(activate_swish ? swish(result.output, swish_scale) : result.output,
                            result);
}

/// torchair's prototype calls the last output variance, but returns it as the rstd.
OP_TYPE(GroupNormSilu, (In, x), (Maybe<In>, gamma), (Maybe<In>, beta), (Out, y), (Out, mean),
        (Out, rstd), (Int, num_groups), (Real, eps, 1e-4), (ExactFrom, gamma)) {
  const Normalized result = group_norm(x, num_groups, gamma, beta, eps);
  return with_mean_and_rstd(silu(result.output), result);
}

/// The flags only let a card skip the gradients that are not needed.
OP_TYPE(GroupNormGrad, (In, dy), (In, mean), (In, rstd), (In, x), (In, gamma), (Out, dx),
        (Out, dgamma), (Out, dbeta), (Int, num_groups), (Fixed<Text>, data_format, "NCHW"),
        (Ignored<Flag>, dx_is_require, true), (Ignored<Flag>, dgamma_is_require, true),
        (Ignored<Flag>, dbeta_is_require, true)) {
  const NormGradients gradients = group_norm_backward(dy, x, num_groups, gamma, mean, rstd);
  return {gradients.input, cast(gradients.weight, gamma.dtype), cast(gradients.bias, gamma.dtype)};
}

}  // namespace uncanny::ops
