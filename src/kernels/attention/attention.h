// softmax(scale * query * key^T + bias_scale * bias) * value, tile by tile, on the pool. Working
// memory is linear in the lengths. A query that sees no key gives zeros.
#pragma once

#include <cstdint>
#include <span>

#include "base/dtype.h"

namespace uncanny::kernels {

/// An array indexed by [batch, head, row, column], with contiguous columns. Strides are in
/// elements.
template <class Element>
struct Heads {
  Element* data = nullptr;
  int64_t batch_stride = 0;
  int64_t head_stride = 0;
  int64_t row_stride = 0;

  int64_t offset(int64_t batch, int64_t head, int64_t row) const {
    return batch * batch_stride + head * head_stride + row * row_stride;
  }
};

/// Longer than any sequence, and safe to add to.
inline constexpr int64_t kUnlimited = int64_t{1} << 48;

/// Queries that attend to one run of keys. Masks and biases count both from zero.
struct Sequence {
  int64_t batch = 0;
  int64_t first_query = 0;
  int64_t queries = 0;
  int64_t first_key = 0;
  int64_t keys = 0;

  /// Query i sees the keys from i - before to i + after, or on to prefix - 1 if that is further.
  /// Nothing is computed or read for the others.
  int64_t before = kUnlimited;
  int64_t after = kUnlimited;
  int64_t prefix = 0;

  /// Its dropout bits are [head, query, key] from here.
  int64_t first_dropout_bit = 0;

  /// Where the statistics of its queries lie.
  int64_t first_statistic = 0;
  int64_t statistic_head_stride = 0;
  int64_t statistic_query_stride = 1;
};

/// Keys and values in pages, which take the place of their batch axis.
struct PageTable {
  const int32_t* pages =
      nullptr;  ///< [sequence, position / page_size]. Null if there is no paging.
  int64_t row_stride = 0;
  int64_t page_size = 0;
  int64_t page_count = 0;  ///< A page outside [0, page_count) is refused when it is reached.
};

struct Attention {
  DType dtype = DType::Float32;  ///< Of all but the bias and what is declared as float.
  int64_t heads = 1;
  int64_t key_heads = 1;  ///< Each serves heads / key_heads neighbouring heads of queries.
  int64_t key_width = 0;
  int64_t value_width = 0;
  std::span<const Sequence> sequences;
  Heads<const void> query;
  Heads<const void> key;
  Heads<const void> value;
  PageTable page_table;
  float scale = 1;

  /// The gradient computes the scores again, and large ones must then round just as they did.
  bool for_training = false;

  bool has_half_scores = false;  ///< The scaled scores are rounded to float16.

  // The rest are optional. The first axis of the mask and of the bias is the sequence.
  Heads<const uint8_t> hidden;  ///< Not zero where a query may not see a key.
  Heads<const void> bias;
  DType bias_dtype = DType::Float32;
  float bias_scale = 1;
  const float* sinks = nullptr;  ///< For each head, the score of one more key whose value is zero.
  const uint8_t* dropout = nullptr;  ///< One bit for each score, lowest first; 1 keeps it.
  float keep_probability = 1;
};

/// For each query: its largest score, and the sum of exp(score - largest) before dropout.
template <class Float>
struct SoftmaxStatistics {
  Float* maxima = nullptr;
  Float* sums = nullptr;
};

/// Writes the rows of the sequences' queries. The statistics are optional.
void attend(const Attention& attention, const Heads<void>& output,
            const SoftmaxStatistics<float>& statistics = {});

struct AttentionGradients {
  Heads<void> query;
  Heads<void> key;
  Heads<void> value;

  /// Optional, and added to: [sequence, head, query, key]. The rows of one head may overlap.
  Heads<float> bias;
  float* sinks = nullptr;  ///< Optional: [sequence, head].
};

/// Writes the rows of the sequences' queries and keys. Keys may not be paged, nor shared between
/// sequences.
void attend_backward(const Attention& attention, const Heads<const void>& output,
                     const Heads<const void>& output_gradient,
                     const SoftmaxStatistics<const float>& statistics,
                     const AttentionGradients& gradients);

}  // namespace uncanny::kernels
