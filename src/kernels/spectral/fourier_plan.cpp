#include <numbers>

#include "kernels/spectral/fourier.h"

namespace uncanny::kernels {

FourierPlan::FourierPlan(int64_t length)
    : length(length), points(length % 2 == 0 ? length / 2 : length), roots(length), places(points) {
  int64_t rest = points;
  for (; rest % 4 == 0; rest /= 4) radices.push_back(4);
  for (int64_t radix = 2; rest > 1; ++radix) {
    for (; rest % radix == 0; rest /= radix) radices.push_back(radix);
  }
  for (int64_t k = 0; 2 * k <= length; ++k) {
    const double turn = static_cast<double>(k) / static_cast<double>(length);
    roots[k] = 2 * k == length ? -1 : std::polar(1.0, -2 * std::numbers::pi * turn);
    if (k > 0) roots[length - k] = std::conj(roots[k]);
  }
  // Decimation in frequency leaves the digits of each index reversed.
  int64_t known = 1;
  int64_t span = points;
  for (const int64_t radix : radices) {
    span /= radix;
    for (int64_t k = known; k < known * radix; ++k) places[k] = places[k - known] + span;
    known *= radix;
  }
}

}  // namespace uncanny::kernels
