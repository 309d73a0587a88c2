// Chooses the convolutions whose results have channels innermost. Any node can read either layout,
// so a poor choice costs only a copy.

#include <algorithm>
#include <ranges>
#include <utility>

#include "graph/fused/layout.h"
#include "graph/passes/fusion.h"

namespace uncanny::graph {
namespace {

bool is_convolution(const Node& node) {
  return node.type == "FusedConvolution" || node.type == "DepthwiseChain";
}

/// Exporters transpose an image to put its channels last.
bool transposes(const Node& node) {
  constexpr std::string_view kTypes[] = {"OnnxTranspose", "Permute", "Transpose", "TransposeD"};
  return std::ranges::count(kTypes, node.type) > 0;
}

bool keeps_layout(const Node& node) {
  constexpr std::string_view kTypes[] = {
      "AvgPoolV2",       "BNInfer",     "ConcatD", "Identity",   "MaxPoolV3",
      "OnnxAveragePool", "OnnxMaxPool", "OnnxPad", "OnnxResize", "OnnxSlice",
      "OnnxSplit",       "Reshape",     "Slice",   "SplitV",     "StridedSliceV2"};
  return node.declaration().family == "elementwise" || std::ranges::count(kTypes, node.type) > 0;
}

}  // namespace

Layouts choose_layouts(Graph& graph) {
  auto live = graph.nodes | std::views::filter([](const Node& node) { return !node.type.empty(); });
  const auto any_of = [](const ValueIds& values, const std::vector<bool>& marks) {
    return std::ranges::any_of(values,
                               [&](ValueId each) { return each != kAbsent && marks[each]; });
  };
  const auto mark = [](const ValueIds& values, std::vector<bool>& marks) {
    for (const ValueId value : values) {
      if (value != kAbsent) marks[value] = true;
    }
  };

  // Whether a value reaches, with its layout unchanged, a node that gains from channels last.
  std::vector<bool> is_wanted(graph.values.size());
  for (const Node& node : live | std::views::reverse) {
    if (is_convolution(node) || transposes(node) ||
        (keeps_layout(node) && any_of(node.outputs, is_wanted))) {
      mark(node.inputs, is_wanted);
    }
  }

  // A convolution that is given that layout keeps it too, or it would have to copy its input.
  std::vector<bool> has_channels_last(graph.values.size());
  std::vector<Node*> chosen;
  for (Node& node : live) {
    const bool is_given = any_of(node.inputs, has_channels_last);
    if (is_convolution(node) && (is_given || any_of(node.outputs, is_wanted))) {
      node.attributes.set_text(kLayoutHint, kChannelsLast);
      chosen.push_back(&node);
    } else if (!is_given || !keeps_layout(node)) {
      continue;
    }
    mark(node.outputs, has_channels_last);
  }
  return {std::move(chosen), std::move(has_channels_last)};
}

}  // namespace uncanny::graph
