// The types for max pools that say where the maxima were, their gradients, and unpooling.

#include <limits>

#include "base/integer_math.h"
#include "ops/indexing/selection.h"
#include "ops/pooling/pool_attributes.h"
#include "ops/pooling/window.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

/// `order` is that of the lists, if they have entries for the batch and the channels.
PoolWindow evenly_padded_window(std::string_view order, const Dims& ksize, const Dims& strides,
                                const Dims& pads, const Dims& dilation, bool ceil_mode) {
  const PoolLayout layout(order);
  const Dims kernel = layout.pooled_entries(ksize, "ksize");
  return symmetric_window(kernel.size(), kernel, layout.pooled_entries(strides, "strides"),
                          layout.pooled_entries(pads, "pads"),
                          layout.pooled_entries(dilation, "dilation"), ceil_mode);
}

/// [batch, channels, place in the window, words]: a bit for each output, set where its maximum is.
/// A card's mask has one word more than the outputs need.
Tensor argmax_mask(const Tensor& indices, int64_t input_width, const PoolWindow& window) {
  constexpr int64_t kBits = 16;
  const auto place_along = [&](const Expr& coordinate, int axis, const Tensor& outputs) {
    return (coordinate - outputs * window.stride[axis] + window.before[axis]) /
           window.dilation[axis];
  };
  const int64_t outputs = indices.shape.slice(2).product();
  const int64_t words = ceil_div(outputs, kBits) + 1;
  const Expr row = floor(retype(indices, DType::Float64) / input_width);
  const Expr place = place_along(row, 0, iota(indices.size(-2)).unsqueeze(1)) * window.kernel[1] +
                     place_along(indices - row * input_width, 1, iota(indices.size(-1)));
  const Tensor flat =
      eval(place, DType::Float32).reshape({indices.size(0), indices.size(1), 1, outputs});
  const Tensor padded =
      pad(flat, {0}, {words * kBits - outputs}, -1).split_axis(-1, {words, kBits});
  const Tensor places = iota(window.kernel.product()).reshape({-1, 1, 1});
  return eval(sum(where(padded == places, eval(pow(2.0, iota(kBits))), 0), {-1}), DType::UInt16);
}

Results values_and_indices(const Tensor& x, const PoolWindow& window, DType index_type) {
  require(index_type == DType::Int32 || index_type == DType::Int64,
          "the indices must be DT_INT32 or DT_INT64, but are to be {}", index_type);
  const MaxPooled pooled = max_pool(require_images(x, window.rank()), window);
  require(index_type == DType::Int64 ||
              x.shape.slice(-window.rank()).product() <= std::numeric_limits<int32_t>::max(),
          "x has shape {}, whose positions do not fit in DT_INT32 indices", x.shape);
  return {pooled.values, cast(pooled.indices, index_type)};
}

Tensor gradient_at(const Tensor& indices, const Tensor& gradient, const Dims& input_shape,
                   const PoolWindow& window) {
  const Tensor x = require_images(placeholder(input_shape, gradient.dtype), window.rank());
  require_shape(gradient, with_last_sizes(x, window.output_sizes(x)));
  return max_pool_backward(gradient, indices, input_shape.slice(-window.rank()));
}

/// Without an output_shape, the result is the smallest that the pool could have come from.
Tensor unpooled(const Tensor& x, const Tensor& indices, std::string_view order, const Dims& ksize,
                const Dims& strides, const Dims& pads, const Dims& output_shape) {
  const PoolLayout layout(order);
  const Dims kernel = layout.pooled_entries(ksize, "ksize");
  const Dims stride = layout.pooled_entries(strides, "strides");
  const Dims padding = layout.pooled_entries(pads, "pads");
  require_rank(x, kernel.size() + 2);
  require(output_shape.empty() || output_shape.size() == x.rank(),
          "output_shape must be empty or have {} entries, but is {}", x.rank(), output_shape);
  Dims sizes;
  for (int axis = 0; axis < kernel.size(); ++axis) {
    const int64_t least = (x.shape[2 + axis] - 1) * checked_length(stride[axis], "a stride", 1) +
                          checked_length(kernel[axis], "a size in ksize", 1) -
                          2 * checked_length(padding[axis], "a pad");
    sizes.push_back(
        checked_length(output_shape.empty() ? least : output_shape[2 + axis], "an output size", 1));
  }
  return max_unpool(x, indices, sizes);
}

