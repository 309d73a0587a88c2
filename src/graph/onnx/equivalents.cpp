#include "graph/onnx/equivalents.h"

#include <algorithm>
#include <ranges>

namespace uncanny::graph::onnx {
namespace {

struct Setting {
  Setting() = default;
  Setting(int number) : value(Attribute::of_integer("", number)) {}
  Setting(double number) : value(Attribute::of_real("", static_cast<float>(number))) {}
  Setting(const char* text) : value(Attribute::of_text("", text)) {}
  Setting(DType dtype) : Setting(static_cast<int>(dtype)) {}

  std::optional<Attribute> value;
};

Carried renamed(std::string_view from, std::string_view to, const Setting& fallback = {}) {
  return {from, to, fallback.value};
}

Carried same(std::string_view name, const Setting& fallback = {}) {
  return renamed(name, name, fallback);
}

Carried always(std::string_view name, const Setting& value) { return renamed("", name, value); }
Carried no_effect(std::string_view name) { return renamed(name, ""); }

bool keeps_sign_of_dividend(const Node& node) { return node.attributes.integer("fmod", 0) != 0; }

bool is_over_one_axis(const Node& node) {
  return !node.attributes.has("to_last_axis") || node.attributes.integer("axis", -1) == -1;
}

bool is_usual_inference(const Node& node) {
  return node.attributes.integer("training_mode", 0) == 0 &&
         node.attributes.integer("spatial", 1) != 0 &&
         std::ranges::all_of(node.outputs | std::views::drop(1),
                             [](ValueId output) { return output == kAbsent; });
}

/// These have the name of their type, and no attributes.
constexpr std::string_view kNamesakes[] = {
    "Abs",        "Acos",      "Acosh",      "Add",   "Asin",    "Asinh",     "Atan",       "Atanh",
    "BitwiseAnd", "BitwiseOr", "BitwiseXor", "Ceil",  "Cos",     "Cosh",      "Equal",      "Erf",
    "Exp",        "Expand",    "Expm1",      "Floor", "Greater", "HardSwish", "Identity",   "Less",
    "Log",        "Log1p",     "Mish",       "Mul",   "Neg",     "Pow",       "Reciprocal", "Relu",
    "Round",      "Sigmoid",   "Sign",       "Sin",   "Sinh",    "Softplus",  "Softsign",   "Sqrt",
    "Sub",        "Tan",       "Tanh"};

std::vector<Equivalent> make_equivalents() {
  const std::vector reducing{renamed("keepdims", "keep_dims", 1), same("noop_with_empty_axes", 0)};
  const std::vector scanning{same("exclusive"), same("reverse")};
  // These two are for 8-bit floats.
  const Carried saturate = no_effect("saturate");
  const Carried round_mode = no_effect("round_mode");
  std::vector<Equivalent> all{
      {"And", "LogicalAnd"},
      {"BatchNormalization",
       "BNInfer",
       {same("epsilon", 1e-5), no_effect("momentum"), no_effect("training_mode"),
        no_effect("spatial")},
       is_usual_inference},
      {"BitwiseNot", "Invert"},
      {"Cast", "Cast", {renamed("to", "dst_type"), saturate, round_mode}},
      {"CastLike", "CastLike", {saturate, round_mode}},
      {"Celu", "CeluV2", {same("alpha")}},
      {"Clip", "ClipByValue"},
      {"Concat", "ConcatD", {renamed("axis", "concat_dim")}},
      {"Conv",
       "FusedConvolution",
       {same("strides"), same("dilations"), same("pads"), same("auto_pad"), same("group"),
        no_effect("kernel_shape")},
       nullptr,
       3},
      {"CumProd", "Cumprod", scanning},
      {"CumSum", "Cumsum", scanning},
      {"DepthToSpace",
       "DepthToSpace",
       {renamed("blocksize", "block_size"), same("mode"), always("data_format", "NCHW")}},
      {"Det", "MatrixDeterminant"},
      {"Div", "RealDiv"},
      {"Einsum", "Einsum", {same("equation")}},
      {"Elu", "Elu", {same("alpha")}},
      {"Flatten", "Flatten", {same("axis")}},
      {"Gather", "GatherV2D", {same("axis", 0)}},
      {"GatherElements", "GatherElements", {renamed("axis", "dim")}},
      {"Gelu", "GeluV2", {same("approximate")}},
      {"Gemm",
       "FusedProduct",
       {renamed("transA", "transpose_x1"), renamed("transB", "transpose_x2"), same("alpha"),
        same("beta"), always("no_batches", 1)},
       nullptr,
       3},
      {"GreaterOrEqual", "GreaterEqual"},
      {"HardSigmoid", "HardSigmoid", {same("alpha", 0.2), same("beta")}},
      {"IsNaN", "IsNan"},
      {"LayerNormalization",
       "FusedLayerNorm",
       {same("axis"), same("epsilon"), no_effect("stash_type")}},
      {"LeakyRelu", "LeakyRelu", {renamed("alpha", "negative_slope", 0.01)}},
      {"LessOrEqual", "LessEqual"},
      {"LogCumSumExp", "CumulativeLogsumexp", {same("axis", 0)}, nullptr, 1},
      {"MatMul", "FusedProduct", {}, nullptr, 2},
      {"Mod", "Mod", {no_effect("fmod")}, keeps_sign_of_dividend},
      {"Mod", "FloorMod", {no_effect("fmod")}},
      {"NonZero", "NonZero", {always("transpose", 1)}},
      {"Not", "LogicalNot"},
      {"OptionalGetElement", "Identity"},
      {"Or", "LogicalOr"},
      {"Range", "Range", {no_effect("stash_type")}},
      {"ReduceLogSumExp", "ReduceLogSumExp", reducing},
      {"ReduceMax", "ReduceMax", reducing},
      {"ReduceMean", "ReduceMean", reducing},
      {"ReduceMin", "ReduceMin", reducing},
      {"ReduceProd", "ReduceProd", reducing},
      {"ReduceSum", "ReduceSum", reducing},
      {"Reshape", "Reshape", {same("allowzero", 0)}},
      {"ReverseSequence",
       "ReverseSequence",
       {renamed("time_axis", "seq_dim", 0), renamed("batch_axis", "batch_dim", 1)}},
      {"Selu", "Elu", {same("alpha", 1.67326319), renamed("gamma", "scale", 1.05070102)}},
      {"Size", "Size", {always("dtype", DType::Int64)}},
      {"Softmax",
       "SoftmaxV2",
       {renamed("axis", "axes"), no_effect("to_last_axis")},
       is_over_one_axis},
      {"Sum", "AddN"},
      {"Swish", "Swish", {renamed("alpha", "scale")}},
      {"Unsqueeze", "ExpandDims"},
      {"Where", "SelectV2"},
      {"Xor", "LogicalXor"},
  };
  for (const std::string_view name : kNamesakes) all.push_back({name, name});
  return all;
}

}  // namespace

const std::vector<Equivalent>& equivalents() {
  static const auto* all = new std::vector(make_equivalents());
  return *all;
}

}  // namespace uncanny::graph::onnx
