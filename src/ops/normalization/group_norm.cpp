// Group and instance normalisation.

#include "ops/aclnn/entry.h"
#include "ops/elementwise/activations.h"
#include "ops/normalization/passes.h"

namespace uncanny::ops {
namespace {

/// x as [1, batch, groups, channels of a group, length].
Tensor by_group(const Tensor& x, int64_t groups) {
  require_floating(x);
  require_rank(x, 2, Dims::kCapacity);
  require(groups > 0 && x.size(1) % groups == 0,
          "group must be positive and divide the {} channels of {}, but is {}", x.size(1),
          name_of(x), groups);
  return x.reshape({1, x.size(0), groups, x.size(1) / groups, x.shape.slice(2).product()});
}

ChannelMoments group_moments(const Tensor& grouped) {
  const Dims& shape = grouped.shape;
  return channel_moments(grouped.reshape({1, shape[1], shape[2], shape[3] * shape[4]}));
}

Normalized normalize_groups(const Tensor& grouped, const ChannelMoments& moments,
                            const Tensor& weight, const Tensor& bias, double epsilon) {
  const Dims channels = grouped.shape.slice(2, 4);
  const Tensor rstd = eval(rsqrt(moments.variance + epsilon));
  return {map_channels(grouped, moments.mean.unsqueeze(-1),
                       rstd.unsqueeze(-1) * values_or(weight, channels, 1),
                       values_or(bias, channels, 0)),
          moments.mean, rstd, moments.variance};
}

/// Refuses x unless the sizes that come with it describe it.
void require_sizes(const Tensor& x, int64_t batch, int64_t channels, int64_t length) {
  require_rank(x, 2, Dims::kCapacity);
  const Dims actual{x.size(0), x.size(1), x.shape.slice(2).product()};
  const Dims described{batch, channels, length};
  require(x.numel() == 0 || actual == described, "N, C and HxW are {}, but {} has shape {}",
          described, name_of(x), x.shape);
}

void require_channels_first(const std::string& data_format) {
  require(data_format.empty() || data_format == "NCHW", "dataFormat must be NCHW, but is '{}'",
          data_format);
}

}  // namespace

Normalized group_norm(const Tensor& x, int64_t groups, const Tensor& weight, const Tensor& bias,
                      double epsilon) {
  const Tensor grouped = by_group(x, groups);
  Normalized result = normalize_groups(grouped, group_moments(grouped), weight, bias, epsilon);
  result.output = result.output.reshape(x.shape);
  return result;
}

NormGradients group_norm_backward(const Tensor& grad, const Tensor& x, int64_t groups,
                                  const Tensor& weight, const Tensor& mean, const Tensor& rstd) {
  const Tensor grouped = by_group(x, groups);
  require_shape(grad, x.shape);
  const Tensor dy = by_group(grad, groups);
  const Dims statistics{x.size(0), groups, 1};
  const Tensor centre = values_shaped(mean, statistics);
  const Tensor spread = dense(values_shaped(rstd, statistics), compute_type(x.dtype));
  const Expr scale = values_or(weight, grouped.shape.slice(2, 4), 1);
  const GradientSums sums = channel_gradient_sums(dy, grouped, centre);
  const auto average = [&](const Tensor& per_channel) {
    return sum(per_channel * scale, {2}, Keep::Axes) / grouped.shape.slice(3).product();
  };
  const Tensor dx = normalized_input_gradient(dy, grouped, scale, centre, spread,
                                              average(sums.plain), average(sums.centred));
  const Expr weight_terms = x.numel() == 0 ? sums.centred : sums.centred * spread;
  return {dx.reshape(x.shape), sum(weight_terms, {0}).flatten(), sum(sums.plain, {0}).flatten()};
}

ACLNN(GroupNorm, (In, self), (MaybeIn, gamma), (MaybeIn, beta), (int64_t, N), (int64_t, C),
      (int64_t, HxW), (int64_t, group), (double, eps), (Out, out), (MaybeOut, meanOut),
      (MaybeOut, rstdOut)) {
  require_sizes(self, N, C, HxW);
  const Normalized result = group_norm(self, group, gamma, beta, eps);
  store(out, result.output);
  store(meanOut, result.mean);
  store(rstdOut, result.rstd);
}

ACLNN(GroupNormBackward, (In, gradOut), (In, input), (In, mean), (In, rstd), (MaybeIn, gamma),
      (int64_t, N), (int64_t, C), (int64_t, HxW), (int64_t, group), (BoolList, outputMask),
      (MaybeOut, gradInput), (MaybeOut, gradGammaOut), (MaybeOut, gradBetaOut)) {
  require_sizes(input, N, C, HxW);
  store_masked({gradInput, gradGammaOut, gradBetaOut},
               group_norm_backward(gradOut, input, group, gamma, mean, rstd), outputMask);
}

ACLNN(GroupNormSilu, (In, self), (MaybeIn, gamma), (MaybeIn, beta), (int64_t, group), (double, eps),
      (Out, out), (MaybeOut, meanOut), (MaybeOut, rstdOut)) {
  const Normalized result = group_norm(self, group, gamma, beta, eps);
  store(out, silu(result.output));
  store(meanOut, result.mean);
  store(rstdOut, result.rstd);
}

ACLNN(GroupNormSwish, (In, x), (In, gamma), (In, beta), (int64_t, numGroups), (Text, dataFormat),
      (double, eps), (bool, activateSwish), (double, swishScale), (Out, yOut), (MaybeOut, meanOut),
      (MaybeOut, rstdOut)) {
  require_channels_first(dataFormat);
  const Normalized result = group_norm(x, numGroups, gamma, beta, eps);
  store(yOut, activateSwish ? swish(result.output, swishScale) : result.output);
  store(meanOut, result.mean);
  store(rstdOut, result.rstd);
}

ACLNN(GroupNormSwishGrad, (In, dy), (In, mean), (In, rstd), (In, x), (In, gamma), (In, beta),
      (int64_t, numGroups), (Text, dataFormat), (double, swishScale), (bool, dgammaIsRequire),
      (bool, dbetaIsRequire), (Out, dxOut), (MaybeOut, dgammaOut), (MaybeOut, dbetaOut)) {
  require_channels_first(dataFormat);
  const Tensor grouped = widened(by_group(x, numGroups));
  require_shape(dy, x.shape);
  const Dims statistics{x.size(0), numGroups, 1};
  const Dims channels = grouped.shape.slice(2, 4);
  const Tensor normalized =
      map_channels(grouped, values_shaped(mean, statistics),
                   values_shaped(rstd, statistics) * values_shaped(gamma, channels),
                   values_shaped(beta, channels));
  const Tensor grad = eval(dy * swish_slope(normalized.reshape(x.shape), swishScale));
  store_masked({dxOut, dgammaOut, dbetaOut},
               group_norm_backward(grad, grouped.reshape(x.shape), numGroups, gamma, mean, rstd),
               {true, dgammaIsRequire, dbetaIsRequire});
}

ACLNN(InstanceNorm, (In, x), (In, gamma), (In, beta), (Text, dataFormat), (double, eps), (Out, y),
      (MaybeOut, mean), (MaybeOut, variance)) {
  require(dataFormat == "NCHW" || dataFormat == "NHWC",
          "dataFormat must be NCHW or NHWC, but is '{}'", dataFormat);
  require_rank(x, 4);
  const int64_t channel_axis = dataFormat == "NCHW" ? 1 : 3;
  const Tensor images = x.move_axis(channel_axis, 1);
  const Tensor grouped = by_group(images, images.size(1));
  const ChannelMoments moments = group_moments(grouped);
  const Tensor normalized = normalize_groups(grouped, moments, gamma, beta, eps).output;
  store(y, normalized.reshape(images.shape).move_axis(1, channel_axis));
  store(mean, moments.mean);
  store(variance, moments.variance);
}

}  // namespace uncanny::ops
