// The types for attention in training. inner_precise, the start indices and softmax_in have no
// effect, for the reasons in flash_attention_score.cpp.

#include <string>

#include "ops/attention/training.h"
#include "ops/core/assemble.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

void check_limits(const kinds::Rules::Value& obey, const FlashCall& call) {
  obey({{"query", call.query},
        {"key", call.key},
        {"value", call.value},
        {"pse", call.pse},
        {"attenMask", call.mask},
        {"headNum", call.heads},
        {"inputLayout", call.layout},
        {"sparseMode", call.sparse_mode}});
}

void require_no_dropout(double keep_prob) {
  require(keep_prob == 1,
          "Uncanny lacks dropout in a compiled graph's attention, but keep_prob is {}. Set the "
          "attention's dropout to 0, or give transformers attn_implementation=\"eager\"",
          keep_prob);
}

}  // namespace

OP_TYPE(FlashAttentionScore, (In, query), (In, key), (In, value), (Maybe<In>, real_shift),
        (Maybe<In>, drop_mask), (Fixed<In>, padding_mask), (Maybe<In>, atten_mask),
        (Maybe<IntsIn>, prefix), (Maybe<IntsIn>, actual_seq_qlen),
        (Maybe<IntsIn>, actual_seq_kvlen), (Ignored<In>, q_start_idx), (Ignored<In>, kv_start_idx),
        (Out, softmax_max), (Out, softmax_sum), (Out, softmax_out), (Out, attention_out),
        (Real, scale_value, 1), (Real, keep_prob, 1), (Int, pre_tockens, INT32_MAX),
        (Int, next_tockens, INT32_MAX), (Int, head_num), (Text, input_layout),
        (Ignored<Int>, inner_precise, 1), (Int, sparse_mode, 0),
        (Rules, obey, "FlashAttentionScore")) {
  const FlashCall call{.query = query,
                       .key = key,
                       .value = value,
                       .pse = real_shift,
                       .drop_mask = drop_mask,
                       .mask = atten_mask,
                       .prefix = prefix.value_or(Ints{}),
                       .scale = scale_value,
                       .keep_probability = keep_prob,
                       .pre_tokens = pre_tockens,
                       .next_tokens = next_tockens,
                       .heads = head_num,
                       .layout = std::string(input_layout),
                       .sparse_mode = sparse_mode,
                       .query_ends = actual_seq_qlen.value_or(Ints{}),
                       .key_ends = actual_seq_kvlen.value_or(Ints{})};
  check_limits(obey, call);
  const FlashResults result = flash_attention(call);
  return {result.softmax_max, result.softmax_sum, empty({0}, query.dtype), result.attention};
}

OP_TYPE(FlashAttentionScoreGrad, (In, query), (In, key), (In, value), (In, dy),
        (Maybe<In>, pse_shift), (Maybe<In>, drop_mask), (Fixed<In>, padding_mask),
        (Maybe<In>, atten_mask), (In, softmax_max), (In, softmax_sum), (Ignored<In>, softmax_in),
        (In, attention_in), (Maybe<IntsIn>, prefix), (Maybe<IntsIn>, actual_seq_qlen),
        (Maybe<IntsIn>, actual_seq_kvlen), (Ignored<In>, q_start_idx), (Ignored<In>, kv_start_idx),
        (Out, dq), (Out, dk), (Out, dv), (WantedOut, dpse), (Real, scale_value, 1),
        (Real, keep_prob, 1), (Int, pre_tockens, 65536), (Int, next_tockens, 65536),
        (Int, head_num), (Text, input_layout), (Ignored<Int>, inner_precise, 1),
        (Int, sparse_mode, 0), (Rules, obey, "FlashAttentionScoreGrad")) {
  const FlashCall call{.query = query,
                       .key = key,
                       .value = value,
                       .pse = pse_shift,
                       .drop_mask = drop_mask,
                       .mask = atten_mask,
                       .prefix = prefix.value_or(Ints{}),
                       .scale = scale_value,
                       .keep_probability = keep_prob,
                       .pre_tokens = pre_tockens,
                       .next_tokens = next_tockens,
                       .heads = head_num,
                       .layout = std::string(input_layout),
                       .sparse_mode = sparse_mode,
                       .query_ends = actual_seq_qlen.value_or(Ints{}),
                       .key_ends = actual_seq_kvlen.value_or(Ints{})};
  check_limits(obey, call);
  const FlashGradients result =
      flash_gradients(call, dy, {softmax_max, softmax_sum, attention_in}, dpse);
  return {result.query, result.key, result.value,
          result.pse.defined() ? dense(result.pse, pse_shift.dtype) : empty({0}, query.dtype)};
}

