// The other types that work by channel: biases, local response normalisation, and the normalisation
// of a speech model's features.

#include <algorithm>

#include "ops/indexing/indexing.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

constexpr const char* kFormats = "NHWC NCHW NDHWC NCDHW";

int64_t channel_axis(const Expr& x, std::string_view data_format) {
  require(x.shape().size() >= 2, "x must have at least 2 dimensions, but has shape {}", x.shape());
  return data_format.starts_with("NC") ? 1 : x.shape().size() - 1;
}

/// The sum over each channel and `radius` neighbours on either side.
Tensor neighbourhood_sum(const Expr& values, int64_t radius) {
  const Tensor channels_last = eval(values, compute_type(values.dtype())).move_axis(1, -1);
  // Further neighbours would only be padding.
  radius = std::min(checked_length(radius, "depth_radius"), channels_last.size(-1));
  const Tensor padded = pad(channels_last, {radius}, {radius});
  return sum(padded.unfold(-1, 2 * radius + 1, 1), {-1}).move_axis(-1, 1);
}

Tensor response_base(const Tensor& x, int64_t radius, double bias, double alpha) {
  require_floating(x);
  require_rank(x, 2, Dims::kCapacity - 1);
  return eval(bias + alpha * neighbourhood_sum(square(x), radius));
}

}  // namespace

OP_TYPE(BiasAdd, (Lazy, x), (In, bias), (Out, y), (Choice, data_format, kFormats)) {
  const int64_t axis = channel_axis(x, data_format);
  require_shape(bias, {x.shape()[axis]});
  return cast(x + along(bias, axis, x.shape().size()), x.dtype());
}

OP_TYPE(BiasAddGrad, (Lazy, x), (Out, y), (Choice, data_format, kFormats)) {
  Dims others = all_axes(x);
  others.erase(channel_axis(x, data_format));
  return cast(sum(x, others), x.dtype());
}

OP_TYPE(LRN, (In, x), (Out, y), (Int, depth_radius, 5), (Real, bias, 1), (Real, alpha, 1),
        (Real, beta, 0.5), (Fixed<Text>, norm_region, "ACROSS_CHANNELS")) {
  return cast(x * pow(response_base(x, depth_radius, bias, alpha), -beta), x.dtype);
}

OP_TYPE(LRNGrad, (In, grads), (In, x), (In, y), (Out, z), (Int, depth_radius, 5), (Real, bias, 1),
        (Real, alpha, 1), (Real, beta, 0.5)) {
  require_shape(grads, x.shape);
  require_shape(y, x.shape);
  const Tensor base = response_base(x, depth_radius, bias, alpha);
  const Tensor through_base = neighbourhood_sum(grads * y / base, depth_radius);
  return cast(grads * pow(base, -beta) - 2 * alpha * beta * x * through_base, x.dtype);
}

/// input_x is [batch, features, time]. Only the first seq_len steps count for the statistics, and
/// epsilon is added to the unbiased deviation.
OP_TYPE(NormalizeBatch, (In, input_x), (In, seq_len), (Out, output_y),
        (Choice, normalize_type, "per_feature all_features"), (Real, epsilon, 1e-5)) {
  require_floating(input_x);
  require_rank(input_x, 3);
  require_integer(seq_len);
  require_shape(seq_len, {input_x.shape[0]});
  const bool is_per_feature = normalize_type == "per_feature";
  const Dims axes = is_per_feature ? Dims{2} : Dims{1, 2};
  const Tensor lengths = checked_integers(seq_len, 0, input_x.shape[2], "seq_len")
                             .split_axis(0, {seq_len.numel(), 1, 1});
  const Expr counts = lengths * (is_per_feature ? 1 : input_x.shape[1]);
  const auto total = [&](const Expr& values) {
    return sum(where(iota(input_x.shape[2]) < lengths, values, 0), axes, Keep::Axes);
  };
  const Expr centred = input_x - eval(total(input_x) / counts);
  const Tensor deviation = eval(sqrt(total(square(centred)) / (counts - 1)));
  return cast(centred / (deviation + epsilon), input_x.dtype);
}

}  // namespace uncanny::ops
