// The attention types of the chips before the 910B, which keep every score in memory.
//
// Tokens are the rows of [batch * length, heads * width] matrices.

#include <cmath>

#include "base/integer_math.h"
#include "ops/matmul/matmul.h"
#include "ops/normalization/softmax.h"
#include "ops/random/random.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

Tensor wide_product(const Tensor& a, const Tensor& b) {
  return matmul(a, b, {.dtype = compute_type(a.dtype)});
}

/// From [batch, heads, length, width].
Tensor as_token_rows(const Tensor& heads) {
  const Dims& shape = heads.shape;
  return heads.transpose(1, 2).reshape({shape[0] * shape[2], shape[1] * shape[3]});
}

Tensor as_heads(const Tensor& rows, int64_t length, int64_t heads, int64_t width) {
  require_rank(rows, 2);
  checked_length(length, "the length of a sequence", 1);
  require(heads > 0 && rows.shape[1] % heads == 0 && rows.shape[1] / heads == width &&
              rows.shape[0] % length == 0,
          "sequences of {} tokens with {} heads of {} values cannot have the shape {}", length,
          heads, width, rows.shape);
  return rows.reshape({rows.shape[0] / length, length, heads, width}).transpose(1, 2);
}

void require_heads(const Tensor& query, const Tensor& key, const Tensor& value) {
  for (const Tensor& each : {query, key, value}) {
    require_floating(each);
    require_rank(each, 4);
  }
  require_shape(key, query.shape.with(2, key.shape[2]));
  require_shape(value, key.shape.with(3, value.shape[3]));
}

Tensor attention_weights(const Tensor& query, const Tensor& key, const Expr& scale,
                         const Tensor& bias) {
  const Tensor scores = wide_product(query, key.transpose());
  return softmax(eval(scores * scale + bias.expand(scores.shape), scores.dtype), -1);
}

void require_mask(const Tensor& mask, double keep_prob) {
  require(keep_prob > 0 && keep_prob <= 1, "keep_prob must be in (0, 1], but is {}", keep_prob);
  require(keep_prob == 1 || mask.defined(), "a dropout mask must be given when keep_prob is {}",
          keep_prob);
}

Expr drop_by_bytes(const Expr& x, const Tensor& mask, double keep_prob) {
  require_mask(mask, keep_prob);
  if (keep_prob == 1) return x;
  const int64_t count = x.shape().product();
  require(mask.numel() >= count, "{} must have a byte for each of {} scores, but has {}",
          name_of(mask), count, mask.numel());
  return x * truth(mask.flatten().narrow(0, 0, count).reshape(x.shape())) / keep_prob;
}

Expr drop_by_bits(const Expr& x, const Tensor& mask, double keep_prob) {
  require_mask(mask, keep_prob);
  return keep_prob == 1 ? x : apply_dropout(x, mask, 1 - keep_prob);
}

/// From the gradient of the softmax's result, in the type of the operands.
Tensor score_gradient(const Expr& of_weights, const Tensor& weights, DType dtype) {
  const Tensor wide = widened(weights);
  return dense(softmax_backward(eval(of_weights, wide.dtype), wide, -1), dtype);
}

Tensor bias_gradient(const Tensor& rows) { return dense(sum(rows, {0}), rows.dtype); }

}  // namespace

OP_TYPE(AttentionScore, (In, query), (In, key), (In, value), (In, padding_mask), (ScalarIn, scale),
        (Maybe<In>, drop_mask), (Out, attention_score), (Out, softmax_output), (Real, keep_prob, 1),
        (Fixed<Flag>, query_transpose, false), (Fixed<Flag>, key_transpose, false),
        (Fixed<Flag>, bmm_score_transpose_a, false), (Fixed<Flag>, bmm_score_transpose_b, false),
        (Fixed<IntList>, softmax_axes, {-1})) {
  require_heads(query, key, value);
  const Tensor weights = attention_weights(query, key, scale, padding_mask);
  const Tensor kept = eval(drop_by_bytes(weights, drop_mask, keep_prob), value.dtype);
  return {as_token_rows(matmul(kept, value)), cast(weights, query.dtype)};
}

