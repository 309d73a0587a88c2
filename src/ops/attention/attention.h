// Scaled dot-product attention on [batch, heads, length, width] tensors of any strides, in float32,
// float16 or bfloat16. Keys and values may have fewer heads than the queries.
#pragma once

#include <vector>

#include "kernels/attention/attention.h"
#include "ops/core/tensor.h"

namespace uncanny::ops {

using kernels::kUnlimited;
using kernels::Sequence;

/// How the softmax statistics, a [batch, heads, queries] tensor, lie in memory.
enum class StatisticsOrder : uint8_t {
  HeadMajor,
  QueryMajor,
  HeadMajorBySequence,  ///< A [heads, queries] block for each sequence in turn.
};

/// Tensors may be left out.
struct AttentionOptions {
  double scale = 1;

  /// Lengths and windows. By default each batch entry is one whole sequence. Dropout bits and
  /// statistics are placed here, whatever these say. Rows in no sequence come out as zero.
  std::vector<Sequence> sequences;

  /// These two are [sequences or 1, heads or 1, queries or 1, keys], and may be larger than needed.
  Tensor hidden;  ///< Bytes, not zero where a query may not see a key.
  Tensor bias;    ///< Added to the scaled scores, times `bias_scale`.
  double bias_scale = 1;
  /// The bias has one row, which ends with its value for the query's own position and runs back
  /// from there. The windows must be causal.
  bool bias_by_distance = false;

  Tensor sinks;    ///< [heads]: the score of one more key, whose value is zero.
  Tensor dropout;  ///< Bytes: a bit for each score in row-major order, lowest first; 1 keeps it.
  double keep_probability = 1;

  /// Int32 [sequences, pages]. Keys and values are then [page, heads, page size, width].
  Tensor page_table;

  /// The axes of the output and of the gradients, from the outermost in memory. The last is 3.
  Dims memory_order = {0, 1, 2, 3};
  StatisticsOrder statistics_order = StatisticsOrder::HeadMajor;
  bool for_training = false;
  bool has_half_scores = false;  ///< The scaled scores are rounded to float16.
};

/// One sequence for each batch entry. With `causal`, query i sees the keys up to i.
std::vector<Sequence> whole_sequences(int64_t batch, int64_t queries, int64_t keys,
                                      bool causal = false);

struct Attended {
  Tensor output;
  Tensor maxima;  ///< Flat float32: each query's largest score.
  Tensor sums;    ///< Flat float32: its sum of exp(score - largest).
};

/// A query that sees no key gives zeros.
Attended attention(const Tensor& query, const Tensor& key, const Tensor& value,
                   const AttentionOptions& options);

struct AttentionGradients {
  Tensor query;
  Tensor key;
  Tensor value;
  Tensor bias;   ///< Float32. Left out if there is no bias.
  Tensor sinks;  ///< Likewise.
};

/// Sequences may not share keys, and keys may not be paged.
AttentionGradients attention_gradients(const Tensor& gradient, const Tensor& query,
                                       const Tensor& key, const Tensor& value,
                                       const Attended& forward, const AttentionOptions& options);

}  // namespace uncanny::ops
