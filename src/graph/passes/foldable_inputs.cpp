// Finds the inputs that are worth treating as constants.

#include <algorithm>

#include "graph/passes/passes.h"

namespace uncanny::graph {
namespace {

class WeightFinder {
 public:
  explicit WeightFinder(const Graph& graph)
      : graph_(graph), uses_(graph), is_weight_(graph.values.size()) {}

  std::vector<size_t> run() {
    for (const Node& node : graph_.nodes) {
      if (node.type == "BNInfer") note_folded_norm(node);
      if (node.type != "FusedConvolution" && node.type != "FusedProduct") continue;
      // Autocast converts the weights on every run, and a copy that the plan makes is never cached.
      const Origin origin = origin_of(node.input(1));
      if (origin.is_converted && origin.value != kAbsent) is_weight_[origin.value] = true;
    }
    std::vector<size_t> positions;
    for (size_t i = 0; i < graph_.inputs.size(); ++i) {
      if (is_weight_[graph_.inputs[i]]) positions.push_back(i);
    }
    return positions;
  }

 private:
  /// An input or a constant, or absent if the value is computed from more than that.
  struct Origin {
    ValueId value = kAbsent;
    bool is_converted = false;
  };

  /// A value that has other uses on the way is kept for a backward pass, so it is being trained.
  Origin origin_of(ValueId value) const {
    constexpr std::string_view kForms[] = {"Cast",    "Reshape",   "Transpose", "TransposeD",
                                           "Permute", "Unsqueeze", "ExpandDims"};
    bool is_converted = false;
    while (value != kAbsent && uses_.producer[value] >= 0) {
      const Node& node = graph_.nodes[uses_.producer[value]];
      if (uses_.count[value] != 1 || std::ranges::count(kForms, node.type) == 0) return {};
      is_converted = is_converted || node.type == "Cast";
      value = node.input(0);
    }
    return {value, is_converted};
  }

  void note_folded_norm(const Node& norm) {
    const ValueId sums = norm.input(0);
    if (sums == kAbsent || uses_.producer[sums] < 0 || uses_.count[sums] != 1) return;
    const Node& convolution = graph_.nodes[uses_.producer[sums]];
    if (convolution.type != "FusedConvolution") return;
    ValueIds origins;
    for (const Node* node : {&convolution, &norm}) {
      for (size_t i = 1; i < node->inputs.size(); ++i) {
        origins.push_back(origin_of(node->inputs[i]).value);
      }
    }
    if (std::ranges::count(origins, kAbsent) > 0) return;
    for (const ValueId origin : origins) is_weight_[origin] = true;
  }

  const Graph& graph_;
  const Uses uses_;
  std::vector<bool> is_weight_;
};

}  // namespace

std::vector<size_t> foldable_inputs(const Graph& graph) { return WeightFinder(graph).run(); }

}  // namespace uncanny::graph
