// The short-time Fourier transform.

#include "ops/spectral/stft.h"

#include <cmath>
#include <complex>

#include "ops/aclnn/entry.h"
#include "ops/spectral/fourier.h"

namespace uncanny::ops {
namespace {

/// Each thread holds a vector of frames.
constexpr int64_t kLongestFrame = 1 << 22;

/// Checks the arguments that every form shares.
kernels::Frames frames_of(const Tensor& signal, const StftOptions& options) {
  using enum kernels::SignalPadding;
  require_rank(signal, 1, 2);
  const int64_t samples = signal.shape[-1];
  const int64_t padding = options.centring ? options.fft_length / 2 : 0;
  const kernels::SignalPadding kind = options.centring.value_or(Zeros);
  require(options.fft_length > 0 && options.fft_length - 2 * padding <= samples,
          "nFft must be in [1, {}], but is {}", samples, options.fft_length);
  require(options.fft_length <= kLongestFrame, "nFft must be at most {}, but is {}", kLongestFrame,
          options.fft_length);
  require(options.hop_length > 0, "hopLength must be positive, but is {}", options.hop_length);
  const int64_t least = kind == Reflect ? padding + 1 : kind == Circular ? padding : 1;
  require(samples >= least, "{} needs at least {} samples to be padded by {}, but has {}",
          name_of(signal), least, padding, samples);
  const int64_t count = (samples + 2 * padding - options.fft_length) / options.hop_length + 1;
  const int64_t hop = count > 1 ? options.hop_length : 1;
  return {signal.dtype, signal.shape.slice(0, -1).product(), samples, count, hop, padding, kind};
}

Tensor real_stft(const Tensor& signal, const Tensor& window, const kernels::Frames& frames,
                 int64_t kept) {
  const auto plan = fourier_plan(window.numel());
  const Tensor spectra =
      empty(join(signal.shape.slice(0, -1), {kept, frames.count}), DType::Complex64);
  step({signal, window}, {spectra}, [=](const Frame& frame) {
    kernels::stft(*plan, frames, frame.in(signal), frame.in<float>(window), kept,
                  frame.out<std::complex<float>>(spectra));
  });
  return spectra;
}

/// The window centred in `fft_length` zeros, in `dtype`, with the normalisation folded in. One
/// that is left out is rectangular.
Tensor padded_window(const Tensor& window, const StftOptions& options, DType dtype) {
  const int64_t length = window.defined() ? window.numel() : options.window_length;
  require_rank(window, 1);
  require(length > 0 && length <= options.fft_length,
          "the window must have 1 to nFft = {} values, but has {}", options.fft_length, length);
  const double scale = options.normalized ? 1 / std::sqrt(options.fft_length) : 1;
  const Tensor padded = zeros({options.fft_length}, dtype);
  assign(padded.narrow(0, (options.fft_length - length) / 2, length),
         window.defined() ? retype(window, dtype) * scale : Expr(scale));
  return padded;
}

}  // namespace

Tensor stft(const Tensor& signal, const Tensor& window, const StftOptions& options) {
  if (!is_complex(signal.dtype)) require_floating(signal);
  const kernels::Frames frames = frames_of(signal, options);
  DType dtype = promote(signal.dtype, DType::Float32);
  if (window.defined()) dtype = promote(dtype, window.dtype);
  require(!options.onesided || !is_complex(dtype),
          "onesided must be false if the signal or the window is complex");

  const Tensor weights = padded_window(window, options, dtype);
  const int64_t kept = options.onesided ? options.fft_length / 2 + 1 : options.fft_length;
  if (dtype == DType::Float32) return real_stft(dense(signal), weights, frames, kept);
  require(!options.centring, "frames of {} cannot be centred", dtype);
  const Tensor unfolded = signal.unfold(-1, options.fft_length, options.hop_length);
  const Fourier transform{options.onesided ? Fourier::Signal::FromReal : Fourier::Signal::Complex,
                          false, options.fft_length};
  return fourier_transform(eval(unfolded * weights, dtype), transform).transpose();
}

Tensor log_mel(const Tensor& input, const Tensor& window, const Tensor& filters,
               const StftOptions& options) {
  require_dtype(input, {DType::Float32, DType::Float16, DType::BFloat16});
  require_floating(window);
  require_floating(filters);
  kernels::Frames frames = frames_of(input, options);
  --frames.count;
  require_rank(filters, 2);
  const int64_t bands = filters.shape[1];
  require_shape(filters, {options.fft_length / 2 + 1, bands});

  const auto plan = fourier_plan(options.fft_length);
  const Tensor signal = dense(input);
  const Tensor weights = padded_window(window, options, DType::Float32);
  const Tensor by_band = dense(filters.transpose(), DType::Float32);
  const Tensor features =
      empty(join(signal.shape.slice(0, -1), {bands, frames.count}), signal.dtype);
  step({signal, weights, by_band}, {features}, [=](const Frame& frame) {
    kernels::log_mel(*plan, frames, frame.in(signal), frame.in<float>(weights),
                     frame.in<float>(by_band), bands, frame.out(features));
  });
  return features;
}

// Its name lacks the "nn", so ACLNN cannot declare it.
namespace acl_stft {
namespace {

using namespace parameter;

#define STFT_PARAMETERS                                                                     \
  (In, self), (MaybeIn, windowOptional), (Out, out), (int64_t, nFft), (int64_t, hopLength), \
      (int64_t, winLength), (bool, normalized), (bool, onesided), (bool, returnComplex)

void plan(Call& aclnn_call) {
  UNCANNY_MAP(ACLNN_DECODE, STFT_PARAMETERS)
  const Tensor spectra =
      stft(self, windowOptional, {nFft, hopLength, winLength, normalized, onesided});
  store(out, returnComplex ? spectra : spectra.parts());
}

constexpr ParameterInfo kParameters[] = {UNCANNY_MAP_LIST(ACLNN_DESCRIBE, STFT_PARAMETERS)};
const Entry kEntry("aclStft", __FILE__, kParameters, plan);

}  // namespace

UNCANNY_EXPORT int aclStftGetWorkspaceSize(UNCANNY_MAP_LIST(ACLNN_C_PARAMETER, STFT_PARAMETERS),
                                           uint64_t* workspace_size, void** executor) {
  const RawArgument arguments[] = {UNCANNY_MAP_LIST(ACLNN_ENCODE, STFT_PARAMETERS)};
  return plan_call(kEntry, arguments, workspace_size, executor);
}

UNCANNY_EXPORT int aclStft(void* /*workspace*/, uint64_t /*size*/, void* executor, void* stream) {
  return launch_call(kEntry, executor, stream);
}

}  // namespace acl_stft
}  // namespace uncanny::ops
