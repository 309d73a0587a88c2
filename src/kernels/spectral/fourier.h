// The discrete Fourier transform in float32. Each lane of a vector holds a row of its own.
#pragma once

#include <complex>
#include <cstdint>
#include <vector>

namespace uncanny::kernels {

/// A transform of real frames, worked out once for their length.
struct FourierPlan {
  explicit FourierPlan(int64_t length);

  int64_t length;
  int64_t points;  ///< Of the complex transform, which takes two samples a point if it can.
  std::vector<int64_t> radices;
  std::vector<std::complex<float>> roots;  ///< exp(-2 pi i k / length).
  std::vector<int32_t> places;             ///< Where the passes leave each frequency.
};

/// A transform that is not scaled.
struct Fourier {
  enum class Signal : uint8_t {
    Complex,
    FromReal,  ///< Gives the first length / 2 + 1 values.
    ToReal,    ///< Takes those.
  };

  Signal signal = Signal::Complex;
  bool is_inverse = false;  ///< Its exponent is then positive.
  int64_t length = 0;

  int64_t inputs() const { return signal == Signal::ToReal ? length / 2 + 1 : length; }
  int64_t outputs() const { return signal == Signal::FromReal ? length / 2 + 1 : length; }

  /// The length of the plan that it needs.
  int64_t plan_length() const { return signal == Signal::FromReal ? length : 2 * length; }
};

/// Transforms dense rows, on the pool. A complex value is two floats.
void transform_rows(const Fourier& transform, const FourierPlan& plan, int64_t rows,
                    const float* input, float* output);

}  // namespace uncanny::kernels
