// The types for position-sensitive pooling of regions.

#include "ops/detection/position_pooling.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {

OP_TYPE(PSROIPoolingV2, (In, x), (In, rois), (Out, y), (Real, spatial_scale), (Int, output_dim),
        (Int, group_size), (ExactFrom, rois)) {
  const PositionPooling pooling{rois, spatial_scale, checked_length(output_dim, "output_dim", 1),
                                group_size};
  return cast(pool_by_position(x, pooling), x.dtype);
}

OP_TYPE(PSROIPoolingGradV2D, (In, x), (In, rois), (Out, y), (Real, spatial_scale),
        (Int, output_dim), (Int, group_size), (DimList, input_size), (ExactFrom, rois)) {
  require(input_size.size() == 2, "input_size must be a height and a width, but is {}", input_size);
  const PositionPooling pooling{rois, spatial_scale, checked_length(output_dim, "output_dim", 1),
                                group_size};
  return cast(pool_by_position_backward(x, pooling, checked_length(input_size[0], "input_size"),
                                        checked_length(input_size[1], "input_size")),
              x.dtype);
}

}  // namespace uncanny::ops
