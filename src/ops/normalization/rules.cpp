// What the chips refuse of the normalisations.

#include "ops/rules/rule.h"

namespace uncanny::ops::rules {
namespace {

bool is_float32_or_like(Arguments& call, std::string_view name, std::string_view input) {
  return has_type_of(call, name, input) || call.type(name) == kFloat32;
}

bool gamma_suits_add_rms_norm(Arguments& call) {
  if (call.has("x1Ref")) return has_type_of(call, "gamma", "x1Ref");
  return !call.has("x1") || has_type_of(call, "gamma", "x1");
}

bool parameters_suit_layer_norm(Arguments& call) {
  return is_float32_or_like(call, "weight", "input") && is_float32_or_like(call, "bias", "input");
}

constexpr std::string_view kLayerNorms = "LayerNorm LayerNormWithImplMode FastLayerNorm";

const Table kRules{
    {
        {"BatchNorm", kFloats, manual("nn.functional.batch_norm")},
        {"GroupNorm", kFloats, manual("nn.functional.group_norm")},
        {kLayerNorms, kFloats, manual("nn.functional.layer_norm")},
        {"RmsNorm", kFloats, api_page("npu_rms_norm")},
        {"AddRmsNorm", kFloats, api_page("npu_add_rms_norm")},
    },
    {
        {"gamma-type", "RmsNorm", "gamma must have the type of x, or DT_FLOAT",
         [](Arguments& call) { return is_float32_or_like(call, "gamma", "x"); }, kConvertOne,
         api_page("npu_rms_norm")},
        {"gamma-type", "RmsNorm", "on this chip, gamma must have the type of x",
         [](Arguments& call) { return has_type_of(call, "gamma", "x"); }, kConvertOne,
         report("lvyufeng/PocketLLM#99"), kBefore910B},
        {"gamma-type", "AddRmsNorm", "gamma must have the type of x1", gamma_suits_add_rms_norm,
         kConvertOne, api_page("npu_add_rms_norm")},
        {"absent", "GemmaRmsNorm", "this chip does not support opType [GemmaRmsNorm]", never,
         "Use npu_rms_norm with gamma + 1", report("sgl-project/sglang#32745"), kOnly950,
         kNoKernel},
        {"weight-type", kLayerNorms,
         "Expected both tensors to have same dtype: weight and bias must have the type of input, "
         "or DT_FLOAT",
         parameters_suit_layer_norm, kConvertOne, report("vllm-project/vllm-omni#6664")},
    }};

}  // namespace
}  // namespace uncanny::ops::rules
