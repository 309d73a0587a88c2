// The types that resize images, and their gradients. The channels come first.

#include <cmath>

#include "ops/resampling/resize.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

using enum Interpolation;

/// The last axes of a tensor, from the lengths that they have and are to get. A scale that is left
/// out, or is not positive, is the ratio of the two.
struct Resizing {
  Dims from;
  Dims to;
  std::vector<float> scales = {};
};

/// Positions round as they do in PyTorch, whose results clients expect.
ResizeMethod rounding_as_pytorch(ResizeMethod method, DType dtype) {
  if (dtype != DType::Float64) method.arithmetic = PositionArithmetic::PyTorch;
  return method;
}

std::vector<ResizeAxis> axes_of(const Resizing& resizing, const ResizeMethod& method) {
  const auto& [from, to, scales] = resizing;
  require(to.size() == from.size() && std::ssize(scales) <= from.size(),
          "the sizes {} cannot be resized to {} with {} scales", from, to, scales.size());
  std::vector<ResizeAxis> axes;
  for (int i = 0; i < from.size(); ++i) {
    const int64_t scale_index = i - from.size() + std::ssize(scales);
    // PyTorch leaves an axis of unchanged length alone, except in its cubic mode.
    const bool takes_scale = scale_index >= 0 &&
                             method.coordinates != CoordinateMode::AlignCorners &&
                             (from[i] != to[i] || method.interpolation == Cubic);
    checked_length(from[i], "a size");
    axes.push_back({checked_length(to[i], "a size"), takes_scale ? scales[scale_index] : 0.0});
  }
  return axes;
}

Dims last_sizes(const Tensor& x, int count) {
  require_rank(x, count, Dims::kCapacity);
  return x.shape.slice(x.rank() - count);
}

/// With no sizes, the scales give them.
Tensor resized(const Tensor& x, Dims sizes, const std::vector<float>& scales,
               const ResizeMethod& method) {
  require(!sizes.empty() || !scales.empty(), "either the sizes or the scales must be given");
  require(std::ssize(scales) <= x.rank(), "there are {} scales, but x has shape {}", scales.size(),
          x.shape);
  const Dims from = last_sizes(x, sizes.empty() ? static_cast<int>(scales.size()) : sizes.size());
  for (int i = sizes.size(); i < from.size(); ++i) {
    const double size = std::floor(static_cast<double>(scales[i]) * from[i]);
    require(size >= 0 && size <= INT32_MAX, "{} entries cannot be scaled by {}", from[i],
            scales[i]);
    sizes.push_back(static_cast<int64_t>(size));
  }
  return resize(x, axes_of({from, sizes, scales}, method), rounding_as_pytorch(method, x.dtype));
}

Tensor resize_gradient(const Tensor& gradient, const Dims& input_sizes,
                       const std::vector<float>& scales, const ResizeMethod& method) {
  const Resizing resizing{input_sizes, last_sizes(gradient, input_sizes.size()), scales};
  return resize_backward(gradient, input_sizes, axes_of(resizing, method),
                         rounding_as_pytorch(method, gradient.dtype));
}

/// The gradient of a line may come as that of an image of one row.
Tensor gradient_for_shape(Tensor gradient, const Dims& shape, const std::vector<float>& scales,
                          const ResizeMethod& method) {
  if (shape.size() == 3 && gradient.rank() == 4 && gradient.shape[2] == 1) {
    gradient = gradient.squeeze(2);
  }
  require(shape.size() >= 3 && gradient.rank() == shape.size() &&
              gradient.shape.slice(0, 2) == shape.slice(0, 2),
          "the gradient has shape {}, which does not suit an input of shape {}", gradient.shape,
          shape);
  return resize_gradient(gradient, shape.slice(2), scales, method);
}

Tensor resized_image(const Tensor& x, const Dims& size, const ResizeMethod& method) {
  require_rank(x, 4);
  require(size.size() == 2, "size must have a height and a width, but is {}", size);
  return resized(x, size, {}, method);
}

/// The same as another type, with no rounding before that.
Expr resized_image(const Tensor& x, const Dims& size, const ResizeMethod& method, DType dtype) {
  return cast(resized_image(dense(x, promote(x.dtype, dtype)), size, method), dtype);
}

ResizeMethod tensorflow_method(Interpolation interpolation, bool align_corners,
                               bool half_pixel_centers) {
  ResizeMethod method{interpolation, CoordinateMode::Asymmetric};
  if (align_corners) {
    method.coordinates = CoordinateMode::AlignCorners;
    method.rounding = NearestRounding::PreferCeil;
  } else if (half_pixel_centers) {
    method.coordinates =
        interpolation == Nearest ? CoordinateMode::TfHalfPixelForNn : CoordinateMode::HalfPixel;
    method.cubic_coefficient = -0.5;
    method.exclude_outside = interpolation == Cubic;
  }
  return method;
}

