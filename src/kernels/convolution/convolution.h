// Convolution in one to three dimensions and its gradients, on the pool. Unless `channels_last` is
// set, images are dense [batch, channels, depth, height, width]. Weights are dense [groups, out,
// in, depth, height, width]. Results do not depend on the number of threads, nor on whether the
// weights come prepared.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "kernels/matmul/matrix.h"

namespace uncanny::kernels {

/// Output o reads the inputs at o * stride + tap * dilation - padding. Those outside are zero, so
/// the padding after the input follows from `output`.
struct ConvolutionAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding = 0;  ///< Before the input. May be negative.

  /// How many inputs, with the padding, a run of outputs spans.
  int64_t span(int64_t outputs) const {
    return (outputs - 1) * stride + (kernel - 1) * dilation + 1;
  }

  /// Whether each output reads only the input at its own position.
  bool is_pointwise() const {
    return kernel == 1 && stride == 1 && padding == 0 && input == output;
  }
};

/// In elements.
struct ImageStrides {
  int64_t image = 0;
  int64_t channel = 0;
  int64_t row = 0;
  int64_t column = 0;
};

struct Convolution {
  DType dtype = DType::Float32;  ///< Of the images and the weights.
  int64_t batch = 1;
  int64_t groups = 1;
  int64_t in_channels = 1;              ///< Of one group.
  int64_t out_channels = 1;             ///< Of one group.
  std::array<ConvolutionAxis, 3> axes;  ///< Depth, height, width.
  bool allow_winograd = true;
  int forced_winograd_side = -1;  ///< 0, 2 or 4 overrules the estimate of the costs.

  /// If given, `convolve` reads an input with these strides, of which the channel's or the column's
  /// is 1, and writes a dense [batch, height, width, channels] result, whose bias is by column.
  /// Only where `suits_channels_last`.
  std::optional<ImageStrides> channels_last;
  int64_t output_gap = 0;  ///< Elements that such a result and its addend skip after each pixel.

  bool is_depthwise() const { return in_channels == 1 && out_channels == 1; }
  bool is_pointwise() const {
    return groups == 1 && axes[0].is_pointwise() && axes[1].is_pointwise() &&
           axes[2].is_pointwise();
  }
  int64_t taps() const { return axes[0].kernel * axes[1].kernel * axes[2].kernel; }
  int64_t input_size() const { return axes[0].input * axes[1].input * axes[2].input; }
  int64_t output_size() const { return axes[0].output * axes[1].output * axes[2].output; }

  // These four are for a convolution with no depth.

  ImageStrides input_strides() const {
    return channels_last.value_or(
        ImageStrides{groups * in_channels * input_size(), input_size(), axes[2].input, 1});
  }

  /// The top row of an image, as a matrix with a row for each pixel.
  Matrix pixels_of(const void* input, int64_t image) const {
    const ImageStrides strides = input_strides();
    return Matrix{input, dtype, strides.column, strides.channel}.shifted(image * strides.image);
  }

  int64_t pixel_stride() const { return groups * out_channels + output_gap; }

  /// Where a pixel starts in a result with channels innermost.
  int64_t output_offset(int64_t image, int64_t y, int64_t x) const {
    return ((image * axes[1].output + y) * axes[2].output + x) * pixel_stride();
  }

  double multiply_adds() const {
    return static_cast<double>(batch * groups * out_channels * output_size()) *
           static_cast<double>(in_channels * taps());
  }
};

/// Whether a result with channels innermost can be computed, and at full speed.
bool suits_channels_last(const Convolution& shape);

/// `prepared` is optional: what `prepare_weights` made of the same weights.
void convolve(const Convolution& convolution, const void* input, const void* weights,
              const Destination& output, const float* prepared = nullptr);

/// The adjoint of `convolve`, which is the gradient of its input: `source` is shaped as the
/// convolution's output, and `result` as its input.
void convolve_transposed(const Convolution& convolution, const void* source, const void* weights,
                         const Destination& result);

void convolution_weight_gradient(const Convolution& convolution, const void* input,
                                 const void* output_gradient, void* weight_gradient);

/// The floats that `prepare_weights` writes, or zero if `convolve` reads these weights as stored.
/// For given weights and groups, equal sizes mean equal contents.
int64_t prepared_weights_size(const Convolution& convolution);

void prepare_weights(const Convolution& convolution, const void* weights, float* prepared);

}  // namespace uncanny::kernels
