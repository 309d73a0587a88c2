// The types for attention in inference. Uncanny lacks quantised queries, padding on the left and
// generated ALiBi biases. inner_precise trades a card's precision for speed.

#include <string>

#include "ops/attention/inference.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {

OP_TYPE(PromptFlashAttention, (In, query), (In, key), (In, value), (Maybe<In>, pse_shift),
        (Maybe<In>, atten_mask), (Maybe<IntsIn>, actual_seq_lengths),
        (Maybe<IntsIn>, actual_seq_lengths_kv), (Fixed<In>, deq_scale1), (Fixed<In>, quant_scale1),
        (Fixed<In>, deq_scale2), (Maybe<In>, quant_scale2), (Maybe<In>, quant_offset2),
        (Out, attention_out), (Int, num_heads), (Real, scale_value, 1),
        (Int, pre_tokens, 214748647), (Int, next_tokens, 0), (Text, input_layout, "BSH"),
        (Int, num_key_value_heads, 1), (Int, sparse_mode, 0), (Ignored<Int>, inner_precise, 1),
        (Rules, obey, "PromptFlashAttentionV3")) {
  obey({{"query", query},
        {"key", key},
        {"value", value},
        {"pseShift", pse_shift},
        {"attenMask", atten_mask},
        {"numHeads", num_heads},
        {"inputLayout", input_layout},
        {"numKeyValueHeads", num_key_value_heads},
        {"sparseMode", sparse_mode}});
  const InferenceCall call{.query = query,
                           .keys = {key},
                           .values = {value},
                           .pse = pse_shift,
                           .mask = atten_mask,
                           .query_lengths = actual_seq_lengths.value_or(Ints{}),
                           .key_lengths = actual_seq_lengths_kv.value_or(Ints{}),
                           .output_scale = quant_scale2,
                           .output_offset = quant_offset2,
                           .heads = num_heads,
                           .key_heads = num_key_value_heads,
                           .scale = scale_value,
                           .layout = std::string(input_layout),
                           .pre_tokens = pre_tokens,
                           .next_tokens = next_tokens,
                           .sparse_mode = sparse_mode};
  return inference_attention(call).output;
}

OP_TYPE(IncreFlashAttention, (In, query), (InList, key), (InList, value), (Maybe<In>, pse_shift),
        (Maybe<In>, atten_mask), (Maybe<IntsIn>, actual_seq_lengths), (Fixed<In>, dequant_scale1),
        (Fixed<In>, quant_scale1), (Fixed<In>, dequant_scale2), (Maybe<In>, quant_scale2),
        (Maybe<In>, quant_offset2), (Maybe<In>, antiquant_scale), (Maybe<In>, antiquant_offset),
        (Maybe<In>, block_table), (Fixed<In>, kv_padding_size), (Out, attention_out),
        (Int, num_heads), (Real, scale_value, 1), (Text, input_layout, "BSH"),
        (Int, num_key_value_heads, 1), (Int, block_size, 0), (Ignored<Int>, inner_precise, 1),
        (Rules, obey, "IncreFlashAttentionV4")) {
  obey({{"query", query},
        {"key", key},
        {"value", value},
        {"pseShift", pse_shift},
        {"attenMask", atten_mask},
        {"blockTable", block_table},
        {"numHeads", num_heads},
        {"inputLayout", input_layout},
        {"numKeyValueHeads", num_key_value_heads},
        {"blockSize", block_size}});
  const InferenceCall call{.query = query,
                           .keys = key,
                           .values = value,
                           .pse = pse_shift,
                           .mask = atten_mask,
                           .key_lengths = actual_seq_lengths.value_or(Ints{}),
                           .output_scale = quant_scale2,
                           .output_offset = quant_offset2,
                           .heads = num_heads,
                           .key_heads = num_key_value_heads,
                           .scale = scale_value,
                           .layout = std::string(input_layout),
                           .block_table = block_table,
                           .block_size = block_size,
                           .of_both = {antiquant_scale, antiquant_offset}};
  return inference_attention(call).output;
}

