// The versions of FlashAttentionScore.
//
// innerPrecise chooses how a card treats rows that are wholly hidden; here they always give zeros.
// The start indices serve only generated ALiBi biases. softmaxOut is reserved.

#include "ops/aclnn/entry.h"
#include "ops/attention/conventions.h"
#include "ops/attention/max_workspace.h"
#include "ops/attention/training.h"

namespace uncanny::ops {

ACLNN(FlashAttentionScore, (In, query), (In, key), (In, value), (MaybeIn, pse), (MaybeIn, dropMask),
      (MaybeIn, paddingMask), (MaybeIn, attenMask), (IntList, prefix), (double, scaleValue),
      (double, keepProb), (int64_t, preTokens), (int64_t, nextTokens), (int64_t, headNum),
      (Text, inputLayout), (int64_t, innerPrecise), (int64_t, sparseMode), (Out, softmaxMax),
      (Out, softmaxSum), (MaybeOut, softmaxOut), (Out, attentionOut)) {
  const FlashCall call{query,       key,        value,   pse,         dropMask,
                       paddingMask, attenMask,  prefix,  scaleValue,  keepProb,
                       preTokens,   nextTokens, headNum, inputLayout, sparseMode};
  store_flash_attention(call, {softmaxMax, softmaxSum, attentionOut});
}

ACLNN(FlashAttentionScoreV2, (In, query), (In, key), (In, value), (MaybeIn, pse),
      (MaybeIn, dropMask), (MaybeIn, paddingMask), (MaybeIn, attenMask), (IntList, prefix),
      (IntList, qStartIdx), (IntList, kvStartIdx), (double, scaleValue), (double, keepProb),
      (int64_t, preTokens), (int64_t, nextTokens), (int64_t, headNum), (Text, inputLayout),
      (int64_t, innerPrecise), (int64_t, sparseMode), (int64_t, pseType), (Out, softmaxMax),
      (Out, softmaxSum), (MaybeOut, softmaxOut), (Out, attentionOut)) {
  FlashCall call{query,       key,        value,   pse,         dropMask,
                 paddingMask, attenMask,  prefix,  scaleValue,  keepProb,
                 preTokens,   nextTokens, headNum, inputLayout, sparseMode};
  call.pse_type = pseType;
  store_flash_attention(call, {softmaxMax, softmaxSum, attentionOut});
}

ACLNN(FlashAttentionScoreV3, (In, query), (In, key), (In, value), (MaybeIn, pse),
      (MaybeIn, dropMask), (MaybeIn, paddingMask), (MaybeIn, attenMask), (MaybeIn, sink),
      (IntList, prefix), (IntList, qStartIdx), (IntList, kvStartIdx), (double, scaleValue),
      (double, keepProb), (int64_t, preTokens), (int64_t, nextTokens), (int64_t, headNum),
      (Text, inputLayout), (int64_t, innerPrecise), (int64_t, sparseMode), (int64_t, pseType),
      (Out, softmaxMax), (Out, softmaxSum), (MaybeOut, softmaxOut), (Out, attentionOut)) {
  FlashCall call{query,       key,        value,   pse,         dropMask,
                 paddingMask, attenMask,  prefix,  scaleValue,  keepProb,
                 preTokens,   nextTokens, headNum, inputLayout, sparseMode};
  call.pse_type = pseType;
  call.sink = sink;
  store_flash_attention(call, {softmaxMax, softmaxSum, attentionOut});
}

ACLNN(FlashAttentionScoreV4, (In, query), (In, key), (In, value), (MaybeIn, pse),
      (MaybeIn, dropMask), (MaybeIn, paddingMask), (MaybeIn, attenMask), (MaybeIn, queryRope),
      (MaybeIn, keyRope), (MaybeIn, dScaleQ), (MaybeIn, dScaleK), (MaybeIn, dScaleV),
      (MaybeIn, sink), (IntList, prefix), (IntList, actualSeqQLen), (IntList, actualSeqKvLen),
      (IntList, qStartIdx), (IntList, kvStartIdx), (double, scaleValue), (double, keepProb),
      (int64_t, preTokens), (int64_t, nextTokens), (int64_t, headNum), (Text, inputLayout),
      (int64_t, innerPrecise), (int64_t, sparseMode), (int64_t, outDtype), (int64_t, pseType),
      (Text, softmaxLayout), (int64_t, seed), (int64_t, offset), (Out, softmaxMax),
      (Out, softmaxSum), (MaybeOut, softmaxOut), (Out, attentionOut)) {
  refuse_any({dScaleQ, dScaleK, dScaleV}, "float8");
  FlashCall call{query,       key,        value,   pse,         dropMask,
                 paddingMask, attenMask,  prefix,  scaleValue,  keepProb,
                 preTokens,   nextTokens, headNum, inputLayout, sparseMode};
  call.query_ends = actualSeqQLen;
  call.key_ends = actualSeqKvLen;
  call.pse_type = pseType;
  call.softmax_layout = softmaxLayout;
  call.sink = sink;
  call.query_rope = queryRope;
  call.key_rope = keyRope;
  store_flash_attention(with_drawn_mask(call, seed, offset),
                        {softmaxMax, softmaxSum, attentionOut});
}

ACLNN(FlashAttentionVarLenScore, (In, query), (In, key), (In, value), (MaybeIn, pse),
      (MaybeIn, dropMask), (MaybeIn, paddingMask), (MaybeIn, attenMask), (IntList, prefix),
      (IntList, actualSeqQLen), (IntList, actualSeqKvLen), (double, scaleValue), (double, keepProb),
      (int64_t, preTokens), (int64_t, nextTokens), (int64_t, headNum), (Text, inputLayout),
      (int64_t, innerPrecise), (int64_t, sparseMode), (Out, softmaxMax), (Out, softmaxSum),
      (MaybeOut, softmaxOut), (Out, attentionOut)) {
  FlashCall call{query,       key,        value,   pse,         dropMask,
                 paddingMask, attenMask,  prefix,  scaleValue,  keepProb,
                 preTokens,   nextTokens, headNum, inputLayout, sparseMode};
  call.query_ends = actualSeqQLen;
  call.key_ends = actualSeqKvLen;
  store_flash_attention(call, {softmaxMax, softmaxSum, attentionOut});
}

ACLNN(FlashAttentionVarLenScoreV2, (In, query), (In, key), (In, value), (MaybeIn, pse),
      (MaybeIn, dropMask), (MaybeIn, paddingMask), (MaybeIn, attenMask), (IntList, prefix),
      (IntList, actualSeqQLen), (IntList, actualSeqKvLen), (IntList, qStartIdx),
      (IntList, kvStartIdx), (double, scaleValue), (double, keepProb), (int64_t, preTokens),
      (int64_t, nextTokens), (int64_t, headNum), (Text, inputLayout), (int64_t, innerPrecise),
      (int64_t, sparseMode), (int64_t, pseType), (Out, softmaxMax), (Out, softmaxSum),
      (MaybeOut, softmaxOut), (Out, attentionOut)) {
  FlashCall call{query,       key,        value,   pse,         dropMask,
                 paddingMask, attenMask,  prefix,  scaleValue,  keepProb,
                 preTokens,   nextTokens, headNum, inputLayout, sparseMode};
  call.query_ends = actualSeqQLen;
  call.key_ends = actualSeqKvLen;
  call.pse_type = pseType;
  store_flash_attention(call, {softmaxMax, softmaxSum, attentionOut});
}

ACLNN(FlashAttentionVarLenScoreV3, (In, query), (MaybeIn, queryRope), (In, key), (MaybeIn, keyRope),
      (In, value), (MaybeIn, pse), (MaybeIn, dropMask), (MaybeIn, paddingMask),
      (MaybeIn, attenMask), (IntList, prefix), (IntList, actualSeqQLen), (IntList, actualSeqKvLen),
      (IntList, qStartIdx), (IntList, kvStartIdx), (double, scaleValue), (double, keepProb),
      (int64_t, preTokens), (int64_t, nextTokens), (int64_t, headNum), (Text, inputLayout),
      (int64_t, innerPrecise), (int64_t, sparseMode), (int64_t, pseType), (Out, softmaxMax),
      (Out, softmaxSum), (MaybeOut, softmaxOut), (Out, attentionOut)) {
  FlashCall call{query,       key,        value,   pse,         dropMask,
                 paddingMask, attenMask,  prefix,  scaleValue,  keepProb,
                 preTokens,   nextTokens, headNum, inputLayout, sparseMode};
  call.query_ends = actualSeqQLen;
  call.key_ends = actualSeqKvLen;
  call.pse_type = pseType;
  call.query_rope = queryRope;
  call.key_rope = keyRope;
  store_flash_attention(call, {softmaxMax, softmaxSum, attentionOut});
}

ACLNN(FlashAttentionVarLenScoreV4, (In, query), (In, key), (In, value), (MaybeIn, pse),
      (MaybeIn, dropMask), (MaybeIn, paddingMask), (MaybeIn, attenMask), (IntList, prefix),
      (IntList, actualSeqQLen), (IntList, actualSeqKvLen), (double, scaleValue), (double, keepProb),
      (int64_t, preTokens), (int64_t, nextTokens), (int64_t, headNum), (Text, inputLayout),
      (int64_t, innerPrecise), (int64_t, sparseMode), (Text, softmaxLayout), (Out, softmaxMax),
      (Out, softmaxSum), (MaybeOut, softmaxOut), (Out, attentionOut)) {
  FlashCall call{query,       key,        value,   pse,         dropMask,
                 paddingMask, attenMask,  prefix,  scaleValue,  keepProb,
                 preTokens,   nextTokens, headNum, inputLayout, sparseMode};
  call.query_ends = actualSeqQLen;
  call.key_ends = actualSeqKvLen;
  call.softmax_layout = softmaxLayout;
  store_flash_attention(call, {softmaxMax, softmaxSum, attentionOut});
}

ACLNN(FlashAttentionVarLenScoreV5, (In, query), (MaybeIn, queryRope), (In, key), (MaybeIn, keyRope),
      (In, value), (MaybeIn, pse), (MaybeIn, dropMask), (MaybeIn, paddingMask),
      (MaybeIn, attenMask), (MaybeIn, sink), (IntList, prefix), (IntList, actualSeqQLen),
      (IntList, actualSeqKvLen), (IntList, qStartIdx), (IntList, kvStartIdx), (double, scaleValue),
      (double, keepProb), (int64_t, preTokens), (int64_t, nextTokens), (int64_t, headNum),
      (Text, inputLayout), (int64_t, innerPrecise), (int64_t, sparseMode), (int64_t, pseType),
      (Text, softmaxLayout), (Out, softmaxMax), (Out, softmaxSum), (MaybeOut, softmaxOut),
      (Out, attentionOut)) {
  FlashCall call{query,       key,        value,   pse,         dropMask,
                 paddingMask, attenMask,  prefix,  scaleValue,  keepProb,
                 preTokens,   nextTokens, headNum, inputLayout, sparseMode};
  call.query_ends = actualSeqQLen;
  call.key_ends = actualSeqKvLen;
  call.pse_type = pseType;
  call.softmax_layout = softmaxLayout;
  call.sink = sink;
  call.query_rope = queryRope;
  call.key_rope = keyRope;
  store_flash_attention(call, {softmaxMax, softmaxSum, attentionOut});
}
ACLNN_MAX_WORKSPACE(FlashAttentionVarLenScoreV5)

}  // namespace uncanny::ops
