#include "ops/detection/position_pooling.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/parallel.h"
#include "ops/core/assemble.h"
#include "ops/core/step.h"

namespace uncanny::ops {
namespace {

struct Geometry {
  Dims features;
  int64_t regions;
  int64_t bins;
  float scale;
};

/// The pixels [first, last) of one bin along one axis, for a region from `low` to `high`.
std::pair<int64_t, int64_t> bin_range(const Geometry& geometry, float low, float high, int64_t bin,
                                      int64_t length) {
  const float start = std::round(low) * geometry.scale;
  const float size = std::max((std::round(high) + 1) * geometry.scale - start, 0.1F);
  const auto edge = [&](int64_t i) {
    return start + static_cast<float>(i) * (size / static_cast<float>(geometry.bins));
  };
  // fmax also turns NaN into zero.
  const auto inside = [&](double place) {
    return static_cast<int64_t>(std::fmin(std::fmax(place, 0), static_cast<double>(length)));
  };
  return {inside(std::floor(edge(bin))), inside(std::ceil(edge(bin + 1)))};
}

/// Calls `visit(pooled, feature, share)` with the offsets of each bin and of each pixel in it. Each
/// channel has one thread, so either may be added to.
template <class Visit>
void for_each_pixel(const Geometry& geometry, const float* regions, const Visit& visit) {
  const Dims& shape = geometry.features;
  const int64_t bins = geometry.bins;
  parallel_for(shape[1], grain_for(32 * geometry.regions), [&](int64_t first, int64_t last) {
    for (int64_t channel = first; channel < last; ++channel) {
      for (int64_t region = 0; region < geometry.regions; ++region) {
        const float* row = regions + 5 * region;
        const auto [left, right] = bin_range(geometry, row[1], row[3], channel % bins, shape[3]);
        const auto [top, bottom] =
            bin_range(geometry, row[2], row[4], channel / bins % bins, shape[2]);
        if (left >= right || top >= bottom) continue;
        if (!(row[0] >= 0 && static_cast<double>(row[0]) < static_cast<double>(shape[0]))) {
          fault("region {} is in image {}, but there are {}", region, row[0], shape[0]);
        }
        const int64_t plane = static_cast<int64_t>(row[0]) * shape[1] + channel;
        const float share = 1 / static_cast<float>((right - left) * (bottom - top));
        for (int64_t y = top; y < bottom; ++y) {
          for (int64_t x = left; x < right; ++x) {
            visit(region * shape[1] + channel, (plane * shape[2] + y) * shape[3] + x, share);
          }
        }
      }
    }
  });
}

enum class Direction : bool { Forward, Backward };

Tensor spread(const Tensor& input, const PositionPooling& pooling, const Dims& features,
              Direction direction) {
  require_floating(input);
  const Dims pooled = pooling.pooled_shape();
  const Geometry geometry{features, pooled[0], pooling.bins, static_cast<float>(pooling.scale)};
  const Tensor rows = dense(pooling.regions.transpose(), DType::Float32);
  const Tensor source = dense(input, DType::Float32);
  const Tensor result = zeros(direction == Direction::Forward ? pooled : features, DType::Float32);
  step({rows, source, result}, {result}, [=](const Frame& frame) {
    const auto* from = frame.in<float>(source);
    auto* to = frame.out<float>(result);
    for_each_pixel(geometry, frame.in<float>(rows), [&](int64_t bin, int64_t pixel, float share) {
      if (direction == Direction::Forward) {
        to[bin] += from[pixel] * share;
      } else {
        to[pixel] += from[bin] * share;
      }
    });
  });
  return result;
}

}  // namespace

Dims PositionPooling::pooled_shape() const {
  require(bins > 0 && bins < 128, "group_size must be from 1 to 127, but is {}", bins);
  require_rank(regions, 3);
  require_shape(regions, regions.shape.with(1, 5));
  return {regions.size(0) * regions.size(2), channels, bins, bins};
}

Tensor pool_by_position(const Tensor& features, const PositionPooling& pooling) {
  require_rank(features, 4);
  require_shape(features, features.shape.with(1, pooling.pooled_shape().slice(1).product()));
  return spread(features, pooling, features.shape, Direction::Forward);
}

Tensor pool_by_position_backward(const Tensor& gradient, const PositionPooling& pooling,
                                 int64_t height, int64_t width) {
  require_shape(gradient, pooling.pooled_shape());
  const Dims features = {pooling.regions.size(0), gradient.shape.slice(1).product(), height, width};
  return spread(gradient, pooling, features, Direction::Backward);
}

}  // namespace uncanny::ops
