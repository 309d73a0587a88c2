// The types that need no translator of their own, and the index of all types.

#include "graph/air/translators/families.h"

#include <algorithm>
#include <unordered_map>

#include "base/text.h"

namespace uncanny::graph::air {
namespace {

/// Types whose nodes take the same inputs and attributes.
constexpr std::string_view kUnchanged =
    "Abs Acos Acosh AdaptiveAvgPool2d AdaptiveAvgPool2dGrad Add Addcdiv Addcmul AddN AddRmsNorm "
    "ApplyRotaryPosEmb ArgMaxWithValue ArgMinWithValue Asin Asinh AsStrided Atan Atanh "
    "AvgPoolV2Grad BitwiseAnd BitwiseOr BitwiseXor BNInfer BNInferGrad BroadcastTo Cast Ceil "
    "Complex ConcatV2 Cos Cosh Cumsum DropOutDoMask EluGradV2 EmbeddingDenseGrad Equal Erf Erfc "
    "Erfinv Expand Expm1 FastGelu FastGeluGrad FlattenV2 Floor FloorDiv Gelu GeluGradV2 GLU "
    "GLUGrad Greater GreaterEqual GridSampler2DGrad HardSigmoid HardSigmoidGrad HardSwish "
    "HardSwishGrad HardtanhGrad Imag IndexByTensor InplaceIndexAdd Invert IsInf IsNan "
    "LayerNormGradV3 LeakyReluGrad Lerp Less LessEqual LinSpace Log1p LogicalAnd LogicalNot "
    "LogicalOr LogSigmoid LogSigmoidGrad LogSoftmaxGrad LpNormV2 MatMulGrad Maximum "
    "MaxPool3DWithArgmaxV2 Minimum Mish MseLoss MseLossGrad NanToNum Neg NLLLossGrad NotEqual "
    "OnesLike Pack PadV3Grad Pow PRelu PReluGrad Real RealDiv Reciprocal ReduceStdWithMean "
    "Relu ReluGrad ResizeNearestNeighborV2 ResizeNearestNeighborV2Grad ReverseV2 RmsNormGrad "
    "RotaryMul RotaryMulGrad Round Rsqrt Scatter ScatterElements ScatterNdUpdate SearchSorted "
    "SelectV2 Sigmoid SigmoidGrad Sign Sin Sinh SoftmaxGrad Sort Sqrt Sub SwiGluGrad Tan Tanh "
    "TanhGrad ThresholdGradV2D ThresholdV2 TruncateDiv Unpack ViewCopy ZerosLike";

struct Renaming {
  std::string_view op_type;
  std::string_view node_type;
};

/// Types that differ only in name, mostly because an ONNX operator's node has theirs.
constexpr Renaming kRenamed[] = {
    {"Div", "RealDiv"},
    {"Elu", "EluV2"},
    {"ExpandDims", "Unsqueeze"},
    {"FlashAttentionScore", "TrainingAttention"},
    {"FloorMod", "Mod"},
    {"GeluGrad", "GeluGradV2"},
    {"GeluV2", "Gelu"},
    {"GroupNorm", "GroupNormWithStatistics"},
    {"LogSoftmaxV2", "LogSoftmax"},
    {"MirrorPad", "PadPairs"},
    {"NLLLoss", "NLLLossWithTotal"},
    {"PadV3", "PadPairs"},
    {"RmsNorm", "RmsNormWithStatistics"},
    {"SwiGlu", "SwiGluHalves"},
    {"Tile", "Repeat"},
};

void unchanged(Translation& t) { t.keep(t.op.type, t.inputs); }

void renamed(Translation& t) {
  t.keep(std::ranges::find(kRenamed, t.op.type, &Renaming::op_type)->node_type, t.inputs);
}

using Index = std::unordered_map<std::string_view, Translator>;

Index make_index() {
  Index index;
  for (const std::string_view type : split(kUnchanged, ' ')) index[type] = unchanged;
  for (const Renaming& renaming : kRenamed) index[renaming.op_type] = renamed;
  for (const Translators family :
       {elementwise_translators(), product_translators(), random_translators(), range_translators(),
        reduction_translators(), shape_translators()}) {
    for (const TranslatorEntry& entry : family) index[entry.type] = entry.translate;
  }
  return index;
}

}  // namespace

Translator find_translator(std::string_view type) {
  static const auto* index = new Index(make_index());
  const auto found = index->find(type);
  return found == index->end() ? find_foreach_translator(type) : found->second;
}

}  // namespace uncanny::graph::air
