// ONNX's pools, and the operators that undo windows.

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/integer_math.h"
#include "graph/fused/window.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/indexing/indexing.h"
#include "ops/reduction/reduction.h"
#include "ops/schema/declare.h"

namespace uncanny::graph {

using namespace ops;

namespace {

/// Where each plane of [batch, channels, ...] starts, were the tensor flat.
Expr plane_starts(const Dims& shape) {
  const Dims planes = join(shape.slice(0, 2), Dims::filled(shape.size() - 2, 1));
  return iota(planes.product()).reshape(planes) * shape.slice(2).product();
}

/// The column-major position of the element at a row-major one.
Expr column_major(Expr position, const Dims& sizes) {
  Expr result = 0;
  for (int axis = sizes.size() - 1; axis >= 0; --axis) {
    result = result * sizes[axis] + ops::remainder(position, sizes[axis]);
    position = floor_divide(position, sizes[axis]);
  }
  return result;
}

Dims spatial_axes(const Expr& x) { return axis_range(2, x.shape().size()); }

/// Along one axis, the pixels [first, end) of one of the bins into which a box is cut.
std::pair<int64_t, int64_t> bin_of(float low, float high, int64_t bin, int64_t bins, int64_t size) {
  const float start = std::round(low);
  const float width = std::max(std::round(high) - start + 1, 1.0F) / static_cast<float>(bins);
  const auto inside = [&](float place) {
    return std::min(static_cast<int64_t>(std::fmin(std::fmax(start + place, 0.0F), 0x1p40F)), size);
  };
  return {inside(std::floor(static_cast<float>(bin) * width)),
          inside(std::ceil(static_cast<float>(bin + 1) * width))};
}

/// `images` is [batch, channels, height, width], and `out` [channels, bins down, bins across].
template <class T>
void pool_box(const T* images, const Dims& shape, const float* box, const Dims& bins, T* out) {
  for (int64_t channel = 0; channel < shape[1]; ++channel) {
    const T* plane = images + channel * shape[2] * shape[3];
    for (int64_t bin = 0; bin < bins.product(); ++bin) {
      const auto [top, bottom] = bin_of(box[1], box[3], bin / bins[1], bins[0], shape[2]);
      const auto [left, right] = bin_of(box[0], box[2], bin % bins[1], bins[1], shape[3]);
      T largest = top < bottom && left < right ? plane[top * shape[3] + left] : 0;
      for (int64_t row = top; row < bottom && left < right; ++row) {
        const T* line = plane + row * shape[3];
        largest = std::max(largest, *std::max_element(line + left, line + right));
      }
      *out++ = largest;
    }
  }
}

}  // namespace

OP_TYPE(OnnxMaxPool, (In, x), (Out, y), (WantedOut, indices), (DimList, kernel_shape),
        (DimList, strides, {}), (DimList, dilations, {}), (DimList, pads, {}),
        (Choice, auto_pad, kAutoPads), (Flag, ceil_mode, false), (Flag, storage_order, false),
        (Rules, obey, "MaxPool2dWithIndices")) {
  const Dims sizes = x.shape.slice(2);
  const PoolWindow window =
      WindowAttributes{strides, dilations, pads, auto_pad, ceil_mode}.over(sizes, kernel_shape);
  obey({{"self", x}, {"dilation", window.dilation}});
  if (!indices) return max_pool_values(x, window);
  const MaxPooled pooled = max_pool(x, window);
  const Expr within = cast(pooled.indices, DType::Int64);
  return {pooled.values,
          (storage_order ? column_major(within, sizes) : within) + plane_starts(x.shape)};
}

OP_TYPE(OnnxAveragePool, (In, x), (Out, y), (DimList, kernel_shape), (DimList, strides, {}),
        (DimList, dilations, {}), (DimList, pads, {}), (Choice, auto_pad, kAutoPads),
        (Flag, ceil_mode, false), (Flag, count_include_pad, false), (Like, AvgPool2d)) {
  const WindowAttributes window{strides, dilations, pads, auto_pad, ceil_mode};
  return average_pool(x, window.over(x.shape.slice(2), kernel_shape),
                      {.counts_padding = count_include_pad});
}

OP_TYPE(OnnxLpPool, (Lazy, x), (Out, y), (DimList, kernel_shape), (DimList, strides, {}),
        (DimList, dilations, {}), (DimList, pads, {}), (Choice, auto_pad, kAutoPads),
        (Flag, ceil_mode, false), (Int, p, 2), (Like, AvgPool2d)) {
  const WindowAttributes window{strides, dilations, pads, auto_pad, ceil_mode};
  const auto power = static_cast<double>(p);
  const Tensor powers = eval(pow(abs(x), power), compute_type(x.dtype()));
  const Tensor sums =
      average_pool(powers, window.over(powers.shape.slice(2), kernel_shape), {.fixed = 1});
  return cast(pow(sums, 1 / power), x.dtype());
}

OP_TYPE(OnnxGlobalAveragePool, (Lazy, x), (Out, y), (Like, AdaptiveAvgPool2d)) {
  return cast(mean(x, spatial_axes(x), Keep::Axes), x.dtype());
}

OP_TYPE(OnnxGlobalMaxPool, (Lazy, x), (Out, y)) {
  return cast(amax(x, spatial_axes(x), Keep::Axes), x.dtype());
}

OP_TYPE(OnnxGlobalLpPool, (Lazy, x), (Out, y), (Int, p, 2)) {
  return cast(vector_norm(x, static_cast<double>(p), spatial_axes(x), Keep::Axes), x.dtype());
}

/// Each row of `rois` is (image, x1, y1, x2, y2). A bin that lies outside the image gives zero.
OP_TYPE(OnnxMaxRoiPool, (In, x), (In, rois), (Out, y), (DimList, pooled_shape),
        (Real, spatial_scale, 1), (ExactFrom, rois)) {
  require_floating(x);
  require_rank(x, 4);
  require_rank(rois, 2);
  require_shape(rois, rois.shape.with(1, 5));
  require(pooled_shape.size() == 2, "pooled_shape must have 2 values, but is {}", pooled_shape);
  for (const int64_t length : pooled_shape) checked_length(length, "pooled_shape", 1);
  const Tensor images = widened(x);
  const Tensor owners =
      checked_integers(cast(rois.select(1, 0), DType::Int64), 0, x.shape[0] - 1, "a box's image");
  const Tensor boxes = eval(cast(rois.narrow(1, 1, 4), DType::Float32) * spatial_scale);
  const Tensor pooled = empty(join({rois.shape[0], x.shape[1]}, pooled_shape), images.dtype);
  step({images, owners, boxes}, {pooled}, [=](const Frame& frame) {
    visit_floating(images.dtype, [&]<class T>(T) {
      for (int64_t i = 0; i < boxes.shape[0]; ++i) {
        pool_box(
            frame.in<T>(images) + frame.in<int64_t>(owners)[i] * images.shape.slice(1).product(),
            images.shape, frame.in<float>(boxes) + 4 * i, pooled_shape,
            frame.out<T>(pooled) + i * pooled.shape.slice(1).product());
      }
    });
  });
  return cast(pooled, x.dtype);
}

OP_TYPE(OnnxMaxUnpool, (In, x), (In, indices), (Maybe<DimsIn>, output_shape), (Out, output),
        (DimList, kernel_shape), (DimList, strides, {}), (DimList, pads, {})) {
  const int rank = kernel_shape.size();
  require_rank(x, rank + 2);
  const Dims steps = list_per_axis(strides, "strides", rank, 1);
  const Dims amounts = list_per_axis(pads, "pads", 2 * rank, 0);
  Dims shape = x.shape;
  for (int i = 0; i < rank; ++i) {
    shape[2 + i] = (checked_length(shape[2 + i], "a size") - 1) * steps[i] +
                   checked_length(kernel_shape[i], "a kernel size", 1) - amounts[i] -
                   amounts[rank + i];
  }
  const Tensor result = zeros(output_shape.value_or(shape), x.dtype);
  scatter_into(result.flatten(), 0, indices.flatten(), x.flatten());
  return result;
}

/// Adding up patches is a transposed convolution with filters that each pick one tap.
OP_TYPE(OnnxCol2Im, (In, x), (DimsIn, image_shape), (DimsIn, block_shape), (Out, output),
        (DimList, strides, {}), (DimList, dilations, {}), (DimList, pads, {}),
        (Like, Im2colBackward)) {
  const PoolWindow window =
      WindowAttributes{strides, dilations, pads}.over(image_shape, block_shape);
  require_rank(x, 3);
  const int64_t taps = window.kernel.product();
  ConvolutionOptions options = convolution_over(window, 1);
  options.transposed = true;
  Dims patches;
  for (int i = 0; i < window.rank(); ++i) {
    const int64_t slack = checked_length(image_shape[i], "a size") + window.before[i] +
                          window.after[i] - reach_of(window, i);
    patches.push_back(floor_div(slack, window.stride[i]) + 1);
    options.output_padding.push_back(slack % window.stride[i]);
  }
  const Dims planes{x.shape[0], x.shape[1] / taps};
  const Tensor filters = eval(iota(taps) == iota(taps).unsqueeze(1), x.dtype);
  const Tensor image = convolution(x.reshape(join({planes.product(), taps}, patches)),
                                   filters.reshape(join({taps, 1}, window.kernel)), options);
  return image.reshape(join(planes, image_shape));
}

}  // namespace uncanny::graph
