#include "abi/atb/batch.h"

#include <algorithm>
#include <limits>

#include "base/integer_math.h"
#include "ops/attention/conventions.h"
#include "ops/core/assemble.h"
#include "ops/core/math.h"
#include "ops/core/step.h"
#include "ops/indexing/indexing.h"

namespace uncanny::ops {
namespace {

/// [..., tokens, heads * width] or [..., tokens, heads, width] as [..., heads, tokens, width].
Tensor heads_first(const Tensor& given, int leading_axes, int64_t heads) {
  require_rank(given, leading_axes + 1, leading_axes + 2);
  const int64_t row = given.shape.slice(leading_axes).product();
  require(row % heads == 0 && (given.rank() == leading_axes + 1 || given.shape[-2] == heads),
          "{} must have {} heads, but has shape {}", name_of(given), heads, given.shape);
  return given.reshape(join(given.shape.slice(0, leading_axes), {heads, row / heads}))
      .transpose(-3, -2);
}

/// [..., columns / 16, rows, 16] as [..., rows, columns].
Tensor untiled(const Tensor& tiles) {
  require_rank(tiles, 4);
  const Dims& shape = tiles.shape;
  return tiles.transpose(1, 2).reshape({shape[0], shape[2], shape[1] * shape[3]});
}

Tensor at_most(const Tensor& tensor, int64_t axis, int64_t length) {
  return tensor.narrow(axis, 0, std::min(tensor.size(axis), length));
}

}  // namespace

AtbBatch::AtbBatch(const Tensor& query, int64_t heads, int64_t key_heads, double scale,
                   const Ints& query_lengths, const Ints& key_lengths)
    : tokens_(query.size(0)),
      heads_(heads),
      key_heads_(key_heads != 0 ? key_heads : heads),
      key_lengths_(key_lengths) {
  require(heads_ > 0 && key_heads_ > 0, "headNum and kvHeadNum must be positive, but are {} and {}",
          heads, key_heads);
  require(!query_lengths.empty() && query_lengths.size() == key_lengths.size(),
          "queries and keys must have one length for each sequence, but have {} and {}",
          query_lengths.size(), key_lengths.size());
  Sequence next;
  for (size_t i = 0; i < query_lengths.size(); ++i) {
    next.queries = query_lengths[i];
    next.keys = key_lengths[i];
    require(next.queries >= 0 && next.queries <= tokens_ - next.first_query,
            "the sequences must lie within the {} queries, but have the lengths {}", tokens_,
            format_list(query_lengths));
    require(next.keys >= 0 && next.keys <= std::numeric_limits<int32_t>::max(),
            "a sequence cannot have {} keys", next.keys);
    options_.sequences.push_back(next);
    most_queries_ = std::max(most_queries_, next.queries);
    most_keys_ = std::max(most_keys_, next.keys);
    next.first_query += next.queries;
    next.first_key += next.keys;
  }
  options_.scale = scale;
  options_.memory_order = {0, 2, 1, 3};
}

void AtbBatch::use_pages(const Tensor& table, const Tensor& cache, bool is_tiled, bool copies) {
  require_rank(cache, is_tiled ? 4 : 3, 4);
  for (Sequence& sequence : options_.sequences) sequence.first_key = 0;
  is_tiled_ = is_tiled;
  options_.page_table = table;
  if (is_tiled || copies) {
    options_.page_table =
        copied_.emplace(table, key_lengths_, cache.shape[is_tiled ? 2 : 1]).table();
  }
}

Tensor AtbBatch::rows_by_sequence(const Tensor& mask) const {
  const Tensor rows = mask.rank() == 3 ? mask.squeeze(0) : mask;
  require_rank(rows, 2);
  Ints index;
  for (const Sequence& sequence : options_.sequences) {
    require(sequence.first_query + sequence.queries <= rows.shape[0],
            "mask must have a row for each query, but has shape {}", mask.shape);
    for (int64_t i = 0; i < most_queries_; ++i) {
      index.push_back(i < sequence.queries ? sequence.first_query + i : 0);
    }
  }
  const Dims shape{std::ssize(options_.sequences), 1, most_queries_};
  return index_select(rows, 0, constant(index).reshape(shape));
}

void AtbBatch::use_mask(AtbMask kind, const Tensor& mask, bool is_tiled) {
  if (kind == AtbMask::None) return;
  if (kind == AtbMask::Causal) {
    return set_windows(options_.sequences, SparseMode::RightDownCausal, kUnlimited, 0);
  }
  require(mask.defined(), "mask must be given for this maskType");
  require_floating(mask);
  require_rank(mask, 2, 4);
  Tensor bias = mask;
  if (is_tiled) {
    bias = at_most(bias, 1, ceil_div(most_keys_, std::max<int64_t>(mask.shape[-1], 1)));
    bias = untiled(kind == AtbMask::AddedByToken ? bias : at_most(bias, 2, most_queries_));
  }
  bias = at_most(bias, -1, most_keys_);
  if (kind == AtbMask::AddedByToken) {
    options_.bias = rows_by_sequence(bias);
    return;
  }
  bias = at_most(bias, -2, most_queries_);
  if (bias.rank() == 2) bias = bias.unsqueeze(0);
  if (bias.rank() == 3) {
    const bool has_heads = kind == AtbMask::AddedByHead && bias.shape[0] % heads_ == 0;
    bias = has_heads ? bias.split_axis(0, {bias.shape[0] / heads_, heads_}) : bias.unsqueeze(1);
  }
  constexpr double kHidden = -std::numeric_limits<double>::infinity();
  options_.bias = kind == AtbMask::AddedOrHiding ? eval(where(bias > 0, kHidden, bias)) : bias;
}

void AtbBatch::use_slopes(AtbMask kind, const Tensor& mask, const Tensor& slopes) {
  constexpr int64_t kCorner = 256;
  require(mask.defined() && slopes.defined(), "mask and slopes must be given for this maskType");
  require_floating(mask);
  require_rank(mask, 2, 3);
  require_shape(mask, mask.rank() == 2 ? Dims{kCorner, kCorner} : Dims{heads_, kCorner, kCorner});
  require_dtype(slopes, {DType::Float32});
  require_shape(slopes, {heads_});
  use_mask(AtbMask::Causal, {});

  // Masks count towards the query or away from it, and the slopes' sign suits that. The second row
  // shows what a step back from the query adds.
  const Tensor row = mask.select(-2, 1);
  const Tensor per_step =
      eval(slopes * (row.select(-1, 0) - row.select(-1, 1))).reshape({1, heads_, 1, 1});
  if (kind == AtbMask::Distances) {
    // The query's own position adds the same to a whole row, which softmax ignores.
    options_.bias =
        eval(per_step * -iota(most_keys_)).expand({1, heads_, most_queries_, most_keys_});
    return;
  }
  Ints cached;
  for (const Sequence& sequence : options_.sequences) {
    cached.push_back(sequence.keys - sequence.queries);
  }
  const Expr distances = constant(cached).reshape({std::ssize(cached), 1, 1, 1}) +
                         iota(most_queries_).unsqueeze(1) - iota(most_keys_);
  options_.bias = eval(per_step * sqrt(maximum(distances, 0)));
}

Tensor AtbBatch::keys_of(const Tensor& given) const {
  if (!options_.page_table.defined()) return heads_first(given, 1, key_heads_).unsqueeze(0);
  const Tensor pages = copied_ ? copied_->copy_from(given) : given;
  return heads_first(is_tiled_ ? untiled(pages) : pages, 2, key_heads_);
}

Tensor AtbBatch::queries_of(const Tensor& given) const {
  return heads_first(given, 1, heads_).unsqueeze(0);
}

Tensor AtbBatch::by_head(const Tensor& factors) const {
  require(factors.defined(), "a quantised query needs both factors of dequantisation");
  require_dtype(factors, {DType::Float32});
  require_shape(factors, {heads_});
  return factors.reshape({heads_, 1, 1});
}

AtbBatch::Result AtbBatch::attend(const Tensor& query, const Tensor& key,
                                  const Tensor& value) const {
  const Attended result = attention(query, key, value, options_);
  const Dims rows{1, heads_, tokens_, 1};
  return {result.output, result.maxima.reshape(rows) + log(result.sums.reshape(rows))};
}

void AtbBatch::store_tokens(const Tensor& out, const Tensor& output) {
  const Tensor tokens = output.squeeze(0).transpose(0, 1);
  require_floating(out);
  require(out.size(0) == tokens.shape[0] && out.numel() == tokens.numel(),
          "{} must have shape {}, but has {}", name_of(out), tokens.shape, out.shape);
  store(out, tokens.reshape(out.shape));
}

}  // namespace uncanny::ops
