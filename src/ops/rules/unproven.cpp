// The operators that nothing shows to run on the older chips. op-plugin's manual lists the products
// of each fused operator, but leaves out some on which it works, so these rules only warn.

#include "ops/rules/rule.h"

namespace uncanny::ops::rules {
namespace {

using enum runtime::ChipFamily;

Limit unproven(std::string_view operators, Chips chips,
               Source source = api_page("the supported products")) {
  return doubted({"unproven", operators, "nothing shows that this chip has this operator", never,
                  "Try it on a card, or write it with PyTorch's own operators", source, chips});
}

/// Listed for the 910B and later alone.
constexpr std::string_view kOfNewChips =
    "FusedInferAttention* ClippedSwiglu CrossEntropyLoss* DynamicQuant* FFN* "
    "FusedCrossEntropyLoss* FusedLinear* GroupNormSwish* GroupQuant InterleaveRope "
    "MoeComputeExpertTokens MoeFinalizeRouting* MoeGatingTopK* MoeInitRouting "
    "RopeWithSinCosCache* ScatterPaKvCache AddRmsNormDynamicQuant* AttentionUpdate "
    "BlockSparseAttention* *GatedDeltaRule DequantSwigluQuant* DynamicBlockQuant* "
    "KvRmsNormRopeCache* *LightningIndexer MlaProlog* MoeReRouting *SparseFlashAttention* "
    "SwiGluQuant* TransposeBatchMatMul*";

/// Listed for the 310P too.
constexpr std::string_view kOf310P =
    "AddRmsNorm AscendAntiQuant AscendQuant* GroupNormSilu GroupedMatmul* IncreFlashAttention* "
    "MoeInitRoutingV? PromptFlashAttention* QuantMatmul* QuantScatter* TransQuantParam* "
    "WeightQuantBatchMatmul*";

/// Listed for the 310P and the 910A, or refused by a 310P.
constexpr std::string_view kOf910A =
    "ApplyTopKTopP FastGelu* GeluMul RotaryPositionEmbedding* ScaledMaskedSoftmax*";

/// Those that span devices. The manual lists the first for the 910B and later, and the second for
/// the 910_93 and later.
constexpr std::string_view kSpanningOf910B = "AllGatherMatmul* MatmulReduceScatter* MoeDistribute*";
constexpr std::string_view kSpanningOf910C = "*AlltoAll*";

const Table kRules{
    {},
    {
        unproven(kOfNewChips, kBefore910B),
        unproven("Mhc*", kBefore950),
        unproven("MatmulCompressDequant", {.first = Ascend910}),
        unproven(kOf310P, {Ascend910, Ascend910}),
        unproven(kOf310P, {Ascend310, Ascend310B}),
        unproven(kOf910A, {Ascend310, Ascend310B}),
        unproven(kSpanningOf910B, kBefore910B),
        unproven(kSpanningOf910C, {.last = Ascend910B}),
        unproven("*MatmulAllReduce*", {Ascend910_93, Ascend910_93}),
        unproven("IsNegInf IsPosInf", kSmallChips, report("vllm-project/vllm-ascend#6082")),
        unproven("UpsampleBicubic2d", kSmallChips, report("InternLM/lmdeploy#4284")),
        doubted({"patch-conv3d", "Convolution",
                 "a 310P has failed on a conv3d that cuts its input into patches",
                 [](Arguments& call) {
                   const std::vector<int64_t> weight = call.shape("weight");
                   return weight.size() != 5 ||
                          call.integers("stride") !=
                              std::vector(weight.begin() + 2, weight.end()) ||
                          call.integers("stride") == std::vector<int64_t>(3, 1);
                 },
                 "Reshape the patches to rows, and use a linear layer",
                 report("vllm-project/vllm-ascend#5017"), kSmallChips}),
    }};

}  // namespace
}  // namespace uncanny::ops::rules