// torchair has no converter for the operator behind scaled_dot_product_attention. It makes one if a
// type has that operator's name in camel case, and pairs the arguments by position. So these two
// list theirs in the order of torch_npu's schemas.

OP_TYPE(NpuFusionAttentionV3, (In, query), (In, key), (In, value), (Maybe<In>, pse),
        (Fixed<In>, padding_mask), (Maybe<In>, atten_mask), (Maybe<IntsIn>, actual_seq_qlen),
        (Maybe<IntsIn>, actual_seq_kvlen), (Maybe<In>, sink), (Out, attention_out),
        (Out, softmax_max), (Out, softmax_sum), (Out, softmax_out), (Out, seed), (Out, offset),
        (Int, head_num), (Text, input_layout), (Real, scale, 1), (Real, keep_prob, 1),
        (Int, pre_tockens, INT32_MAX), (Int, next_tockens, INT32_MAX),
        (Ignored<Int>, inner_precise, 0), (IntList, prefix, {}), (Int, sparse_mode, 0),
        (Ignored<Flag>, gen_mask_parallel, true), (Ignored<Flag>, sync, false),
        (Text, softmax_layout, ""), (Rules, obey, "FlashAttentionScore")) {
  const FlashCall call{.query = query,
                       .key = key,
                       .value = value,
                       .pse = pse,
                       .mask = atten_mask,
                       .prefix = prefix,
                       .scale = scale,
                       .keep_probability = keep_prob,
                       .pre_tokens = pre_tockens,
                       .next_tokens = next_tockens,
                       .heads = head_num,
                       .layout = std::string(input_layout),
                       .sparse_mode = sparse_mode,
                       .query_ends = actual_seq_qlen.value_or(Ints{}),
                       .key_ends = actual_seq_kvlen.value_or(Ints{}),
                       .softmax_layout = std::string(softmax_layout),
                       .sink = sink};
  require_no_dropout(keep_prob);
  check_limits(obey, call);
  const FlashResults result = flash_attention(call);
  return {result.attention,        result.softmax_max,       result.softmax_sum,
          empty({0}, query.dtype), zeros({1}, DType::Int64), zeros({1}, DType::Int64)};
}

OP_TYPE(NpuFusionAttentionGradV3, (In, query), (In, key), (In, value), (In, dy), (Maybe<In>, pse),
        (Fixed<In>, padding_mask), (Maybe<In>, atten_mask), (In, softmax_max), (In, softmax_sum),
        (Ignored<In>, softmax_in), (In, attention_in), (Ignored<In>, seed), (Ignored<In>, offset),
        (Maybe<IntsIn>, actual_seq_qlen), (Maybe<IntsIn>, actual_seq_kvlen), (Maybe<In>, sink),
        (Out, dq), (Out, dk), (Out, dv), (WantedOut, dpse), (Out, dsink), (Int, head_num),
        (Text, input_layout), (Real, scale_value, 1), (Real, keep_prob, 1),
        (Int, pre_tockens, INT32_MAX), (Int, next_tockens, INT32_MAX),
        (Ignored<Int>, inner_precise, 0), (IntList, prefix, {}), (Int, sparse_mode, 0),
        (Ignored<Flag>, gen_mask_parallel, true), (Ignored<Flag>, sync, false),
        (Text, softmax_layout, ""), (Rules, obey, "FlashAttentionScoreGrad")) {
  const FlashCall call{.query = query,
                       .key = key,
                       .value = value,
                       .pse = pse,
                       .mask = atten_mask,
                       .prefix = prefix,
                       .scale = scale_value,
                       .keep_probability = keep_prob,
                       .pre_tokens = pre_tockens,
                       .next_tokens = next_tockens,
                       .heads = head_num,
                       .layout = std::string(input_layout),
                       .sparse_mode = sparse_mode,
                       .query_ends = actual_seq_qlen.value_or(Ints{}),
                       .key_ends = actual_seq_kvlen.value_or(Ints{}),
                       .softmax_layout = std::string(softmax_layout),
                       .sink = sink};
  require_no_dropout(keep_prob);
  check_limits(obey, call);
  const FlashGradients result =
      flash_gradients(call, dy, {softmax_max, softmax_sum, attention_in}, dpse);
  return {result.query, result.key, result.value,
          result.pse.defined() ? dense(result.pse, pse.dtype) : empty({0}, query.dtype),
          result.sink.defined() ? result.sink : zeros({}, DType::Float32)};
}

}  // namespace uncanny::ops