OP_TYPE(FusedInferAttentionScore, (In, query), (InList, key), (InList, value),
        (Maybe<In>, pse_shift), (Maybe<In>, atten_mask), (Maybe<IntsIn>, actual_seq_lengths),
        (Maybe<IntsIn>, actual_seq_lengths_kv), (Fixed<In>, dequant_scale1),
        (Fixed<In>, quant_scale1), (Fixed<In>, dequant_scale2), (Maybe<In>, quant_scale2),
        (Maybe<In>, quant_offset2), (Maybe<In>, antiquant_scale), (Maybe<In>, antiquant_offset),
        (Maybe<In>, block_table), (Fixed<In>, query_padding_size), (Fixed<In>, kv_padding_size),
        (Maybe<In>, key_antiquant_scale), (Maybe<In>, key_antiquant_offset),
        (Maybe<In>, value_antiquant_scale), (Maybe<In>, value_antiquant_offset),
        (Maybe<In>, key_shared_prefix), (Maybe<In>, value_shared_prefix),
        (Maybe<IntsIn>, actual_shared_prefix_len), (Maybe<In>, query_rope), (Maybe<In>, key_rope),
        (Fixed<In>, key_rope_antiquant_scale), (Fixed<In>, dequant_scale_query),
        (Maybe<In>, learnable_sink), (Ignored<In>, q_start_idx), (Ignored<In>, kv_start_idx),
        (Out, attention_out), (Out, softmax_lse), (Int, num_heads), (Real, scale, 1),
        (Int, pre_tokens, INT32_MAX), (Int, next_tokens, INT32_MAX), (Text, input_layout, "BSH"),
        (Int, num_key_value_heads, 0), (Int, sparse_mode, 0), (Ignored<Int>, inner_precise, 0),
        (Int, block_size, 0), (Int, antiquant_mode, 0), (Flag, softmax_lse_flag, false),
        (Int, key_antiquant_mode, 0), (Int, value_antiquant_mode, 0),
        (Ignored<Int>, query_quant_mode, 0), (Fixed<Int>, pse_type, 0), (Fixed<Int>, out_dtype, 0),
        (Rules, obey, "FusedInferAttentionScoreV4")) {
  const InferenceCall call{
      .query = query,
      .keys = key,
      .values = value,
      .pse = pse_shift,
      .mask = atten_mask,
      .query_lengths = actual_seq_lengths.value_or(Ints{}),
      .key_lengths = actual_seq_lengths_kv.value_or(Ints{}),
      .output_scale = quant_scale2,
      .output_offset = quant_offset2,
      .heads = num_heads,
      .key_heads = num_key_value_heads,
      .scale = scale,
      .layout = std::string(input_layout),
      .pre_tokens = pre_tokens,
      .next_tokens = next_tokens,
      .sparse_mode = sparse_mode,
      .block_table = block_table,
      .block_size = block_size,
      .of_both = {antiquant_scale, antiquant_offset, antiquant_mode},
      .of_keys = {key_antiquant_scale, key_antiquant_offset, key_antiquant_mode},
      .of_values = {value_antiquant_scale, value_antiquant_offset, value_antiquant_mode},
      .shared_keys = key_shared_prefix,
      .shared_values = value_shared_prefix,
      .shared_length = actual_shared_prefix_len.value_or(Ints{}),
      .query_rope = query_rope,
      .key_rope = key_rope,
      .sink = learnable_sink};
  obey({{"query", query},
        {"key", key},
        {"value", value},
        {"pseShift", pse_shift},
        {"attenMask", atten_mask},
        {"actualSeqLengths", call.query_lengths},
        {"actualSeqLengthsKv", call.key_lengths},
        {"blockTable", block_table},
        {"queryRope", query_rope},
        {"keyRope", key_rope},
        {"numHeads", num_heads},
        {"inputLayout", input_layout},
        {"numKeyValueHeads", num_key_value_heads},
        {"sparseMode", sparse_mode},
        {"blockSize", block_size}});
  const InferenceResults result = inference_attention(call);
  return {result.output, softmax_lse_flag ? result.log_sums : Expr(empty({0}, DType::Float32))};
}

}  // namespace uncanny::ops
