// ONNX's normalisations. Statistics are in float32 or wider, whatever stash_type asks for.

#include "ops/normalization/norms.h"
#include "ops/reduction/reduction.h"
#include "ops/schema/declare.h"

namespace uncanny::graph {

using namespace ops;

/// The forms that BNInfer lacks. Unless it is `spatial`, each position has statistics of its own.
OP_TYPE(OnnxBatchNormalization, (In, x), (In, scale), (In, bias), (In, input_mean), (In, input_var),
        (Out, y), (Out, running_mean), (Out, running_var), (Real, epsilon, 1e-5),
        (Real, momentum, 0.9), (Flag, training_mode, false), (Flag, spatial, true),
        (ExactFrom, scale), (Like, BatchNorm, "input")) {
  require_rank(x, 2, Dims::kCapacity);
  const Tensor rows = spatial ? x : x.reshape({x.shape[0], x.shape.slice(1).product()});
  const auto normalised = [&](const Tensor& centre, const Tensor& variance) {
    return batch_norm(rows, scale.flatten(), bias.flatten(), centre.flatten(), variance.flatten(),
                      epsilon)
        .output.reshape(x.shape);
  };
  if (!training_mode) return normalised(input_mean, input_var);
  const Moments batch = moments(rows, join({0}, axis_range(2, rows.rank())), 0);
  const Tensor variance = eval(batch.variance);
  const auto moved = [&](const Tensor& running, const Tensor& towards) {
    return cast(running * momentum + towards * (1 - momentum), running.dtype);
  };
  return {normalised(batch.mean, variance), moved(input_mean, batch.mean),
          moved(input_var, variance)};
}

OP_TYPE(OnnxGroupNormalization, (In, x), (In, scale), (In, bias), (Out, y), (Int, num_groups),
        (Real, epsilon, 1e-5), (Ignored<Int>, stash_type, 1), (ExactFrom, scale),
        (Like, GroupNorm)) {
  require_rank(x, 2, Dims::kCapacity);
  const int64_t groups = checked_length(num_groups, "num_groups", 1);
  // Opset 18 had one scale and one shift for each group.
  const auto per_channel = [&](const Tensor& values) {
    if (values.numel() != groups) return values;
    return values.reshape({groups, 1}).expand({groups, x.shape[1] / groups}).flatten();
  };
  return group_norm(x, groups, per_channel(scale), per_channel(bias), epsilon).output;
}

OP_TYPE(OnnxInstanceNormalization, (In, x), (In, scale), (In, bias), (Out, y),
        (Real, epsilon, 1e-5), (ExactFrom, scale), (Like, GroupNorm)) {
  require_rank(x, 2, Dims::kCapacity);
  const int64_t channels = checked_length(x.shape[1], "the number of channels", 1);
  return group_norm(x, channels, scale, bias, epsilon).output;
}

OP_TYPE(OnnxRMSNormalization, (In, x), (In, scale), (Out, y), (Int, axis, -1),
        (Real, epsilon, 1e-5), (Ignored<Int>, stash_type, 1), (ExactFrom, scale),
        (Like, RmsNorm, "x")) {
  const Dims row = x.shape.slice(existing_axis(axis, x.shape));
  // The kernel takes a scale only if it is the same for every row.
  if (broadcast_shapes(scale.shape, row) == row)
    return rms_norm(x, row.size(), scale, epsilon).output;
  return cast(rms_norm(x, row.size(), {}, epsilon).output * scale, x.dtype);
}

OP_TYPE(OnnxLpNormalization, (In, x), (Out, y), (Int, axis, -1), (Int, p, 2)) {
  const Tensor norm =
      eval(vector_norm(x, static_cast<double>(p), {existing_axis(axis, x.shape)}, Keep::Axes));
  return cast(where(norm == 0, 0, x / norm), x.dtype);
}

OP_TYPE(OnnxMeanVarianceNormalization, (In, x), (Out, y), (DimList, axes, {0, 2, 3}),
        (Real, epsilon, 1e-9)) {
  const Moments found = moments(x, axes_or_all(axes, x), 0, Keep::Axes);
  return cast((x - found.mean) / eval(found.deviation + epsilon), x.dtype);
}

OP_TYPE(OnnxLRN, (In, x), (Out, y), (Int, size), (Real, alpha, 1e-4), (Real, beta, 0.75),
        (Real, bias, 1)) {
  require_rank(x, 2, Dims::kCapacity);
  checked_length(size, "size", 1);
  const Dims none = Dims::filled(x.rank(), 0);
  const Tensor padded = pad(x, none.with(1, (size - 1) / 2), none.with(1, size / 2));
  const Expr energy = mean(square(padded.unfold(1, size, 1)), {-1});
  return cast(x / pow(energy * alpha + bias, beta), x.dtype);
}

}  // namespace uncanny::graph
