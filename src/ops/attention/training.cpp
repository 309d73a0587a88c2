#include "ops/attention/training.h"

#include <algorithm>

#include "base/integer_math.h"
#include "ops/attention/conventions.h"
#include "ops/core/assemble.h"
#include "ops/random/random.h"

namespace uncanny::ops {
namespace {

/// A statistic is repeated to fill 32 bytes.
constexpr int64_t kStatisticCopies = 8;

/// The rows that are kept of a compressed position bias: the last ones.
constexpr int64_t kCompressedBiasRows = 1024;

Layout layout_of(const FlashCall& call) {
  return {call.layout, {"BSH", "SBH", "BSND", "BNSD", "TND"}};
}

/// A call in the terms of attention.h.
class Translation {
 public:
  explicit Translation(const FlashCall& call) : layout(layout_of(call)) {
    require(!call.padding_mask.defined() || call.padding_mask.numel() == 0,
            "paddingMask is reserved and must be null, but has shape {}", call.padding_mask.shape);
    take_operands(call);
    options.scale = call.scale;
    options.for_training = true;
    options.sinks = call.sink;
    options.memory_order = layout.memory_order();
    options.keep_probability = call.keep_probability;
    if (call.keep_probability < 1) options.dropout = call.drop_mask;
    if (layout.is_packed()) {
      options.sequences = packed_sequences(call.query_ends, call.key_ends);
      require(call.softmax_layout.empty() || call.softmax_layout == "same_as_input",
              "softmaxLayout must be empty or 'same_as_input', but is '{}'", call.softmax_layout);
      options.statistics_order = call.softmax_layout.empty() ? StatisticsOrder::HeadMajorBySequence
                                                             : StatisticsOrder::QueryMajor;
    } else {
      options.sequences = whole_sequences(query.shape[0], query.shape[2], key.shape[2]);
    }
    take_mask(call);
    take_bias(call);
  }

  Dims statistics_shape() const {
    const Dims& shape = query.shape;
    if (layout.is_packed()) return {shape[2], shape[1], kStatisticCopies};
    return shape.with(3, kStatisticCopies);
  }

  Layout layout;
  Tensor query;
  Tensor key;
  Tensor value;
  int64_t plain_width = 0;  ///< Of a head, without its rotary part.
  AttentionOptions options;

 private:
  void take_operands(const FlashCall& call) {
    query = layout.to_heads(call.query, call.heads);
    require(query.shape[1] == call.heads, "headNum must be the query's {} heads, but is {}",
            query.shape[1], call.heads);
    plain_width = query.shape[3];
    const int64_t key_heads = plain_width > 0 ? call.key.size(-1) / plain_width : call.heads;
    require(call.query_rope.defined() == call.key_rope.defined(),
            "queryRope and keyRope must be given together");
    query = with_rope(query, layout.to_heads(call.query_rope, call.heads));
    key =
        with_rope(layout.to_heads(call.key, key_heads), layout.to_heads(call.key_rope, key_heads));
    value = layout.to_heads(call.value, key_heads);
  }

  /// Without a mask, a card ignores the sparse mode and the window.
  void take_mask(const FlashCall& call) {
    const SparseMode mode =
        sparse_mode_from(call.sparse_mode, layout.is_packed() ? SparseMode::BandLeftUpCausal
                                                              : SparseMode::PrefixCompressed);
    const Tensor& mask = call.mask;
    if (!mask.defined()) return;
    require_dtype(mask, {DType::Bool, DType::UInt8});
    set_windows(options.sequences, mode, call.pre_tokens, call.next_tokens, call.prefix);
    if (has_compressed_mask(mode)) {
      require_compressed_mask(mask, mode);
      return;
    }
    if (layout.is_packed() || mask.rank() == 2) {
      require_rank(mask, 2);
      options.hidden = mask.unsqueeze(0).unsqueeze(0);
    } else {
      require_rank(mask, 4);
      options.hidden = mask.expand(mask.shape.with(2, query.shape[2]));
    }
  }

