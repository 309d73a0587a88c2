// The one call that every version of FlashAttentionScore and of its gradient comes down to.
#pragma once

#include <string>

#include "ops/core/tensor.h"

namespace uncanny::ops {

/// The members have the meanings of the entry points' arguments. Older versions lack the last ones.
struct FlashCall {
  Tensor query;
  Tensor key;
  Tensor value;
  Tensor pse;
  Tensor drop_mask;
  Tensor padding_mask;
  Tensor mask;
  Ints prefix;
  double scale = 1;
  double keep_probability = 1;
  int64_t pre_tokens = 0;
  int64_t next_tokens = 0;
  int64_t heads = 1;
  std::string layout;
  int64_t sparse_mode = 0;

  Ints query_ends;
  Ints key_ends;
  int64_t pse_type = 1;
  std::string softmax_layout;
  Tensor sink;
  Tensor query_rope;
  Tensor key_rope;
};

struct FlashResults {
  Tensor softmax_max;
  Tensor softmax_sum;
  Tensor attention;
};

struct FlashGradients {
  Tensor query;
  Tensor key;
  Tensor value;
  Tensor pse;
  Tensor sink;
  Tensor query_rope;
  Tensor key_rope;
};

/// From version 4 the operator draws its own dropout mask, the one that DropoutGenMask would.
FlashCall with_drawn_mask(FlashCall call, int64_t seed, int64_t offset);

FlashResults flash_attention(const FlashCall& call);

/// Those of the operands that the call lacks are left out, and so is that of `pse` unless wanted.
FlashGradients flash_gradients(const FlashCall& call, const Tensor& gradient,
                               const FlashResults& forward, bool wants_pse);

void store_flash_attention(const FlashCall& call, const FlashResults& out);

/// The gradients of `pse` and `sink` are not wanted if their tensors are left out or empty.
void store_flash_gradients(const FlashCall& call, const Tensor& gradient,
                           const FlashResults& forward, const FlashGradients& out);

}  // namespace uncanny::ops
