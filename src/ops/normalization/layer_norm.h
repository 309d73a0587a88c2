// The pieces of the normalisations over the last axes.
#pragma once

#include <string_view>

#include "ops/normalization/passes.h"

namespace uncanny::ops {

/// The number of axes in `shape`, which x must end in.
int64_t trailing_axes(const Tensor& x, const Dims& shape, std::string_view shape_name);
int64_t trailing_axes(const Tensor& x, const Tensor& gamma);

/// x1 * alpha + x2 in the compute type, so that statistics see the unrounded sum.
Tensor residual_sum(const Tensor& x1, const Tensor& x2, double alpha = 1);

struct AddedAndNormalized {
  Tensor total;
  Normalized normalized;
};

/// Both results are of the compute type. `bias`, a third term of the sum, may be left out.
AddedAndNormalized add_layer_norm(const Tensor& x1, const Tensor& x2, const Tensor& bias,
                                  const Tensor& gamma, const Tensor& beta, double epsilon);

/// Here the sum is rounded first, since it is the next layer's input and the gradient's.
AddedAndNormalized add_rms_norm(const Tensor& x1, const Tensor& x2, const Tensor& gamma,
                                double epsilon);

}  // namespace uncanny::ops
