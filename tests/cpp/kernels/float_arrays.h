// Seeded operands and plain references for the tests of the kernels.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <vector>

#include "base/half.h"
#include "kernels/each_target.h"
#include "kernels/matmul/matrix.h"

namespace uncanny::kernels {

/// The same numbers on every platform.
class Dice {
 public:
  explicit Dice(uint64_t seed) : state_(seed) {}

  int64_t between(int64_t least, int64_t most) {
    state_ = state_ * 6364136223846793005ULL + 1442695040888963407ULL;
    return least + static_cast<int64_t>(state_ >> 33) % (most - least + 1);
  }

  bool one_in(int64_t count) { return between(1, count) == 1; }
  float real() { return static_cast<float>(between(-1000000, 1000000)) * 1e-6F; }

  DType dtype() {
    if (one_in(2)) return DType::Float32;
    return one_in(2) ? DType::Float16 : DType::BFloat16;
  }

 private:
  uint64_t state_;
};

/// Runs the same random cases on each instruction set.
inline void check_on_each_target(void (*check)(Dice&), int cases) {
  for_each_target([&] {
    Dice dice(1);
    for (int i = 0; i < cases; ++i) check(dice);
  });
}

/// Random values in [-1, 1], in an allocation of the exact size, so that sanitisers see overruns.
class FloatArray {
 public:
  FloatArray(DType dtype, int64_t count, Dice& dice)
      : dtype_(dtype), bytes_(count * size_of(dtype)) {
    for (int64_t i = 0; i < count; ++i) {
      void* element = element_at(data(), dtype, i);
      if (dtype == DType::Float32) *static_cast<float*>(element) = dice.real();
      if (dtype == DType::Float16) *static_cast<Half*>(element) = dice.real();
      if (dtype == DType::BFloat16) *static_cast<BFloat16*>(element) = dice.real();
    }
  }

  DType dtype() const { return dtype_; }
  void* data() { return bytes_.data(); }
  const void* data() const { return bytes_.data(); }
  const float* floats() const { return static_cast<const float*>(data()); }

  std::vector<double> values() const {
    std::vector<double> result(bytes_.size() / size_of(dtype_));
    for (size_t i = 0; i < result.size(); ++i) {
      if (dtype_ == DType::Float32) result[i] = floats()[i];
      if (dtype_ == DType::Float16) result[i] = static_cast<const Half*>(data())[i];
      if (dtype_ == DType::BFloat16) result[i] = static_cast<const BFloat16*>(data())[i];
    }
    return result;
  }

  friend bool operator==(const FloatArray&, const FloatArray&) = default;

 private:
  DType dtype_;
  std::vector<char> bytes_;
};

/// Allows one rounding to the array's type, and float32's error in sums of `terms` terms.
inline void check_close(const FloatArray& actual, const std::vector<double>& expected,
                        int64_t terms) {
  const double rounding = actual.dtype() == DType::BFloat16  ? 0x1p-8
                          : actual.dtype() == DType::Float16 ? 0x1p-11
                                                             : 0x1p-23;
  const double noise = 4e-6 * std::sqrt(static_cast<double>(terms) + 1);
  const std::vector<double> values = actual.values();
  REQUIRE(values.size() == expected.size());
  size_t agreeing = 0;
  while (agreeing < values.size() && std::abs(values[agreeing] - expected[agreeing]) <=
                                         noise + rounding * std::abs(expected[agreeing])) {
    ++agreeing;
  }
  const bool all = agreeing == values.size();
  INFO("got ", all ? 0 : values[agreeing], " and expected ", all ? 0 : expected[agreeing]);
  CHECK(agreeing == values.size());
}

inline Activation random_activation(Dice& dice) {
  if (dice.one_in(2)) return {};
  return {static_cast<Activation::Kind>(dice.between(1, 9)), -0.5F, 0.75F, 0.125F};
}

inline double activated(const Activation& activation, double x) {
  switch (activation.kind) {
    using enum Activation::Kind;
    case Relu:
      return std::max(x, 0.0);
    case Clamp:
      return std::clamp<double>(x, activation.low, activation.high);
    case LeakyRelu:
      return x < 0 ? x * activation.slope : x;
    case Sigmoid:
      return 1 / (1 + std::exp(-x));
    case Tanh:
      return std::tanh(x);
    case Silu:
      return x / (1 + std::exp(-x));
    case HardSwish:
      return x * std::clamp(x + 3, 0.0, 6.0) / 6;
    case Gelu:
      return x * std::erfc(-x / std::numbers::sqrt2) / 2;
    case GeluTanh:
      return x * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x))) / 2;
    default:
      return x;
  }
}

/// A random epilogue for a result that is [any, rows, columns].
class RandomEpilogue {
 public:
  RandomEpilogue(DType dtype, int64_t count, int64_t rows, int64_t columns, bool by_column,
                 Dice& dice)
      : rows_(rows),
        columns_(columns),
        row_bias_(DType::Float32, rows, dice),
        column_bias_(DType::Float32, by_column ? columns : 0, dice),
        addend_(dtype, count, dice),
        in_place_(dice.one_in(2)) {
    if (dice.one_in(3)) return;
    // A convolution finishes its sums in registers only if nothing is scaled.
    const bool scales = dice.one_in(2);
    if (scales && dice.one_in(2)) epilogue_.alpha = 0.5F;
    if (dice.one_in(2)) epilogue_.row_bias = row_bias_.floats();
    if (by_column && dice.one_in(2)) epilogue_.column_bias = column_bias_.floats();
    if (dice.one_in(2)) epilogue_.addend = addend_.data();
    if (scales) epilogue_.beta = -2;
    epilogue_.activation = random_activation(dice);
  }

  /// A result with channels innermost has no bias by row.
  void drop_row_bias() { epilogue_.row_bias = nullptr; }

  /// What `compute(destination)` leaves in the result.
  template <class Compute>
  FloatArray result_of(const Compute& compute) const {
    FloatArray result = addend_;
    Destination destination{result.data(), result.dtype(), epilogue_};
    if (in_place_ && epilogue_.addend != nullptr) destination.epilogue.addend = result.data();
    compute(destination);
    return result;
  }

  std::vector<double> applied_to(std::vector<double> sums) const {
    const std::vector<double> addend = addend_.values();
    for (int64_t i = 0; i < std::ssize(sums); ++i) {
      double x = sums[i] * epilogue_.alpha;
      if (epilogue_.row_bias != nullptr) x += epilogue_.row_bias[i / columns_ % rows_];
      if (epilogue_.column_bias != nullptr) x += epilogue_.column_bias[i % columns_];
      if (epilogue_.addend != nullptr) x += epilogue_.beta * addend[i];
      sums[i] = activated(epilogue_.activation, x);
    }
    return sums;
  }

 private:
  int64_t rows_;
  int64_t columns_;
  FloatArray row_bias_;
  FloatArray column_bias_;
  FloatArray addend_;
  bool in_place_;
  Epilogue epilogue_;
};

}  // namespace uncanny::kernels
