// The sparse attention in vllm-ascend's own package of operators. It is CANN's, but the quantised
// twin can give the softmax's statistics too.

#include "ops/aclnn/entry.h"
#include "ops/attention/sparse_inference.h"

namespace uncanny::ops {

SPARSE_FLASH_ATTENTION(SparseFlashAttentionVllm)
KV_QUANT_SPARSE_FLASH_ATTENTION(KvQuantSparseFlashAttentionVllm,
                                (SparseOutputs{attentionOut, returnSoftmaxLse, softmaxMax,
                                               softmaxSum}),
                                (bool, returnSoftmaxLse), (Out, attentionOut),
                                (MaybeOut, softmaxMax), (MaybeOut, softmaxSum))

}  // namespace uncanny::ops
