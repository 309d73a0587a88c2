// The sampling half of a deformable convolution. It lays the taps of each window side by side, so
// that a plain convolution whose stride is its kernel's size does the rest.

#include "ops/pooling/pool.h"
#include "ops/resampling/grid_sample.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

constexpr GridSampling kBilinear{.in_pixels = true};

/// The checked arguments of a call, with each group of channels as an image of its own.
class Deformation {
 public:
  Deformation(const Tensor& x, const Tensor& offsets, const Dims& strides, const Dims& pads,
              const Dims& ksize, const Dims& dilations, std::string_view data_format,
              int64_t groups)
      : channels_last_(data_format == "NHWC"), kernel_(ksize) {
    const Tensor input = channels_first(x);
    const Tensor moves = channels_first(offsets);
    require(ksize.size() == 2 && strides.size() == 4 && dilations.size() == 4 && pads.size() == 4,
            "ksize must have 2 entries, and strides, dilations and pads 4, but they are {}, {}, {} "
            "and {}",
            ksize, strides, dilations, pads);
    require(groups >= 1 && groups <= input.shape[1] && input.shape[1] % groups == 0,
            "deformable_groups must divide the {} channels, but is {}", input.shape[1], groups);
    const auto [before, after] = split_pairs(pads.to_ints());
    const PoolWindow window{ksize, spatial(strides), before, after, spatial(dilations)};
    outputs_ = window.output_sizes(input);
    const int64_t taps = checked_length(ksize.product(), "the size of the kernel");
    require_shape(moves, join({input.shape[0], 3 * groups * taps}, outputs_));

    input_shape_ = input.shape;
    groups_ = groups;
    images = input.reshape(grouped(input.shape));
    // [3, batch, group, output row, kernel row, output column, kernel column].
    const Tensor parts =
        moves.split_axis(1, join({3, groups}, ksize)).permute({1, 0, 2, 5, 3, 6, 4});
    const auto moved = [&](int part, int axis) {
      const Expr tap = positions(outputs_[axis], 2 + 2 * axis, 6) * window.stride[axis] +
                       positions(ksize[axis], 3 + 2 * axis, 6) * window.dilation[axis] -
                       window.before[axis];
      return eval(parts.select(0, part) + tap, compute_type(moves.dtype)).reshape(points_shape());
    };
    grid = stack({moved(0, 1), moved(1, 0)}, -1);
    mask = parts.select(0, 2).reshape(points_shape()).unsqueeze(1);
  }

  Tensor samples() const { return grid_sample(widened(images), grid, kBilinear); }

  /// From the caller's layout of the samples, or of their gradient.
  Tensor to_groups(const Tensor& values) const {
    const Tensor planes = channels_first(values);
    require_shape(planes, join(input_shape_.slice(0, 2), points_shape().slice(1)));
    return planes.reshape(grouped(planes.shape));
  }

  Tensor from_groups(const Tensor& values) const {
    return in_callers_order(values.reshape(join(input_shape_.slice(0, 2), values.shape.slice(2))));
  }

  /// From the three values for each point, along a last axis.
  Tensor to_offsets(const Tensor& values) const {
    const int64_t batch = input_shape_[0];
    return in_callers_order(
        values.reshape({batch, groups_, outputs_[0], kernel_[0], outputs_[1], kernel_[1], 3})
            .permute({0, 6, 1, 3, 5, 2, 4})
            .reshape(join({batch, 3 * groups_ * kernel_.product()}, outputs_)));
  }

  Tensor images;
  Tensor grid;
  Tensor mask;

 private:
  Tensor channels_first(const Tensor& x) const {
    require_rank(x, 4);
    require_floating(x);
    return channels_last_ ? x.move_axis(-1, 1) : x;
  }

  Tensor in_callers_order(const Tensor& x) const { return channels_last_ ? x.move_axis(1, -1) : x; }
  Dims spatial(const Dims& list) const { return channels_last_ ? list.slice(1, 3) : list.slice(2); }

  Dims grouped(const Dims& shape) const {
    return shape.with(0, shape[0] * groups_).with(1, shape[1] / groups_);
  }

  Dims points_shape() const {
    return {input_shape_[0] * groups_, outputs_[0] * kernel_[0], outputs_[1] * kernel_[1]};
  }

  bool channels_last_;
  Dims kernel_;
  Dims outputs_;
  Dims input_shape_;
  int64_t groups_ = 1;
};

}  // namespace

/// The channels of `offsets` are [3, group, kernel row, kernel column]. The three are how far a tap
/// moves across and down, in pixels, and the factor for its sample.
OP_TYPE(DeformableOffsets, (In, x), (In, offsets), (Out, y), (DimList, strides), (DimList, pads),
        (DimList, ksize), (DimList, dilations, {1, 1, 1, 1}), (Choice, data_format, "NCHW NHWC"),
        (Int, deformable_groups, 1), (Fixed<Flag>, modulated, true)) {
  const Deformation call(x, offsets, strides, pads, ksize, dilations, data_format,
                         deformable_groups);
  return call.from_groups(eval(call.samples() * call.mask, x.dtype));
}

OP_TYPE(DeformableOffsetsGrad, (In, grad), (In, x), (In, offsets), (Out, grad_x),
        (Out, grad_offsets), (DimList, strides), (DimList, pads), (DimList, ksize),
        (DimList, dilations, {1, 1, 1, 1}), (Choice, data_format, "NCHW NHWC"),
        (Int, deformable_groups, 1), (Fixed<Flag>, modulated, true)) {
  const Deformation call(x, offsets, strides, pads, ksize, dilations, data_format,
                         deformable_groups);
  const Tensor upstream = call.to_groups(grad);
  const Tensor of_samples = eval(upstream * call.mask, compute_type(grad.dtype));
  const Tensor of_images =
      grid_sample_input_gradient(of_samples, call.images, call.grid, kBilinear);
  const Tensor of_grid = grid_sample_grid_gradient(of_samples, call.images, call.grid, kBilinear);
  const Tensor of_mask = sum(upstream * call.samples(), {1}).unsqueeze(-1);
  return {call.from_groups(of_images),
          cast(call.to_offsets(cat({of_grid, of_mask}, -1)), offsets.dtype)};
}

}  // namespace uncanny::ops
