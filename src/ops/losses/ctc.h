// Connectionist temporal classification (Graves and others, 2006). Results are Float64.
#pragma once

#include "ops/core/expr.h"

namespace uncanny::ops {

struct CtcProblem {
  Tensor log_probs;  ///< [times, batch, classes], or without the batch.
  Tensor targets;    ///< Padded rows, or a vector in which they follow one another.
  Ints input_lengths;
  Ints target_lengths;
  int64_t blank;
};

struct CtcLoss {
  Tensor losses;     ///< One for each sample: infinite if no path spells its target.
  Tensor log_alpha;  ///< The forward variables, [batch, times, states].
};

/// The rows of log_alpha are padded to `least_width`.
CtcLoss ctc_loss(const CtcProblem& problem, int64_t least_width = 0);

/// As in PyTorch, it is the gradient of the unnormalised scores, and `zero_infinity` makes it zero
/// where the loss is infinite.
Tensor ctc_gradient(const Tensor& gradient, const CtcProblem& problem, bool zero_infinity);

}  // namespace uncanny::ops
