// What the chips refuse of the operators that make and rearrange tensors.

#include <algorithm>

#include "ops/rules/rule.h"

namespace uncanny::ops::rules {
namespace {

bool tiny_floats_only_grow(Arguments& call) {
  return (call.type("self") | kTinyFloats) != kTinyFloats ||
         std::ranges::all_of(call.integers("padding"), [](int64_t amount) { return amount >= 0; });
}

const Table kRules{
    {
        {"Arange", kFloats | kDouble | kInt32 | kInt64, report("flagos-ai/FlagGems#6346")},
        {"Cat", kReals | kWideUnsigned | kComplex64, manual("torch.concat")},
        {"Cat", kReals | kWideUnsigned | kTinyFloats, manual("torch.concat"), kOnly950},
        {"Eye", kReals - kDouble, manual("torch.eye")},
        {"Im2col Im2colBackward", kFloats, manual("nn.functional.unfold")},
        {"RepeatInterleave RepeatInterleaveInt RepeatInterleave*WithDim", kReals - kDouble,
         report("huggingface/diffusers#10428")},
    },
    {
        {"negative-padding",
         "ConstantPadNd",
         "float8 and float4 cannot be padded by a negative amount",
         tiny_floats_only_grow,
         "Take a slice instead",
         {"op-plugin's tests", "test_constant_pad_nd.py"},
         kOnly950},
    }};

}  // namespace
}  // namespace uncanny::ops::rules