ResizeMethod onnx_method(std::string_view mode, std::string_view coordinates,
                         std::string_view nearest_mode, double cubic_coefficient,
                         int64_t exclude_outside) {
  using enum CoordinateMode;
  using enum NearestRounding;
  ResizeMethod method{
      .interpolation = from_name<Interpolation>(
          "mode", mode, {{"nearest", Nearest}, {"linear", Linear}, {"cubic", Cubic}}),
      .coordinates = from_name<CoordinateMode>("coordinate_transformation_mode", coordinates,
                                               {{"half_pixel", HalfPixel},
                                                {"pytorch_half_pixel", PytorchHalfPixel},
                                                {"tf_half_pixel_for_nn", TfHalfPixelForNn},
                                                {"asymmetric", Asymmetric},
                                                {"align_corners", AlignCorners}}),
      .cubic_coefficient = cubic_coefficient,
      .exclude_outside = exclude_outside != 0};
  // MindSpore passes an empty nearest_mode with the other modes.
  if (method.interpolation != Nearest) return method;
  method.rounding = from_name<NearestRounding>("nearest_mode", nearest_mode,
                                               {{"round_prefer_floor", PreferFloor},
                                                {"round_prefer_ceil", PreferCeil},
                                                {"floor", Floor},
                                                {"ceil", Ceil}});
  // This is how torch_npu asks for PyTorch's nearest mode, which has no half pixels.
  if (method.coordinates == PytorchHalfPixel && method.rounding == Floor) {
    method.coordinates = Asymmetric;
  }
  return method;
}

std::vector<float> scales_in(const std::optional<Array>& scales) {
  if (!scales) return {};
  require(scales->numel() <= Dims::kCapacity,
          "scales has shape {}, which is too many for any input", scales->shape);
  std::vector<float> values;
  for (int64_t i = 0; i < scales->numel(); ++i) {
    values.push_back(static_cast<float>(scales->at(i).real()));
  }
  return values;
}

constexpr ResizeMethod kPyTorchNearest{Nearest, CoordinateMode::Asymmetric};

ResizeMethod trilinear_method(bool align_corners) {
  return {Linear, align_corners ? CoordinateMode::AlignCorners : CoordinateMode::HalfPixel};
}

Tensor resized_volume(const Tensor& x, const Dims& sizes, const std::vector<float>& scales,
                      const ResizeMethod& method) {
  require_rank(x, 5);
  require(sizes.empty() ? scales.size() == 3 : sizes.size() == 3,
          "output_size or else scales must have 3 entries, but they have {} and {}", sizes.size(),
          scales.size());
  return resized(x, sizes, scales, method);
}

Tensor volume_gradient(const Tensor& gradient, const Dims& input_shape, const Dims& sizes,
                       const std::vector<float>& scales, const ResizeMethod& method) {
  require_rank(gradient, 5);
  if (!sizes.empty()) require_shape(gradient, join(gradient.shape.slice(0, 2), sizes));
  return gradient_for_shape(gradient, input_shape, scales, method);
}

}  // namespace

// The types with TensorFlow's attributes.

OP_TYPE(ResizeNearestNeighborV2, (In, x), (DimsIn, size), (Out, y), (Flag, align_corners, false),
        (Flag, half_pixel_centers, false), (Like, UpsampleNearest2d)) {
  return resized_image(x, size, tensorflow_method(Nearest, align_corners, half_pixel_centers));
}

OP_TYPE(ResizeNearestNeighborV2Grad, (In, grads), (DimsIn, size), (Out, y),
        (Flag, align_corners, false), (Flag, half_pixel_centers, false)) {
  require_rank(grads, 4);
  return gradient_for_shape(grads, join(grads.shape.slice(0, 2), size), {},
                            tensorflow_method(Nearest, align_corners, half_pixel_centers));
}

OP_TYPE(ResizeBilinearV2, (In, x), (DimsIn, size), (TypedOut, y), (Flag, align_corners, false),
        (Flag, half_pixel_centers, false), (ElementType, dtype, DType::Float32),
        (Like, UpsampleBilinear2d)) {
  return resized_image(x, size, tensorflow_method(Linear, align_corners, half_pixel_centers),
                       y.value_or(dtype));
}

OP_TYPE(ResizeBilinearV2Grad, (In, grads), (TypeOf, original_image), (Out, y),
        (Flag, align_corners, false), (Flag, half_pixel_centers, false)) {
  const ResizeMethod method = tensorflow_method(Linear, align_corners, half_pixel_centers);
  return cast(gradient_for_shape(grads, original_image.shape, {}, method), original_image.dtype);
}

OP_TYPE(ResizeBicubic, (In, images), (DimsIn, size), (TypedOut, y), (Flag, align_corners, false),
        (Flag, half_pixel_centers, false), (ElementType, dtype, DType::Float32),
        (Like, UpsampleBicubic2d)) {
  return resized_image(images, size, tensorflow_method(Cubic, align_corners, half_pixel_centers),
                       y.value_or(dtype));
}

OP_TYPE(CustResizeBicubic, (In, images), (DimsIn, size), (Out, y), (Flag, align_corners, false),
        (Flag, half_pixel_centers, false)) {
  return resized_image(images, size, tensorflow_method(Cubic, align_corners, half_pixel_centers));
}

