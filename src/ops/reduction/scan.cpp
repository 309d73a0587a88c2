// Operators that go along one axis in order: running totals, and the positions of extremes.

#include <algorithm>
#include <cmath>
#include <complex>
#include <functional>
#include <numeric>

#include "base/integer_math.h"
#include "base/parallel.h"
#include "base/scratch.h"
#include "kernels/elementwise/convert.h"
#include "ops/aclnn/entry.h"
#include "ops/reduction/reduction.h"

namespace uncanny::ops {
namespace {

/// Consecutive rows of neighbouring lines, in a contiguous [outer, length, inner] tensor.
struct Block {
  int64_t offset;     ///< Of the first element, in the tensor. The others follow without a gap.
  int64_t line;       ///< Of the first column, among the outer * inner lines.
  int64_t first_row;  ///< Zero for a line's first block, when `carry` is uninitialised.
  int64_t rows;
  int64_t width;
  void* values;  ///< A copy in the compute type, which may be overwritten.
  void* carry;   ///< One value per column, kept from one block of a line to the next.
};

/// Shows `body` each line's blocks in order. No more than a block is ever widened.
void sweep(const Frame& frame, const Tensor& input, DType compute,
           FunctionRef<void(const Block&)> body) {
  constexpr int64_t kBlock = 512;
  const int64_t length = input.shape[1];
  const int64_t inner = input.shape[2];
  const int64_t tiles = ceil_div(inner, kBlock);
  const int64_t rows = std::max<int64_t>(kBlock / inner, 1);
  const kernels::Converter widen(input.dtype, compute);
  const auto* source = static_cast<const std::byte*>(frame.in(input));
  const int64_t element_size = size_of(input.dtype);
  const int64_t grain = grain_for(length * std::min(inner, kBlock));
  parallel_for(input.shape[0] * tiles, grain, [&](int64_t begin, int64_t end) {
    const ScratchBlock values(kBlock * size_of(compute));
    const ScratchBlock carry(kBlock * size_of(compute));
    for (int64_t task = begin; task < end; ++task) {
      const int64_t outer = task / tiles;
      const int64_t column = task % tiles * kBlock;
      for (int64_t row = 0; row < length; row += rows) {
        const Block block{.offset = (outer * length + row) * inner + column,
                          .line = outer * inner + column,
                          .first_row = row,
                          .rows = std::min(rows, length - row),
                          .width = std::min(kBlock, inner - column),
                          .values = values.data(),
                          .carry = carry.data()};
        widen(source + block.offset * element_size, block.values, block.rows * block.width);
        body(block);
      }
    }
  });
}

template <class T, class Function>
void accumulate(const Block& block) {
  T* values = static_cast<T*>(block.values);
  T* carry = static_cast<T*>(block.carry);
  const int64_t width = block.width;
  const int64_t count = block.rows * width;
  if (block.first_row > 0) std::transform(carry, carry + width, values, values, Function{});
  if (width == 1) {
    std::partial_sum(values, values + count, values, Function{});
  } else {
    for (int64_t i = width; i < count; ++i) values[i] = Function{}(values[i - width], values[i]);
  }
  std::copy_n(values + count - width, width, carry);
}

/// Running sums of narrower floats, which cannot overflow here. Taking four at a time shortens the
/// chain of additions that wait for one another.
void add_up_widened(const Block& block) {
  if (block.width != 1) return accumulate<double, std::plus<>>(block);
  auto* values = static_cast<double*>(block.values);
  double total = block.first_row > 0 ? *static_cast<double*>(block.carry) : -0.0;
  int64_t i = 0;
  for (; i + 4 <= block.rows; i += 4) {
    const double two = values[i] + values[i + 1];
    const double three = two + values[i + 2];
    values[i] += total;
    values[i + 1] = total + two;
    values[i + 2] = total + three;
    values[i + 3] = total += three + values[i + 3];
  }
  for (; i < block.rows; ++i) values[i] = total += values[i];
  *static_cast<double*>(block.carry) = total;
}

Tensor scan(const Tensor& input, int64_t axis, DType dtype, DType compute,
            void (*accumulate_block)(const Block&)) {
  const Tensor x = dense(input, dtype).around(axis);
  const Tensor result = empty(input.shape, dtype);
  step({x}, {result}, [=](const Frame& frame) {
    const kernels::Converter narrow(compute, dtype);
    auto* out = static_cast<std::byte*>(frame.out(result));
    const int64_t element_size = size_of(dtype);
    sweep(frame, x, compute, [&](const Block& block) {
      accumulate_block(block);
      narrow(block.values, out + block.offset * element_size, block.rows * block.width);
    });
  });
  return result;
}

template <class Function>
Tensor arithmetic_scan(const Tensor& input, int64_t axis, DType dtype) {
  if (is_floating(dtype)) {
    return scan(input, axis, dtype, DType::Float64, accumulate<double, Function>);
  }
  // Integers are unsigned here, so that overflow wraps.
  return scan(input, axis, dtype, compute_type(dtype),
              is_complex(dtype) ? accumulate<std::complex<double>, Function>
                                : accumulate<uint64_t, Function>);
}

template <Extreme kWhich, class T>
bool beats(T value, T best) {
  const bool loses = kWhich == Extreme::Largest ? value <= best : value >= best;
  return !loses && !std::isnan(best);
}

/// Updates each line's extreme so far, and its position.
template <Extreme kWhich, class T>
void track_extreme(const Block& block, T* best, int64_t* position) {
  const T* values = static_cast<const T*>(block.values);
  const int64_t width = block.width;
  if constexpr (std::is_same_v<T, float>) {
    // Most blocks of a long line hold no new extreme, which one vectorised pass shows.
    if (width == 1 && block.first_row > 0) {
      const kernels::FloatKernels& loops = kernels::float_kernels();
      float extreme = 0;
      (kWhich == Extreme::Largest ? loops.fold_maximum : loops.fold_minimum)(values, 1, block.rows,
                                                                             &extreme);
      if (!beats<kWhich>(extreme, *best)) return;
    }
  }
  for (int64_t column = 0; column < width; ++column) {
    T leader = block.first_row == 0 ? values[column] : best[column];
    int64_t place = block.first_row == 0 ? 0 : position[column];
    for (int64_t row = 0; row < block.rows; ++row) {
      if (!beats<kWhich>(values[row * width + column], leader)) continue;
      leader = values[row * width + column];
      place = block.first_row + row;
    }
    best[column] = leader;
    position[column] = place;
  }
}

/// Writes the extreme so far at every element, and the position of its last occurrence.
template <Extreme kWhich, class T>
void trace_extreme(const Block& block, int64_t inner, T* best, int64_t* position) {
  const T* values = static_cast<const T*>(block.values);
  for (int64_t row = block.first_row, i = 0; row < block.first_row + block.rows; ++row) {
    for (const int64_t end = i + block.width; i < end; ++i) {
      const bool stays = row > 0 && beats<kWhich>(best[i - inner], values[i]);
      best[i] = stays ? best[i - inner] : values[i];
      position[i] = stays ? position[i - inner] : row;
    }
  }
}

Tensor ordered_lines(const Tensor& input, int64_t axis) {
  require_ordered(input);
  return dense(input).around(axis);
}

}  // namespace

Ranked running_extreme(const Tensor& input, int64_t axis, Extreme which) {
  const Tensor x = ordered_lines(input, axis);
  const Tensor best = empty(input.shape, compute_type(input.dtype));
  const Tensor indices = empty(input.shape, DType::Int64);
  step({x}, {best, indices}, [=](const Frame& frame) {
    visit_real(best.dtype, [&]<class T>(T) {
      const auto trace = which == Extreme::Largest ? trace_extreme<Extreme::Largest, T>
                                                   : trace_extreme<Extreme::Smallest, T>;
      T* values = frame.out<T>(best);
      auto* positions = frame.out<int64_t>(indices);
      sweep(frame, x, best.dtype, [&](const Block& block) {
        trace(block, x.shape[2], values + block.offset, positions + block.offset);
      });
    });
  });
  return {dense(best, input.dtype), indices};
}

void require_ordered(const Tensor& input) {
  require(!is_complex(input.dtype), "{} is {}, which has no order", name_of(input), input.dtype);
}

Dims reduced_shape(Dims shape, int64_t axis, Keep keep) {
  axis = wrap_axis(axis, shape.size());
  if (shape.empty()) return shape;
  if (keep == Keep::Axes) return shape.with(axis, 1);
  shape.erase(axis);
  return shape;
}

Ranked find_extreme(const Tensor& input, int64_t axis, Extreme which, Keep keep) {
  require(input.size(axis) > 0, "{} has shape {}, so there is no extreme along dim {}",
          name_of(input), input.shape, axis);
  const Tensor x = ordered_lines(input, axis);
  const Tensor best = empty(reduced_shape(input.shape, axis, keep), compute_type(input.dtype));
  const Tensor indices = empty(best.shape, DType::Int64);
  step({x}, {best, indices}, [=](const Frame& frame) {
    visit_real(best.dtype, [&]<class T>(T) {
      const auto track = which == Extreme::Largest ? track_extreme<Extreme::Largest, T>
                                                   : track_extreme<Extreme::Smallest, T>;
      T* values = frame.out<T>(best);
      auto* positions = frame.out<int64_t>(indices);
      sweep(frame, x, best.dtype,
            [&](const Block& block) { track(block, values + block.line, positions + block.line); });
    });
  });
  return {dense(best, input.dtype), indices};
}

void store(const Tensor& values, const Tensor& indices, const Ranked& result) {
  store(values, result.values);
  store(indices, result.indices);
}

Tensor cumsum(const Tensor& input, int64_t axis, DType dtype) {
  if (widens_to_float(dtype)) return scan(input, axis, dtype, DType::Float64, add_up_widened);
  return arithmetic_scan<std::plus<>>(input, axis, dtype);
}

Tensor cumprod(const Tensor& input, int64_t axis, DType dtype) {
  return arithmetic_scan<std::multiplies<>>(input, axis, dtype);
}

ACLNN(ArgMax, (In, self), (int64_t, dim), (bool, keepDim), (Out, out)) {
  store(out, argmax(self, dim, keep_if(keepDim)));
}

ACLNN(ArgMin, (In, self), (int64_t, dim), (bool, keepDim), (Out, out)) {
  store(out, argmin(self, dim, keep_if(keepDim)));
}

ACLNN(MaxDim, (In, self), (int64_t, dim), (bool, keepDim), (Out, out), (Out, indices)) {
  store(out, indices, find_extreme(self, dim, Extreme::Largest, keep_if(keepDim)));
}

ACLNN(MinDim, (In, self), (int64_t, dim), (bool, keepDim), (Out, out), (Out, indices)) {
  store(out, indices, find_extreme(self, dim, Extreme::Smallest, keep_if(keepDim)));
}

ACLNN(Cumsum, (In, self), (int64_t, dim), (Type, dtype), (Out, out)) {
  store(out, cumsum(self, dim, dtype));
}

ACLNN(Cumprod, (In, input), (Number, dim), (Type, dtype), (Out, out)) {
  store(out, cumprod(input, dim.integer(), dtype));
}

ACLNN(InplaceCumprod, (InOut, input), (Number, dim)) {
  store(input, cumprod(input, dim.integer(), input.dtype));
}

ACLNN(Cummax, (In, self), (int64_t, dim), (Out, valuesOut), (Out, indicesOut)) {
  store(valuesOut, indicesOut, running_extreme(self, dim, Extreme::Largest));
}

ACLNN(Cummin, (In, self), (int64_t, dim), (Out, valuesOut), (Out, indicesOut)) {
  store(valuesOut, indicesOut, running_extreme(self, dim, Extreme::Smallest));
}

}  // namespace uncanny::ops
