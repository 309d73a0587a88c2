// The types for connectionist temporal classification.

#include <algorithm>

#include "base/integer_math.h"
#include "ops/losses/ctc.h"
#include "ops/normalization/softmax.h"
#include "ops/schema/declare.h"
#include "runtime/chip.h"

namespace uncanny::ops {
namespace {

Expr finite_if(bool zero_infinity, const Tensor& losses, DType dtype) {
  return cast(zero_infinity ? where(is_inf(losses), 0, losses) : losses, dtype);
}

/// How many labels each sample has, from a (sample, position) pair for each label.
Ints label_counts(const Ints& places, int64_t samples) {
  Ints counts(samples, 0);
  for (size_t i = 0; i < places.size(); i += 2) {
    require(places[i] >= 0 && places[i] < samples && (i == 0 || places[i] >= places[i - 2]),
            "labels_indices must name samples below {} in order, but has {}", samples, places[i]);
    ++counts[places[i]];
  }
  return counts;
}

}  // namespace

// These two work by sample, whatever `reduction` says: clients leave it at "mean", and reduce the
// losses themselves.

OP_TYPE(CTCLossV2, (In, log_probs), (In, targets), (IntsIn, input_lengths),
        (IntsIn, target_lengths), (Out, neg_log_likelihood), (Out, log_alpha), (Int, blank, 0),
        (Ignored<Text>, reduction, "mean"), (Flag, zero_infinity, false)) {
  // A card makes room in log_alpha for the longest target without reading the lengths. torch_npu
  // tells it by adding that length, times the number of classes, to the blank. Otherwise the
  // targets' shape tells.
  const int64_t classes = std::max<int64_t>(log_probs.size(-1), 1);
  const bool is_told = blank >= classes;
  const int64_t longest = is_told ? blank / classes : targets.rank() == 2 ? targets.size(1) : 0;
  const int64_t states = 2 * checked_length(longest, "the longest target") + 1;
  // Before the 950, rows are padded to whole blocks of memory.
  const bool is_padded = !is_told || runtime::chip().family < runtime::ChipFamily::Ascend950;
  const CtcLoss result =
      ctc_loss({log_probs, targets, input_lengths, target_lengths, blank % classes},
               is_padded ? round_up(states, 8) : states);
  // If all targets are empty, the blank cannot tell, and so the caller's room is not known.
  const bool has_labels = std::ranges::any_of(target_lengths, [](int64_t n) { return n > 0; });
  return {finite_if(zero_infinity, result.losses, log_probs.dtype),
          has_labels ? Result(cast(result.log_alpha, log_probs.dtype)) : Unspecified{}};
}

/// The losses and log_alpha are computed again, in double.
OP_TYPE(CTCLossV2Grad, (In, grad_out), (In, log_probs), (In, targets), (IntsIn, input_lengths),
        (IntsIn, target_lengths), (Ignored<In>, neg_log_likelihood), (Ignored<In>, log_alpha),
        (Out, grad), (Int, blank, 0), (Ignored<Text>, reduction, "mean"),
        (Flag, zero_infinity, false)) {
  const CtcProblem problem{log_probs, targets, input_lengths, target_lengths, blank};
  return cast(ctc_gradient(grad_out, problem, zero_infinity), log_probs.dtype);
}

/// TensorFlow's: it takes logits and sparse labels, the last class is the blank, and it also gives
/// the gradient.
OP_TYPE(CTCLoss, (In, inputs), (IntsIn, labels_indices), (AnyIn, labels_values),
        (IntsIn, sequence_length), (Out, loss), (Out, gradient),
        (Fixed<Flag>, preprocess_collapse_repeated, false), (Fixed<Flag>, ctc_merge_repeated, true),
        (Flag, ignore_longer_outputs_than_inputs, false)) {
  require_rank(inputs, 3);
  const int64_t blank = inputs.size(2) - 1;
  require(std::ranges::count(labels_values.integers(), blank) == 0,
          "no label may be the blank, which is {}", blank);
  const CtcProblem problem{log_softmax(widened(inputs), -1), labels_values.tensor(),
                           sequence_length, label_counts(labels_indices, inputs.size(1)), blank};
  const bool forgives = ignore_longer_outputs_than_inputs;
  return {finite_if(forgives, ctc_loss(problem).losses, inputs.dtype),
          cast(ctc_gradient(full({}, 1, DType::Float64), problem, forgives), inputs.dtype)};
}

}  // namespace uncanny::ops
