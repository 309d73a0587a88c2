// The versions of FlashAttentionScore's gradient. As in flash_attention_score.cpp, innerPrecise and
// the start indices have no effect. softmaxIn is reserved.

#include "ops/aclnn/entry.h"
#include "ops/attention/conventions.h"
#include "ops/attention/max_workspace.h"
#include "ops/attention/training.h"

namespace uncanny::ops {

ACLNN(FlashAttentionScoreGrad, (In, query), (In, key), (In, value), (In, dy), (MaybeIn, pse),
      (MaybeIn, dropMask), (MaybeIn, paddingMask), (MaybeIn, attenMask), (In, softmaxMax),
      (In, softmaxSum), (MaybeIn, softmaxIn), (In, attentionIn), (IntList, prefix),
      (double, scaleValue), (double, keepProb), (int64_t, preTokens), (int64_t, nextTokens),
      (int64_t, headNum), (Text, inputLayout), (int64_t, innerPrecise), (int64_t, sparseMode),
      (Out, dq), (Out, dk), (Out, dv), (MaybeOut, dpse)) {
  const FlashCall call{query,       key,        value,   pse,         dropMask,
                       paddingMask, attenMask,  prefix,  scaleValue,  keepProb,
                       preTokens,   nextTokens, headNum, inputLayout, sparseMode};
  store_flash_gradients(call, dy, {softmaxMax, softmaxSum, attentionIn}, {dq, dk, dv, dpse});
}

ACLNN(FlashAttentionScoreGradV2, (In, query), (In, key), (In, value), (In, dy), (MaybeIn, pse),
      (MaybeIn, dropMask), (MaybeIn, paddingMask), (MaybeIn, attenMask), (In, softmaxMax),
      (In, softmaxSum), (MaybeIn, softmaxIn), (In, attentionIn), (IntList, prefix),
      (IntList, qStartIdx), (IntList, kvStartIdx), (double, scaleValue), (double, keepProb),
      (int64_t, preTokens), (int64_t, nextTokens), (int64_t, headNum), (Text, inputLayout),
      (int64_t, innerPrecise), (int64_t, sparseMode), (int64_t, pseType), (Out, dq), (Out, dk),
      (Out, dv), (MaybeOut, dpse)) {
  FlashCall call{query,       key,        value,   pse,         dropMask,
                 paddingMask, attenMask,  prefix,  scaleValue,  keepProb,
                 preTokens,   nextTokens, headNum, inputLayout, sparseMode};
  call.pse_type = pseType;
  store_flash_gradients(call, dy, {softmaxMax, softmaxSum, attentionIn}, {dq, dk, dv, dpse});
}

ACLNN(FlashAttentionScoreGradV3, (In, query), (In, key), (In, value), (In, dy), (MaybeIn, pse),
      (MaybeIn, dropMask), (MaybeIn, paddingMask), (MaybeIn, attenMask), (In, softmaxMax),
      (In, softmaxSum), (MaybeIn, softmaxIn), (In, attentionIn), (MaybeIn, sink), (IntList, prefix),
      (IntList, qStartIdx), (IntList, kvStartIdx), (double, scaleValue), (double, keepProb),
      (int64_t, preTokens), (int64_t, nextTokens), (int64_t, headNum), (Text, inputLayout),
      (int64_t, innerPrecise), (int64_t, sparseMode), (int64_t, pseType), (Out, dq), (Out, dk),
      (Out, dv), (MaybeOut, dpse), (MaybeOut, dsink)) {
  FlashCall call{query,       key,        value,   pse,         dropMask,
                 paddingMask, attenMask,  prefix,  scaleValue,  keepProb,
                 preTokens,   nextTokens, headNum, inputLayout, sparseMode};
  call.pse_type = pseType;
  call.sink = sink;
  store_flash_gradients(call, dy, {softmaxMax, softmaxSum, attentionIn}, {dq, dk, dv, dpse, dsink});
}

ACLNN(FlashAttentionScoreGradV4, (In, query), (In, key), (In, value), (In, dy), (MaybeIn, pse),
      (MaybeIn, dropMask), (MaybeIn, paddingMask), (MaybeIn, attenMask), (In, softmaxMax),
      (In, softmaxSum), (MaybeIn, softmaxIn), (In, attentionIn), (MaybeIn, sink),
      (MaybeIn, queryRope), (MaybeIn, keyRope), (MaybeIn, dScaleQ), (MaybeIn, dScaleK),
      (MaybeIn, dScaleV), (MaybeIn, dScaleDy), (MaybeIn, dScaleO), (IntList, prefix),
      (IntList, actualSeqQLen), (IntList, actualSeqKvLen), (IntList, qStartIdx),
      (IntList, kvStartIdx), (double, scaleValue), (double, keepProb), (int64_t, preTokens),
      (int64_t, nextTokens), (int64_t, headNum), (Text, inputLayout), (Text, softmaxLayout),
      (int64_t, innerPrecise), (int64_t, sparseMode), (int64_t, pseType), (int64_t, seed),
      (int64_t, offset), (int64_t, outDtype), (Out, dq), (Out, dk), (Out, dv), (MaybeOut, dqRope),
      (MaybeOut, dkRope), (MaybeOut, dpse), (MaybeOut, dsink)) {
  refuse_any({dScaleQ, dScaleK, dScaleV, dScaleDy, dScaleO}, "float8");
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
  store_flash_gradients(with_drawn_mask(call, seed, offset), dy,
                        {softmaxMax, softmaxSum, attentionIn},
                        {dq, dk, dv, dpse, dsink, dqRope, dkRope});
}

ACLNN(FlashAttentionUnpaddingScoreGrad, (In, query), (In, key), (In, value), (In, dy),
      (MaybeIn, pse), (MaybeIn, dropMask), (MaybeIn, paddingMask), (MaybeIn, attenMask),
      (In, softmaxMax), (In, softmaxSum), (MaybeIn, softmaxIn), (In, attentionIn),
      (IntList, prefix), (IntList, actualSeqQLen), (IntList, actualSeqKvLen), (double, scaleValue),
      (double, keepProb), (int64_t, preTokens), (int64_t, nextTokens), (int64_t, headNum),
      (Text, inputLayout), (int64_t, innerPrecise), (int64_t, sparseMode), (Out, dq), (Out, dk),
      (Out, dv), (MaybeOut, dpse)) {
  FlashCall call{query,       key,        value,   pse,         dropMask,
                 paddingMask, attenMask,  prefix,  scaleValue,  keepProb,
                 preTokens,   nextTokens, headNum, inputLayout, sparseMode};
  call.query_ends = actualSeqQLen;
  call.key_ends = actualSeqKvLen;
  store_flash_gradients(call, dy, {softmaxMax, softmaxSum, attentionIn}, {dq, dk, dv, dpse});
}

ACLNN(FlashAttentionUnpaddingScoreGradV2, (In, query), (In, key), (In, value), (In, dy),
      (MaybeIn, pse), (MaybeIn, dropMask), (MaybeIn, paddingMask), (MaybeIn, attenMask),
      (In, softmaxMax), (In, softmaxSum), (MaybeIn, softmaxIn), (In, attentionIn),
      (IntList, prefix), (IntList, actualSeqQLen), (IntList, actualSeqKvLen), (IntList, qStartIdx),
      (IntList, kvStartIdx), (double, scaleValue), (double, keepProb), (int64_t, preTokens),
      (int64_t, nextTokens), (int64_t, headNum), (Text, inputLayout), (int64_t, innerPrecise),
      (int64_t, sparseMode), (int64_t, pseType), (Out, dq), (Out, dk), (Out, dv),
      (MaybeOut, dpse)) {
  FlashCall call{query,       key,        value,   pse,         dropMask,
                 paddingMask, attenMask,  prefix,  scaleValue,  keepProb,
                 preTokens,   nextTokens, headNum, inputLayout, sparseMode};
  call.query_ends = actualSeqQLen;
  call.key_ends = actualSeqKvLen;
  call.pse_type = pseType;
  store_flash_gradients(call, dy, {softmaxMax, softmaxSum, attentionIn}, {dq, dk, dv, dpse});
}

ACLNN(FlashAttentionUnpaddingScoreGradV3, (In, query), (MaybeIn, queryRope), (In, key),
      (MaybeIn, keyRope), (In, value), (In, dy), (MaybeIn, pse), (MaybeIn, dropMask),
      (MaybeIn, paddingMask), (MaybeIn, attenMask), (In, softmaxMax), (In, softmaxSum),
      (MaybeIn, softmaxIn), (In, attentionIn), (IntList, prefix), (IntList, actualSeqQLen),
      (IntList, actualSeqKvLen), (IntList, qStartIdx), (IntList, kvStartIdx), (double, scaleValue),
      (double, keepProb), (int64_t, preTokens), (int64_t, nextTokens), (int64_t, headNum),
      (Text, inputLayout), (int64_t, innerPrecise), (int64_t, sparseMode), (int64_t, pseType),
      (Out, dq), (MaybeOut, dqRope), (Out, dk), (MaybeOut, dkRope), (Out, dv), (MaybeOut, dpse)) {
  FlashCall call{query,       key,        value,   pse,         dropMask,
                 paddingMask, attenMask,  prefix,  scaleValue,  keepProb,
                 preTokens,   nextTokens, headNum, inputLayout, sparseMode};
  call.query_ends = actualSeqQLen;
  call.key_ends = actualSeqKvLen;
  call.pse_type = pseType;
  call.query_rope = queryRope;
  call.key_rope = keyRope;
  store_flash_gradients(call, dy, {softmaxMax, softmaxSum, attentionIn},
                        {dq, dk, dv, dpse, {}, dqRope, dkRope});
}

ACLNN(FlashAttentionUnpaddingScoreGradV4, (In, query), (In, key), (In, value), (In, dy),
      (MaybeIn, pse), (MaybeIn, dropMask), (MaybeIn, paddingMask), (MaybeIn, attenMask),
      (In, softmaxMax), (In, softmaxSum), (MaybeIn, softmaxIn), (In, attentionIn),
      (IntList, prefix), (IntList, actualSeqQLen), (IntList, actualSeqKvLen), (double, scaleValue),
      (double, keepProb), (int64_t, preTokens), (int64_t, nextTokens), (int64_t, headNum),
      (Text, inputLayout), (int64_t, innerPrecise), (int64_t, sparseMode), (Out, dq), (Out, dk),
      (Out, dv), (MaybeOut, dpse), (Text, softmaxLayout)) {
  FlashCall call{query,       key,        value,   pse,         dropMask,
                 paddingMask, attenMask,  prefix,  scaleValue,  keepProb,
                 preTokens,   nextTokens, headNum, inputLayout, sparseMode};
  call.query_ends = actualSeqQLen;
  call.key_ends = actualSeqKvLen;
  call.softmax_layout = softmaxLayout;
  store_flash_gradients(call, dy, {softmaxMax, softmaxSum, attentionIn}, {dq, dk, dv, dpse});
}

ACLNN(FlashAttentionUnpaddingScoreGradV5, (In, query), (MaybeIn, queryRope), (In, key),
      (MaybeIn, keyRope), (In, value), (In, dy), (MaybeIn, pse), (MaybeIn, dropMask),
      (MaybeIn, paddingMask), (MaybeIn, attenMask), (In, softmaxMax), (In, softmaxSum),
      (MaybeIn, softmaxIn), (In, attentionIn), (MaybeIn, sink), (IntList, prefix),
      (IntList, actualSeqQLen), (IntList, actualSeqKvLen), (IntList, qStartIdx),
      (IntList, kvStartIdx), (double, scaleValue), (double, keepProb), (int64_t, preTokens),
      (int64_t, nextTokens), (int64_t, headNum), (Text, inputLayout), (int64_t, innerPrecise),
      (int64_t, sparseMode), (int64_t, pseType), (Text, softmaxLayout), (Out, dq),
      (MaybeOut, dqRope), (Out, dk), (MaybeOut, dkRope), (Out, dv), (MaybeOut, dpse),
      (MaybeOut, dsink)) {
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
  store_flash_gradients(call, dy, {softmaxMax, softmaxSum, attentionIn},
                        {dq, dk, dv, dpse, dsink, dqRope, dkRope});
}
ACLNN_MAX_WORKSPACE(FlashAttentionUnpaddingScoreGradV5)

}  // namespace uncanny::ops
