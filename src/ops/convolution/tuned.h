// The step that runs a tuned forward convolution, in either layout.
#pragma once

#include "kernels/convolution/convolution.h"
#include "ops/matmul/epilogue.h"
#include "ops/matmul/weight_cache.h"

namespace uncanny::ops {

/// `weights` is dense. Its view must tell apart any two shapes that rearrange it differently.
inline void add_tuned_convolution(const kernels::Convolution& shape, const Tensor& source,
                                  const Tensor& weights, const FinishedResult& result) {
  const CachedWeights cached(weights, CachedWeights::Use::Convolution,
                             kernels::prepared_weights_size(shape));
  step({source, weights, result.bias, result.residual}, {result.tensor}, [=](const Frame& frame) {
    const auto prepared = cached.find(
        frame, [&](float* copy) { kernels::prepare_weights(shape, frame.in(weights), copy); });
    kernels::convolve(shape, frame.in(source), frame.in(weights), result.destination(frame),
                      prepared.get());
  });
}

}  // namespace uncanny::ops
