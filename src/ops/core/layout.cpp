#include "ops/core/layout.h"

#include "ops/core/program.h"

namespace uncanny::ops {

bool has_channels_last(const Expr& images) {
  const Dims& shape = images.shape();
  if (shape.size() < 3 || shape[1] <= 1 || shape.slice(2).product() <= 1) return false;
  const Dims strides = dominant_strides(images);
  bool spreads = false;
  for (int axis = 2; axis < shape.size(); ++axis) {
    if (shape[axis] > 1 && strides[axis] == 1) return false;
    spreads = spreads || (shape[axis] > 1 && strides[axis] != 0);
  }
  return strides[1] == 1 && spreads;
}

Dims in_pixel_order(const Dims& values) {
  return join(join({values[0]}, values.slice(2)), {values[1]});
}

Tensor empty_images(const Dims& shape, DType dtype, bool channels_last) {
  return channels_last ? as_images(empty(in_pixel_order(shape), dtype)) : empty(shape, dtype);
}

Tensor eval_in_layout(const Expr& value, DType dtype) {
  const Tensor result = empty_images(value.shape(), dtype, has_channels_last(value));
  assign(result, value);
  return result;
}

}  // namespace uncanny::ops
