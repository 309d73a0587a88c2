// The patches of an image as the columns of a matrix, and the way back.
#pragma once

#include "ops/core/tensor.h"

namespace uncanny::ops {

/// The geometry of two-dimensional patches. Each list may give one number for both axes.
struct Patches {
  Patches(const Dims& kernel_size, const Dims& gaps, const Dims& margins, const Dims& steps);

  Dims kernel, dilation, padding, stride;
};

/// As nn.functional.unfold: [..., channels * kernel area, patches].
Tensor image_to_columns(const Tensor& image, const Patches& patches);

/// Its gradient, as a view of a new tensor of the compute type. `planes` is the image's shape
/// without its height and width.
Tensor columns_to_image(const Tensor& columns, const Dims& planes, const Dims& image_size,
                        const Patches& patches);

}  // namespace uncanny::ops
