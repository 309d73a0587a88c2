// The GE types behind MindSpore's Fourier transforms, which follow NumPy's.

#include <algorithm>
#include <cmath>

#include "base/choices.h"
#include "ops/aclop/operation.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/indexing/indexing.h"
#include "ops/spectral/fourier.h"
#include "ops/spectral/stft.h"

namespace uncanny::ops {
namespace {

enum class Norm : uint8_t { Backward, Forward, Ortho };

struct Transform {
  enum class Kind : uint8_t {
    Complex,
    FromReal,  ///< Gives the first half of the last axis.
    ToReal,    ///< Takes that half.
  };
  Kind kind;
  bool inverse;
  Dims axes;
  Dims lengths;  ///< Of the whole signal along each axis.
  Norm norm = Norm::Backward;
};

/// Crops the last axis, or pads it with zeros.
Tensor with_length(const Tensor& x, int64_t length) { return pad(x, {0}, {length - x.size(-1)}); }

/// The whole spectrum of a real signal, from its first half.
Tensor mirrored(const Tensor& half, int64_t length) {
  const Tensor first = with_length(half, length / 2 + 1);
  return cat({first, eval(conj(first.narrow(-1, 1, (length - 1) / 2).flip(-1)))}, -1);
}

void store_transform(const Tensor& out, const Tensor& input, const Transform& transform) {
  using Kind = Transform::Kind;
  // An inverse transform is a forward one between conjugations.
  const auto turned = [&](const Tensor& x) { return transform.inverse ? conj(x) : Expr(x); };
  Tensor x = eval(turned(input), DType::Complex128);
  for (int i = 0; i < transform.axes.size(); ++i) {
    const int64_t length = transform.lengths[i];
    require(length > 0, "the transform's lengths must be positive, but are {}", transform.lengths);
    const Kind kind = i + 1 == transform.axes.size() ? transform.kind : Kind::Complex;
    const Tensor rows = x.move_axis(transform.axes[i], -1);
    x = fourier_transform(kind == Kind::ToReal ? mirrored(rows, length) : with_length(rows, length),
                          length)
            .narrow(-1, 0, kind == Kind::FromReal ? length / 2 + 1 : length)
            .move_axis(-1, transform.axes[i]);
  }
  const auto count = static_cast<double>(transform.lengths.product());
  const bool divides = transform.inverse == (transform.norm == Norm::Backward);
  const double divisor = transform.norm == Norm::Ortho ? std::sqrt(count) : divides ? count : 1;
  store(out, cast(turned(x) / divisor, out.dtype));
}

Dims given_ints(const Operation& op, size_t position) {
  return op.optional_input(position).defined() ? Dims(op.ints(position)) : Dims{};
}

/// Inputs 1 to 3 are the lengths, the axes and the norm. A `rank` of 0 stands for any.
void plan_transform(const Operation& op, Transform::Kind kind, bool inverse, int rank) {
  const Tensor& x = op.input(0);
  const Dims lengths = given_ints(op, 1);
  const Dims norm = given_ints(op, 3);
  Transform transform{kind, inverse, given_ints(op, 2)};
  if (transform.axes.empty()) {
    const int count = !lengths.empty() ? lengths.size() : rank > 0 ? rank : x.rank();
    transform.axes = axis_range(-count, 0);
  }
  require(!transform.axes.empty(), "a transform needs an axis");
  for (const int64_t axis : transform.axes) transform.lengths.push_back(op.output(0).size(axis));
  if (kind == Transform::Kind::FromReal) {
    transform.lengths[-1] = lengths.empty() ? x.size(transform.axes[-1]) : lengths[-1];
  }
  if (!norm.empty()) {
    transform.norm = from_code<Norm>("norm", norm[0],
                                     {{0, "backward", Norm::Backward},
                                      {1, "forward", Norm::Forward},
                                      {2, "ortho", Norm::Ortho}});
  }
  store_transform(op.output(0), x, transform);
}

void store_shifted(const Operation& op, int direction) {
  Tensor x = op.input(0);
  for (const int64_t axis : axes_or_all(given_ints(op, 1), x)) {
    const int64_t length = x.size(axis);
    x = index_select(x, axis, eval(remainder(iota(length) - direction * (length / 2), length)));
  }
  store(op.output(0), x);
}

/// Input 0 is the number of samples, and input 1 their spacing.
double duration(const Operation& op) { return op.number(0).real() * op.number(1).real(); }

}  // namespace

#define GE_TRANSFORMS(Name, kind, inverse)                                          \
  GE_TYPE(Cust##Name) { plan_transform(op, Transform::Kind::kind, inverse, 1); }    \
  GE_TYPE(Cust##Name##2) { plan_transform(op, Transform::Kind::kind, inverse, 2); } \
  GE_TYPE(Cust##Name##N) { plan_transform(op, Transform::Kind::kind, inverse, 0); }

GE_TRANSFORMS(FFT, Complex, false)
GE_TRANSFORMS(IFFT, Complex, true)
GE_TRANSFORMS(RFFT, FromReal, false)
GE_TRANSFORMS(IRFFT, ToReal, true)
GE_TRANSFORMS(HFFT, ToReal, false)
GE_TRANSFORMS(IHFFT, FromReal, true)

GE_TYPE(CustFFTShift) { store_shifted(op, 1); }

GE_TYPE(CustIFFTShift) { store_shifted(op, -1); }

GE_TYPE(CustRFFTFreq) { store(op.output(0), iota(op.output(0).numel()) / duration(op)); }

GE_TYPE(CustFFTFreq) {
  const int64_t count = op.output(0).numel();
  const Tensor place = iota(count);
  store(op.output(0), where(place < (count + 1) / 2, place, place - count) / duration(op));
}

/// For gradients: crops each axis to the output's shape, or pads it with zeros.
GE_TYPE(CustFFTShapeCopy) {
  const Tensor& x = op.input(0);
  Dims growth;
  for (int axis = 0; axis < x.rank(); ++axis) {
    growth.push_back(op.output(0).size(axis) - x.shape[axis]);
  }
  store(op.output(0), cast(pad(x, Dims::filled(x.rank(), 0), growth), op.output(0).dtype));
}

/// For gradients: doubles the frequencies that stand for their mirror images too.
GE_TYPE(CustIRFFTDouble) {
  const Tensor& x = op.input(0);
  const int64_t axis = wrap_axis(op.number(2).integer(), x.rank());
  const Tensor place = iota(x.size(axis)).reshape(Dims::filled(x.rank(), 1).with(axis, -1));
  store(op.output(0), x * where(logical_and(place > 0, place * 2 < op.number(1)), 2, 1));
}

GE_TYPE(STFT) {
  const int64_t length = op.integer("n_fft");
  const Tensor spectra = stft(op.input(0), op.optional_input(1),
                              {length, op.integer("hop_length"), op.integer("win_length", length),
                               op.flag("normalized"), op.flag("onesided", true)});
  store(op.output(0), op.flag("return_complex", true) ? spectra : spectra.parts());
}

}  // namespace uncanny::ops