/// The prototype calls the third input query and the fifth value. These names say what torch_npu
/// passes there.
OP_TYPE(AttentionScoreGrad, (In, attention_score), (In, dx), (In, value), (In, key), (In, query),
        (ScalarIn, scale), (Maybe<In>, drop_mask), (Out, value_dw), (Out, query_dx), (Out, key_dw),
        (Real, keep_prob, 1), (Fixed<Flag>, query_transpose, false),
        (Fixed<Flag>, key_transpose, false), (Fixed<Flag>, value_transpose, false),
        (Fixed<Flag>, dx_transpose, false), (Fixed<Int>, softmax_axes, -1)) {
  require_heads(query, key, value);
  require_shape(attention_score, query.shape.with(3, key.shape[2]));
  require_shape(dx, query.shape.with(3, value.shape[3]));
  const Tensor kept = eval(drop_by_bytes(attention_score, drop_mask, keep_prob), dx.dtype);
  const Expr of_weights = drop_by_bytes(wide_product(dx, value.transpose()), drop_mask, keep_prob);
  const Tensor of_scores = score_gradient(of_weights * scale, attention_score, query.dtype);
  return {as_token_rows(matmul(kept.transpose(), dx)), as_token_rows(matmul(of_scores, key)),
          as_token_rows(matmul(of_scores.transpose(), query))};
}

/// The gradient of the input of three projections, whose kernels are [inputs, outputs].
OP_TYPE(AttentionQKVGradX, (Maybe<In>, ln_dx), (In, query_dx), (In, key_dw), (In, value_dw),
        (In, kernel_query), (In, kernel_key), (In, kernel_value), (Out, dx),
        (Fixed<Flag>, trans_a, false), (Fixed<Flag>, trans_b, true), (Cube)) {
  const Expr total = wide_product(query_dx, kernel_query.transpose()) +
                     wide_product(key_dw, kernel_key.transpose()) +
                     wide_product(value_dw, kernel_value.transpose());
  require_shape(ln_dx, total.shape());
  return cast(ln_dx.defined() ? total + ln_dx : total, query_dx.dtype);
}

OP_TYPE(AttentionQKVGradW, (In, x), (In, query_dx), (Maybe<In>, key_dw), (Maybe<In>, value_dw),
        (Out, dw_query), (Out, dw_key), (Out, dw_value), (Out, dbias_query), (Out, dbias_key),
        (Out, dbias_value), (Fixed<Flag>, trans_a, true), (Fixed<Flag>, trans_b, false),
        (Fixed<Flag>, trans_dw, false), (Cube)) {
  require_rank(x, 2);
  const Tensors gradients{query_dx, key_dw, value_dw};
  Tensors results(2 * gradients.size());
  for (size_t i = 0; i < gradients.size(); ++i) {
    if (!gradients[i].defined()) continue;
    require_rank(gradients[i], 2);
    results[i] = matmul(x.transpose(), gradients[i]);
    results[gradients.size() + i] = bias_gradient(gradients[i]);
  }
  return results;
}

