// What the chips refuse of the matrix products.

#include "ops/rules/rule.h"

namespace uncanny::ops::rules {
namespace {

bool depths_agree(Arguments& call, std::string_view left, std::string_view right) {
  return call.size(left, -1) == call.size(right, -2);
}

/// cubeMathType 0 forbids the rounding to float16 that these chips need.
bool may_round_float32(Arguments& call) {
  return call.integer("cubeMathType") != 0 ||
         (call.type("self") != kFloat32 && call.type("mat2") != kFloat32);
}

constexpr std::string_view kDepthsDiffer =
    "The k-axis of the two inputs are different. They must be equal";
constexpr std::string_view kMatchDepths = "Give the first as many columns as the second has rows";

const Table kRules{
    {
        {"Mm Matmul", kFloats, manual("torch.matmul"), kBefore950, "self mat2"},
        {"BatchMatMul", kFloats, manual("torch.bmm"), kBefore950, "self mat2"},
        {"Addmm", kFloats, manual("torch.addmm"), kBefore950, "mat1 mat2"},
        {"Addbmm Baddbmm", kFloats, manual("torch.baddbmm"), kBefore950, "batch1 batch2"},
        {"Mv", kFloats, manual("torch.mv")},
        {"Dot", kFloats | kUInt8 | kInt8 | kInt32, manual("torch.dot")},
        {.operators = "Matmul",
         .allowed = kAnyType,
         .source = manual("torch.matmul"),
         .tensors = "self mat2",
         .most_dimensions = 6},
    },
    {
        {"inner-sizes", "Mm Matmul BatchMatMul", kDepthsDiffer,
         [](Arguments& call) { return depths_agree(call, "self", "mat2"); }, kMatchDepths,
         report("vllm-project/vllm-ascend#670"), Chips{}},
        {"inner-sizes", "Addmm", kDepthsDiffer,
         [](Arguments& call) { return depths_agree(call, "mat1", "mat2"); }, kMatchDepths,
         report("vllm-project/vllm-ascend#5297"), Chips{}},
        {"blocked-vector", "MatmulWeightNz",
         "a FRACTAL_NZ weight must have more than one row and column",
         [](Arguments& call) { return call.size("mat2", -1) > 1 && call.size("mat2", -2) > 1; },
         "Keep this weight in the format ND", report("vllm-project/vllm-ascend#10014")},
        {"keep-float32", "Mm Matmul BatchMatMul",
         "this chip does not support DT_FLOAT under keep type mode", may_round_float32,
         "Use float16, or pass 1 as cubeMathType", report("PaddlePaddle/Paddle#70866"),
         kBefore910B},
    }};

}  // namespace
}  // namespace uncanny::ops::rules