/// Takes the gradient at the places that unpooling wrote to.
Tensor unpooling_gradient(const Tensor& gradient, const Tensor& indices, int rank) {
  const auto planes = [&](const Tensor& x) {
    require_rank(x, rank);
    return x.reshape({x.shape[0], x.shape[1], x.shape.slice(2).product()});
  };
  return Selection::elements(planes(gradient), 2, planes(indices), Negatives::Fault)
      .read()
      .reshape(indices.shape);
}

}  // namespace

// The lists of this pair are in NHWC order, although the data is not. The mask is a card's way to
// keep the maxima for the gradient. Finding them again is quicker than making and decoding it.

OP_TYPE(MaxPoolWithArgmaxV1, (In, x), (Out, y), (WantedOut, argmax), (DimList, ksize),
        (DimList, strides), (DimList, pads), (Ignored<Int>, dtype, 3),
        (DimList, dilation, {1, 1, 1, 1}), (Flag, ceil_mode, false),
        (Rules, obey, "MaxPool2dWithMask")) {
  const PoolWindow window = evenly_padded_window("NHWC", ksize, strides, pads, dilation, ceil_mode);
  obey({{"self", x}, {"dilation", window.dilation}});
  const MaxPooled pooled = max_pool(require_images(x, 2), window);
  if (!argmax) return pooled.values;
  const Tensor batched = x.rank() == 3 ? pooled.indices.unsqueeze(0) : pooled.indices;
  return {pooled.values, argmax_mask(batched, x.size(-1), window)};
}

/// torch_npu spells the dilation as `dilations`.
OP_TYPE(MaxPoolGradWithArgmaxV1, (In, x), (In, grad), (Ignored<In>, argmax), (Out, y),
        (DimList, ksize), (DimList, strides), (DimList, pads), (Ignored<Int>, dtype, 3),
        (DimList, dilation, {1, 1, 1, 1}), (Maybe<DimList>, dilations), (Flag, ceil_mode, false)) {
  const PoolWindow window =
      evenly_padded_window("NHWC", ksize, strides, pads, dilations.value_or(dilation), ceil_mode);
  const Tensor indices = max_pool(require_images(x, 2), window).indices;
  // torch_npu's adaptive pool gives an image without a batch axis a gradient that has one.
  const bool has_extra_axis = x.rank() == 3 && grad.rank() == 4 && grad.shape[0] == 1;
  return gradient_at(indices, has_extra_axis ? grad.squeeze(0) : grad, x.shape, window);
}

OP_TYPE(MaxPoolWithArgmaxV3, (In, x), (Out, y), (Out, argmax), (DimList, ksize), (DimList, strides),
        (DimList, pads), (ElementType, dtype, DType::Int32), (DimList, dilation, {1, 1}),
        (Flag, ceil_mode, false), (Fixed<Text>, data_format, "NCHW"),
        (Rules, obey, "MaxPool2dWithIndices")) {
  const PoolWindow window = evenly_padded_window("NCHW", ksize, strides, pads, dilation, ceil_mode);
  obey({{"self", x}, {"dilation", window.dilation}});
  return values_and_indices(x, window, dtype);
}

OP_TYPE(MaxPoolGradWithArgmaxV3, (TypeOf, x), (In, grad), (In, argmax), (Out, y), (DimList, ksize),
        (DimList, strides), (DimList, pads), (Ignored<Int>, dtype, 3), (DimList, dilation, {1, 1}),
        (Flag, ceil_mode, false), (Fixed<Text>, data_format, "NCHW")) {
  return gradient_at(argmax, grad, x.shape,
                     evenly_padded_window("NCHW", ksize, strides, pads, dilation, ceil_mode));
}

