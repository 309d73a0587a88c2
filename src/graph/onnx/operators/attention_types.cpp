// ONNX's attention, and its rotary embedding.

#include <cmath>

#include "graph/fused/attention.h"
#include "ops/indexing/indexing.h"
#include "ops/matmul/matmul.h"
#include "ops/schema/declare.h"
#include "ops/shape/shape.h"

namespace uncanny::graph {

using namespace ops;

namespace {

/// [batch, heads, length, width], from that or from [batch, length, heads * width].
Tensor split_heads(const Tensor& x, std::optional<int64_t> heads, std::string_view attribute) {
  require_rank(x, 3, 4);
  if (x.rank() == 4) return x;
  require(heads.has_value(), "the attribute {} is missing", attribute);
  const int64_t count = checked_length(*heads, attribute, 1);
  return x.split_axis(2, {count, x.shape[2] / count}).transpose(1, 2);
}

/// Undoes `split_heads` of `original`.
Tensor join_heads(const Tensor& x, const Tensor& original) {
  if (original.rank() == 4) return x;
  return x.transpose(1, 2).reshape({x.shape[0], x.shape[2], x.shape[1] * x.shape[3]});
}

/// Which keys each query sees.
struct Visibility {
  /// What to add to the scores. It may be nothing.
  Tensor bias(const Tensor& query, int64_t keys) const {
    std::optional<Expr> total;
    const auto hide = [&](const Expr& hidden) {
      total = where(hidden, kHiddenScore, total.value_or(0.0));
    };
    if (mask.defined()) {
      const Tensor added =
          mask.dtype == DType::Bool ? eval(where(mask, 0.0, kHiddenScore), query.dtype) : mask;
      total =
          added.size(-1) < keys ? pad(added, {0}, {keys - added.size(-1)}, kHiddenScore) : added;
    }
    const Tensor key = iota(keys);
    Expr place = positions(query.shape[2], 2, 4) + past_length;
    if (valid_lengths.defined()) {
      const Tensor valid = along(valid_lengths, 0, 4);
      place = place + valid - query.shape[2];
      hide(key >= valid);
    }
    if (left >= 0) hide(place - key > left);
    if (right >= 0) hide(key - place > right);
    return total ? eval(*total, query.dtype) : Tensor{};
  }

