// An aclnn operator converts its arguments for the kernel, or picks a kernel that takes them. A
// type reaches one kernel directly, so it may take less than the operator of the same name.

#include "ops/rules/type_rules.h"

namespace uncanny::ops::rules {
namespace {

constexpr Source kDeclarations{"torchair", "its declarations of GE's types"};
constexpr Types kNo64Bits = kAnyType - kDouble - kInt64;

// The reports are of the first 910. Declarations alone only warn, since cards take more: torch_npu
// sends any type to LogicalOr and ReduceAny.
constexpr TensorRule kRules[] = {
    {"LogicalAnd", kBool, report("PaddlePaddle/Paddle#34371"), kBefore910B, "x1 x2"},
    {"ReduceSumD PadD", kNo64Bits, report("PaddlePaddle/PaddleCustomDevice#589"), kBefore910B, "x"},
    {"ReduceMeanD", kAnyType - kDouble, report("PaddlePaddle/Paddle#34531"), kBefore910B, "x"},
    {.operators = "LogicalAnd LogicalNot ReduceAll",
     .allowed = kBool,
     .source = kDeclarations,
     .tensors = "x x1 x2",
     .strength = Strength::Warns},
    {.operators = "Reduce*D PadD",
     .allowed = kNo64Bits,
     .source = kDeclarations,
     .tensors = "x",
     .strength = Strength::Warns},
};

}  // namespace

std::span<const TensorRule> type_rules() { return kRules; }

}  // namespace uncanny::ops::rules
