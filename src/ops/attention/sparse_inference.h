// DeepSeek's sparse attention: each query attends to the keys that an indexer chose for it.
#pragma once

#include <string_view>

#include "ops/core/tensor.h"

namespace uncanny::ops {

/// The arguments of aclnnSparseFlashAttention that its quantised twin has too.
struct SparseInference {
  Tensor query;
  Tensor key;
  Tensor value;
  Tensor chosen;
  Tensor page_table;  ///< This and the next two may be left out, as `TokenLayout` says.
  Tensor query_lengths;
  Tensor key_lengths;
  double scale;
  int64_t key_block;
  std::string_view query_layout;
  std::string_view key_layout;
  int64_t sparse_mode;
  int64_t pre_tokens;
  int64_t next_tokens;
  int64_t attention_mode;
};

struct SparseOutputs {
  Tensor attention;
  bool has_statistics = false;
  Tensor maxima;
  Tensor sums;
};

/// The rotated parts of the query and the key may be left out, and so may `sinks`.
void attend_to_chosen(const SparseInference& call, const Tensor& query_rope, const Tensor& key_rope,
                      const Tensor& sinks, const SparseOutputs& outputs);

struct CachePacking {
  Tensor key_scale;
  Tensor value_scale;
  int64_t key_mode;
  int64_t value_mode;
  int64_t scale_storage;
  int64_t tile;
  int64_t rotated_width;
};

/// The value is a packed cache too, or the latents alone, which then have the key's scales.
void attend_to_packed(const SparseInference& call, const CachePacking& packing,
                      const SparseOutputs& outputs);

}  // namespace uncanny::ops

// vllm-ascend's package has these two entry points again, under other names.

#define SPARSE_FLASH_ATTENTION(Name)                                                               \
  ACLNN(Name, (In, query), (In, key), (In, value), (In, sparseIndices), (MaybeIn, blockTable),     \
        (MaybeIn, actualSeqLengthsQuery), (MaybeIn, actualSeqLengthsKv), (MaybeIn, queryRope),     \
        (MaybeIn, keyRope), (double, scaleValue), (int64_t, sparseBlockSize), (Text, layoutQuery), \
        (Text, layoutKv), (int64_t, sparseMode), (int64_t, preTokens), (int64_t, nextTokens),      \
        (int64_t, attentionMode), (bool, returnSoftmaxLse), (Out, attentionOut),                   \
        (MaybeOut, softmaxMax), (MaybeOut, softmaxSum)) {                                          \
    attend_to_chosen({query, key, value, sparseIndices, blockTable, actualSeqLengthsQuery,         \
                      actualSeqLengthsKv, scaleValue, sparseBlockSize, layoutQuery, layoutKv,      \
                      sparseMode, preTokens, nextTokens, attentionMode},                           \
                     queryRope, keyRope, {},                                                       \
                     {attentionOut, returnSoftmaxLse, softmaxMax, softmaxSum});                    \
  }

/// The last parameters differ. `outputs` gathers them.
#define KV_QUANT_SPARSE_FLASH_ATTENTION(Name, outputs, ...)                                    \
  ACLNN(Name, (In, query), (In, key), (In, value), (In, sparseIndices),                        \
        (MaybeIn, keyDequantScale), (MaybeIn, valueDequantScale), (MaybeIn, blockTable),       \
        (MaybeIn, actualSeqLengthsQuery), (MaybeIn, actualSeqLengthsKv), (double, scaleValue), \
        (int64_t, keyQuantMode), (int64_t, valueQuantMode), (int64_t, sparseBlockSize),        \
        (Text, layoutQuery), (Text, layoutKv), (int64_t, sparseMode), (int64_t, preTokens),    \
        (int64_t, nextTokens), (int64_t, attentionMode), (int64_t, quantScaleRepoMode),        \
        (int64_t, tileSize), (int64_t, ropeHeadDim), __VA_ARGS__) {                            \
    attend_to_packed({query, key, value, sparseIndices, blockTable, actualSeqLengthsQuery,     \
                      actualSeqLengthsKv, scaleValue, sparseBlockSize, layoutQuery, layoutKv,  \
                      sparseMode, preTokens, nextTokens, attentionMode},                       \
                     {keyDequantScale, valueDequantScale, keyQuantMode, valueQuantMode,        \
                      quantScaleRepoMode, tileSize, ropeHeadDim},                              \
                     outputs);                                                                 \
  }
