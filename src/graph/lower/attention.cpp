#include "ops/attention/attention.h"

#include <cmath>
#include <limits>

#include "graph/lower/families.h"
#include "ops/indexing/indexing.h"
#include "ops/matmul/matmul.h"
#include "ops/normalization/softmax.h"
#include "ops/shape/shape.h"

namespace uncanny::graph {
namespace {

constexpr double kHidden = -std::numeric_limits<double>::infinity();

Tensor with_rank_four(Tensor x) {
  while (x.defined() && x.rank() < 4) x = x.unsqueeze(0);
  return x;
}

/// What becomes of a row of scores that has no softmax: all are minus infinity, or one is plus
/// infinity or NaN.
enum class UndefinedRow : uint8_t {
  ZeroIfHidden,  ///< A query that sees no key gets no weights, and the others get NaNs.
  Nan,
  Zero,
};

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

/// The tuned operator's result, or nothing if it does not take these operands.
Tensor try_tuned(const Tensor& query, const Tensor& key, const Tensor& value, const Tensor& bias,
                 double scale, UndefinedRow rule) {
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

Tensor weights_of(const Tensor& scores, UndefinedRow rule) {
  const Tensor weights = softmax(scores, -1);
  if (rule == UndefinedRow::Nan) return weights;
  if (rule == UndefinedRow::Zero) return eval(where(is_nan(weights), 0, weights));
  return eval(where(amax(scores, {-1}, Keep::Axes) == kHidden, 0, weights));
}

/// softmax(scale * query x keys + bias) x value, where the keys come transposed.
void fused_attention(Site& s, UndefinedRow rule) {
  const Tensor query = s.tensor(0);
  const Tensor keys = s.tensor(1);
  const Tensor value = s.tensor(2);
  const Tensor bias = s.optional(3);
  const double scale = s.attributes.real("scale", 1);
  // Products broadcast one head of keys, but unlike the tuned operator they share no groups.
  if (keys.rank() >= 2 && (keys.rank() == 2 || query.rank() < 3 || keys.shape[-3] == 1 ||
                           keys.shape[-3] == query.shape[-3])) {
    const Tensor tuned = try_tuned(query, keys.transpose(), value, bias, scale, rule);
    if (tuned.defined()) return s.set(0, tuned);
  }
  Tensor scores = matmul(query, keys, {.alpha = scale, .dtype = compute_type(query.dtype)});
  if (bias.defined()) scores = eval(scores + bias);
  s.set(0, matmul(eval(weights_of(scores, rule), value.dtype), value));
}

void softmax_attention(Site& s) {
  fused_attention(s, s.attributes.flag("zeroes_nan") ? UndefinedRow::Zero : UndefinedRow::Nan);
}

/// [batch, heads, length, width], from that or from [batch, length, heads * width].
Tensor split_heads(Site& s, int index, std::string_view count) {
  const Tensor x = s.tensor(index);
  require_rank(x, 3, 4);
  if (x.rank() == 4) return x;
  const int64_t heads = checked_length(s.attributes.integer(count), count, 1);
  return x.split_axis(2, {heads, x.shape[2] / heads}).transpose(1, 2);
}

/// Undoes `split_heads` of the first input.
Tensor join_heads(const Site& s, const Tensor& x) {
  if (s.shape(0).size() == 4) return x;
  return x.transpose(1, 2).reshape({x.shape[0], x.shape[2], x.shape[1] * x.shape[3]});
}

/// What the mask, the valid lengths and the windows add to the scores. It may be nothing.
Tensor attention_bias(Site& s, const Tensor& query, int64_t keys) {
  std::optional<Expr> bias;
  const auto hide = [&](const Expr& hidden) { bias = where(hidden, kHidden, bias.value_or(0.0)); };
  if (s.has(3)) {
    const Tensor mask = s.tensor(3);
    const Tensor added =
        mask.dtype == DType::Bool ? eval(where(mask, 0.0, kHidden), query.dtype) : mask;
    bias = added.size(-1) < keys ? pad(added, {0}, {keys - added.size(-1)}, kHidden) : added;
  }
  const Tensor key = iota(keys);
  Expr place = positions(query.shape[2], 2, 4);
  if (s.has(4)) place = place + s.tensor(4).size(2);
  if (s.has(6)) {
    const Tensor valid = along(s.tensor(6), 0, 4);
    place = place + valid - query.shape[2];
    hide(key >= valid);
  }
  const int64_t left = s.attributes.integer("left_window_size", -1);
  const int64_t right =
      s.attributes.flag("is_causal") ? 0 : s.attributes.integer("right_window_size", -1);
  if (left >= 0) hide(place - key > left);
  if (right >= 0) hide(key - place > right);
  return bias ? eval(*bias, query.dtype) : Tensor{};
}

void general_attention(Site& s) {
  const Tensor query = split_heads(s, 0, "q_num_heads");
  Tensor key = split_heads(s, 1, "kv_num_heads");
  Tensor value = split_heads(s, 2, "kv_num_heads");
  if (s.has(4)) key = cat({s.tensor(4), key}, 2);
  if (s.has(5)) value = cat({s.tensor(5), value}, 2);
  s.set(1, key);
  s.set(2, value);
  const Tensor bias = attention_bias(s, query, key.shape[2]);
  const double scale = s.attributes.has("scale")
                           ? s.attributes.real("scale", 1)
                           : 1 / std::sqrt(static_cast<double>(query.shape[3]));
  const double cap = s.attributes.real("softcap", 0);
  if (cap == 0 && !s.wants(3)) {
    const Tensor tuned = try_tuned(query, key, value, bias, scale, UndefinedRow::ZeroIfHidden);
    if (tuned.defined()) return s.set(0, join_heads(s, tuned));
  }

  const int64_t sharing = query.shape[1] / checked_length(key.shape[1], "kv_num_heads", 1);
  const Tensor raw = matmul(query, repeat_interleave(key, sharing, 1).transpose(),
                            {.alpha = scale, .dtype = compute_type(query.dtype)});
  const Tensor capped = cap == 0 ? raw : eval(ops::tanh(raw / cap) * cap);
  const Tensor biased = bias.defined() ? eval(capped + bias) : capped;
  const Tensor weights = weights_of(biased, UndefinedRow::ZeroIfHidden);
  s.set(0, join_heads(
               s, matmul(weights, repeat_interleave(value, sharing, 1), {.dtype = query.dtype})));
  const int64_t stage = s.attributes.integer("qk_matmul_output_mode", 0);
  require(stage >= 0 && stage <= 3, "qk_matmul_output_mode must be 0 to 3, but is {}", stage);
  s.set(3, cast(Tensors{raw, capped, biased, weights}[stage], query.dtype));
}

void rotate(Site& s) {
  const Tensor x = split_heads(s, 0, "num_heads");
  const int64_t given = s.attributes.integer("rotary_embedding_dim", 0);
  const int64_t pairs = (given == 0 ? x.shape[3] : given) / 2;
  const auto table = [&](int index) {
    const Tensor rows = s.has(3) ? index_select(s.tensor(index), 0, s.tensor(3)) : s.tensor(index);
    require_rank(rows, 3);
    return rows.narrow(2, 0, pairs).unsqueeze(1);
  };
  const auto half = [&](const Tensor& of, int64_t which) {
    return s.attributes.flag("interleaved") ? of.narrow(3, which, pairs, 2)
                                            : of.narrow(3, which * pairs, pairs);
  };
  const Tensor cosine = table(1);
  const Tensor sine = table(2);
  const Tensor result = eval(x);
  assign(half(result, 0), half(x, 0) * cosine - half(x, 1) * sine);
  assign(half(result, 1), half(x, 0) * sine + half(x, 1) * cosine);
  s.set(0, join_heads(s, result));
}

constexpr Operator kOperators[] = {
    {"Attention", "Attention", general_attention, kCube},
    {"FlashAttentionScore", "", [](Site& s) { fused_attention(s, UndefinedRow::ZeroIfHidden); },
     kCube},
    {"RotaryPositionEmbedding", "RotaryEmbedding", rotate},
    // Narrowing a mask could turn its large numbers into infinities.
    {"SoftmaxAttention", "", softmax_attention, kCube, 3},
};

}  // namespace

Operators attention_operators() { return kOperators; }

}  // namespace uncanny::graph
