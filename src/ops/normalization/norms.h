// Layer, RMS, group and batch normalisation. Any weight or bias may be left out.
#pragma once

#include "ops/core/tensor.h"

namespace uncanny::ops {

/// `output` is contiguous and of the input's type; the statistics are of its compute type.
struct Normalized {
  Tensor output;
  Tensor mean;      ///< Left out by RMS norm.
  Tensor rstd;      ///< 1 / sqrt(variance + epsilon).
  Tensor variance;  ///< Biased. Only group norm and batch norm give it.
};

struct NormGradients {
  Tensor input;
  Tensor weight;
  Tensor bias;
};

/// Normalise over the last `axes` axes, to which weight and bias are broadcast. The statistics keep
/// those axes, with length one.
Normalized layer_norm(const Tensor& x, int64_t axes, const Tensor& weight, const Tensor& bias,
                      double epsilon);
Normalized rms_norm(const Tensor& x, int64_t axes, const Tensor& weight, double epsilon);

struct GatedNorm {
  Tensor residual;  ///< x + gate * branch.
  Tensor output;    ///< layer_norm(residual) * (1 + scale) + shift, over the last axis.
};

/// A diffusion transformer's step from one sublayer to the next. All five broadcast. It is one pass
/// if x and branch are alike, and the others are constant along the axis before the last.
GatedNorm gated_layer_norm(const Tensor& x, const Tensor& branch, const Tensor& gate,
                           const Tensor& scale, const Tensor& shift, double epsilon);

/// With `mean` left out, this is the gradient of RMS norm.
NormGradients layer_norm_backward(const Tensor& grad, const Tensor& x, int64_t axes,
                                  const Tensor& weight, const Tensor& mean, const Tensor& rstd);

/// x is [batch, channels, ...], and the statistics are [batch, groups]. Instance norm has as many
/// groups as channels.
Normalized group_norm(const Tensor& x, int64_t groups, const Tensor& weight, const Tensor& bias,
                      double epsilon);
NormGradients group_norm_backward(const Tensor& grad, const Tensor& x, int64_t groups,
                                  const Tensor& weight, const Tensor& mean, const Tensor& rstd);

/// For inference: normalises x, [batch, channels, ...], by the given statistics.
Normalized batch_norm(const Tensor& x, const Tensor& weight, const Tensor& bias, const Tensor& mean,
                      const Tensor& variance, double epsilon);

/// Normalises by the batch's own statistics, and moves the running ones, if given, towards them.
Normalized batch_norm_training(const Tensor& x, const Tensor& weight, const Tensor& bias,
                               const Tensor& running_mean, const Tensor& running_variance,
                               double momentum, double epsilon);

/// `training` says whether the statistics depended on x.
NormGradients batch_norm_backward(const Tensor& grad, const Tensor& x, const Tensor& weight,
                                  const Tensor& mean, const Tensor& rstd, bool training);

}  // namespace uncanny::ops
