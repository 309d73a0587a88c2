// ATB's PagedAttention and SelfAttention.

#include <tuple>

#include "abi/atb/batch.h"
#include "abi/atb/declare.h"
#include "base/choices.h"
#include "ops/core/late_plan.h"
#include "ops/quantization/quantize.h"

namespace uncanny::ops {
namespace {

using abi::AtbArguments;
using abi::AtbFiller;
using abi::require_plain;

/// A 310P reads lengths from device memory, so that a captured graph can serve any.
void with_lengths(const Ints& on_host, const Tensor& on_device, const Tensors& reads,
                  const Tensor& out, const LateBody& body) {
  on_device.defined() ? plan_late(on_device, reads, out, body) : body(on_host, reads, out);
}

AtbMask paged_mask(int64_t code) {
  using enum AtbMask;
  return from_code<AtbMask>("maskType", code,
                            {{0, "none", None},
                             {1, "norm", Added},
                             {2, "alibi", AddedByHead},
                             {3, "spec", AddedByToken},
                             {5, "norm compress", Causal}});
}

/// In bfloat16 and in high precision, a card's plain mask has 1 for a hidden key.
AtbMask encoder_mask(int64_t code, bool has_ones) {
  using enum AtbMask;
  require_plain(code != 7 && code != 8, "sliding windows");
  return from_code<AtbMask>("maskType", code,
                            {{0, "none", None},
                             {1, "norm", has_ones ? AddedOrHiding : Added},
                             {2, "alibi", AddedByHead},
                             {3, "norm compress", Causal},
                             {4, "alibi compress", Distances},
                             {5, "alibi compress sqrt", RootDistances},
                             {6, "alibi compress left align", Distances},
                             {9, "causal", Causal}});
}

bool takes_slopes(AtbMask kind) {
  return kind == AtbMask::Distances || kind == AtbMask::RootDistances;
}

/// An int8 cache, with a factor for each channel.
Tensor dequantised(const Tensor& heads, const Tensor& factors, DType dtype) {
  require_dtype(heads, {DType::Int8});
  require(factors.defined(), "a quantised cache needs both factors of dequantisation");
  require_shape(factors, {heads.shape[1] * heads.shape[3]});
  return eval(heads * scale_values(factors).reshape({heads.shape[1], 1, heads.shape[3]}), dtype);
}

constexpr int kQuantisedCaches = 1;
constexpr int kAllQuantised = 3;
constexpr int kHighPrecision = 1;

}  // namespace

ATB_OPERATION(PagedAttention, (In, query), (In, keyCache), (bool, isTiled), (MaybeIn, valueCache),
              (In, blockTables), (IntList, contextLens), (MaybeIn, contextLensOnDevice),
              (MaybeIn, mask), (bool, maskIsTiled), (IntList, qSeqLens), (MaybeIn, kDescale),
              (MaybeIn, vDescale), (int64_t, headNum), (int64_t, kvHeadNum), (float, qkScale),
              (int64_t, maskType), (int64_t, quantType), (int64_t, mlaVHeadSize), (Out, attnOut)) {
  require(valueCache.defined() || mlaVHeadSize > 0, "valueCache must be given");
  const auto attend = [=](Ints lengths, const Tensors& in, const Tensor& out) {
    const auto& [q, keys, values, table, bias, key_factors, value_factors] =
        std::tie(in[0], in[1], in[2], in[3], in[4], in[5], in[6]);
    // Without lengths of their own, the queries are one for each sequence.
    if (qSeqLens.empty() && std::ssize(lengths) > q.size(0)) lengths.resize(q.size(0));
    AtbBatch batch(q, headNum, kvHeadNum, qkScale,
                   qSeqLens.empty() ? Ints(lengths.size(), 1) : qSeqLens, lengths);
    batch.use_pages(table, keys, isTiled, quantType != 0);
    batch.use_mask(paged_mask(maskType), bias, maskIsTiled);
    Tensor queries = batch.queries_of(q);
    Tensor key = batch.keys_of(keys);
    Tensor value = mlaVHeadSize > 0 ? key.narrow(-1, 0, mlaVHeadSize) : batch.keys_of(values);
    if (quantType == kQuantisedCaches) {
      key = dequantised(key, key_factors, q.dtype);
      value = dequantised(value, value_factors, q.dtype);
    } else if (quantType == kAllQuantised) {
      for (const Tensor& operand : {queries, key, value}) require_dtype(operand, {DType::Int8});
      queries = eval(queries * batch.by_head(key_factors));
      key = dense(key, DType::Float32);
      value = dense(value, DType::Float32);
    }
    const Tensor output = batch.attend(queries, key, value).output;
    AtbBatch::store_tokens(
        out, quantType == kAllQuantised ? eval(output * batch.by_head(value_factors)) : output);
  };
  with_lengths(contextLens, contextLensOnDevice,
               {query, keyCache, valueCache, blockTables, mask, kDescale, vDescale}, attnOut,
               attend);
}

/// With `blockTables`, keys and values are paged, and have lengths of their own.
ATB_OPERATION(SelfAttention, (In, query), (In, key), (bool, isTiled), (In, value),
              (MaybeIn, blockTables), (MaybeIn, mask), (bool, maskIsTiled), (IntList, seqLen),
              (MaybeIn, seqLenOnDevice), (IntList, kvSeqLen), (MaybeIn, slopes), (int64_t, headNum),
              (int64_t, kvHeadNum), (float, qkScale), (int64_t, maskType), (bool, isTriuMask),
              (int64_t, kernelType), (Out, output)) {
  const AtbMask kind =
      encoder_mask(maskType, query.dtype == DType::BFloat16 || kernelType == kHighPrecision);
  require(!slopes.defined() || takes_slopes(kind), "slopes must be null for this maskType");
  require_plain(!maskIsTiled || !takes_slopes(kind), "compressed ALiBi masks in FRACTAL_NZ");
  const auto attend = [=](const Ints& lengths, const Tensors& in, const Tensor& out) {
    const auto& [q, keys, values, table, bias] = std::tie(in[0], in[1], in[2], in[3], in[4]);
    AtbBatch batch(q, headNum, kvHeadNum, qkScale, lengths, table.defined() ? kvSeqLen : lengths);
    if (table.defined()) batch.use_pages(table, keys, isTiled);
    if (isTriuMask) batch.use_mask(AtbMask::Causal, {});
    if (takes_slopes(kind)) {
      batch.use_slopes(kind, bias, in[5]);
    } else {
      batch.use_mask(kind, bias, maskIsTiled);
    }
    AtbBatch::store_tokens(
        out, batch.attend(batch.queries_of(q), batch.keys_of(keys), batch.keys_of(values)).output);
  };
  with_lengths(seqLen, seqLenOnDevice, {query, key, value, blockTables, mask, slopes}, output,
               attend);
}

ATB_FUNCTION(SelfAttentionPrefixEncoder, (In, query), (In, key), (In, value), (In, blockTables),
             (MaybeIn, mask), (IntList, seqLen), (IntList, kvSeqLen), (MaybeIn, slopes),
             (int, maskType), (int32_t, headNum), (int32_t, kvHeadNum), (float, qkScale),
             (Out, attnOut)) {
  atb_SelfAttention::Operator::define(query, key, false, value, blockTables, mask, false, seqLen,
                                      {}, kvSeqLen, slopes, headNum, kvHeadNum, qkScale, maskType,
                                      true, kHighPrecision, attnOut);
}

}  // namespace uncanny::ops

