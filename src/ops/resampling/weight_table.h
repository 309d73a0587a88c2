// Separable linear resampling. Average pools and every kind of interpolation are one table per
// axis, and their gradients are the transposed tables.
#pragma once

#include <span>
#include <vector>

#include "kernels/pooling/pooling.h"
#include "ops/core/tensor.h"

namespace uncanny::ops {

/// The most inputs or outputs along one axis, since a table takes memory for each.
inline constexpr int64_t kLongestResampledAxis = int64_t{1} << 28;

/// For each output position along an axis, the weights of a run of input positions.
class WeightTable {
 public:
  /// `outputs` calls of `add_output` complete the table.
  WeightTable(int64_t inputs, int64_t outputs);

  /// The run must lie within the input. An output with no weights is zero.
  void add_output(int64_t first, std::span<const double> weights);

  WeightTable transposed() const;

  int64_t inputs() const { return inputs_; }
  int64_t outputs() const { return std::ssize(bands_); }
  const std::vector<kernels::Band>& bands() const { return bands_; }
  const std::vector<double>& weights() const { return weights_; }

  /// Whether each output is a copy of one input.
  bool selects() const { return selects_; }
  bool is_identity() const { return keeps_places_ && selects_ && outputs() == inputs_; }

 private:
  int64_t inputs_;
  std::vector<kernels::Band> bands_;
  std::vector<double> weights_;
  bool selects_ = true;
  bool keeps_places_ = true;
};

using WeightTables = std::vector<WeightTable>;

/// Applies one table to each of the last axes. The result has the type of x, and is rounded once.
/// It keeps channels last. Any type may be selected from; integers that are mixed are rounded to
/// the nearest and saturated.
Tensor resample(const Tensor& x, WeightTables tables);

/// The gradient of `resample` with the same tables.
Tensor resample_backward(const Tensor& grad, const WeightTables& tables);

/// A vector, shaped to broadcast along an axis that has `later_axes` after it.
inline Tensor along_axis(const Tensor& vector, int64_t later_axes) {
  return vector.reshape(join(vector.shape, Dims::filled(later_axes, 1)));
}

}  // namespace uncanny::ops
