// The types for Fourier transforms. MindSpore's follow NumPy's.

#include <cmath>

#include "ops/elementwise/arithmetic.h"
#include "ops/indexing/indexing.h"
#include "ops/schema/declare.h"
#include "ops/spectral/fourier.h"
#include "ops/spectral/stft.h"

namespace uncanny::ops {
namespace {

enum class Norm : uint8_t { Backward, Forward, Ortho };

using Signal = Fourier::Signal;

struct Transform {
  Signal signal;
  bool inverse;
  int rank;  ///< How many axes it covers if none are named. Zero stands for all.
};

/// Crops the last axis, or pads it with zeros.
Tensor with_length(const Tensor& x, int64_t length) { return pad(x, {0}, {length - x.size(-1)}); }

double divisor(const std::optional<Scalar>& code, bool inverse, double count) {
  const Norm norm = from_code<Norm>(
      "norm", code.value_or(0).integer(),
      {{0, "backward", Norm::Backward}, {1, "forward", Norm::Forward}, {2, "ortho", Norm::Ortho}});
  if (norm == Norm::Ortho) return std::sqrt(count);
  return inverse == (norm == Norm::Backward) ? count : 1;
}

DType transformed_type(DType input, Signal signal) {
  const bool is_double = input == DType::Float64 || input == DType::Complex128;
  if (signal == Signal::ToReal) return is_double ? DType::Float64 : DType::Float32;
  return is_double ? DType::Complex128 : DType::Complex64;
}

/// `lengths` are those of the whole signal. Either list may be empty.
Expr transformed(const Tensor& input, const Transform& transform, const Dims& lengths, Dims axes,
                 const std::optional<Scalar>& norm) {
  const int rank = transform.rank > 0 ? transform.rank : input.rank();
  if (axes.empty()) axes = axis_range(lengths.empty() ? -rank : -lengths.size(), 0);
  require(!axes.empty() && input.rank() > 0, "a transform needs an axis");
  require(lengths.empty() || lengths.size() == axes.size(),
          "the transform needs a length for each of the axes {}, but has {}", axes, lengths);

  Tensor x = eval(input, DType::Complex128);
  double count = 1;
  for (int i = 0; i < axes.size(); ++i) {
    const Signal signal = i + 1 == axes.size() ? transform.signal : Signal::Complex;
    const Tensor rows = x.move_axis(axes[i], -1);
    const int64_t own = signal == Signal::ToReal ? 2 * (rows.size(-1) - 1) : rows.size(-1);
    const int64_t length =
        checked_length(lengths.empty() ? own : lengths[i], "the transform's length", 1);
    const Fourier along{signal, transform.inverse, length};
    x = fourier_transform(with_length(rows, along.inputs()), along).move_axis(-1, axes[i]);
    count *= static_cast<double>(length);
  }
  return cast(x / divisor(norm, transform.inverse, count),
              transformed_type(input.dtype, transform.signal));
}

Tensor shifted(Tensor x, const std::optional<Dims>& axes, int direction) {
  for (const int64_t axis : axes_or_all(axes.value_or(Dims{}), x)) {
    const int64_t length = x.size(axis);
    x = index_select(x, axis, eval(remainder(iota(length) - direction * (length / 2), length)));
  }
  return x;
}

/// `dtype` is one of MindSpore's own codes.
Expr frequencies(const Expr& cycles, int64_t samples, const Scalar& spacing,
                 const std::optional<Scalar>& dtype) {
  const DType wanted = from_code<DType>("dtype", dtype.value_or(43).integer(),
                                        {{42, "float16", DType::Float16},
                                         {43, "float32", DType::Float32},
                                         {44, "float64", DType::Float64},
                                         {45, "bfloat16", DType::BFloat16},
                                         {51, "complex64", DType::Complex64},
                                         {52, "complex128", DType::Complex128}});
  const double duration = static_cast<double>(samples) * spacing.real();
  return cast(cast(cycles, DType::Float64) / duration, wanted);
}

}  // namespace

#define TRANSFORM_TYPE(Name, lengths, signal, inverse, rank)                             \
  OP_TYPE(Name, (In, input), (Maybe<DimsIn>, lengths), (Maybe<DimsIn>, dim),             \
          (Maybe<NumberIn>, norm), (Out, y)) {                                           \
    return transformed(input, {Signal::signal, inverse, rank}, lengths.value_or(Dims{}), \
                       dim.value_or(Dims{}), norm);                                      \
  }

TRANSFORM_TYPE(CustFFT, n, Complex, false, 1)
TRANSFORM_TYPE(CustFFT2, s, Complex, false, 2)
TRANSFORM_TYPE(CustFFTN, s, Complex, false, 0)
TRANSFORM_TYPE(CustIFFT, n, Complex, true, 1)
TRANSFORM_TYPE(CustIFFT2, s, Complex, true, 2)
TRANSFORM_TYPE(CustIFFTN, s, Complex, true, 0)
TRANSFORM_TYPE(CustRFFT, n, FromReal, false, 1)
TRANSFORM_TYPE(CustRFFT2, s, FromReal, false, 2)
TRANSFORM_TYPE(CustRFFTN, s, FromReal, false, 0)
TRANSFORM_TYPE(CustIRFFT, n, ToReal, true, 1)
TRANSFORM_TYPE(CustIRFFT2, s, ToReal, true, 2)
TRANSFORM_TYPE(CustIRFFTN, s, ToReal, true, 0)
TRANSFORM_TYPE(CustHFFT, n, ToReal, false, 1)
TRANSFORM_TYPE(CustHFFT2, s, ToReal, false, 2)
TRANSFORM_TYPE(CustHFFTN, s, ToReal, false, 0)
TRANSFORM_TYPE(CustIHFFT, n, FromReal, true, 1)
TRANSFORM_TYPE(CustIHFFT2, s, FromReal, true, 2)
TRANSFORM_TYPE(CustIHFFTN, s, FromReal, true, 0)

OP_TYPE(CustFFTShift, (In, input), (Maybe<DimsIn>, dim), (Out, y)) {
  return shifted(input, dim, 1);
}

OP_TYPE(CustIFFTShift, (In, input), (Maybe<DimsIn>, dim), (Out, y)) {
  return shifted(input, dim, -1);
}

OP_TYPE(CustFFTFreq, (NumberIn, n), (NumberIn, d), (Maybe<NumberIn>, dtype), (Out, y)) {
  const int64_t count = checked_length(n.integer(), "n");
  const Tensor place = iota(count);
  return frequencies(where(place < (count + 1) / 2, place, place - count), count, d, dtype);
}

OP_TYPE(CustRFFTFreq, (NumberIn, n), (NumberIn, d), (Maybe<NumberIn>, dtype), (Out, y)) {
  const int64_t count = checked_length(n.integer(), "n");
  return frequencies(iota(count / 2 + 1), count, d, dtype);
}

/// For gradients: crops each axis to the shape, or pads it with zeros.
OP_TYPE(CustFFTShapeCopy, (In, input), (DimsIn, shape), (Out, y)) {
  require_rank(input, shape.size());
  Dims growth;
  for (int axis = 0; axis < input.rank(); ++axis) {
    growth.push_back(checked_length(shape[axis], "shape") - input.shape[axis]);
  }
  return pad(input, Dims::filled(input.rank(), 0), growth);
}

/// For gradients: doubles the frequencies that stand for their mirror images too.
OP_TYPE(CustIRFFTDouble, (Lazy, input), (NumberIn, n), (NumberIn, dim), (Out, y)) {
  const int64_t axis = existing_axis(dim.integer(), input.shape());
  const Tensor place = positions(input.shape()[axis], axis, input.shape().size());
  return input * where(logical_and(place > 0, place * 2 < n), 2, 1);
}

/// A length of zero stands for PyTorch's default.
OP_TYPE(STFT, (In, x), (Maybe<In>, window), (Out, y), (Int, hop_length, 0), (Int, win_length, 0),
        (Flag, normalized, false), (Flag, onesided, true), (Flag, return_complex, true),
        (Int, n_fft)) {
  const Tensor spectra = stft(x, window,
                              {n_fft, hop_length != 0 ? hop_length : n_fft / 4,
                               win_length != 0 ? win_length : n_fft, normalized, onesided});
  return return_complex ? spectra : spectra.parts();
}

}  // namespace uncanny::ops
