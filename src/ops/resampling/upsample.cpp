// The modes of torch.nn.functional.interpolate, and their gradients.

#include <charconv>
#include <limits>

#include "ops/aclnn/entry.h"
#include "ops/resampling/resize.h"

namespace uncanny::ops {
namespace {

/// A call's method, and one scale for each axis: positive if the caller gave it.
struct Upsampling {
  ResizeMethod method;
  std::vector<double> scales;
  bool align_corners = false;
};

constexpr ResizeMethod kNearest{Interpolation::Nearest, CoordinateMode::Asymmetric};
constexpr ResizeMethod kNearestExact{Interpolation::Nearest, CoordinateMode::TfHalfPixelForNn};
constexpr ResizeMethod kLinear{Interpolation::Linear};
constexpr ResizeMethod kCubic{Interpolation::Cubic};
constexpr ResizeMethod kSmoothLinear{
    .interpolation = Interpolation::Linear, .antialias = true, .exclude_outside = true};
constexpr ResizeMethod kSmoothCubic{.interpolation = Interpolation::Cubic,
                                    .cubic_coefficient = -0.5,
                                    .antialias = true,
                                    .exclude_outside = true};

double scale_of(const Upsampling& call, double given, int64_t inputs, int64_t outputs) {
  const ResizeMethod& method = call.method;
  // PyTorch leaves an axis of unchanged length alone, except in its plain cubic mode.
  if (inputs == outputs && (method.antialias || method.interpolation != Interpolation::Cubic)) {
    return 0;
  }
  if (!call.align_corners) return given;
  if (!method.antialias) return 0;
  // When antialiasing it takes the step of aligned corners, but keeps half-pixel positions.
  return inputs > 1 && outputs > 1 ? (outputs - 1.0) / (inputs - 1.0)
                                   : std::numeric_limits<double>::infinity();
}

std::vector<ResizeAxis> axes_of(const Upsampling& call, const Dims& input_shape,
                                const Dims& sizes) {
  const int64_t rank = std::ssize(call.scales);
  require(sizes.size() == rank, "outputSize must have {} values, but is {}", rank, sizes);
  std::vector<ResizeAxis> axes;
  for (int64_t i = 0; i < rank; ++i) {
    const int64_t inputs = input_shape[2 + i];
    require(inputs > 0 && sizes[i] > 0,
            "input and output sizes should be greater than 0, but are {} and {}",
            input_shape.slice(2), sizes);
    axes.push_back({sizes[i], scale_of(call, call.scales[i], inputs, sizes[i])});
  }
  return axes;
}

ResizeMethod method_of(const Upsampling& call, DType dtype) {
  ResizeMethod method = call.method;
  if (call.align_corners && !method.antialias) method.coordinates = CoordinateMode::AlignCorners;
  if (dtype != DType::Float64) method.arithmetic = PositionArithmetic::PyTorch;
  return method;
}

void upsample(const Tensor& x, const Dims& sizes, const Upsampling& call, const Tensor& out) {
  require_rank(x, 2 + std::ssize(call.scales));
  require_shape(out, join(x.shape.slice(0, 2), sizes));
  store(out, resize(x, axes_of(call, x.shape, sizes), method_of(call, x.dtype)));
}

void upsample_backward(const Tensor& grad, const Dims& sizes, const Dims& input_shape,
                       const Upsampling& call, const Tensor& out) {
  require_rank(out, 2 + std::ssize(call.scales));
  require_shape(out, input_shape);
  require_shape(grad, join(input_shape.slice(0, 2), sizes));
  store(out, resize_backward(grad, input_shape.slice(2), axes_of(call, input_shape, sizes),
                             method_of(call, grad.dtype)));
}

/// The double that the caller most likely rounded: 1.7 for 1.7F. The gradient is given that double,
/// and must pick the same neighbours.
double as_written(float scale) {
  const std::string digits = format("{}", scale);
  double value = scale;
  std::from_chars(digits.data(), digits.data() + digits.size(), value);
  return value;
}

}  // namespace

#define SCALE_PARAMETER(name) (double, name)

/// The arguments after `method` name the scales.
#define NEAREST_OPERATOR(Name, method, ...)                                                      \
  ACLNN(Name, (In, self), (DimList, outputSize), UNCANNY_MAP_LIST(SCALE_PARAMETER, __VA_ARGS__), \
        (Out, out)) {                                                                            \
    upsample(self, outputSize, {method, {__VA_ARGS__}}, out);                                    \
  }

#define NEAREST_GRADIENT(Name, method, ...)                                                \
  ACLNN(Name, (In, gradOut), (DimList, outputSize), (DimList, inputSize),                  \
        UNCANNY_MAP_LIST(SCALE_PARAMETER, __VA_ARGS__), (Out, gradInput)) {                \
    upsample_backward(gradOut, outputSize, inputSize, {method, {__VA_ARGS__}}, gradInput); \
  }

#define FILTERED_OPERATOR(Name, method, ...)                                \
  ACLNN(Name, (In, self), (DimList, outputSize), (bool, alignCorners),      \
        UNCANNY_MAP_LIST(SCALE_PARAMETER, __VA_ARGS__), (Out, out)) {       \
    upsample(self, outputSize, {method, {__VA_ARGS__}, alignCorners}, out); \
  }

#define FILTERED_GRADIENT(Name, method, ...)                                                    \
  ACLNN(Name, (In, gradOut), (DimList, outputSize), (DimList, inputSize), (bool, alignCorners), \
        UNCANNY_MAP_LIST(SCALE_PARAMETER, __VA_ARGS__), (Out, gradInput)) {                     \
    upsample_backward(gradOut, outputSize, inputSize, {method, {__VA_ARGS__}, alignCorners},    \
                      gradInput);                                                               \
  }

ACLNN(UpsampleNearest1d, (In, self), (DimList, outputSize), (Out, out)) {
  upsample(self, outputSize, {kNearest, {0.0}}, out);
}

ACLNN(UpsampleNearest1dV2, (In, self), (DimList, outputSize), (float, scaleL), (Out, out)) {
  upsample(self, outputSize, {kNearest, {as_written(scaleL)}}, out);
}

ACLNN(UpsampleNearest2d, (In, self), (DimList, outputSize), (Out, out)) {
  upsample(self, outputSize, {kNearest, {0.0, 0.0}}, out);
}

ACLNN(UpsampleNearest2dV2, (In, self), (DimList, outputSize), (float, scalesH), (float, scalesW),
      (Out, out)) {
  upsample(self, outputSize, {kNearest, {as_written(scalesH), as_written(scalesW)}}, out);
}

NEAREST_OPERATOR(UpsampleNearest3d, kNearest, scalesD, scalesH, scalesW)
NEAREST_GRADIENT(UpsampleNearest1dBackward, kNearest, scales)
NEAREST_GRADIENT(UpsampleNearest2dBackward, kNearest, scalesH, scalesW)
NEAREST_GRADIENT(UpsampleNearest3dBackward, kNearest, scalesD, scalesH, scalesW)

NEAREST_OPERATOR(UpsampleNearestExact1d, kNearestExact, scales)
NEAREST_OPERATOR(UpsampleNearestExact2d, kNearestExact, scalesH, scalesW)
NEAREST_OPERATOR(UpsampleNearestExact3d, kNearestExact, scalesD, scalesH, scalesW)
NEAREST_GRADIENT(UpsampleNearestExact1dBackward, kNearestExact, scales)
NEAREST_GRADIENT(UpsampleNearestExact2dBackward, kNearestExact, scalesH, scalesW)
NEAREST_GRADIENT(UpsampleNearestExact3dBackward, kNearestExact, scalesD, scalesH, scalesW)

FILTERED_OPERATOR(UpsampleLinear1d, kLinear, scales)
FILTERED_OPERATOR(UpsampleBilinear2d, kLinear, scalesH, scalesW)
FILTERED_OPERATOR(UpsampleTrilinear3d, kLinear, scalesD, scalesH, scalesW)
FILTERED_GRADIENT(UpsampleLinear1dBackward, kLinear, scales)
FILTERED_GRADIENT(UpsampleBilinear2dBackward, kLinear, scalesH, scalesW)
FILTERED_GRADIENT(UpsampleBilinear2dBackwardV2, kLinear, scalesH, scalesW)
FILTERED_GRADIENT(UpsampleTrilinear3dBackward, kLinear, scalesD, scalesH, scalesW)

FILTERED_OPERATOR(UpsampleBicubic2d, kCubic, scalesH, scalesW)
FILTERED_GRADIENT(UpsampleBicubic2dBackward, kCubic, scalesH, scalesW)

FILTERED_OPERATOR(UpsampleBilinear2dAA, kSmoothLinear, scalesH, scalesW)
FILTERED_OPERATOR(UpsampleBicubic2dAA, kSmoothCubic, scalesH, scalesW)
FILTERED_GRADIENT(UpsampleBilinear2dAABackward, kSmoothLinear, scalesH, scalesW)
FILTERED_GRADIENT(UpsampleBicubic2dAAGrad, kSmoothCubic, scalesH, scalesW)

}  // namespace uncanny::ops
