// Resizing by interpolation, with the conventions of PyTorch and of ONNX.
#pragma once

#include <vector>

#include "ops/core/tensor.h"

namespace uncanny::ops {

enum class Interpolation : uint8_t { Nearest, Linear, Cubic };

/// Where output `o` lies in the input. The names are those of ONNX's Resize.
enum class CoordinateMode : uint8_t {
  HalfPixel,           ///< (o + 0.5) / scale - 0.5
  HalfPixelSymmetric,  ///< The same, centred when the scaled length is not whole.
  PytorchHalfPixel,    ///< The same, but 0 if there is one output.
  TfHalfPixelForNn,    ///< (o + 0.5) / scale
  Asymmetric,          ///< o / scale
  AlignCorners,        ///< The first and last outputs lie on the first and last inputs.
  TfCropAndResize,     ///< They lie on the ends of a region.
};

enum class NearestRounding : uint8_t {
  Floor,
  Ceil,
  PreferFloor,
  PreferCeil,
  CeilIfShrinking,  ///< Floor along the other axes.
};

/// Whose rounding errors positions have. They decide the ties between two nearest inputs.
enum class PositionArithmetic : uint8_t {
  Float64,
  PyTorch,      ///< Multiplies by the reciprocal of the scale, in float32.
  OnnxRuntime,  ///< Divides by the scale in float32, and takes what is nearly a half for one.
};

struct ResizeMethod {
  Interpolation interpolation = Interpolation::Nearest;
  CoordinateMode coordinates = CoordinateMode::HalfPixel;
  NearestRounding rounding = NearestRounding::Floor;
  double cubic_coefficient = -0.75;

  /// Widens the filter when shrinking, so that every input counts.
  bool antialias = false;

  /// Whether the filter leaves out what is past the edge. Otherwise the edge is repeated.
  bool exclude_outside = false;

  /// For positions of TfCropAndResize that lie outside the input.
  double extrapolation_value = 0;

  PositionArithmetic arithmetic = PositionArithmetic::Float64;
};

struct ResizeAxis {
  int64_t size;      ///< Of the result.
  double scale = 0;  ///< Unless it is positive, the ratio of the two lengths.

  /// The region of TfCropAndResize, as fractions of the input.
  double start = 0;
  double end = 1;
};

/// Resizes the last axes of x, one for each entry of `axes`. The result has the type of x.
Tensor resize(const Tensor& x, const std::vector<ResizeAxis>& axes, const ResizeMethod& method);

/// `input_sizes` are the lengths that those axes had.
Tensor resize_backward(const Tensor& grad, const Dims& input_sizes,
                       const std::vector<ResizeAxis>& axes, const ResizeMethod& method);

}  // namespace uncanny::ops
