#include "ops/pooling/pool_attributes.h"

#include <algorithm>
#include <tuple>

#include "base/integer_math.h"
#include "ops/core/assemble.h"
#include "ops/pooling/window.h"
#include "ops/schema/conventions.h"

namespace uncanny::ops {

Tensor PoolLayout::planes(const Tensor& x) const {
  require_images(x, rank_);
  return channels_last_ ? x.move_axis(-1, -1 - rank_) : x;
}

Tensor PoolLayout::planes(const Dims& shape, DType dtype) const {
  return planes(placeholder(shape, dtype));
}

Tensor PoolLayout::restored(const Tensor& planes) const {
  return channels_last_ ? planes.move_axis(-1 - rank_, -1) : planes;
}

Dims PoolLayout::pooled_entries(const Dims& values, std::string_view name) const {
  if (values.size() != rank_ + 2) return per_pooled_axis(values, rank_, name);
  require(values[0] <= 1 && values[channels_last_ ? -1 : 1] <= 1,
          "{} must leave the batch and the channels alone, but is {} with the channels {}", name,
          values, channels_last_ ? "last" : "first");
  return channels_last_ ? values.slice(1, -1) : values.slice(2);
}

PoolWindow PoolLayout::window(const Tensor& planes, const Dims& ksize, const Dims& strides,
                              std::string_view padding, const Dims& pads, bool ceil_mode,
                              const Dims& dilation) const {
  const Dims none = Dims::filled(rank_, 0);
  PoolWindow window{pooled_entries(ksize, "ksize"),
                    pooled_entries(strides, "strides"),
                    none,
                    none,
                    pooled_entries(dilation, "dilation"),
                    ceil_mode};
  if (padding == "CALCULATED") {
    require(pads.size() == 2 * rank_, "pads must have {} entries, but is {}", 2 * rank_, pads);
    std::tie(window.before, window.after) = split_pairs(pads.to_ints());
  }
  for (int axis = 0; axis < rank_; ++axis) {
    // torch_npu crops away a last window that would start in the padding, as ceil_mode does anyway.
    if (ceil_mode) window.after[axis] = std::max<int64_t>(window.after[axis], 0);
    if (padding != "SAME") continue;
    const int64_t length = planes.shape[axis - rank_];
    const int64_t stride = checked_length(window.stride[axis], "a stride", 1);
    const int64_t span = (checked_length(window.kernel[axis], "a size in ksize", 1) - 1) *
                         checked_length(window.dilation[axis], "a dilation", 1);
    const int64_t reach = (ceil_div(length, stride) - 1) * stride + span + 1;
    const int64_t total = std::max<int64_t>(reach - length, 0);
    window.before[axis] = total / 2;
    window.after[axis] = total - total / 2;
    window.ceil_mode = false;
  }
  return window;
}

PoolLayout PoolLayout::with_rank_of(const Dims& shape) const {
  require(shape.size() >= 3 && shape.size() <= 5,
          "the input must have 3 to 5 dimensions, but has shape {}", shape);
  PoolLayout layout = *this;
  layout.rank_ = shape.size() - 2;
  return layout;
}

PoolWindow PoolLayout::whole(const Tensor& planes) const {
  return window(planes, planes.shape.slice(-rank_), {1}, "VALID");
}

Tensor placeholder(const Dims& shape, DType dtype) {
  for (const int64_t length : shape) checked_length(length, "a size of the original input");
  return zeros({}, dtype).expand(shape);
}

Dims adaptive_sizes(const Tensor& x, const Dims& output_size, int rank) {
  require_images(x, rank);
  Dims sizes = per_pooled_axis(output_size, rank, "output_size");
  for (int axis = 0; axis < rank; ++axis) {
    if (sizes[axis] == -1) sizes[axis] = x.shape[axis - rank];
  }
  return sizes;
}

}  // namespace uncanny::ops
