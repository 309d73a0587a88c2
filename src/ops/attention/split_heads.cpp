// The step between the projection and the scores in the fast path of nn.MultiheadAttention.

#include <cmath>

#include "ops/aclnn/entry.h"

namespace uncanny::ops {

/// Adds the bias to a [batch, tokens, 3 * width] projection, splits it into three tensors of
/// [batch, heads, tokens, width / heads], and scales the queries.
ACLNN(TransformBiasRescaleQkv, (In, qkv), (In, qkvBias), (int64_t, numHeads), (Out, qOut),
      (Out, kOut), (Out, vOut)) {
  require_floating(qkv);
  require_rank(qkv, 3);
  require_shape(qkvBias, {qkv.shape[2]});
  require(numHeads > 0 && qkv.shape[2] % 3 == 0 && qkv.shape[2] / 3 % numHeads == 0,
          "numHeads must divide a third of qkv's last axis, {}, but is {}", qkv.shape[2], numHeads);
  const int64_t head_width = qkv.shape[2] / 3 / numHeads;
  const Tensor parts = qkv.reshape({qkv.shape[0], qkv.shape[1], 3, numHeads, head_width});
  const Tensor biases = qkvBias.reshape({3, numHeads, 1, head_width});
  const auto biased = [&](int64_t part) {
    return parts.select(2, part).permute({0, 2, 1, 3}) + biases.select(0, part);
  };
  store(qOut, biased(0) / std::sqrt(static_cast<double>(head_width)));
  store(kOut, biased(1));
  store(vOut, biased(2));
}

}  // namespace uncanny::ops
