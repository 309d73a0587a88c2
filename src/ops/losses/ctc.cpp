#include "ops/losses/ctc.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/parallel.h"
#include "ops/aclnn/entry.h"

namespace uncanny::ops {
namespace {

constexpr double kImpossible = -std::numeric_limits<double>::infinity();

double log_sum(double a, double b, double c = kImpossible) {
  const double top = std::max({a, b, c});
  const double shift = top == kImpossible ? 0 : top;
  return shift + std::log(std::exp(a - shift) + std::exp(b - shift) + std::exp(c - shift));
}

/// The ways to spell one target in one input. Its states are the labels, with a blank around each.
class Lattice {
 public:
  Lattice(const double* log_probabilities, int64_t time_stride, int64_t times, Ints states)
      : log_probabilities_(log_probabilities),
        time_stride_(time_stride),
        times_(times),
        states_(std::move(states)),
        alpha_(times * width(), kImpossible) {
    for (int64_t t = 0; t < times; ++t) {
      for (int64_t s = 0; s < width(); ++s)
        alpha_[t * width() + s] = arrival(t, s) + emission(t, s);
    }
  }

  /// Of the target, given the input. The last blank is the state that both endings lead to.
  double log_likelihood() const {
    if (times_ == 0) return width() == 1 ? 0 : kImpossible;
    return arrival(times_, width() - 1);
  }

  /// Writes the forward variables as rows of this length.
  void write_alpha(double* rows, int64_t length) const {
    for (int64_t t = 0; t < times_; ++t)
      std::copy_n(&alpha_[t * width()], width(), rows + t * length);
  }

  /// Writes `scale` times the gradient, which as in PyTorch is that of the unnormalised scores. It
  /// is laid out like the log-probabilities.
  void write_gradient(double* gradient, int64_t classes, double scale) const {
    const double total = log_likelihood();
    // The log-probability of finishing from each state, without that state's own emission.
    std::vector<double> rest(width(), kImpossible);
    std::fill(rest.end() - std::min<int64_t>(2, width()), rest.end(), 0);
    for (int64_t t = times_ - 1; t >= 0; --t) {
      double* row = gradient + t * time_stride_;
      for (int64_t c = 0; c < classes; ++c)
        row[c] = scale * std::exp(log_probabilities_[t * time_stride_ + c]);
      for (int64_t s = 0; s < width(); ++s) {
        row[states_[s]] -= scale * std::exp(alpha_[t * width() + s] + rest[s] - total);
        rest[s] += emission(t, s);
      }
      if (total == kImpossible) std::fill_n(row, classes, std::numeric_limits<double>::quiet_NaN());
      for (int64_t s = 0; s + 1 < width(); ++s) {
        rest[s] = log_sum(rest[s], rest[s + 1], can_skip_to(s + 2) ? rest[s + 2] : kImpossible);
      }
    }
  }

 private:
  int64_t width() const { return std::ssize(states_); }

  double emission(int64_t t, int64_t s) const {
    return log_probabilities_[t * time_stride_ + states_[s]];
  }

  /// The blank between two labels may be left out if they differ.
  bool can_skip_to(int64_t s) const {
    return s >= 2 && s < width() && states_[s] != states_[s - 2];
  }

  /// The log-probability of entering a state at a time.
  double arrival(int64_t t, int64_t s) const {
    if (t == 0) return s < 2 ? 0 : kImpossible;
    const double* before = &alpha_[(t - 1) * width() + s];
    return log_sum(before[0], s >= 1 ? before[-1] : kImpossible,
                   can_skip_to(s) ? before[-2] : kImpossible);
  }

  const double* log_probabilities_;
  int64_t time_stride_;
  int64_t times_;
  Ints states_;
  std::vector<double> alpha_;
};

/// A checked batch of inputs and targets.
struct Batch {
  explicit Batch(const CtcProblem& problem)
      : input_lengths(problem.input_lengths),
        target_lengths(problem.target_lengths),
        blank(problem.blank) {
    const Tensor& log_probs = problem.log_probs;
    const Tensor& target_labels = problem.targets;
    require_rank(log_probs, 2, 3);
    require_floating(log_probs);
    require_rank(target_labels, 1, 2);
    require_integer(target_labels);
    scores = dense(log_probs.rank() == 2 ? log_probs.unsqueeze(1) : log_probs, DType::Float64);
    targets = dense(target_labels, DType::Int64);
    require(blank >= 0 && blank < classes(), "blank must be in label range [0, {}), but is {}",
            classes(), blank);
    require(std::ssize(input_lengths) == size() && std::ssize(target_lengths) == size(),
            "inputLengths and targetLengths must be of the batch's size, {}, but have {} and {}",
            size(), input_lengths.size(), target_lengths.size());
    for (const int64_t length : input_lengths) {
      require(length >= 0 && length <= times(), "inputLengths must be in [0, {}], but one is {}",
              times(), length);
    }
    if (targets.rank() == 2) require_shape(target_labels, {size(), targets.size(1)});
    locate_targets();
  }

