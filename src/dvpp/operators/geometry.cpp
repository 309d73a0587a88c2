// The operators that move pixels.

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/choices.h"
#include "dvpp/operators/declare.h"
#include "ops/indexing/indexing.h"

namespace uncanny::ops {
namespace {

Interpolation interpolation_of(uint32_t mode) {
  return from_code<Interpolation>("interpolationMode", mode,
                                  {{0, "bilinear", Interpolation::Linear},
                                   {1, "nearest", Interpolation::Nearest},
                                   {2, "bicubic", Interpolation::Cubic}});
}

/// Nothing for a constant.
std::optional<Border> border_of(uint32_t mode) {
  return from_code<std::optional<Border>>("paddingMode", mode,
                                          {{0, "constant", std::nullopt},
                                           {1, "edge", Border::Replicate},
                                           {2, "reflect", Border::Reflect},
                                           {3, "symmetric", Border::Symmetric}});
}

/// With OpenCV's order of operations, whose rounding decides the ties.
Tensor nearest_along(const Tensor& x, int64_t axis, int64_t length) {
  const double span = 1 / (static_cast<double>(length) / x.shape[axis]);
  Ints sources(length);
  for (int64_t i = 0; i < length; ++i) sources[i] = std::min<int64_t>(i * span, x.shape[axis] - 1);
  return index_select(x, axis, constant(sources));
}

Tensor resized(const Tensor& x, int64_t height, int64_t width, uint32_t mode) {
  const Interpolation interpolation = interpolation_of(mode);
  if (interpolation != Interpolation::Nearest)
    return resize(x, {{height}, {width}}, {interpolation});
  return nearest_along(nearest_along(x, 2, height), 3, width);
}

Homography inverse(const Homography& m) {
  const auto at = [&](int row, int column) { return m[row % 3 * 3 + column % 3]; };
  // The adjugate will do, since the scale of a homography does not matter.
  Homography result{};
  for (int i = 0; i < 9; ++i) {
    const int row = i % 3, column = i / 3;
    result[i] = at(row + 1, column + 1) * at(row + 2, column + 2) -
                at(row + 1, column + 2) * at(row + 2, column + 1);
  }
  require(std::isnormal(m[0] * result[0] + m[1] * result[3] + m[2] * result[6]),
          "matrix must be finite and have an inverse");
  return result;
}

Homography homography_of(const std::vector<float>& matrix, size_t count) {
  require(matrix.size() == count, "matrix must have {} values, but has {}", count, matrix.size());
  Homography map{0, 0, 0, 0, 0, 0, 0, 0, 1};
  std::ranges::copy(matrix, map.begin());
  return map;
}

Expr warped(const Tensor& x, const Homography& map, const Dims& shape, uint32_t interpolation,
            uint32_t padding, const std::vector<float>& fill) {
  require(interpolation <= 1 && padding <= 1,
          "interpolationMode and paddingMode must be 0 or 1, but are {} and {}", interpolation,
          padding);
  return warp(x, map, shape[2], shape[3], interpolation_of(interpolation),
              padding == 0 ? per_channel(fill, x, "fill") : Tensor());
}

}  // namespace

DVPP_OPERATOR(HorizontalFlip, (StoredIn, self), (StoredOut, out)) {
  const Tensor x = image_of(self);
  store_image(out, self, x.flip(3));
}

DVPP_OPERATOR(VerticalFlip, (StoredIn, self), (StoredOut, out)) {
  const Tensor x = image_of(self);
  store_image(out, self, x.flip(2));
}

DVPP_OPERATOR(Crop, (StoredIn, self), (uint32_t, top), (uint32_t, left), (uint32_t, height),
              (uint32_t, width), (StoredOut, out)) {
  const Tensor x = image_of(self, kLargeImages);
  store_image(out, self, x.narrow(2, top, height).narrow(3, left, width));
}

DVPP_OPERATOR(Resize, (StoredIn, self), (uint32_t, interpolationMode), (StoredOut, out)) {
  const Tensor x = image_of(self, kLargeImages);
  const Dims shape = image_of(out, kLargeImages).shape;
  store_image(out, self, resized(x, shape[2], shape[3], interpolationMode));
}

DVPP_OPERATOR(CropAndResize, (StoredIn, self), (uint32_t, top), (uint32_t, left),
              (uint32_t, height), (uint32_t, width), (DimList, size), (uint32_t, interpolationMode),
              (StoredOut, out)) {
  const Tensor x = image_of(self, kLargeImages);
  require(size == image_of(out, kLargeImages).shape.slice(2),
          "size must be the height and the width of out, but is {}", size);
  store_image(out, self,
              resized(x.narrow(2, top, height).narrow(3, left, width), size[0], size[1],
                      interpolationMode));
}

DVPP_OPERATOR(Erase, (StoredIn, self), (uint32_t, top), (uint32_t, left), (uint32_t, height),
              (uint32_t, width), (FloatList, value), (StoredOut, out)) {
  const Tensor x = image_of(self);
  const Tensor result = eval(x);
  assign(result.narrow(2, top, height).narrow(3, left, width),
         as_levels(per_channel(value, x, "value"), x.dtype));
  store_image(out, self, result);
}

DVPP_OPERATOR(Pad, (StoredIn, self), (DimList, padding), (uint32_t, paddingMode), (FloatList, fill),
              (StoredOut, out)) {
  const Tensor x = image_of(self, kLargeImages);
  require(
      padding.size() == 4 && std::ranges::min(padding) >= 0 && std::ranges::max(padding) <= 2048,
      "padding must be 4 lengths from 0 to 2048, but is {}", padding);
  const Dims before{padding[1], padding[0]}, after{padding[3], padding[2]};
  if (const auto border = border_of(paddingMode)) {
    return store_image(out, self, pad_border(x, before, after, *border));
  }
  const Tensor result = empty(padded_shape(x, before, after), x.dtype);
  assign(result, as_levels(per_channel(fill, x, "fill"), x.dtype));
  assign(result.narrow(2, before[0], x.shape[2]).narrow(3, before[1], x.shape[3]), x);
  store_image(out, self, result);
}

DVPP_OPERATOR(GaussianBlur, (StoredIn, self), (IntList, kernelSize), (FloatList, sigma),
              (uint32_t, paddingMode), (StoredOut, out)) {
  const Tensor x = image_of(self);
  store_image(out, self, gaussian_blur(x, kernelSize, sigma, border_of(paddingMode)));
}

DVPP_OPERATOR(WarpAffine, (StoredIn, self), (FloatList, matrix), (uint32_t, interpolationMode),
              (uint32_t, paddingMode), (FloatList, fill), (StoredOut, out)) {
  const Tensor x = image_of(self, kLargeImages);
  store_image(
      out, self,
      warped(x, inverse(homography_of(matrix, 6)), x.shape, interpolationMode, paddingMode, fill));
}

DVPP_OPERATOR(WarpPerspective, (StoredIn, self), (FloatList, matrix), (uint32_t, interpolationMode),
              (uint32_t, paddingMode), (FloatList, fill), (StoredOut, out)) {
  const Tensor x = image_of(self);
  store_image(out, self,
              warped(x, homography_of(matrix, 9), x.shape, interpolationMode, paddingMode, fill));
}

DVPP_OPERATOR(Rotate, (StoredIn, self), (float, angle), (uint32_t, interpolationMode),
              (bool, expand), (DimList, center), (uint32_t, paddingMode), (FloatList, fill),
              (StoredOut, out)) {
  const Tensor x = image_of(self);
  require(center.empty() || center.size() == 2, "center must be empty or an x and a y, but is {}",
          center);
  const Dims shape = expand ? image_of(out, kLargeImages).shape : x.shape;
  const auto middle = [](const Dims& of) {
    return std::array{(of[3] - 1) / 2.0, (of[2] - 1) / 2.0};
  };
  const bool has_center = !center.empty() && !expand;
  const auto from = has_center ? std::array{1.0 * center[0], 1.0 * center[1]} : middle(x.shape);
  const auto to = has_center ? from : middle(shape);
  const double c = std::cos(angle * std::numbers::pi / 180),
               s = std::sin(angle * std::numbers::pi / 180);
  const Homography map{
      c, -s, from[0] - c * to[0] + s * to[1], s, c, from[1] - s * to[0] - c * to[1], 0, 0, 1};
  store_image(out, self, warped(x, map, shape, interpolationMode, paddingMode, fill));
}

}  // namespace uncanny::ops