OP_TYPE(ResizeBicubicGrad, (In, grads), (TypeOf, original_image), (Out, y),
        (Flag, align_corners, false), (Flag, half_pixel_centers, false)) {
  const ResizeMethod method = tensorflow_method(Cubic, align_corners, half_pixel_centers);
  return cast(gradient_for_shape(grads, original_image.shape, {}, method), original_image.dtype);
}

// The types with ONNX's attributes. Sizes and scales are for the last axes. Only the coordinates
// tf_crop_and_resize, which are refused, would read roi and extrapolation_value.

/// The sizes overrule the scales, for which torch_npu then passes other numbers.
OP_TYPE(Resize, (In, x), (Ignored<In>, roi), (Maybe<ArrayIn>, scales), (Maybe<DimsIn>, sizes),
        (Out, y), (Text, coordinate_transformation_mode, "half_pixel"),
        (Real, cubic_coeff_a, -0.75), (Int, exclude_outside, 0),
        (Ignored<Real>, extrapolation_value, 0), (Text, mode, "nearest"),
        (Text, nearest_mode, "round_prefer_floor")) {
  const Dims given = sizes.value_or(Dims{});
  return resized(x, given, scales_in(given.empty() ? scales : std::nullopt),
                 onnx_method(mode, coordinate_transformation_mode, nearest_mode, cubic_coeff_a,
                             exclude_outside));
}

OP_TYPE(ResizeGrad, (In, grads), (Ignored<In>, roi), (Maybe<ArrayIn>, scales),
        (DimsIn, original_size), (Out, y), (Text, coordinate_transformation_mode, "half_pixel"),
        (Real, cubic_coeff_a, -0.75), (Int, exclude_outside, 0),
        (Ignored<Real>, extrapolation_value, 0), (Text, mode, "nearest"),
        (Text, nearest_mode, "round_prefer_floor")) {
  require_rank(grads, original_size.size());
  return resize_gradient(grads, original_size, scales_in(scales),
                         onnx_method(mode, coordinate_transformation_mode, nearest_mode,
                                     cubic_coeff_a, exclude_outside));
}

OP_TYPE(ResizeD, (In, x), (Out, y), (DimList, sizes), (RealList, scales, {}),
        (Ignored<IntList>, roi), (Text, coordinate_transformation_mode, "half_pixel"),
        (Real, cubic_coeff_a, -0.75), (Int, exclude_outside, 0),
        (Ignored<Real>, extrapolation_value, 0), (Text, mode, "nearest"),
        (Text, nearest_mode, "round_prefer_floor"), (Text, data_format, "NCHW")) {
  require(data_format == "NCHW" || data_format.empty(), "data_format must be NCHW, but is {:?}",
          data_format);
  return resized(x, sizes, scales,
                 onnx_method(mode, coordinate_transformation_mode, nearest_mode, cubic_coeff_a,
                             exclude_outside));
}

/// With HWNC, the elements of both tensors are in that order, but y still has original_size for its
/// shape: torch_npu reshapes it afterwards.
OP_TYPE(ResizeGradD, (In, grads), (Out, y), (DimList, original_size), (Ignored<IntList>, roi),
        (RealList, scales, {}), (Text, coordinate_transformation_mode, "half_pixel"),
        (Real, cubic_coeff_a, -0.75), (Int, exclude_outside, 0),
        (Ignored<Real>, extrapolation_value, 0), (Text, mode, "nearest"),
        (Text, nearest_mode, "round_prefer_floor"), (Choice, data_format, "NCHW HWNC")) {
  const ResizeMethod method = onnx_method(mode, coordinate_transformation_mode, nearest_mode,
                                          cubic_coeff_a, exclude_outside);
  if (data_format == "NCHW") return gradient_for_shape(grads, original_size, scales, method);
  require_rank(grads, 4);
  const Dims swapped{2, 3, 0, 1};
  return gradient_for_shape(grads.permute(swapped), original_size, scales, method)
      .permute(swapped)
      .reshape(original_size);
}

// The types with PyTorch's attributes.

OP_TYPE(UpsampleNearest3d, (In, x), (Out, y), (DimList, output_size, {}), (RealList, scales, {})) {
  return resized_volume(x, output_size, scales, kPyTorchNearest);
}

OP_TYPE(UpsampleNearest3dGrad, (In, grad_output), (Out, y), (DimList, input_size),
        (DimList, output_size, {}), (RealList, scales, {})) {
  return volume_gradient(grad_output, input_size, output_size, scales, kPyTorchNearest);
}

OP_TYPE(UpsampleTrilinear3d, (In, x), (Out, y), (DimList, output_size, {}), (RealList, scales, {}),
        (Flag, align_corners, false)) {
  return resized_volume(x, output_size, scales, trilinear_method(align_corners));
}

OP_TYPE(UpsampleTrilinear3dGrad, (In, grad_output), (Out, y), (DimList, input_size),
        (DimList, output_size, {}), (RealList, scales, {}), (Flag, align_corners, false)) {
  return volume_gradient(grad_output, input_size, output_size, scales,
                         trilinear_method(align_corners));
}

}  // namespace uncanny::ops
