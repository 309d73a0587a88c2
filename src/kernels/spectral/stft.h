// The short-time Fourier transform of real signals. Each lane of a vector holds a frame of its own,
// so any length vectorises, and frames go from the signal to the result through the cache alone.
#pragma once

#include <complex>
#include <cstdint>

#include "base/dtype.h"
#include "kernels/spectral/fourier.h"

namespace uncanny::kernels {

enum class SignalPadding : uint8_t { Zeros, Reflect, Replicate, Circular };

/// Dense signals [batch, samples]. Frame t starts at t * hop - padding.
struct Frames {
  DType dtype;
  int64_t batch;
  int64_t samples;
  int64_t count;
  int64_t hop;
  int64_t padding;  ///< Less than `samples` if reflected, and at most that if circular.
  SignalPadding padding_kind;
};

/// `spectra` is [batch, frequencies, frames]. There are length / 2 + 1 frequencies, or `length`.
void stft(const FourierPlan& plan, const Frames& frames, const void* signals, const float* window,
          int64_t frequencies, std::complex<float>* spectra);

/// Whisper's features: (log10(mel) + 4) / 4, where no mel power is less than 1e-10, nor than 1e-8
/// of its signal's largest. `filters` is [bands, length / 2 + 1], and `features` is [batch, bands,
/// frames] in the signals' type.
void log_mel(const FourierPlan& plan, const Frames& frames, const void* signals,
             const float* window, const float* filters, int64_t bands, void* features);

}  // namespace uncanny::kernels