  int64_t times() const { return scores.size(0); }
  int64_t size() const { return scores.size(1); }
  int64_t classes() const { return scores.size(2); }

  Lattice lattice(const Frame& frame, int64_t sample) const {
    Ints states(2 * target_lengths[sample] + 1, blank);
    for (int64_t i = 0; i < target_lengths[sample]; ++i) {
      const int64_t label = frame.in<int64_t>(targets)[starts[sample] + i];
      if (label < 0 || label >= classes())
        fault("Target {} is out of bounds for {} classes", label, classes());
      states[2 * i + 1] = label;
    }
    return {frame.in<double>(scores) + sample * classes(), size() * classes(),
            input_lengths[sample], std::move(states)};
  }

  Tensor scores;  ///< [times, batch, classes].
  Tensor targets;
  Ints input_lengths;
  Ints target_lengths;
  Ints starts;
  int64_t longest_target = 0;
  int64_t blank;

 private:
  /// Targets are padded rows, or follow one another in a vector.
  void locate_targets() {
    const bool is_padded = targets.rank() == 2;
    int64_t start = 0;
    for (const int64_t length : target_lengths) {
      const int64_t room = is_padded ? targets.size(1) : targets.numel() - start;
      require(length >= 0 && length <= room,
              "targetLengths has {} where targets of shape {} have room for {}", length,
              targets.shape, room);
      starts.push_back(start);
      start += is_padded ? room : length;
      longest_target = std::max(longest_target, length);
    }
  }
};

}  // namespace

CtcLoss ctc_loss(const CtcProblem& problem, int64_t least_width) {
  const Batch batch(problem);
  const int64_t width = std::max(least_width, 2 * batch.longest_target + 1);
  const Tensor losses = empty({batch.size()}, DType::Float64);
  const Tensor alpha = full({batch.size(), batch.times(), width}, kImpossible, DType::Float64);
  step({batch.scores, batch.targets, alpha}, {losses, alpha}, [=](const Frame& frame) {
    parallel_each(batch.size(), [&](int64_t sample) {
      const Lattice lattice = batch.lattice(frame, sample);
      frame.out<double>(losses)[sample] = -lattice.log_likelihood();
      lattice.write_alpha(frame.out<double>(alpha) + sample * batch.times() * width, width);
    });
  });
  return {losses, alpha};
}

// The forward variables are computed again: rounded to float, those of a long input lose the digits
// that the gradient is made of.
Tensor ctc_gradient(const Tensor& gradient, const CtcProblem& problem, bool zero_infinity) {
  const Batch batch(problem);
  const Tensor scales = dense(gradient.flatten().expand({batch.size()}), DType::Float64);
  const Tensor result = zeros(batch.scores.shape, DType::Float64);
  step({batch.scores, batch.targets, scales, result}, {result}, [=](const Frame& frame) {
    parallel_each(batch.size(), [&](int64_t sample) {
      const Lattice lattice = batch.lattice(frame, sample);
      if (zero_infinity && lattice.log_likelihood() == kImpossible) return;
      lattice.write_gradient(frame.out<double>(result) + sample * batch.classes(), batch.classes(),
                             frame.in<double>(scales)[sample]);
    });
  });
  return result.reshape(problem.log_probs.shape);
}

// As with PyTorch's _ctc_loss, zeroInfinity acts on the gradient: the caller zeroes the loss.
ACLNN(CtcLoss, (In, logProbs), (In, targets), (IntList, inputLengths), (IntList, targetLengths),
      (int64_t, blank), (bool, zeroInfinity), (Out, negLogLikelihoodOut), (Out, logAlphaOut)) {
  const CtcLoss result =
      ctc_loss({logProbs, targets, inputLengths, targetLengths, blank}, logAlphaOut.size(-1));
  store(negLogLikelihoodOut, result.losses);
  store(logAlphaOut, result.log_alpha);
}

ACLNN(CtcLossBackward, (In, gradOut), (In, logProbs), (In, targets), (IntList, inputLengths),
      (IntList, targetLengths), (In, negLogLikelihood), (In, logAlpha), (int64_t, blank),
      (bool, zeroInfinity), (Out, out)) {
  store(out, ctc_gradient(gradOut, {logProbs, targets, inputLengths, targetLengths, blank},
                          zeroInfinity));
}

}  // namespace uncanny::ops