  void take_bias(const FlashCall& call) {
    const Tensor& pse = call.pse;
    if (!pse.defined()) return;
    require(call.pse_type == 0 || call.pse_type == 1,
            "pseType must be 0 or 1, as Uncanny does not generate ALiBi biases, but is {}",
            call.pse_type);
    require_rank(pse, 4);
    // Type 1 adds the bias before scaling.
    options.bias_scale = call.pse_type == 1 ? call.scale : 1;
    const int64_t rows = pse.shape[2];
    options.bias_by_distance =
        rows == kCompressedBiasRows && (layout.is_packed() || query.shape[2] > rows);
    const int64_t batch = std::ssize(options.sequences);
    const bool fits =
        (pse.shape[0] == 1 || pse.shape[0] == batch) && pse.shape[1] == query.shape[1];
    if (layout.is_packed()) {
      require(fits && options.bias_by_distance,
              "{} must be [B or 1, N, 1024, Skv] in the TND layout, but has shape {}", name_of(pse),
              pse.shape);
    } else {
      require(fits && pse.shape[3] == key.shape[2] &&
                  (options.bias_by_distance || rows == 1 || rows == query.shape[2]),
              "{} must be [B or 1, N, Sq or 1, Skv] for scores of shape {}, but has shape {}",
              name_of(pse), query.shape.with(3, key.shape[2]), pse.shape);
    }
    options.bias = options.bias_by_distance ? pse.narrow(2, rows - 1, 1) : pse;
  }
};

void require_drop_mask(const FlashCall& call) {
  require(call.keep_probability >= 1 || call.drop_mask.defined(),
          "dropMask must be given when keepProb is {}", call.keep_probability);
}

bool is_wanted(const Tensor& out) { return out.defined() && out.numel() > 0; }

/// The scores of the call, which is how many dropout bits it takes.
int64_t score_count(const FlashCall& call) {
  const Layout layout = layout_of(call);
  if (!layout.is_packed()) {
    return layout.to_heads(call.query, call.heads).shape.slice(0, 3).product() *
           layout.to_heads(call.key, 1).shape[2];
  }
  int64_t count = 0;
  for (const Sequence& sequence : packed_sequences(call.query_ends, call.key_ends)) {
    count += std::min(sequence.queries, call.query.size(0)) *
             std::min(sequence.keys, call.key.size(0)) * call.query.size(1);
  }
  return count;
}

}  // namespace

FlashCall with_drawn_mask(FlashCall call, int64_t seed, int64_t offset) {
  if (call.keep_probability > 0 && call.keep_probability < 1 && !call.drop_mask.defined()) {
    call.drop_mask = dropout_mask(ceil_div(score_count(call), 8), 1 - call.keep_probability,
                                  RandomState(seed, offset));
  }
  return call;
}

FlashResults flash_attention(const FlashCall& call) {
  const Translation in(call);
  require_drop_mask(call);
  const Attended result = attention(in.query, in.key, in.value, in.options);
  const Dims shape = in.statistics_shape();
  return {result.maxima.reshape(shape.with(-1, 1)).expand(shape),
          result.sums.reshape(shape.with(-1, 1)).expand(shape),
          in.layout.from_heads(result.output)};
}

FlashGradients flash_gradients(const FlashCall& call, const Tensor& gradient,
                               const FlashResults& forward, bool wants_pse) {
  const Translation in(call);
  require_drop_mask(call);
  const auto statistic = [&](const Tensor& copies) {
    require_shape(copies, in.statistics_shape());
    return copies.select(-1, 0).flatten();
  };
  const AttentionGradients result =
      attention_gradients(in.layout.to_heads(gradient, call.heads), in.query, in.key, in.value,
                          {in.layout.to_heads(forward.attention, call.heads),
                           statistic(forward.softmax_max), statistic(forward.softmax_sum)},
                          in.options);
  FlashGradients each{.query = in.layout.from_heads(result.query.narrow(3, 0, in.plain_width)),
                      .key = in.layout.from_heads(result.key.narrow(3, 0, in.plain_width)),
                      .value = in.layout.from_heads(result.value),
                      .sink = result.sinks};
  if (call.query_rope.defined()) {
    const int64_t rope_width = in.query.shape[3] - in.plain_width;
    each.query_rope = in.layout.from_heads(result.query.narrow(3, in.plain_width, rope_width));
    each.key_rope = in.layout.from_heads(result.key.narrow(3, in.plain_width, rope_width));
  }
  if (call.pse.defined() && wants_pse) {
    const int64_t unread_rows = call.pse.shape[2] - result.bias.shape[2];
    each.pse = unread_rows > 0 ? pad(result.bias, {unread_rows, 0}, {0, 0}) : result.bias;
  }
  return each;
}

void store_flash_attention(const FlashCall& call, const FlashResults& out) {
  const FlashResults result = flash_attention(call);
  store(out.attention, result.attention);
  store(out.softmax_max, result.softmax_max);
  store(out.softmax_sum, result.softmax_sum);
}

void store_flash_gradients(const FlashCall& call, const Tensor& gradient,
                           const FlashResults& forward, const FlashGradients& out) {
  const FlashGradients result = flash_gradients(call, gradient, forward, is_wanted(out.pse));
  store(out.query, result.query);
  store(out.key, result.key);
  store(out.value, result.value);
  if (call.query_rope.defined()) {
    store(out.query_rope, result.query_rope);
    store(out.key_rope, result.key_rope);
  }
  if (call.sink.defined() && is_wanted(out.sink)) store(out.sink, result.sink);
  if (result.pse.defined()) store(out.pse, result.pse);
}

}  // namespace uncanny::ops
