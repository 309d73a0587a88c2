// Attention over sequences whose tokens lie end to end, in the terms that ATB's operations share.
#pragma once

#include <optional>

#include "ops/attention/attention.h"
#include "ops/attention/pages_in_use.h"
#include "ops/core/expr.h"

namespace uncanny::ops {

/// What a mask means.
enum class AtbMask : uint8_t {
  None,
  Causal,         ///< A fixed triangle that stands for causal attention, and is not read.
  Added,          ///< [(sequences,) queries, keys], added to the scores.
  AddedOrHiding,  ///< The same, but a positive value hides its key.
  AddedByHead,    ///< [(sequences,) heads, queries, keys].
  AddedByToken,   ///< A row for each query of the whole batch.
  Distances,      ///< A corner of ALiBi's distances, which a slope for each head multiplies.
  RootDistances,  ///< The same, with the square root of each distance.
};

class AtbBatch {
 public:
  /// `query` is [tokens, heads, width], or has its heads joined.
  AtbBatch(const Tensor& query, int64_t heads, int64_t key_heads, double scale,
           const Ints& query_lengths, const Ints& key_lengths);

  /// Says that keys and values are in pages like those of `cache`. With `copies`, the caller
  /// converts what `keys_of` gives, which then has only the pages in use.
  void use_pages(const Tensor& table, const Tensor& cache, bool is_tiled, bool copies = false);

  /// A tiled mask is [..., keys / 16, queries, 16].
  void use_mask(AtbMask kind, const Tensor& mask, bool is_tiled = false);

  /// Causal attention with ALiBi, for one of the last two kinds of mask.
  void use_slopes(AtbMask kind, const Tensor& mask, const Tensor& slopes);

  /// Keys or values as [1 or pages, heads, tokens, width].
  Tensor keys_of(const Tensor& given) const;

  /// A tensor with a row for each query, as [1, heads, tokens, width].
  Tensor queries_of(const Tensor& given) const;

  /// A factor for each head of queries, shaped to broadcast to them.
  Tensor by_head(const Tensor& factors) const;

  struct Result {
    Tensor output;  ///< [1, heads, tokens, width].
    Expr log_sums;  ///< [1, heads, tokens, 1].
  };

  Result attend(const Tensor& query, const Tensor& key, const Tensor& value) const;

  /// Stores such an output as [tokens, heads, width], or with its heads joined.
  static void store_tokens(const Tensor& out, const Tensor& output);

 private:
  Tensor rows_by_sequence(const Tensor& mask) const;

  int64_t tokens_;
  int64_t heads_;
  int64_t key_heads_;
  Ints key_lengths_;
  int64_t most_queries_ = 0;
  int64_t most_keys_ = 0;
  bool is_tiled_ = false;
  std::optional<PagesInUse> copied_;
  AttentionOptions options_;
};

}  // namespace uncanny::ops
