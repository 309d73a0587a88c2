#include "ops/resampling/weight_table.h"

#include <algorithm>
#include <cstring>

#include "base/parallel.h"
#include "ops/core/layout.h"
#include "ops/core/math.h"
#include "ops/core/step.h"

namespace uncanny::ops {
namespace {

kernels::AxisMix mix_of(const Tensor& x, int64_t axis, const WeightTable& table) {
  return {x.shape.slice(0, axis).product(), table.inputs(), table.outputs(),
          x.shape.slice(axis + 1).product(), table.bands().data()};
}

template <class T>
void select_along(const kernels::AxisMix& mix, const T* x, T* y) {
  if (mix.inner == 1) {
    parallel_for(mix.outer, grain_for(mix.outputs), [&](int64_t first, int64_t last) {
      for (int64_t row = first; row < last; ++row) {
        const T* source = x + row * mix.inputs;
        T* target = y + row * mix.outputs;
        for (const kernels::Band& band : std::span(mix.bands, mix.outputs)) {
          *target++ = source[band.first];
        }
      }
    });
    return;
  }
  parallel_for(mix.outer * mix.outputs, grain_for(mix.inner), [&](int64_t first, int64_t last) {
    for (int64_t row = first; row < last; ++row) {
      const int64_t source = row / mix.outputs * mix.inputs + mix.bands[row % mix.outputs].first;
      std::memcpy(y + row * mix.inner, x + source * mix.inner, mix.inner * sizeof(T));
    }
  });
}

/// x is contiguous. The result is of `dtype`, unless the table only selects.
Tensor resample_axis(const Tensor& x, int64_t axis, WeightTable table, DType dtype) {
  const Tensor y = empty(x.shape.with(axis, table.outputs()), table.selects() ? x.dtype : dtype);
  step({x}, {y}, [x, y, axis, table = std::move(table)](const Frame& frame) {
    const kernels::AxisMix mix = mix_of(x, axis, table);
    if (table.selects()) {
      visit_bits(x.dtype, [&]<class T>(T) { select_along(mix, frame.in<T>(x), frame.out<T>(y)); });
    } else if (x.dtype == DType::Float64) {
      kernels::mix_axis(mix, table.weights().data(), frame.in<double>(x), frame.out<double>(y));
    } else {
      const std::vector<float> weights(table.weights().begin(), table.weights().end());
      kernels::mix_axis(mix, weights.data(), frame.in(x), x.dtype, frame.out(y), y.dtype);
    }
  });
  return y;
}

/// The tables that do something, in the cheapest order. The last axis is the slow one, so it goes
/// where there are fewest rows: after the axes that shrink and before those that grow.
Dims order_of_work(const WeightTables& tables) {
  Dims shrinking;
  Dims others;
  for (int64_t i = 0; i < std::ssize(tables); ++i) {
    if (tables[i].is_identity()) continue;
    tables[i].outputs() < tables[i].inputs() ? shrinking.push_back(i) : others.insert(0, i);
  }
  return join(shrinking, others);
}

}  // namespace

WeightTable::WeightTable(int64_t inputs, int64_t outputs) : inputs_(inputs) {
  require(outputs >= 0 && std::max(inputs, outputs) <= kLongestResampledAxis,
          "a pooled or resized dimension may have 0 to {} entries, but {} are to become {}",
          kLongestResampledAxis, inputs, outputs);
  bands_.reserve(outputs);
}

void WeightTable::add_output(int64_t first, std::span<const double> weights) {
  const int64_t count = std::ssize(weights);
  if (count == 0) first = 0;
  if (first < 0 || first + count > inputs_) internal_error("weights reach outside the input");
  selects_ = selects_ && count == 1 && weights[0] == 1;
  keeps_places_ = keeps_places_ && first == outputs();
  // Neighbours often have the same weights, and then share them.
  if (std::ssize(weights_) < count ||
      !std::equal(weights.begin(), weights.end(), weights_.end() - count)) {
    weights_.insert(weights_.end(), weights.begin(), weights.end());
  }
  bands_.push_back({first, count, std::ssize(weights_) - count});
}

WeightTable WeightTable::transposed() const {
  Ints first_user(inputs_, outputs());
  Ints last_user(inputs_, -1);
  for (int64_t output = 0; output < outputs(); ++output) {
    const kernels::Band& band = bands_[output];
    for (int64_t input = band.first; input < band.first + band.count; ++input) {
      first_user[input] = std::min(first_user[input], output);
      last_user[input] = output;
    }
  }
  WeightTable result(outputs(), inputs_);
  std::vector<double> column;
  for (int64_t input = 0; input < inputs_; ++input) {
    column.clear();
    for (int64_t output = first_user[input]; output <= last_user[input]; ++output) {
      const kernels::Band& band = bands_[output];
      const int64_t k = input - band.first;
      column.push_back(k >= 0 && k < band.count ? weights_[band.weights + k] : 0);
    }
    result.add_output(first_user[input], column);
  }
  return result;
}

Tensor resample(const Tensor& x, WeightTables tables) {
  require_rank(x, std::ssize(tables), Dims::kCapacity);
  const int64_t leading = x.rank() - std::ssize(tables);
  Dims expected = x.shape.slice(0, leading);
  for (const WeightTable& table : tables) expected.push_back(table.inputs());
  require_shape(x, expected);

  if (!std::ranges::all_of(tables, &WeightTable::selects)) {
    if (is_integer(x.dtype)) {
      const Tensor real = dense(x, size_of(x.dtype) <= 2 ? DType::Float32 : DType::Float64);
      const Expr nearest = floor(resample(real, std::move(tables)) + 0.5);
      return eval(clamp(nearest, lowest_of(x.dtype), highest_of(x.dtype)), x.dtype);
    }
    require_floating(x);
  }
  const Dims order = order_of_work(tables);
  const bool by_pixels = leading == 2 && has_channels_last(x);
  Tensor result = dense(by_pixels ? as_pixels(x) : x);
  for (const int64_t i : order) {
    const DType dtype = i == order[-1] ? x.dtype : compute_type(x.dtype);
    result = resample_axis(result, (by_pixels ? 1 : leading) + i, std::move(tables[i]), dtype);
  }
  result = dense(result, x.dtype);
  return by_pixels ? as_images(result) : result;
}

Tensor resample_backward(const Tensor& grad, const WeightTables& tables) {
  require_floating(grad);
  WeightTables transposed;
  for (const WeightTable& table : tables) transposed.push_back(table.transposed());
  return resample(grad, std::move(transposed));
}

}  // namespace uncanny::ops
