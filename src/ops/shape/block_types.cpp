// The types that move blocks or patches of an image to another axis, and back.

#include "ops/schema/declare.h"
#include "ops/shape/windows.h"

namespace uncanny::ops {
namespace {

/// How blocks of the axes after the first move to that one.
class Blocks {
 public:
  /// `margins` has a pair for each axis of a block.
  Blocks(const Tensor& x, const Dims& sizes, const Ints& margins) : sizes_(sizes) {
    require(std::ssize(margins) == 2 * sizes.size() && sizes.size() < x.rank(),
            "the block {} must fit the shape {}, with a pair of margins for each axis", sizes,
            x.shape);
    before_ = after_ = Dims::filled(x.rank(), 0);
    for (int i = 0; i < sizes.size(); ++i) {
      checked_length(sizes[i], "a block's size", 1);
      before_[i + 1] = checked_length(margins[2 * i], "a margin");
      after_[i + 1] = checked_length(margins[2 * i + 1], "a margin");
    }
    count_ = sizes.product();
  }

  Tensor to_batch(const Tensor& x) const {
    const Tensor view = blocks_first(pad(x, before_, after_));
    return view.reshape(join({count_ * x.shape[0]}, view.shape.slice(sizes_.size() + 1)));
  }

  Tensor to_space(const Tensor& x) const {
    require(x.shape[0] % count_ == 0, "a batch of {} cannot be made of blocks of {}", x.shape[0],
            sizes_);
    Dims shape = x.shape.with(0, x.shape[0] / count_);
    for (int i = 0; i < sizes_.size(); ++i) shape[i + 1] *= sizes_[i];
    Tensor space = empty(shape, x.dtype);
    const Tensor view = blocks_first(space);
    assign(view, x.reshape(view.shape));
    for (int axis = 1; axis <= sizes_.size(); ++axis) {
      space = space.narrow(axis, before_[axis], shape[axis] - before_[axis] - after_[axis]);
    }
    return space;
  }

 private:
  /// The padded space as [block..., batch, coarse..., rest...].
  Tensor blocks_first(Tensor space) const {
    for (int i = 0; i < sizes_.size(); ++i) {
      const int axis = 2 * i + 1;
      const Dims lengths{space.shape[axis] / sizes_[i], sizes_[i]};
      space = space.split_axis(axis, lengths).move_axis(axis + 1, i);
    }
    return space;
  }