namespace atb {

using namespace uncanny::ops;
using uncanny::abi::create_operation;

template <>
Status CreateOperation(const infer::PagedAttentionParam& parameters, Operation** operation) {
  return create_operation(atb_PagedAttention::kEntry, operation, [&p = parameters]() -> AtbFiller {
    require_plain(!p.has_batch_status && p.compression == 0 && p.scale_type == 0 && p.layout == 0,
                  "batchRunStatus, compressed caches, the LogN scale and the BNSD layout");
    require_plain(
        !p.has_quantisation_offset && (p.quantisation == 0 || p.quantisation == kQuantisedCaches ||
                                       p.quantisation == kAllQuantised),
        "offsets of quantisation, and TYPE_QUANT_QKV_OFFLINE");
    return [p](AtbArguments& to) {
      to.input().input_and_format().input(p.latent_width == 0).input().host_or_device_integers();
      to.input_and_format(p.mask_type != 0).host_integers(p.has_query_lengths != 0);
      to.input(p.quantisation != 0).input(p.quantisation != 0);
      to.number(p.heads).number(p.key_heads).number(p.scale).number(p.mask_type);
      to.number(p.quantisation).number(p.latent_width).output();
    };
  });
}

template <>
Status CreateOperation(const infer::SelfAttentionParam& parameters, Operation** operation) {
  return create_operation(atb_SelfAttention::kEntry, operation, [&p = parameters]() -> AtbFiller {
    constexpr int kEncoder = 3;
    constexpr int kPrefixEncoder = 4;
    require_plain(p.calculation == kEncoder || p.calculation == kPrefixEncoder,
                  "every calcType but PA_ENCODER and PREFIX_ENCODER");
    require_plain(p.quantisation == 0 && !p.has_batch_status && p.clamping == 0 &&
                      p.scale_type == 0 && p.layout == 0 && p.latent_width == 0 && p.window == 0,
                  "quantisation, batchRunStatus, clamping, the LogN scale, the BNSD layout, "
                  "mlaVHeadSize and windows");
    const bool has_slopes = takes_slopes(encoder_mask(p.mask_type, false));
    return [p, has_slopes](AtbArguments& to) {
      const bool is_paged = p.calculation == kPrefixEncoder;
      to.input().input_and_format().input().input(is_paged).input_and_format(p.mask_type != 0);
      to.host_or_device_integers().host_integers(is_paged).input(has_slopes);
      to.number(p.heads).number(p.key_heads).number(p.query_scale * p.scale).number(p.mask_type);
      to.number(p.is_causal != 0).number(p.kernel_type).output();
    };
  });
}

}  // namespace atb