  Tensor mask;
  Tensor valid_lengths;
  int64_t past_length;
  int64_t left;  ///< How far a query sees back, or negative for no limit.
  int64_t right;
};

/// [batch, length, heads, width] in float32, from [batch, length, heads * width].
Tensor packed_heads(const Tensor& x, const Tensor& query, int64_t heads) {
  require_rank(x, 3);
  require_shape(x, query.shape.with(2, x.shape[2]));
  return dense(x, DType::Float32).split_axis(2, {heads, x.shape[2] / heads});
}

}  // namespace

/// The softmax is in float32 or wider, whatever softmax_precision asks for.
OP_TYPE(OnnxAttention, (In, q), (In, k), (In, v), (Maybe<In>, attn_mask), (Maybe<In>, past_key),
        (Maybe<In>, past_value), (Maybe<In>, nonpad_kv_seqlen), (Out, y), (Out, present_key),
        (Out, present_value), (WantedOut, qk_matmul_output), (Maybe<Int>, q_num_heads),
        (Maybe<Int>, kv_num_heads), (Maybe<Real>, scale), (Real, softcap, 0),
        (Flag, is_causal, false), (Int, left_window_size, -1), (Int, right_window_size, -1),
        (Int, qk_matmul_output_mode, 0), (Ignored<Int>, softmax_precision), (Cube),
        (Like, Matmul, "self")) {
  const Tensor query = split_heads(q, q_num_heads, "q_num_heads");
  Tensor key = split_heads(k, kv_num_heads, "kv_num_heads");
  Tensor value = split_heads(v, kv_num_heads, "kv_num_heads");
  if (past_key.defined()) key = cat({past_key, key}, 2);
  if (past_value.defined()) value = cat({past_value, value}, 2);
  const Visibility visibility{attn_mask, nonpad_kv_seqlen,
                              past_key.defined() ? past_key.size(2) : 0, left_window_size,
                              is_causal ? 0 : right_window_size};
  const Tensor bias = visibility.bias(query, key.shape[2]);
  const double factor = scale.value_or(1 / std::sqrt(static_cast<double>(query.shape[3])));
  if (softcap == 0 && !qk_matmul_output) {
    const Tensor tuned =
        try_tuned_attention(query, key, value, bias, factor, UndefinedRow::ZeroIfHidden);
    if (tuned.defined()) return {join_heads(tuned, q), key, value};
  }

  const int64_t sharing = query.shape[1] / checked_length(key.shape[1], "kv_num_heads", 1);
  const Tensor raw = matmul(query, repeat_interleave(key, sharing, 1).transpose(),
                            {.alpha = factor, .dtype = compute_type(query.dtype)});
  const Tensor capped = softcap == 0 ? raw : eval(tanh(raw / softcap) * softcap);
  const Tensor biased = bias.defined() ? eval(capped + bias) : capped;
  const Tensor weights = attention_weights(biased, UndefinedRow::ZeroIfHidden);
  const Tensor mixed =
      matmul(weights, repeat_interleave(value, sharing, 1), {.dtype = query.dtype});
  require(qk_matmul_output_mode >= 0 && qk_matmul_output_mode <= 3,
          "qk_matmul_output_mode must be 0 to 3, but is {}", qk_matmul_output_mode);
  return {join_heads(mixed, q), key, value,
          cast(Tensors{raw, capped, biased, weights}[qk_matmul_output_mode], query.dtype)};
}

/// Each head keeps a matrix [key width, value width], which every token decays and adds to.
OP_TYPE(OnnxLinearAttention, (In, query), (In, key), (In, value), (Maybe<In>, past_state),
        (Maybe<In>, decay), (Maybe<In>, beta), (Out, output), (Out, present_state),
        (WantedOut, states), (Int, q_num_heads), (Int, kv_num_heads), (Int, v_num_heads, 0),
        (Real, scale, 0), (Choice, update_rule, "gated_delta linear gated delta"),
        (Ignored<Int>, chunk_size, 64), (ExactFrom, past_state)) {
  constexpr int64_t kMostTokens = 16384;
  require(decay.defined() == update_rule.starts_with("gated") &&
              beta.defined() == update_rule.ends_with("delta"),
          "decay goes with the gated rules and beta with the delta rules, but the rule is {}",
          update_rule);
  require_rank(query, 3);
  const int64_t batch = query.shape[0];
  const int64_t length = query.shape[1];
  require(length <= kMostTokens, "it may take at most {} tokens, but has {}", kMostTokens, length);
  const int64_t heads =
      checked_length(v_num_heads == 0 ? kv_num_heads : v_num_heads, "a head count", 1);
  const int64_t copies = heads / checked_length(kv_num_heads, "kv_num_heads", 1);
  const int64_t sharing = checked_length(q_num_heads, "q_num_heads", 1) / kv_num_heads;
  require(copies * kv_num_heads == heads && sharing * kv_num_heads == q_num_heads &&
              (v_num_heads == 0 || sharing == 1),
          "{} heads of queries, {} of keys and {} of values do not fit together", q_num_heads,
          kv_num_heads, heads);
  const Tensor q = repeat_interleave(packed_heads(query, query, q_num_heads), copies, 2)
                       .split_axis(2, {heads, sharing});
  const Tensor k = repeat_interleave(packed_heads(key, query, kv_num_heads), copies, 2);
  const Tensor v = packed_heads(value, query, heads);
  const Tensor kept = decay.defined() ? eval(exp(packed_heads(decay, query, heads))) : Tensor{};
  const Tensor rate =
      beta.defined() ? packed_heads(beta, query, beta.size(-1) == 1 ? 1 : heads) : Tensor{};

  const Dims state_shape{batch, heads, k.shape[3], v.shape[3]};
  require_shape(past_state, state_shape);
  const DType state_type = past_state.defined() ? past_state.dtype : query.dtype;
  const Tensor state = zeros(state_shape, DType::Float32);
  if (past_state.defined()) assign(state, past_state);
  const Tensor history =
      states ? empty(join({batch, length}, state_shape.slice(1)), state_type) : Tensor{};
  const Tensor mixed = empty(q.shape.with(4, v.shape[3]), query.dtype);
  const double factor = scale == 0 ? 1 / std::sqrt(static_cast<double>(k.shape[3])) : scale;
  for (int64_t t = 0; t < length; ++t) {
    const Tensor column = k.select(1, t).unsqueeze(3);
    if (kept.defined()) assign(state, state * kept.select(1, t).unsqueeze(3));
    Tensor row = v.select(1, t);
    if (rate.defined()) row = eval(rate.select(1, t) * (row - sum(state * column, {2})));
    assign(state, state + column * row.unsqueeze(2));
    assign(mixed.select(1, t), sum(q.select(1, t).unsqueeze(4) * state.unsqueeze(2), {3}) * factor);
    if (states) assign(history.select(1, t), state);
  }
  return {mixed.reshape({batch, length, mixed.shape.slice(2).product()}), cast(state, state_type),
          history};
}

OP_TYPE(OnnxRotaryEmbedding, (In, input), (In, cos_cache), (In, sin_cache),
        (Maybe<In>, position_ids), (Out, y), (Maybe<Int>, num_heads),
        (Int, rotary_embedding_dim, 0), (Flag, interleaved, false)) {
  const Tensor x = split_heads(input, num_heads, "num_heads");
  const int64_t pairs = (rotary_embedding_dim == 0 ? x.shape[3] : rotary_embedding_dim) / 2;
  const auto table = [&](const Tensor& cache) {
    const Tensor rows = position_ids.defined() ? index_select(cache, 0, position_ids) : cache;
    require_rank(rows, 3);
    return rows.narrow(2, 0, pairs).unsqueeze(1);
  };
  const auto half = [&](const Tensor& of, int64_t which) {
    return interleaved ? of.narrow(3, which, pairs, 2) : of.narrow(3, which * pairs, pairs);
  };
  const Tensor cosine = table(cos_cache);
  const Tensor sine = table(sin_cache);
  const Tensor result = eval(x);
  assign(half(result, 0), half(x, 0) * cosine - half(x, 1) * sine);
  assign(half(result, 1), half(x, 0) * sine + half(x, 1) * cosine);
  return join_heads(result, input);
}

}  // namespace uncanny::graph
