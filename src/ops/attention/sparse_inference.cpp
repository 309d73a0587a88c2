#include "ops/attention/sparse_inference.h"

#include "ops/aclnn/entry.h"
#include "ops/attention/conventions.h"
#include "ops/attention/sparse_attention.h"

namespace uncanny::ops {
namespace {

void require_absorbed_form(int64_t attention_mode) {
  require(attention_mode == 2, "attentionMode must be 2 (absorbed latent attention), but is {}",
          attention_mode);
}

/// From [outer, rows, heads, 1] to [outer, key heads, rows, heads of a key head].
Tensor by_key_head(const Tensor& statistic, int64_t key_heads) {
  return statistic.squeeze(3)
      .split_axis(2, {key_heads, statistic.shape[2] / key_heads})
      .transpose(1, 2);
}

/// A head of a packed cache holds Int8 latents, a rotated key, and a Float32 scale for each tile of
/// the latents.
struct PackedHead {
  PackedHead(const Tensor& bytes, const Tensor& query, int64_t rotated_width, int64_t tile) {
    require_dtype(bytes, {DType::Int8});
    const int64_t width = query.shape[3] - rotated_width;
    require(
        rotated_width >= 0 && width > 0 && tile > 0 && width % tile == 0,
        "the query's heads of {} must be whole tiles of tileSize = {}, and ropeHeadDim = {} more",
        query.shape[3], tile, rotated_width);
    const int64_t rotated_bytes = rotated_width * size_of(query.dtype);
    const int64_t scale_bytes = width / tile * size_of(DType::Float32);
    require_shape(bytes, bytes.shape.with(3, width + rotated_bytes + scale_bytes));
    latents = {bytes.narrow(3, 0, width),
               bytes.narrow(3, width + rotated_bytes, scale_bytes).reinterpret(DType::Float32)};
    rotated = {bytes.narrow(3, width, rotated_bytes).reinterpret(query.dtype)};
  }

  HeadPart latents;
  HeadPart rotated;
};

struct Layouts {
  explicit Layouts(const SparseInference& call)
      : queries(call.query, call.query_layout, call.query_lengths),
        keys(call.key, call.key_layout, call.key_lengths, call.page_table) {}

  TokenLayout queries;
  TokenLayout keys;
};

/// `heads` has its layouts and the parts of its heads, and takes the rest from `call`.
void attend_and_store(const SparseInference& call, SparseAttention heads,
                      const SparseOutputs& outputs) {
  require_absorbed_form(call.attention_mode);
  heads.chosen = heads.queries.view(call.chosen);
  heads.key_block = call.key_block;
  heads.visibility = visibility_from(call.sparse_mode, call.pre_tokens, call.next_tokens);
  heads.scale = call.scale;
  const Attended result = sparse_attention(heads);
  store(outputs.attention, heads.queries.restore(result.output));
  if (!outputs.has_statistics) return;
  const int64_t key_heads = heads.key[0].values.shape[2];
  // As on a card, so that the difference of two maxima is never NaN.
  constexpr double kMaximumOfNoKeys = -2e38;
  store(outputs.maxima, maximum(by_key_head(result.maxima, key_heads), kMaximumOfNoKeys));
  store(outputs.sums, by_key_head(result.sums, key_heads));
}

}  // namespace

void attend_to_chosen(const SparseInference& call, const Tensor& query_rope, const Tensor& key_rope,
                      const Tensor& sinks, const SparseOutputs& outputs) {
  require(query_rope.defined() == key_rope.defined(),
          "queryRope and keyRope must be given together");
  const auto [queries, keys] = Layouts(call);
  std::vector<HeadPart> key_parts{{keys.view(call.key)}};
  if (key_rope.defined()) key_parts.push_back({keys.view(key_rope)});
  attend_and_store(call,
                   {.queries = queries,
                    .keys = keys,
                    .query = with_rope(queries.view(call.query), queries.view(query_rope)),
                    .key = key_parts,
                    .value = {keys.view(call.value)},
                    .sinks = sinks},
                   outputs);
}

void attend_to_packed(const SparseInference& call, const CachePacking& packing,
                      const SparseOutputs& outputs) {
  require(packing.key_mode == 2 && packing.value_mode == 2,
          "keyQuantMode and valueQuantMode must be 2 (by tile), but are {} and {}",
          packing.key_mode, packing.value_mode);
  require(packing.scale_storage == 1, "quantScaleRepoMode must be 1 (within the cache), but is {}",
          packing.scale_storage);
  refuse_any({packing.key_scale, packing.value_scale}, "scales apart from their cache");
  require_dtype(call.value, {DType::Int8});
  const auto [queries, keys] = Layouts(call);
  const Tensor query = queries.view(call.query);
  const Tensor value = keys.view(call.value);
  const auto unpack = [&](const Tensor& cache) {
    return PackedHead(cache, query, packing.rotated_width, packing.tile);
  };
  const PackedHead key = unpack(keys.view(call.key));
  const bool is_bare = value.size(-1) == key.latents.values.shape[3];
  attend_and_store(call,
                   {.queries = queries,
                    .keys = keys,
                    .query = query,
                    .key = {key.latents, key.rotated},
                    .value = is_bare ? HeadPart{value, key.latents.scales} : unpack(value).latents},
                   outputs);
}

ACLNN(SparseFlashAttentionV2, (In, query), (In, key), (In, value), (In, sparseIndices),
      (MaybeIn, blockTable), (MaybeIn, actualSeqLengthsQuery), (MaybeIn, actualSeqLengthsKv),
      (MaybeIn, queryRope), (MaybeIn, keyRope), (MaybeIn, sinks), (double, scaleValue),
      (int64_t, sparseBlockSize), (Text, layoutQuery), (Text, layoutKv), (int64_t, sparseMode),
      (int64_t, preTokens), (int64_t, nextTokens), (int64_t, attentionMode),
      (bool, returnSoftmaxLse), (Out, attentionOut), (MaybeOut, softmaxMax),
      (MaybeOut, softmaxSum)) {
  attend_to_chosen({query, key, value, sparseIndices, blockTable, actualSeqLengthsQuery,
                    actualSeqLengthsKv, scaleValue, sparseBlockSize, layoutQuery, layoutKv,
                    sparseMode, preTokens, nextTokens, attentionMode},
                   queryRope, keyRope, sinks,
                   {attentionOut, returnSoftmaxLse, softmaxMax, softmaxSum});
}

SPARSE_FLASH_ATTENTION(SparseFlashAttention)
KV_QUANT_SPARSE_FLASH_ATTENTION(KvQuantSparseFlashAttention, SparseOutputs{attentionOut},
                                (Out, attentionOut))

}  // namespace uncanny::ops
