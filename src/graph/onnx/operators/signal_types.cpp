// ONNX's Fourier transforms and window functions. A last axis holds one or two parts of a number.

#include <cmath>
#include <numbers>

#include "ops/elementwise/functions.h"
#include "ops/schema/declare.h"
#include "ops/spectral/fourier.h"
#include "ops/spectral/stft.h"

namespace uncanny::graph {

using namespace ops;

namespace {

/// a - b cos(angle) + c cos(2 angle), over one turn.
Expr cosine_window(const Scalar& length, bool periodic, double a, double b, double c) {
  const int64_t size = checked_length(length.integer(), "size");
  const auto period = static_cast<double>(periodic ? size : size - 1);
  const Expr angle = cast(iota(size), DType::Float64) * (2 * std::numbers::pi / period);
  return a - b * cos(angle) + c * cos(2 * angle);
}

/// Contiguous real or complex numbers, of the compute type.
Tensor from_parts(const Tensor& parts) {
  require_floating(parts);
  require(parts.shape[-1] == 1 || parts.shape[-1] == 2,
          "the last axis must hold one or two parts of a number, but the shape is {}", parts.shape);
  const Tensor wide = widened(parts);
  return (parts.shape[-1] == 1 ? wide : wide.reinterpret(complex_of(wide.dtype))).squeeze(-1);
}

/// Crops the axis before the parts, or pads it with zeros.
Tensor with_length(const Tensor& parts, int64_t length) {
  if (parts.shape[-2] >= length) return parts.narrow(-2, 0, length);
  return pad(parts, {0, 0}, {length - parts.shape[-2], 0});
}

/// The signal of a one-sided spectrum is the real part of what this gives: each frequency but the
/// first and the middle one also stands for its mirror image.
Tensor weighted_for_both_sides(const Tensor& parts, int64_t length) {
  const Tensor frequency = iota(length / 2 + 1).unsqueeze(1);
  const Expr weight = where(logical_and(frequency > 0, frequency * 2 < length), 2, 1);
  return eval(with_length(widened(parts), length / 2 + 1) * weight);
}

double mel_of(const Scalar& hertz) { return std::log1p(hertz.real() / 700); }

}  // namespace

OP_TYPE(OnnxDFT, (In, input), (Maybe<NumberIn>, dft_length), (Maybe<NumberIn>, axis), (Out, output),
        (Flag, inverse, false), (Flag, onesided, false)) {
  require_rank(input, 2, Dims::kCapacity);
  const int64_t time = wrap_axis(axis ? axis->integer() : -2, input.rank());
  require(time < input.rank() - 1, "axis must not be the last, which holds the parts of a number");
  Tensor parts = input.move_axis(time, -2);
  const bool gives_real = onesided && inverse;
  const int64_t own_length = gives_real ? 2 * (parts.shape[-2] - 1) : parts.shape[-2];
  const int64_t length =
      checked_length(dft_length ? dft_length->integer() : own_length, "dft_length", 1);
  require(!onesided || parts.shape[-1] == (inverse ? 2 : 1),
          "a one-sided transform is of real numbers, and its inverse of complex ones");
  if (gives_real) parts = weighted_for_both_sides(parts, length);
  const Tensor rows = from_parts(with_length(parts, length));
  const Fourier::Signal signal =
      onesided && !inverse ? Fourier::Signal::FromReal : Fourier::Signal::Complex;
  Tensor spectra = fourier_transform(rows, {signal, inverse, length});
  if (inverse) spectra = eval(spectra / length);
  return cast(spectra.parts().narrow(-1, 0, gives_real ? 1 : 2).move_axis(-2, time), input.dtype);
}

OP_TYPE(OnnxSTFT, (In, signal), (NumberIn, frame_step), (Maybe<In>, window),
        (Maybe<NumberIn>, frame_length), (Out, output), (Flag, onesided, true)) {
  // PyTorch's exporter leaves out the last axis of a real signal.
  require_rank(signal, 2, 3);
  const Tensor samples = signal.rank() == 2 ? signal : from_parts(signal);
  const int64_t own_length = window.defined() ? window.numel() : samples.shape[1];
  const int64_t length = frame_length ? frame_length->integer() : own_length;
  require_shape(window, {length});
  // Exporters write a phase as atan(imaginary / real). On a constant stretch of signal, float32
  // would round both parts to zero, and so give NaN where they are only small.
  const Tensor exact = dense(samples, promote(samples.dtype, DType::Float64));
  const Tensor spectra = stft(exact, window,
                              {.fft_length = length,
                               .hop_length = frame_step.integer(),
                               .window_length = length,
                               .onesided = onesided && !is_complex(samples.dtype)});
  return cast(spectra.narrow(1, 0, onesided ? length / 2 + 1 : length).transpose().parts(),
              signal.dtype);
}

/// Triangles whose corners lie on whole frequency bins, and evenly on the mel scale.
OP_TYPE(OnnxMelWeightMatrix, (NumberIn, num_mel_bins), (NumberIn, dft_length),
        (NumberIn, sample_rate), (NumberIn, lower_edge_hertz), (NumberIn, upper_edge_hertz),
        (Out, output), (ElementType, output_datatype, DType::Float32)) {
  const int64_t bands = checked_length(num_mel_bins.integer(), "num_mel_bins");
  const int64_t length = checked_length(dft_length.integer(), "dft_length");
  const int64_t rate = checked_length(sample_rate.integer(), "sample_rate", 1);
  const double lowest = mel_of(lower_edge_hertz);
  const double spacing = (mel_of(upper_edge_hertz) - lowest) / static_cast<double>(bands + 2);
  const Expr hertz = expm1(cast(iota(bands + 2), DType::Float64) * spacing + lowest) * 700;
  const Tensor corners = eval(floor(hertz * (length + 1) / rate));
  const Tensor left = corners.narrow(0, 0, bands);
  const Tensor peak = corners.narrow(0, 1, bands);
  const Tensor right = corners.narrow(0, 2, bands);
  const Tensor bin = iota(length / 2 + 1).unsqueeze(1);
  const Expr slope =
      where(bin < peak, (bin - left) / (peak - left), (right - bin) / (right - peak));
  return cast(where(bin == peak, 1, maximum(slope, 0)), output_datatype);
}

OP_TYPE(OnnxHannWindow, (NumberIn, size), (Out, output), (Flag, periodic, true),
        (ElementType, output_datatype, DType::Float32)) {
  return cast(cosine_window(size, periodic, 0.5, 0.5, 0), output_datatype);
}

OP_TYPE(OnnxHammingWindow, (NumberIn, size), (Out, output), (Flag, periodic, true),
        (ElementType, output_datatype, DType::Float32), (Real, alpha, 0.54), (Real, beta, 0.46)) {
  return cast(cosine_window(size, periodic, alpha, beta, 0), output_datatype);
}

OP_TYPE(OnnxBlackmanWindow, (NumberIn, size), (Out, output), (Flag, periodic, true),
        (ElementType, output_datatype, DType::Float32)) {
  return cast(cosine_window(size, periodic, 0.42, 0.5, 0.08), output_datatype);
}

}  // namespace uncanny::graph
