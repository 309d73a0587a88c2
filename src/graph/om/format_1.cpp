#include "graph/om/format_1.h"

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "graph/fused/epilogue.h"
#include "graph/onnx/mapping.h"
#include "graph/onnx/upgrade.h"

namespace uncanny::graph::om {
namespace {

struct Name {
  std::string_view stored;
  std::string_view onnx_operator;
};

/// The other operators were stored under ONNX's names.
constexpr Name kNames[] = {
    {"AddN", "Sum"},
    {"ArgMaxV2", "ArgMax"},
    {"AvgPoolV2", "AveragePool"},
    {"BNInfer", "BatchNormalization"},
    {"BatchMatMulV2", "MatMul"},
    {"Bitcast", "BitCast"},
    {"ClipByValue", "Clip"},
    {"Col2im", "Col2Im"},
    {"CommonGRU", "GRU"},
    {"CommonLSTM", "LSTM"},
    {"ConcatD", "Concat"},
    {"Conv2D", "Conv"},
    {"Conv2DTransposeD", "ConvTranspose"},
    {"Cumprod", "CumProd"},
    {"Cumsum", "CumSum"},
    {"Dequantize", "DequantizeLinear"},
    {"DynamicQuant", "DynamicQuantizeLinear"},
    {"Fill", "ConstantOfShape"},
    {"GatherNd", "GatherND"},
    {"GatherV2", "Gather"},
    {"GeGlu", "GeGLU"},
    {"GreaterEqual", "GreaterOrEqual"},
    {"GroupNorm", "GroupNormalization"},
    {"GroupedMatmul", "GroupedMatMul"},
    {"HardMax", "Hardmax"},
    {"InstanceNorm", "InstanceNormalization"},
    {"Invert", "BitwiseNot"},
    {"IsNan", "IsNaN"},
    {"LayerNorm", "LayerNormalization"},
    {"LessEqual", "LessOrEqual"},
    {"LogSoftmaxV2", "LogSoftmax"},
    {"LogicalAnd", "And"},
    {"LogicalNot", "Not"},
    {"LogicalOr", "Or"},
    {"LogicalXor", "Xor"},
    {"MVNV2", "MeanVarianceNormalization"},
    {"MatMulV2", "Gemm"},
    {"MatrixDeterminant", "Det"},
    {"MaxPoolV3", "MaxPool"},
    {"Maximum", "Max"},
    {"Minimum", "Min"},
    {"NLLLoss", "NegativeLogLikelihoodLoss"},
    {"NonMaxSuppressionV6", "NonMaxSuppression"},
    {"PadV3", "Pad"},
    {"Quantize", "QuantizeLinear"},
    {"ROIAlign", "RoiAlign"},
    {"RealDiv", "Div"},
    {"RmsNorm", "RMSNormalization"},
    {"RotaryPositionEmbedding", "RotaryEmbedding"},
    {"ScatterNdUpdate", "ScatterND"},
    {"SelectV2", "Where"},
    {"SoftmaxV2", "Softmax"},
    {"SplitV", "Split"},
    {"StridedSliceV2", "Slice"},
    {"SwiGlu", "SwiGLU"},
    {"TopKV2", "TopK"},
};

/// The types that no ONNX operator stands behind. Returns whether the node is of one.
bool upgrade_own_type(Node& node) {
  if (node.type == "FlashAttentionScore") {
    node.type = "SoftmaxAttention";
    node.attributes.set_text("undefined_rows", "zero_if_hidden");
  } else if (node.type == "SoftmaxAttention") {
    if (node.attributes.integer("zeroes_nan", 0) != 0) {
      node.attributes.set_text("undefined_rows", "zero");
    }
  } else if (node.type != "GatedLayerNorm" && node.type != "Aipp") {
    return false;
  }
  const Attributes stored = std::exchange(node.attributes, {});
  for (const Attribute& each : stored.all()) {
    if (node.declaration().find_attribute(each.name)) node.attributes.set(each);
  }
  return true;
}

/// Without the attributes that format 1 passed over.
Attributes onnx_attributes(const Attributes& stored, std::string_view onnx_operator) {
  Attributes kept;
  for (const Attribute& each : stored.all()) {
    if (onnx::has_attribute(onnx_operator, each.name)) kept.set(each);
  }
  kept.erase("precision");
  if (kept.text("auto_pad").empty()) kept.erase("auto_pad");
  // An operator names at most one element type, and that was always stored as dst_type.
  for (const std::string_view name : onnx::kElementTypeAttributes) {
    if (!stored.has("dst_type") || !onnx::has_attribute(onnx_operator, name)) continue;
    kept.set_integer(name, stored.integer("dst_type"));
    break;
  }
  return kept;
}

}  // namespace

void upgrade_from_format_1(Node& node, Graph& graph) {
  if (upgrade_own_type(node)) return;
  const auto* name = std::ranges::find(kNames, node.type, &Name::stored);
  if (name != std::end(kNames)) node.type = name->onnx_operator;
  require(onnx::is_supported(node.type), "this release of Uncanny lacks the operator {:?}",
          node.type);
  const Attributes stored = node.attributes;
  const ValueIds inputs = node.inputs;
  node.attributes = onnx_attributes(stored, node.type);
  const bool has_epilogue = node.type == "Conv" || node.type == "MatMul" || node.type == "Gemm";
  if (has_epilogue) node.inputs.resize(kBias, kAbsent);
  onnx::map_to_type(node, graph);
  if (!has_epilogue) return;
  node.inputs = inputs;
  for (const Attribute& each : stored.all()) {
    const bool is_added = each.name.starts_with(kActivationAttribute) || each.is_hint();
    if (is_added && node.declaration().find_attribute(each.name)) node.attributes.set(each);
  }
}

std::string_view name_in_format_1(std::string_view onnx_operator) {
  const auto* name = std::ranges::find(kNames, onnx_operator, &Name::onnx_operator);
  return name == std::end(kNames) ? onnx_operator : name->stored;
}

}  // namespace uncanny::graph::om
