#include "ops/resampling/resize.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "ops/core/math.h"
#include "ops/core/step.h"
#include "ops/resampling/cubic.h"
#include "ops/resampling/weight_table.h"

namespace uncanny::ops {
namespace {

/// Maps the outputs along one axis to positions in the input.
class AxisMap {
 public:
  AxisMap(int64_t inputs, const ResizeAxis& axis, const ResizeMethod& method)
      : axis_(axis),
        method_(method),
        inputs_(inputs),
        scale_(axis.scale > 0 ? axis.scale : static_cast<double>(axis.size) / inputs),
        scaled_length_(axis.scale > 0 ? axis.scale * inputs : axis.size) {}

  /// How many inputs one output stands for.
  double step() const { return in_input_units(1); }

  double position(int64_t output) const { return rounded(unrounded_position(output)); }

  double nearest(double position) const {
    constexpr double kNearlyHalf = 1e-6;
    const double half = std::floor(position) + 0.5;
    if (method_.arithmetic == OnnxRuntime && std::abs(position - half) < kNearlyHalf)
      position = half;
    switch (method_.rounding) {
      using enum NearestRounding;
      case PreferFloor:
        return std::ceil(position - 0.5);
      case PreferCeil:
        return std::floor(position + 0.5);
      case Floor:
        return std::floor(position);
      case Ceil:
        return std::ceil(position);
      case CeilIfShrinking:
        break;
    }
    return scale_ < 1 ? std::ceil(position) : std::floor(position);
  }

 private:
  using enum PositionArithmetic;

  double rounded(double value) const {
    return method_.arithmetic == Float64 ? value : static_cast<float>(value);
  }

  double in_input_units(double distance) const {
    return method_.arithmetic == PyTorch ? distance * rounded(1 / scale_)
                                         : rounded(distance / rounded(scale_));
  }

  /// Spreads the outputs evenly over a span, from end to end.
  double along(double span, double output) const {
    return method_.arithmetic == PyTorch ? output * rounded(span / (scaled_length_ - 1))
                                         : output * span / (scaled_length_ - 1);
  }

  double unrounded_position(double output) const {
    const double half_pixel = in_input_units(output + 0.5) - 0.5;
    const double last = inputs_ - 1;
    switch (method_.coordinates) {
      using enum CoordinateMode;
      case HalfPixel:
        return half_pixel;
      case HalfPixelSymmetric:
        return half_pixel + inputs_ / 2 * (1 - axis_.size / scaled_length_);
      case PytorchHalfPixel:
        return axis_.size > 1 ? half_pixel : 0;
      case TfHalfPixelForNn:
        return in_input_units(output + 0.5);
      case Asymmetric:
        return in_input_units(output);
      case AlignCorners:
        return axis_.size > 1 ? along(last, output) : 0;
      case TfCropAndResize:
        break;
    }
    const double span = (axis_.end - axis_.start) * last;
    return axis_.start * last + (axis_.size > 1 ? along(span, output) : span / 2);
  }

  ResizeAxis axis_;
  ResizeMethod method_;
  double inputs_;
  double scale_;
  double scaled_length_;
};

/// Adds the output that lies at `position`, with the filter widened by `stretch`.
void add_filtered(WeightTable& table, double position, double stretch, const ResizeMethod& method,
                  std::vector<double>& weights) {
  const bool cubic = method.interpolation == Interpolation::Cubic;
  const double radius = (cubic ? 2 : 1) * stretch;
  const int64_t last_input = table.inputs() - 1;
  position = std::clamp(position, -radius, last_input + radius);
  const auto low = static_cast<int64_t>(std::floor(position - radius)) + 1;
  const auto high = static_cast<int64_t>(std::ceil(position + radius)) - 1;
  const auto within = [&](int64_t i) { return std::clamp<int64_t>(i, 0, last_input); };

  weights.assign(within(high) - within(low) + 1, 0);
  for (int64_t i = low; i <= high; ++i) {
    if (method.exclude_outside && i != within(i)) continue;
    const double distance = std::abs(i - position) / stretch;
    weights[within(i) - within(low)] +=
        cubic ? cubic_weight(distance, method.cubic_coefficient) : 1 - distance;
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight = total == 0 ? 0 : weight / total;

  std::span<const double> run = weights;
  while (!run.empty() && run.back() == 0) run = run.first(run.size() - 1);
  while (!run.empty() && run.front() == 0) run = run.subspan(1);
  table.add_output(within(low) + (run.data() - weights.data()), run);
}

WeightTable table_for(int64_t inputs, const ResizeAxis& axis, const ResizeMethod& method) {
  WeightTable table(inputs, axis.size);
  if (axis.size == 0) return table;
  require(inputs > 0, "an empty dimension cannot be resized to {} entries", axis.size);
  const AxisMap map(inputs, axis, method);
  const double stretch = method.antialias ? std::max(map.step(), 1.0) : 1;
  require(stretch <= 2.0 * inputs, "a scale of {} leaves nothing of {} entries", axis.scale,
          inputs);
  std::vector<double> weights;
  for (int64_t output = 0; output < axis.size; ++output) {
    const double position = map.position(output);
    require(std::isfinite(position),
            "the scale {} and the region [{}, {}] must give finite positions", axis.scale,
            axis.start, axis.end);
    const double within = std::clamp(position, 0.0, inputs - 1.0);
    if (method.coordinates == CoordinateMode::TfCropAndResize && position != within) {
      table.add_output(0, {});
    } else if (method.interpolation == Interpolation::Nearest) {
      constexpr double kWhole[] = {1};
      table.add_output(static_cast<int64_t>(map.nearest(within)), kWhole);
    } else {
      add_filtered(table, position, stretch, method, weights);
    }
  }
  return table;
}

WeightTables tables_for(const Dims& input_sizes, const std::vector<ResizeAxis>& axes,
                        const ResizeMethod& method) {
  require(input_sizes.size() == std::ssize(axes), "{} dimensions of {} cannot be resized",
          axes.size(), input_sizes);
  WeightTables tables;
  for (int i = 0; i < input_sizes.size(); ++i) {
    tables.push_back(table_for(input_sizes[i], axes[i], method));
  }
  return tables;
}

/// Whether each output has any input.
Expr covered_by(const WeightTables& tables) {
  Expr covered = true;
  for (int64_t i = 0; i < std::ssize(tables); ++i) {
    Ints counts;
    for (const kernels::Band& band : tables[i].bands()) counts.push_back(band.count);
    covered = logical_and(covered, along_axis(constant(counts), std::ssize(tables) - 1 - i));
  }
  return covered;
}

}  // namespace

Tensor resize(const Tensor& x, const std::vector<ResizeAxis>& axes, const ResizeMethod& method) {
  require_rank(x, std::ssize(axes), Dims::kCapacity);
  WeightTables tables = tables_for(x.shape.slice(x.rank() - std::ssize(axes)), axes, method);
  if (method.extrapolation_value == 0) return resample(x, std::move(tables));
  const Expr covered = covered_by(tables);
  return eval(where(covered, resample(x, std::move(tables)), method.extrapolation_value), x.dtype);
}

Tensor resize_backward(const Tensor& grad, const Dims& input_sizes,
                       const std::vector<ResizeAxis>& axes, const ResizeMethod& method) {
  return resample_backward(grad, tables_for(input_sizes, axes, method));
}

}  // namespace uncanny::ops
