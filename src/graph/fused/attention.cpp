#include "graph/fused/attention.h"

#include "ops/attention/attention.h"
#include "ops/matmul/matmul.h"
#include "ops/normalization/softmax.h"
#include "ops/schema/declare.h"
#include "ops/shape/shape.h"

namespace uncanny::graph {

using namespace ops;

namespace {

Tensor with_rank_four(Tensor x) {
  while (x.defined() && x.rank() < 4) x = x.unsqueeze(0);
  return x;
}

/// Brings the rows of the tuned operator, which has the rule ZeroIfHidden, to another.
void settle_undefined_rows(const Attended& attended, const Tensor& value, UndefinedRow rule) {
  if (rule == UndefinedRow::ZeroIfHidden) return;
  const Tensor& output = attended.output;
  const Tensor is_defined = eval(attended.sums.reshape(output.shape.with(3, 1)) > 0);
  Expr others = std::numeric_limits<double>::quiet_NaN();
  if (rule == UndefinedRow::Zero) {
    // Weights of zero still make NaNs of values that are not finite.
    others =
        repeat_interleave(sum(value * 0, {2}, Keep::Axes), output.shape[1] / value.shape[1], 1);
  }
  assign(output, where(is_defined, output, others));
}

}  // namespace

Tensor try_tuned_attention(const Tensor& query, const Tensor& key, const Tensor& value,
                           const Tensor& bias, double scale, UndefinedRow rule) {
  const bool fits =
      query.rank() >= 2 && query.rank() <= 4 && key.rank() == query.rank() &&
      bias.rank() <= query.rank() && key.shape.slice(0, -1) == value.shape.slice(0, -1) &&
      key.dtype == query.dtype && value.dtype == query.dtype && widens_to_float(query.dtype) &&
      query.numel() > 0 && value.numel() > 0 && (!bias.defined() || widens_to_float(bias.dtype));
  if (!fits) return {};
  const Tensor q = with_rank_four(query);
  const Tensor k = with_rank_four(key);
  const Dims scores = q.shape.with(3, k.shape[2]);
  if (q.shape[0] != k.shape[0] || q.shape[1] % k.shape[1] != 0 ||
      broadcast_shapes(scores, bias.shape) != scores) {
    return {};
  }
  // The next node nearly always joins the heads again, which in this order is a view.
  AttentionOptions options{.scale = scale, .memory_order = {0, 2, 1, 3}};
  if (bias.defined()) options.bias = with_rank_four(bias).expand(scores);
  const Attended attended = attention(q, k, with_rank_four(value), options);
  settle_undefined_rows(attended, with_rank_four(value), rule);
  return attended.output.reshape(query.shape.with(-1, value.shape[-1]));
}

Tensor attention_weights(const Tensor& scores, UndefinedRow rule) {
  const Tensor weights = softmax(scores, -1);
  if (rule == UndefinedRow::Nan) return weights;
  if (rule == UndefinedRow::Zero) return eval(where(is_nan(weights), 0, weights));
  return eval(where(amax(scores, {-1}, Keep::Axes) == kHiddenScore, 0, weights));
}

/// softmax(scale * query x keys + mask) x value, where the keys come transposed. Narrowing a mask
/// could turn its large numbers into infinities.
OP_TYPE(SoftmaxAttention, (In, query), (In, keys), (In, value), (Maybe<In>, mask), (Out, y),
        (Real, scale, 1), (Choice, undefined_rows, "nan zero zero_if_hidden"), (Cube),
        (ExactFrom, mask), (Like, Matmul, "self mat2")) {
  const UndefinedRow rule = undefined_rows == "nan"    ? UndefinedRow::Nan
                            : undefined_rows == "zero" ? UndefinedRow::Zero
                                                       : UndefinedRow::ZeroIfHidden;
  // Products broadcast one head of keys, but unlike the tuned operator they share no groups.
  if (keys.rank() >= 2 && (keys.rank() == 2 || query.rank() < 3 || keys.shape[-3] == 1 ||
                           keys.shape[-3] == query.shape[-3])) {
    const Tensor tuned = try_tuned_attention(query, keys.transpose(), value, mask, scale, rule);
    if (tuned.defined()) return tuned;
  }
  Tensor scores = matmul(query, keys, {.alpha = scale, .dtype = compute_type(query.dtype)});
  if (mask.defined()) scores = eval(scores + mask);
  return matmul(eval(attention_weights(scores, rule), value.dtype), value);
}

}  // namespace uncanny::graph
