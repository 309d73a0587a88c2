// A card's pools, and its nearest resizing in both directions.

#include "graph/lower/families.h"
#include "ops/pooling/pool.h"
#include "ops/resampling/resize.h"

namespace uncanny::graph {
namespace {

void pool_volumes(Site& s) {
  const Attributes& a = s.attributes;
  const MaxPooled pooled =
      max_pool(s.tensor(0),
               symmetric_window(3, a.integers("ksize"), a.integers("strides"), a.integers("pads"),
                                a.integers("dilation"), a.flag("ceil_mode")));
  s.set(0, pooled.values);
  s.set(1, pooled.indices);
}

ResizeMethod nearest_method(const Site& s) {
  require(!s.attributes.flag("align_corners") && !s.attributes.flag("half_pixel_centers"),
          "align_corners and half_pixel_centers are not supported");
  return {.coordinates = CoordinateMode::Asymmetric, .arithmetic = PositionArithmetic::PyTorch};
}

std::vector<ResizeAxis> resized_axes(const Dims& sizes) {
  require(sizes.size() == 2, "size must have a height and a width, but is {}", sizes);
  return {{checked_length(sizes[0], "a size")}, {checked_length(sizes[1], "a size")}};
}

void resize_nearest(Site& s) {
  const Dims sizes = dims_input(s, 1);
  s.set(0, resize(s.tensor(0), resized_axes(sizes), nearest_method(s)));
}

void resize_nearest_gradient(Site& s) {
  const Dims sizes = dims_input(s, 1);
  s.set(0,
        resize_backward(s.tensor(0), sizes, resized_axes(s.shape(0).slice(-2)), nearest_method(s)));
}

constexpr Operator kOperators[] = {
    {"AdaptiveAvgPool2d", "",
     [](Site& s) {
       s.set(0, adaptive_average_pool(s.tensor(0), s.attributes.integers("output_size")));
     }},
    {"MaxPool3DWithArgmaxV2", "", pool_volumes},
    {"ResizeNearestNeighborV2", "", resize_nearest},
    {"ResizeNearestNeighborV2Grad", "", resize_nearest_gradient},
};

}  // namespace

Operators card_image_operators() { return kOperators; }

}  // namespace uncanny::graph
