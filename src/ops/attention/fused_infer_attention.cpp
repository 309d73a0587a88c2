// The entry points for attention in inference. innerPrecise has its effect through the plan's
// number formats.

#include "ops/aclnn/entry.h"
#include "ops/attention/conventions.h"
#include "ops/attention/inference.h"
#include "ops/attention/max_workspace.h"

namespace uncanny::ops {
namespace {

constexpr const char* kIntegerQueries = "attention on quantised queries";
constexpr const char* kLeftPadding = "padding on the left";

}  // namespace

ACLNN(PromptFlashAttentionV3, (In, query), (In, key), (In, value), (MaybeIn, pseShift),
      (MaybeIn, attenMask), (IntList, actualSeqLengths), (IntList, actualSeqLengthsKv),
      (MaybeIn, deqScale1), (MaybeIn, quantScale1), (MaybeIn, deqScale2), (MaybeIn, quantScale2),
      (MaybeIn, quantOffset2), (int64_t, numHeads), (double, scaleValue), (int64_t, preTokens),
      (int64_t, nextTokens), (Text, inputLayout), (int64_t, numKeyValueHeads),
      (int64_t, sparseMode), (int64_t, innerPrecise), (Out, attentionOut)) {
  refuse_any({deqScale1, quantScale1, deqScale2}, kIntegerQueries);
  store_inference_attention({.query = query,
                             .keys = {key},
                             .values = {value},
                             .pse = pseShift,
                             .mask = attenMask,
                             .query_lengths = actualSeqLengths,
                             .key_lengths = actualSeqLengthsKv,
                             .output_scale = quantScale2,
                             .output_offset = quantOffset2,
                             .heads = numHeads,
                             .key_heads = numKeyValueHeads,
                             .scale = scaleValue,
                             .layout = inputLayout,
                             .pre_tokens = preTokens,
                             .next_tokens = nextTokens,
                             .sparse_mode = sparseMode},
                            attentionOut);
}

ACLNN(IncreFlashAttentionV4, (In, query), (InList, key), (InList, value), (MaybeIn, pseShift),
      (MaybeIn, attenMask), (IntList, actualSeqLengths), (MaybeIn, deqScale1),
      (MaybeIn, quantScale1), (MaybeIn, deqScale2), (MaybeIn, quantScale2), (MaybeIn, quantOffset2),
      (MaybeIn, antiquantScale), (MaybeIn, antiquantOffset), (MaybeIn, blockTable),
      (MaybeIn, kvPaddingSize), (int64_t, numHeads), (double, scaleValue), (Text, inputLayout),
      (int64_t, numKeyValueHeads), (int64_t, blockSize), (int64_t, innerPrecise),
      (Out, attentionOut)) {
  refuse_any({deqScale1, quantScale1, deqScale2}, kIntegerQueries);
  refuse_any({kvPaddingSize}, kLeftPadding);
  store_inference_attention({.query = query,
                             .keys = key,
                             .values = value,
                             .pse = pseShift,
                             .mask = attenMask,
                             .key_lengths = actualSeqLengths,
                             .output_scale = quantScale2,
                             .output_offset = quantOffset2,
                             .heads = numHeads,
                             .key_heads = numKeyValueHeads,
                             .scale = scaleValue,
                             .layout = inputLayout,
                             .block_table = blockTable,
                             .block_size = blockSize,
                             .of_both = {antiquantScale, antiquantOffset}},
                            attentionOut);
}

// The other versions come down to this one.
ACLNN(FusedInferAttentionScoreV4, (In, query), (InList, key), (InList, value), (MaybeIn, pseShift),
      (MaybeIn, attenMask), (IntList, actualSeqLengths), (IntList, actualSeqLengthsKv),
      (MaybeIn, deqScale1), (MaybeIn, quantScale1), (MaybeIn, deqScale2), (MaybeIn, quantScale2),
      (MaybeIn, quantOffset2), (MaybeIn, antiquantScale), (MaybeIn, antiquantOffset),
      (MaybeIn, blockTable), (MaybeIn, queryPaddingSize), (MaybeIn, kvPaddingSize),
      (MaybeIn, keyAntiquantScale), (MaybeIn, keyAntiquantOffset), (MaybeIn, valueAntiquantScale),
      (MaybeIn, valueAntiquantOffset), (MaybeIn, keySharedPrefix), (MaybeIn, valueSharedPrefix),
      (IntList, actualSharedPrefixLen), (MaybeIn, queryRope), (MaybeIn, keyRope),
      (MaybeIn, keyRopeAntiquantScale), (MaybeIn, dequantScaleQuery), (MaybeIn, learnableSink),
      (int64_t, numHeads), (double, scaleValue), (int64_t, preTokens), (int64_t, nextTokens),
      (Text, inputLayout), (int64_t, numKeyValueHeads), (int64_t, sparseMode),
      (int64_t, innerPrecise), (int64_t, blockSize), (int64_t, antiquantMode),
      (bool, softmaxLseFlag), (int64_t, keyAntiquantMode), (int64_t, valueAntiquantMode),
      (int64_t, queryQuantMode), (Out, attentionOut), (MaybeOut, softmaxLse)) {
  refuse_any({dequantScaleQuery, deqScale1, quantScale1, deqScale2}, kIntegerQueries);
  refuse_any({queryPaddingSize, kvPaddingSize}, kLeftPadding);
  store_inference_attention(
      {.query = query,
       .keys = key,
       .values = value,
       .pse = pseShift,
       .mask = attenMask,
       .query_lengths = actualSeqLengths,
       .key_lengths = actualSeqLengthsKv,
       .output_scale = quantScale2,
       .output_offset = quantOffset2,
       .heads = numHeads,
       .key_heads = numKeyValueHeads,
       .scale = scaleValue,
       .layout = inputLayout,
       .pre_tokens = preTokens,
       .next_tokens = nextTokens,
       .sparse_mode = sparseMode,
       .block_table = blockTable,
       .block_size = blockSize,
       .of_both = {antiquantScale, antiquantOffset, antiquantMode},
       .of_keys = {keyAntiquantScale, keyAntiquantOffset, keyAntiquantMode},
       .of_values = {valueAntiquantScale, valueAntiquantOffset, valueAntiquantMode},
       .shared_keys = keySharedPrefix,
       .shared_values = valueSharedPrefix,
       .shared_length = actualSharedPrefixLen,
       .query_rope = queryRope,
       .key_rope = keyRope,
       .sink = learnableSink},
      attentionOut, softmaxLseFlag ? softmaxLse : Tensor{});
}
ACLNN_MAX_WORKSPACE(FusedInferAttentionScoreV4)

ACLNN(FusedInferAttentionScoreV2, (In, query), (InList, key), (InList, value), (MaybeIn, pseShift),
      (MaybeIn, attenMask), (IntList, actualSeqLengths), (IntList, actualSeqLengthsKv),
      (MaybeIn, deqScale1), (MaybeIn, quantScale1), (MaybeIn, deqScale2), (MaybeIn, quantScale2),
      (MaybeIn, quantOffset2), (MaybeIn, antiquantScale), (MaybeIn, antiquantOffset),
      (MaybeIn, blockTable), (MaybeIn, queryPaddingSize), (MaybeIn, kvPaddingSize),
      (MaybeIn, keyAntiquantScale), (MaybeIn, keyAntiquantOffset), (MaybeIn, valueAntiquantScale),
      (MaybeIn, valueAntiquantOffset), (MaybeIn, keySharedPrefix), (MaybeIn, valueSharedPrefix),
      (IntList, actualSharedPrefixLen), (int64_t, numHeads), (double, scaleValue),
      (int64_t, preTokens), (int64_t, nextTokens), (Text, inputLayout), (int64_t, numKeyValueHeads),
      (int64_t, sparseMode), (int64_t, innerPrecise), (int64_t, blockSize),
      (int64_t, antiquantMode), (bool, softmaxLseFlag), (int64_t, keyAntiquantMode),
      (int64_t, valueAntiquantMode), (Out, attentionOut), (MaybeOut, softmaxLse)) {
  aclnn_FusedInferAttentionScoreV4::Operator::define(
      query, key, value, pseShift, attenMask, actualSeqLengths, actualSeqLengthsKv, deqScale1,
      quantScale1, deqScale2, quantScale2, quantOffset2, antiquantScale, antiquantOffset,
      blockTable, queryPaddingSize, kvPaddingSize, keyAntiquantScale, keyAntiquantOffset,
      valueAntiquantScale, valueAntiquantOffset, keySharedPrefix, valueSharedPrefix,
      actualSharedPrefixLen, {}, {}, {}, {}, {}, numHeads, scaleValue, preTokens, nextTokens,
      inputLayout, numKeyValueHeads, sparseMode, innerPrecise, blockSize, antiquantMode,
      softmaxLseFlag, keyAntiquantMode, valueAntiquantMode, 0, attentionOut, softmaxLse);
}
ACLNN_MAX_WORKSPACE(FusedInferAttentionScoreV2)

ACLNN(FusedInferAttentionScoreV3, (In, query), (InList, key), (InList, value), (MaybeIn, pseShift),
      (MaybeIn, attenMask), (IntList, actualSeqLengths), (IntList, actualSeqLengthsKv),
      (MaybeIn, deqScale1), (MaybeIn, quantScale1), (MaybeIn, deqScale2), (MaybeIn, quantScale2),
      (MaybeIn, quantOffset2), (MaybeIn, antiquantScale), (MaybeIn, antiquantOffset),
      (MaybeIn, blockTable), (MaybeIn, queryPaddingSize), (MaybeIn, kvPaddingSize),
      (MaybeIn, keyAntiquantScale), (MaybeIn, keyAntiquantOffset), (MaybeIn, valueAntiquantScale),
      (MaybeIn, valueAntiquantOffset), (MaybeIn, keySharedPrefix), (MaybeIn, valueSharedPrefix),
      (IntList, actualSharedPrefixLen), (MaybeIn, queryRope), (MaybeIn, keyRope),
      (MaybeIn, keyRopeAntiquantScale), (int64_t, numHeads), (double, scaleValue),
      (int64_t, preTokens), (int64_t, nextTokens), (Text, inputLayout), (int64_t, numKeyValueHeads),
      (int64_t, sparseMode), (int64_t, innerPrecise), (int64_t, blockSize),
      (int64_t, antiquantMode), (bool, softmaxLseFlag), (int64_t, keyAntiquantMode),
      (int64_t, valueAntiquantMode), (Out, attentionOut), (MaybeOut, softmaxLse)) {
  aclnn_FusedInferAttentionScoreV4::Operator::define(
      query, key, value, pseShift, attenMask, actualSeqLengths, actualSeqLengthsKv, deqScale1,
      quantScale1, deqScale2, quantScale2, quantOffset2, antiquantScale, antiquantOffset,
      blockTable, queryPaddingSize, kvPaddingSize, keyAntiquantScale, keyAntiquantOffset,
      valueAntiquantScale, valueAntiquantOffset, keySharedPrefix, valueSharedPrefix,
      actualSharedPrefixLen, queryRope, keyRope, keyRopeAntiquantScale, {}, {}, numHeads,
      scaleValue, preTokens, nextTokens, inputLayout, numKeyValueHeads, sparseMode, innerPrecise,
      blockSize, antiquantMode, softmaxLseFlag, keyAntiquantMode, valueAntiquantMode, 0,
      attentionOut, softmaxLse);
}
ACLNN_MAX_WORKSPACE(FusedInferAttentionScoreV3)

ACLNN(FusedInferAttentionScoreV5, (In, query), (InList, key), (InList, value), (MaybeIn, pseShift),
      (MaybeIn, attenMask), (IntList, actualSeqLengths), (IntList, actualSeqLengthsKv),
      (MaybeIn, deqScale1), (MaybeIn, quantScale1), (MaybeIn, deqScale2), (MaybeIn, quantScale2),
      (MaybeIn, quantOffset2), (MaybeIn, antiquantScale), (MaybeIn, antiquantOffset),
      (MaybeIn, blockTable), (MaybeIn, queryPaddingSize), (MaybeIn, kvPaddingSize),
      (MaybeIn, keyAntiquantScale), (MaybeIn, keyAntiquantOffset), (MaybeIn, valueAntiquantScale),
      (MaybeIn, valueAntiquantOffset), (MaybeIn, keySharedPrefix), (MaybeIn, valueSharedPrefix),
      (IntList, actualSharedPrefixLen), (MaybeIn, queryRope), (MaybeIn, keyRope),
      (MaybeIn, keyRopeAntiquantScale), (MaybeIn, dequantScaleQuery), (MaybeIn, learnableSink),
      (IntList, qStartIdx), (IntList, kvStartIdx), (int64_t, numHeads), (double, scaleValue),
      (int64_t, preTokens), (int64_t, nextTokens), (Text, inputLayout), (int64_t, numKeyValueHeads),
      (int64_t, sparseMode), (int64_t, innerPrecise), (int64_t, blockSize),
      (int64_t, antiquantMode), (bool, softmaxLseFlag), (int64_t, keyAntiquantMode),
      (int64_t, valueAntiquantMode), (int64_t, queryQuantMode), (int64_t, pseType),
      (Out, attentionOut), (MaybeOut, softmaxLse)) {
  require(pseType == 0 || !pseShift.defined(), "pseType must be 0, but is {}", pseType);
  aclnn_FusedInferAttentionScoreV4::Operator::define(
      query, key, value, pseShift, attenMask, actualSeqLengths, actualSeqLengthsKv, deqScale1,
      quantScale1, deqScale2, quantScale2, quantOffset2, antiquantScale, antiquantOffset,
      blockTable, queryPaddingSize, kvPaddingSize, keyAntiquantScale, keyAntiquantOffset,
      valueAntiquantScale, valueAntiquantOffset, keySharedPrefix, valueSharedPrefix,
      actualSharedPrefixLen, queryRope, keyRope, keyRopeAntiquantScale, dequantScaleQuery,
      learnableSink, numHeads, scaleValue, preTokens, nextTokens, inputLayout, numKeyValueHeads,
      sparseMode, innerPrecise, blockSize, antiquantMode, softmaxLseFlag, keyAntiquantMode,
      valueAntiquantMode, queryQuantMode, attentionOut, softmaxLse);
}
ACLNN_MAX_WORKSPACE(FusedInferAttentionScoreV5)

}  // namespace uncanny::ops
