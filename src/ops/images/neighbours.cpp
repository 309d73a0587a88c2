// Transforms in which a pixel comes from others: smoothing and warping.

#include <cmath>

#include "ops/core/assemble.h"
#include "ops/core/math.h"
#include "ops/images/images.h"
#include "ops/resampling/grid_sample.h"

namespace uncanny::ops {
namespace {

/// The weighted sums of all the whole windows along an axis.
Tensor window_sums(const Tensor& x, int64_t axis, const std::vector<double>& weights) {
  const int64_t length = x.size(axis) - std::ssize(weights) + 1;
  Expr total = 0;
  for (int64_t i = 0; i < std::ssize(weights); ++i)
    total = total + cast(x.narrow(axis, i, length), DType::Float32) * weights[i];
  return eval(total);
}

std::vector<double> gaussian(int64_t size, double sigma) {
  require(size == 1 || size == 3 || size == 5, "kernelSize must be 1, 3 or 5, but is {}", size);
  require(sigma > 0, "sigma must be positive, but is {}", sigma);
  std::vector<double> weights;
  double total = 0;
  for (int64_t i = -size / 2; i <= size / 2; ++i)
    total += weights.emplace_back(std::exp(-0.5 * i * i / (sigma * sigma)));
  for (double& weight : weights) weight /= total;
  return weights;
}

}  // namespace

Tensor softened(const Tensor& image) {
  const auto inner = [](const Tensor& x) {
    return x.narrow(2, 1, x.shape[2] - 2).narrow(3, 1, x.shape[3] - 2);
  };
  const Tensor result = eval(image, DType::Float32);
  const Tensor around = window_sums(window_sums(image, 3, {1, 1, 1}), 2, {1, 1, 1});
  assign(inner(result), (around + cast(inner(image), DType::Float32) * 4) / 13);
  return result;
}

Tensor gaussian_blur(const Tensor& image, const Ints& sizes, const std::vector<float>& sigmas,
                     std::optional<Border> border) {
  require(sizes.size() == 2 && sigmas.size() == 2,
          "kernelSize and sigma must have 2 values each, but have {} and {}", sizes.size(),
          sigmas.size());
  const auto across = gaussian(sizes[0], sigmas[0]), down = gaussian(sizes[1], sigmas[1]);
  const Dims reach{sizes[1] / 2, sizes[0] / 2};
  const Tensor padded =
      border ? pad_border(image, reach, reach, *border) : pad(image, reach, reach);
  return window_sums(window_sums(padded, 3, across), 2, down);
}

Expr warp(const Tensor& image, const Homography& map, int64_t height, int64_t width,
          Interpolation interpolation, const Tensor& fill) {
  const Expr x = cast(iota(width), DType::Float64),
             y = cast(iota(height).unsqueeze(1), DType::Float64);
  const auto row = [&](int i) { return x * map[3 * i] + y * map[3 * i + 1] + map[3 * i + 2]; };
  const Tensor grid =
      stack({eval(row(0) / row(2), DType::Float32), eval(row(1) / row(2), DType::Float32)}, 2);
  // Sampling has only zeros outside, so the fill is taken off before and added afterwards.
  const Expr outside = fill.defined() ? Expr(fill) : Expr(0);
  return grid_sample(eval(cast(image, DType::Float32) - outside),
                     grid.expand({image.shape[0], height, width, 2}),
                     {.interpolation = interpolation,
                      .padding = fill.defined() ? GridPadding::Zeros : GridPadding::Border,
                      .align_corners = true,
                      .in_pixels = true}) +
         outside;
}

}  // namespace uncanny::ops
