// Transforms of images, as torchvision and OpenCV define them.
//
// An image is [batch, channels, height, width], of bytes or of floats from 0 to 1. Results are in
// floats, on the scale of the input, until `as_levels` brings them back to its type.
#pragma once

#include <array>
#include <vector>

#include "ops/core/expr.h"
#include "ops/resampling/resize.h"
#include "ops/shape/shape.h"

namespace uncanny::ops {

/// 255 for bytes, and 1 for floats.
double white_of(const Tensor& image);

/// For bytes, rounded and saturated.
Expr as_levels(const Expr& value, DType dtype);

/// One value for all channels or one for each, shaped to broadcast. Others are left out.
Tensor per_channel(const std::vector<float>& values, const Tensor& image,
                   std::string_view argument);

/// Of RGB, as one channel. An image of one channel is its own.
Expr grey_of(const Tensor& image);

/// From `other` at a factor of 0 to the image at 1, and on beyond it.
Expr enhance(const Tensor& image, const Expr& other, double factor);

/// By a share of the colour wheel.
Expr turn_hue(const Tensor& image, double turn);

/// The image smoothed but for its outermost pixels: what sharpening moves away from.
Tensor softened(const Tensor& image);

/// `sizes` and `sigmas` are for the width and then the height. With no border, zeros lie outside.
Tensor gaussian_blur(const Tensor& image, const Ints& sizes, const std::vector<float>& sigmas,
                     std::optional<Border> border);

/// Stretches each channel to the full range, leaving out per cents of its darkest and lightest
/// pixels, and the `ignored` levels.
Expr auto_contrast(const Tensor& image, std::array<float, 2> cutoffs, const Ints& ignored);

/// Flattens the histogram of each channel, as OpenCV does.
Tensor equalize(const Tensor& image);

/// From a pixel (x, y, 1) of the result to its place in the source, in rows.
using Homography = std::array<double, 9>;

/// Outside the image lies `fill`, or its edge if that is left out.
Expr warp(const Tensor& image, const Homography& map, int64_t height, int64_t width,
          Interpolation interpolation, const Tensor& fill);

}  // namespace uncanny::ops
