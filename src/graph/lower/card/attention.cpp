// A card's fused attention types, and its rotary embeddings.

#include "graph/lower/families.h"
#include "ops/attention/inference.h"
#include "ops/attention/training.h"
#include "ops/transformer/rotary.h"

namespace uncanny::graph {
namespace {

Ints optional_integers(Site& s, int index) { return s.has(index) ? s.integers(index) : Ints{}; }

FlashCall flash_call(Site& s) {
  const Attributes& a = s.attributes;
  return {.query = s.tensor(0),
          .key = s.tensor(1),
          .value = s.tensor(2),
          .pse = s.optional(3),
          .drop_mask = s.optional(4),
          .padding_mask = s.optional(5),
          .mask = s.optional(6),
          .prefix = optional_integers(s, 7),
          .scale = a.real("scale_value", 1),
          .keep_probability = a.real("keep_prob", 1),
          .pre_tokens = a.integer("pre_tockens", INT32_MAX),
          .next_tokens = a.integer("next_tockens", INT32_MAX),
          .heads = a.integer("head_num"),
          .layout = std::string(a.text("input_layout")),
          .sparse_mode = a.integer("sparse_mode", 0),
          .query_ends = optional_integers(s, 8),
          .key_ends = optional_integers(s, 9)};
}

/// The shape of the query, with the width of the values.
Dims attended_shape(const Site& s) {
  const Dims query = s.shape(0);
  require(
      query.size() >= 3 && s.shape(1).size() >= 3 && s.shape(2).size() >= 3 && s.shape(1)[-1] > 0,
      "the query, the key and the value must have three dimensions or more");
  return query.with(-1, query[-1] * s.shape(2)[-1] / s.shape(1)[-1]);
}

void attend(Site& s) {
  constexpr int64_t kCopiesOfStatistics = 8;
  const bool heads_first = s.attributes.one_of("input_layout", {"BSH", "BNSD"}) == "BNSD";
  const Tensor output = empty(attended_shape(s), s.dtype(0));
  const FlashCall call = flash_call(s);
  const Dims statistics{output.shape[0], checked_length(call.heads, "head_num", 1),
                        output.shape[heads_first ? 2 : 1], kCopiesOfStatistics};
  const FlashResults results{empty(statistics, DType::Float32), empty(statistics, DType::Float32),
                             output};
  store_flash_attention(call, results);
  s.set(0, results.softmax_max);
  s.set(1, results.softmax_sum);
  s.set(2, empty({0}, output.dtype));
  s.set(3, output);
}

/// Takes the query, the key, the value, the bias, the mask, the two lengths and the block table.
void attend_for_inference(Site& s) {
  const Attributes& a = s.attributes;
  const InferenceCall call{.query = s.tensor(0),
                           .keys = {s.tensor(1)},
                           .values = {s.tensor(2)},
                           .pse = s.optional(3),
                           .mask = s.optional(4),
                           .query_lengths = optional_integers(s, 5),
                           .key_lengths = optional_integers(s, 6),
                           .heads = a.integer("num_heads"),
                           .key_heads = a.integer("num_key_value_heads", 0),
                           .scale = a.real("scale_value", a.real("scale", 1)),
                           .layout = std::string(a.text("input_layout", "BSH")),
                           .pre_tokens = a.integer("pre_tokens", kUnlimited),
                           .next_tokens = a.integer("next_tokens", kUnlimited),
                           .sparse_mode = a.integer("sparse_mode", 0),
                           .block_table = s.optional(7),
                           .block_size = a.integer("block_size", 0)};
  require(!a.flag("softmax_lse_flag"), "softmax_lse_flag is not supported");
  a.one_of("input_layout", {"BSH", "BNSD", "BSND", "TND"});
  const Tensor output = empty(attended_shape(s), s.dtype(0));
  store_inference_attention(call, output);
  s.set(0, output);
  s.set(1, zeros({0}, DType::Float32));
}

void rotate_query_and_key(Site& s) {
  const auto pairing =
      s.attributes.choice<Pairing>("rotary_mode", {{"half", Pairing::Halves},
                                                   {"interleave", Pairing::Neighbours},
                                                   {"quarter", Pairing::Quarters}});
  for (const int i : {0, 1}) s.set(i, rotate_pairs(s.tensor(i), s.tensor(2), s.tensor(3), pairing));
}

constexpr Operator kOperators[] = {
    {"ApplyRotaryPosEmb", "", rotate_query_and_key},
    {"InferenceAttention", "", attend_for_inference},
    {"RotaryMul", "",
     [](Site& s) {
       s.set(0, rotate_pairs(s.tensor(0), s.tensor(1), s.tensor(2), Pairing::Halves));
     }},
    {"TrainingAttention", "", attend},
};

}  // namespace

Operators card_attention_operators() { return kOperators; }

}  // namespace uncanny::graph
