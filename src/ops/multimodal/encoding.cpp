// From images and sound to tokens and spectra.

#include "base/choices.h"
#include "kernels/multimodal/patches.h"
#include "ops/aclnn/entry.h"
#include "ops/matmul/weight_cache.h"
#include "ops/spectral/stft.h"

namespace uncanny::ops {
namespace {

std::optional<kernels::SignalPadding> centring_of(int64_t pad_mode) {
  using enum kernels::SignalPadding;
  return from_code<std::optional<kernels::SignalPadding>>("padMode", pad_mode,
                                                          {{-1, "uncentred", std::nullopt},
                                                           {0, "zeros", Zeros},
                                                           {1, "reflect", Reflect},
                                                           {2, "replicate", Replicate},
                                                           {3, "circular", Circular}});
}

}  // namespace

ACLNN(FusedPatchEmbedding, (In, x), (In, weight), (MaybeIn, biasOptional),
      (MaybeIn, posEmbedOptional), (MaybeIn, normWeightOptional), (MaybeIn, normBiasOptional),
      (double, eps), (Out, out)) {
  require_dtype(x, {DType::Float32, DType::Float16, DType::BFloat16});
  require_rank(x, 4);
  require_rank(weight, 4);
  require_shape(weight, weight.shape.with(1, x.shape[1]));
  require(weight.numel() > 0, "weight must not be empty, but has shape {}", weight.shape);
  require(normWeightOptional.defined() || !normBiasOptional.defined(),
          "normBiasOptional needs normWeightOptional");
  const kernels::PatchEmbedding shape{x.dtype,         x.shape[0],      x.shape[1],
                                      x.shape[2],      x.shape[3],      weight.shape[2],
                                      weight.shape[3], weight.shape[0], eps};
  const auto per_feature = [&](const Tensor& values) {
    require_shape(values, {shape.features});
    return dense(values, DType::Float32);
  };
  require_shape(posEmbedOptional, {shape.patches(), shape.features});
  const Tensor images = dense(x);
  const Tensor weights = dense(weight, x.dtype);
  const Tensor bias = per_feature(biasOptional);
  const Tensor norm_weight = per_feature(normWeightOptional);
  const Tensor norm_bias = per_feature(normBiasOptional);
  const Tensor positions = dense(posEmbedOptional, x.dtype);
  const Tensor tokens = empty({shape.batch, shape.patches(), shape.features}, x.dtype);
  const CachedWeights cache(weights.reshape({shape.features, -1}).transpose(),
                            CachedWeights::Use::Product,
                            kernels::packed_gemm_right_size(kernels::patch_product(shape)));
  step({images, weights, bias, norm_weight, norm_bias, positions}, {tokens}, [=](const Frame& f) {
    kernels::PatchEmbedding embedding = shape;
    embedding.images = f.in(images);
    embedding.weights = f.in(weights);
    const auto packed = cache.find(
        f, [&](float* copy) { kernels::pack_gemm_right(kernels::patch_product(embedding), copy); });
    embedding.packed_weights = packed.get();
    embedding.bias = f.in<float>(bias);
    embedding.norm_weight = f.in<float>(norm_weight);
    embedding.norm_bias = f.in<float>(norm_bias);
    embedding.positions = f.in(positions);
    kernels::embed_patches(embedding, f.out(tokens));
  });
  store(out, tokens);
}

ACLNN(FusedStft, (In, signal), (MaybeIn, windowOptional), (MaybeIn, melFiltersOptional),
      (int64_t, nFft), (int64_t, hopLength), (int64_t, winLength), (int64_t, padMode),
      (bool, normalized), (bool, onesided), (Out, out)) {
  const StftOptions options{nFft, hopLength, winLength, normalized, onesided, centring_of(padMode)};
  if (melFiltersOptional.defined()) {
    return store(out, log_mel(signal, windowOptional, melFiltersOptional, options));
  }
  const Tensor spectra = stft(signal, windowOptional, options);
  store(out, is_complex(out.dtype) ? spectra : spectra.parts());
}

}  // namespace uncanny::ops