/// All but the first output are for the gradient. The type has no seed, so it draws no mask.
OP_TYPE(MultiHeadAttention, (In, query), (In, key), (In, value), (In, query_weight),
        (In, key_weight), (In, value_weight), (In, attn_mask), (In, out_proj_weight),
        (Maybe<In>, query_bias), (Maybe<In>, key_bias), (Maybe<In>, value_bias),
        (Maybe<In>, out_proj_bias), (Maybe<In>, dropout_mask_input), (Out, y), (Out, dropout_mask),
        (Out, query_res), (Out, key_res), (Out, value_res), (Out, attn_scores), (Out, attn_res),
        (Out, context), (Int, attn_head_num), (Int, attn_dim_per_head), (Int, src_len),
        (Int, tgt_len), (Real, keep_prob), (Flag, softmax_use_float)) {
  const auto project = [&](const Tensor& x, const Tensor& weight, const Tensor& bias,
                           int64_t length) {
    return as_heads(linear(x, weight, bias), length, attn_head_num, attn_dim_per_head);
  };
  const Tensor q = eval(project(query, query_weight, query_bias, tgt_len) /
                        std::sqrt(static_cast<double>(attn_dim_per_head)));
  const Tensor k = project(key, key_weight, key_bias, src_len);
  const Tensor v = project(value, value_weight, value_bias, src_len);
  require_heads(q, k, v);
  const Tensor weights = attention_weights(q, k, 1, attn_mask);
  const Tensor kept = eval(drop_by_bits(weights, dropout_mask_input, keep_prob), v.dtype);
  const Tensor context = as_token_rows(matmul(kept, v));
  const int64_t mask_bytes = ceil_div(weights.numel(), 8);
  const Tensor mask = keep_prob < 1 ? dropout_mask_input.flatten().narrow(0, 0, mask_bytes)
                                    : full({mask_bytes}, UINT8_MAX, DType::UInt8);
  return {linear(context, out_proj_weight, out_proj_bias),
          mask,
          q,
          k,
          v,
          cast(weights, softmax_use_float ? DType::Float32 : q.dtype),
          kept,
          context};
}

/// bias_grad_mask says which gradients of biases may be skipped. Here none is.
OP_TYPE(MultiHeadAttentionGrad, (In, query), (In, key), (In, value), (In, query_weight),
        (In, key_weight), (In, value_weight), (In, out_proj_weight), (In, query_res), (In, key_res),
        (In, value_res), (In, attn_scores), (In, attn_res), (In, context), (In, y_grad),
        (Maybe<In>, dropout_mask), (Out, query_weight_grad), (Out, key_weight_grad),
        (Out, value_weight_grad), (Out, out_proj_weight_grad), (Out, query_grad), (Out, key_grad),
        (Out, value_grad), (Out, query_bias_grad), (Out, key_bias_grad), (Out, value_bias_grad),
        (Out, out_proj_bias_grad), (Int, attn_head_num), (Int, attn_dim_per_head), (Int, src_len),
        (Int, tgt_len), (Real, keep_prob), (Ignored<Flag>, softmax_use_float),
        (Ignored<IntList>, bias_grad_mask)) {
  const Tensor of_context =
      as_heads(matmul(y_grad, out_proj_weight), tgt_len, attn_head_num, attn_dim_per_head);
  require_heads(query_res, key_res, value_res);
  require_shape(query_res, of_context.shape);
  require_shape(value_res, of_context.shape.with(2, src_len));
  for (const Tensor& each : {attn_scores, attn_res}) {
    require_shape(each, of_context.shape.with(3, src_len));
  }
  const Expr of_weights =
      drop_by_bits(wide_product(of_context, value_res.transpose()), dropout_mask, keep_prob);
  const Tensor of_scores = score_gradient(of_weights, attn_scores, query_res.dtype);
  const Tensor dq = as_token_rows(
      eval(matmul(of_scores, key_res) / std::sqrt(static_cast<double>(attn_dim_per_head))));
  const Tensor dk = as_token_rows(matmul(of_scores.transpose(), query_res));
  const Tensor dv = as_token_rows(matmul(attn_res.transpose(), of_context));
  return {matmul(dq.transpose(), query),     matmul(dk.transpose(), key),
          matmul(dv.transpose(), value),     matmul(y_grad.transpose(), context),
          matmul(dq, query_weight),          matmul(dk, key_weight),
          matmul(dv, value_weight),          bias_gradient(dq).unsqueeze(0),
          bias_gradient(dk).unsqueeze(0),    bias_gradient(dv).unsqueeze(0),
          bias_gradient(y_grad).unsqueeze(0)};
}

}  // namespace uncanny::ops