OP_TYPE(MaxPool3DWithArgmaxV2, (In, x), (Out, y), (Out, argmax), (DimList, ksize),
        (DimList, strides), (DimList, pads), (DimList, dilation, {1, 1, 1}),
        (Flag, ceil_mode, false), (Fixed<Text>, data_format, "NCDHW"),
        (ElementType, dtype, DType::Int32), (Rules, obey, "MaxPool3dWithArgmax")) {
  const PoolWindow window =
      evenly_padded_window("NCDHW", ksize, strides, pads, dilation, ceil_mode);
  obey({{"self", x}, {"dilation", window.dilation}});
  return values_and_indices(x, window, dtype);
}

/// MindSpore's own kernel, which takes every real type.
/// MindSpore's own kernel, which no rule of the chip binds.
OP_TYPE(CustMaxPool3DWithArgmax, (In, x), (Out, y), (Out, argmax), (DimList, ksize),
        (DimList, strides), (DimList, pads), (DimList, dilation, {1, 1, 1}),
        (Flag, ceil_mode, false), (Fixed<Text>, data_format, "NCDHW"),
        (Choice, argmax_type, "int64 int32")) {
  const PoolWindow window =
      evenly_padded_window("NCDHW", ksize, strides, pads, dilation, ceil_mode);
  return values_and_indices(x, window, argmax_type == "int64" ? DType::Int64 : DType::Int32);
}

OP_TYPE(CustMaxPool3DGradWithArgmax, (TypeOf, x), (In, grads), (In, argmax), (Out, y),
        (DimList, ksize), (DimList, strides), (DimList, pads), (DimList, dilation, {1, 1, 1}),
        (Flag, ceil_mode, false), (Fixed<Text>, data_format, "NCDHW"),
        (Ignored<Text>, argmax_type)) {
  return gradient_at(argmax, grads, x.shape,
                     evenly_padded_window("NCDHW", ksize, strides, pads, dilation, ceil_mode));
}

OP_TYPE(AdaptiveMaxPool2d, (In, x), (Out, y), (Out, argmax), (DimList, output_size)) {
  const MaxPooled pooled = adaptive_max_pool(x, adaptive_sizes(x, output_size, 2));
  return {pooled.values, cast(pooled.indices, DType::Int64)};
}

OP_TYPE(CustAdaptiveMaxPool2dGrad, (In, y_grad), (TypeOf, x), (In, argmax), (Out, x_grad)) {
  require_images(y_grad, 2);
  require(x.shape.size() == y_grad.rank() && x.shape.slice(0, -2) == y_grad.shape.slice(0, -2),
          "x and y_grad must have the same planes, but have shapes {} and {}", x.shape,
          y_grad.shape);
  return max_pool_backward(y_grad, argmax, x.shape.slice(-2));
}

OP_TYPE(CustMaxUnpool2D, (In, x), (In, argmax), (Out, y), (DimList, ksize), (DimList, strides),
        (DimList, pads), (DimList, output_shape, {}), (Fixed<Text>, data_format, "NCHW")) {
  return unpooled(x, argmax, "NCHW", ksize, strides, pads, output_shape);
}

OP_TYPE(CustMaxUnpool3D, (In, x), (In, argmax), (Out, y), (DimList, ksize), (DimList, strides),
        (DimList, pads), (DimList, output_shape, {}), (Fixed<Text>, data_format, "NCDHW")) {
  return unpooled(x, argmax, "NCDHW", ksize, strides, pads, output_shape);
}

OP_TYPE(CustMaxUnpool2DGrad, (Ignored<In>, x), (In, grads), (In, argmax), (Out, y),
        (Ignored<DimList>, ksize), (Ignored<DimList>, strides), (Ignored<DimList>, pads),
        (Ignored<DimList>, output_shape), (Fixed<Text>, data_format, "NCHW")) {
  return unpooling_gradient(grads, argmax, 4);
}

OP_TYPE(CustMaxUnpool3DGrad, (Ignored<In>, x), (In, grads), (In, argmax), (Out, y),
        (Ignored<DimList>, ksize), (Ignored<DimList>, strides), (Ignored<DimList>, pads),
        (Ignored<DimList>, output_shape), (Fixed<Text>, data_format, "NCDHW")) {
  return unpooling_gradient(grads, argmax, 5);
}

}  // namespace uncanny::ops