  Dims sizes_, before_, after_;
  int64_t count_;
};

/// Squares of the last two axes of [batch, channels, height, width].
Blocks square_blocks(const Tensor& x, int64_t side, const Dims& margins) {
  return {x, {1, side, side}, join({0, 0}, margins).to_ints()};
}

Tensor channels_first(const Tensor& image, std::string_view data_format) {
  require_rank(image, 4);
  return data_format == "NHWC" ? image.move_axis(3, 1) : image;
}

/// Merges the axes of `parts` to an image in that format. Both `parts` and `shape` have their
/// channels first.
Tensor merged(const Tensor& parts, int channel_axes, const Dims& shape,
              std::string_view data_format) {
  if (data_format != "NHWC") return parts.reshape(shape);
  Tensor view = parts;
  for (int i = 0; i < channel_axes; ++i) view = view.move_axis(1, -1);
  return view.reshape({shape[0], shape[2], shape[3], shape[1]});
}

/// The pads are (top, bottom, left, right), or one for each axis, or one for all.
Tensor columns_of(const Tensor& x, const Dims& ksizes, const Dims& strides, const Dims& dilations,
                  const Dims& pads) {
  require_rank(x, 4);
  if (pads.size() != 4) return image_to_columns(x, {ksizes, dilations, pads, strides});
  for (const int64_t amount : pads) checked_length(amount, "a pad");
  const auto [before, after] = split_pairs(pads.to_ints());
  if (before == after) return image_to_columns(x, {ksizes, dilations, before, strides});
  return image_to_columns(pad(x, before, after), {ksizes, dilations, {0}, strides});
}

}  // namespace

OP_TYPE(SpaceToBatchND, (In, x), (DimsIn, block_shape), (IntsIn, paddings), (Out, y)) {
  return Blocks(x, block_shape, paddings).to_batch(x);
}

OP_TYPE(BatchToSpaceND, (In, x), (DimsIn, block_shape), (IntsIn, crops), (Out, y)) {
  return Blocks(x, block_shape, crops).to_space(x);
}

OP_TYPE(SpaceToBatchD, (In, x), (Out, y), (Int, block_size), (DimList, paddings)) {
  return square_blocks(x, block_size, paddings).to_batch(x);
}

OP_TYPE(BatchToSpaceD, (In, x), (Out, y), (Int, block_size), (DimList, crops)) {
  return square_blocks(x, block_size, crops).to_space(x);
}

/// The place in the block is the slower part of the channel's number.
OP_TYPE(SpaceToDepth, (In, x), (Out, y), (Int, block_size), (Choice, data_format, "NHWC NCHW")) {
  const Tensor image = channels_first(x, data_format);
  const int64_t side = checked_length(block_size, "block_size", 1);
  const int64_t height = image.shape[2] / side;
  const int64_t width = image.shape[3] / side;
  const Tensor parts =
      image.split_axis(3, {width, side}).split_axis(2, {height, side}).permute({0, 3, 5, 1, 2, 4});
  return merged(parts, 3, {image.shape[0], parts.shape.slice(1, 4).product(), height, width},
                data_format);
}

/// The place in the block is the slower part of the channel's number, or with CRD the faster.
OP_TYPE(DepthToSpace, (In, x), (Out, y), (Int, block_size), (Choice, mode, "DCR CRD"),
        (Choice, data_format, "NHWC NCHW")) {
  const Tensor image = channels_first(x, data_format);
  const int64_t side = checked_length(block_size, "block_size", 1);
  const int64_t depth = image.shape[1] / (side * side);
  const Tensor parts = mode == "DCR"
                           ? image.split_axis(1, {side, side, depth}).permute({0, 3, 4, 1, 5, 2})
                           : image.split_axis(1, {depth, side, side}).permute({0, 1, 4, 2, 5, 3});
  return merged(parts, 1, {image.shape[0], depth, image.shape[2] * side, image.shape[3] * side},
                data_format);
}

/// Gives [batch, channels * kernel area, patches].
OP_TYPE(Im2col, (In, x), (Out, y), (DimList, ksizes), (DimList, strides, {1}),
        (DimList, dilations, {1}), (Fixed<Text>, padding_mode, "CALCULATED"),
        (DimList, pads, {0})) {
  return columns_of(x, ksizes, strides, dilations, pads);
}

/// Gives [batch, channels, kernel area, patches].
OP_TYPE(CustIm2col, (In, x), (Out, y), (DimList, ksizes), (DimList, strides, {1}),
        (DimList, dilations, {1}), (Fixed<Text>, padding_mode, "CALCULATED"),
        (DimList, pads, {0})) {
  const Tensor columns = columns_of(x, ksizes, strides, dilations, pads);
  return columns.split_axis(1, {x.shape[1], ksizes[0] * ksizes[-1]});
}

/// Takes [batch, channels, kernel area, patches].
OP_TYPE(Col2im, (In, x), (DimsIn, output_size), (Out, y), (DimList, kernel_size),
        (DimList, dilation), (DimList, padding), (DimList, stride), (Like, Im2colBackward)) {
  require_rank(x, 4);
  const Tensor columns = x.reshape({x.shape[0], x.shape[1] * x.shape[2], x.shape[3]});
  const Patches patches(kernel_size, dilation, padding, stride);
  return cast(columns_to_image(columns, x.shape.slice(0, 2), output_size, patches), x.dtype);
}

}  // namespace uncanny::ops
