// GE's LayerNormGrad is given a variance, but not the epsilon that LayerNorm added to it. Without
// that, gradients are wrong wherever the variance is small. So the one leaves a note for the other.
#pragma once

#include "ops/core/tensor.h"

namespace uncanny::ops {

/// Adds a step that notes which epsilon belongs with the values that `variance` then holds.
void note_epsilon(const Tensor& variance, double epsilon);

/// A float32 scalar: the epsilon noted for these values, or a tiny one if they came from elsewhere.
Tensor noted_epsilon(const Tensor& variance);

}  // namespace uncanny::ops
