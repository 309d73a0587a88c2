// Changes to the levels of pixels.

#include <algorithm>
#include <numeric>

#include "base/parallel.h"
#include "ops/core/assemble.h"
#include "ops/core/math.h"
#include "ops/core/step.h"
#include "ops/images/images.h"
#include "ops/indexing/indexing.h"

namespace uncanny::ops {
namespace {

using LevelCounts = std::array<int64_t, 256>;

Expr channel(const Tensor& image, int64_t index) {
  return cast(image.narrow(1, index, 1), DType::Float32);
}

/// `summarise(counts, values)` gives `length` floats for each plane: [batch, channels, length].
template <class Summarise>
Tensor from_histograms(const Tensor& bytes, int64_t length, Summarise summarise) {
  const Tensor x = dense(bytes);
  const Tensor result = empty({x.shape[0], x.shape[1], length}, DType::Float32);
  step({x}, {result}, [=](const Frame& frame) {
    const int64_t pixels = x.shape[2] * x.shape[3];
    parallel_each(x.shape[0] * x.shape[1], [&](int64_t plane) {
      LevelCounts counts{};
      for (const uint8_t level : std::span(frame.in<uint8_t>(x) + plane * pixels, pixels))
        ++counts[level];
      summarise(counts, frame.out<float>(result) + plane * length);
    });
  });
  return result;
}

/// How many levels from one end are empty once `dropped` pixels are taken from that end.
template <class Iterator>
int64_t emptied_levels(const Iterator& first, const Iterator& last, int64_t dropped) {
  return std::find_if(first, last, [&](int64_t count) { return (dropped -= count) < 0; }) - first;
}

}  // namespace

double white_of(const Tensor& image) { return image.dtype == DType::UInt8 ? 255 : 1; }

Expr as_levels(const Expr& value, DType dtype) {
  const bool rounds = dtype == DType::UInt8 && value.dtype() != dtype;
  return cast(rounds ? clamp(round(value), 0, 255) : value, dtype);
}

Tensor per_channel(const std::vector<float>& values, const Tensor& image,
                   std::string_view argument) {
  const int64_t count = std::min(std::ssize(values), image.shape[1]);
  require(count == 1 || count == image.shape[1], "{} must have 1 or {} values, but has {}",
          argument, image.shape[1], values.size());
  return constant(values.data(), {count, 1, 1}, DType::Float32);
}

Expr grey_of(const Tensor& image) {
  if (image.shape[1] == 1) return channel(image, 0);
  return channel(image, 0) * 0.299 + channel(image, 1) * 0.587 + channel(image, 2) * 0.114;
}

Expr enhance(const Tensor& image, const Expr& other, double factor) {
  require(factor >= 0, "factor must not be negative, but is {}", factor);
  return clamp(cast(image, DType::Float32) * factor + other * (1 - factor), 0, white_of(image));
}

Expr turn_hue(const Tensor& image, double turn) {
  require(turn >= -0.5 && turn <= 0.5, "factor must be from -0.5 to 0.5, but is {}", turn);
  if (image.shape[1] == 1) return image;
  const Expr r = channel(image, 0), g = channel(image, 1), b = channel(image, 2);
  const Tensor high = eval(maximum(r, maximum(g, b)));
  const Tensor spread = eval(high - minimum(r, minimum(g, b)));
  const Expr divisor = where(spread == 0, 1, spread);
  // The hue counts sixths of the wheel, and each channel is a trapezoid over it.
  const Tensor hue = eval(where(high == r, (g - b) / divisor,
                                where(high == g, (b - r) / divisor + 2, (r - g) / divisor + 4)) +
                          6 * turn);
  const Expr shifted = hue + per_channel({5, 3, 1}, image, "the phases");
  const Expr phase = shifted - floor(shifted / 6) * 6;
  return high - spread * clamp(minimum(phase, 4 - phase), 0, 1);
}

Expr auto_contrast(const Tensor& image, std::array<float, 2> cutoffs, const Ints& ignored) {
  for (const float cutoff : cutoffs)
    require(cutoff >= 0 && cutoff < 50, "cutoff must be at least 0 and below 50, but is {}",
            cutoff);
  for (const int64_t level : ignored)
    require(level >= 0 && level <= 255, "ignore must be from 0 to 255, but has {}", level);
  const double unit = white_of(image) / 255;
  const Expr levels = cast(image, DType::Float32) / unit;
  const Tensor ends =
      from_histograms(
          eval(as_levels(levels, DType::UInt8)), 2,
          [=](LevelCounts& counts, float* values) {
            for (const int64_t level : ignored) counts[level] = 0;
            const double per_cent = std::accumulate(counts.begin(), counts.end(), 0.0) / 100;
            const int64_t low = emptied_levels(counts.begin(), counts.end(), per_cent * cutoffs[0]);
            const int64_t high =
                255 - emptied_levels(counts.rbegin(), counts.rend(), per_cent * cutoffs[1]);
            values[0] = low < high ? low : 0;
            values[1] = low < high ? high : 255;
          })
          .unsqueeze(3);
  const Tensor low = ends.narrow(2, 0, 1), high = ends.narrow(2, 1, 1);
  return clamp((levels - low) / (high - low), 0, 1) * white_of(image);
}

Tensor equalize(const Tensor& image) {
  require_dtype(image, {DType::UInt8});
  const Tensor tables = from_histograms(image, 256, [](LevelCounts& counts, float* table) {
    const int64_t darkest = counts[emptied_levels(counts.begin(), counts.end(), 0)];
    std::partial_sum(counts.begin(), counts.end(), counts.begin());
    const int64_t rest = counts.back() - darkest;
    for (int level = 0; level < 256; ++level)
      table[level] = rest == 0 ? level : 255.0 * (counts[level] - darkest) / rest;
  });
  return gather(tables, 2, eval(image, DType::Int32).reshape({image.shape[0], image.shape[1], -1}))
      .reshape(image.shape);
}

}  // namespace uncanny::ops
