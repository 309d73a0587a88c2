// What the chips refuse of indexing.

#include "ops/rules/rule.h"

namespace uncanny::ops::rules {
namespace {

constexpr Types kNoComplex = kReals | kWideUnsigned;

const Table kRules{
    {
        {"Gather", kNoComplex, report("vllm-project/vllm-omni#6571")},
        {"Index", kNoComplex, report("vllm-project/vllm-omni#4911")},
        {"IndexAdd IndexAddV2", kNoComplex, manual("torch.index_add")},
        {"IndexFill IndexFillTensor", kAnyType - kInt32, report("vllm-project/vllm-ascend#11191"),
         kOnly310P},
        {"MaskedSelect", kNoComplex, manual("torch.masked_select")},
        {"Nonzero NonzeroV2", kNoComplex, manual("torch.nonzero")},
    },
    {
        {"same-type", "IndexPutImpl", "values must have the type of selfRef",
         [](Arguments& call) { return has_type_of(call, "values", "selfRef"); }, kConvertOne,
         report("vllm-project/vllm-ascend#5249")},
    },
};

}  // namespace
}  // namespace uncanny::ops::rules
