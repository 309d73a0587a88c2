#include "ops/spectral/fourier.h"

#include <bit>
#include <complex>
#include <numbers>
#include <unsupported/Eigen/FFT>

#include "base/parallel.h"
#include "ops/core/assemble.h"
#include "ops/core/math.h"
#include "ops/core/step.h"

namespace uncanny::ops {
namespace {

using Signal = Fourier::Signal;

/// A pass over a prime factor p costs p operations for each value.
bool has_large_prime_factor(int64_t length) {
  constexpr int64_t kLargestRadix = 512;
  for (int64_t factor = 2; factor <= kLargestRadix && length > 1; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length > 1;
}

/// The kernel holds a whole vector of rows, even where there is only one.
bool suits_kernel(const Tensor& rows, int64_t length) {
  const int64_t count = rows.shape.slice(0, -1).product();
  return real_of(rows.dtype) == DType::Float32 && length <= (count >= 4 ? 1 << 20 : 1 << 15);
}

Tensor by_kernel(const Tensor& given, const Fourier& transform) {
  const bool takes_reals = transform.signal == Signal::FromReal;
  const Tensor rows = dense(given, takes_reals ? DType::Float32 : DType::Complex64);
  const Tensor result =
      empty(rows.shape.with(-1, transform.outputs()),
            transform.signal == Signal::ToReal ? DType::Float32 : DType::Complex64);
  step({rows}, {result}, [=, plan = fourier_plan(transform.plan_length())](const Frame& frame) {
    kernels::transform_rows(transform, *plan, rows.shape.slice(0, -1).product(),
                            static_cast<const float*>(frame.in(rows)),
                            static_cast<float*>(frame.out(result)));
  });
  return result;
}

/// This and the next take dense complex rows, and go forward.
Tensor by_eigen(const Tensor& rows) {
  const int64_t length = rows.shape[-1];
  if (length == 1) return rows;
  const Tensor spectra = empty(rows.shape, rows.dtype);
  step({rows}, {spectra}, [=](const Frame& frame) {
    visit_floating(real_of(rows.dtype), [&]<class T>(T) {
      parallel_for(rows.numel() / length, grain_for(length), [&](int64_t first, int64_t last) {
        Eigen::FFT<T> fft;
        for (int64_t i = first * length; i < last * length; i += length) {
          fft.fwd(frame.out<std::complex<T>>(spectra) + i, frame.in<std::complex<T>>(rows) + i,
                  length);
        }
      });
    });
  });
  return spectra;
}

/// Bluestein's method: a convolution with a chirp, by transforms whose length is a power of two.
Tensor by_chirps(const Tensor& rows) {
  const int64_t length = rows.shape[-1];
  const Tensor chirp = empty({length}, DType::Complex128);
  step({}, {chirp}, [=](const Frame& frame) {
    auto* values = frame.out<std::complex<double>>(chirp);
    for (int64_t k = 0, square = 0; k < length; square = (square + 2 * k++ + 1) % (2 * length)) {
      values[k] = std::polar(
          1.0, -std::numbers::pi * static_cast<double>(square) / static_cast<double>(length));
    }
  });
  const auto padded = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(2 * length - 1)));
  const Fourier forward{.length = padded};
  const Tensor filter = zeros({padded}, DType::Complex128);
  assign(filter.narrow(0, 0, length), conj(chirp));
  assign(filter.flip(0).narrow(0, 0, length - 1), conj(chirp.narrow(0, 1, length - 1)));
  const Tensor signal = pad(eval(rows * chirp, rows.dtype), {0}, {padded - length});
  const Tensor product = eval(
      fourier_transform(signal, forward) * fourier_transform(filter, forward) / padded, rows.dtype);
  const Tensor convolved = fourier_transform(product, {.is_inverse = true, .length = padded});
  return eval(convolved.narrow(-1, 0, length) * chirp, rows.dtype);
}

}  // namespace

Tensor fourier_transform(const Tensor& rows, const Fourier& transform) {
  const int64_t length = transform.length;
  require_shape(rows, rows.shape.with(-1, transform.inputs()));
  const bool is_awkward = has_large_prime_factor(length);
  if (!is_awkward && suits_kernel(rows, length)) return by_kernel(rows, transform);

  // An inverse transform is a forward one between conjugations.
  const DType dtype = complex_of(rows.dtype);
  const auto turned = [&](const Tensor& x) {
    return transform.is_inverse ? eval(conj(x), dtype) : dense(x, dtype);
  };
  Tensor whole = turned(rows);
  if (transform.signal == Signal::ToReal) {
    whole = cat({whole, eval(conj(whole.narrow(-1, 1, (length - 1) / 2).flip(-1)))}, -1);
  }
  const Tensor spectra = is_awkward ? by_chirps(whole) : by_eigen(whole);
  if (transform.signal == Signal::ToReal) return spectra.parts().select(-1, 0);
  return turned(spectra.narrow(-1, 0, transform.outputs()));
}

std::shared_ptr<const kernels::FourierPlan> fourier_plan(int64_t length) {
  thread_local std::shared_ptr<const kernels::FourierPlan> last;
  if (!last || last->length != length) last = std::make_shared<kernels::FourierPlan>(length);
  return last;
}

}  // namespace uncanny::ops
