// Applies a precision mode to a graph's constants.

#include <utility>

#include "graph/passes/passes.h"
#include "graph/run/tracer.h"

namespace uncanny::graph {
namespace {

/// Smaller constants may be scales or sizes, which must stay exact. Planning narrows the others.
constexpr int64_t kLeastNarrowedElements = 256;

}  // namespace

std::vector<std::string> narrow_weights(Graph& graph, const Precision& precision) {
  std::vector<int> narrow_uses(graph.values.size());
  for (const Node& node : graph.nodes) {
    const int count = precision.narrowed_inputs(node.declaration());
    for (int index = 0; index < count && index < std::ssize(node.inputs); ++index) {
      if (node.inputs[index] != kAbsent) ++narrow_uses[node.inputs[index]];
    }
  }
  const Uses uses(graph);
  std::vector<std::string> beyond_range;
  for (ValueId value = 0; value < std::ssize(graph.values); ++value) {
    const Array* constant = graph.constant(value);
    if (!constant || constant->dtype != DType::Float32 || narrow_uses[value] == 0) continue;
    if (exceeds_range(*constant, precision.narrow))
      beyond_range.push_back(graph.values[value].name);
    if (constant->numel() >= kLeastNarrowedElements && narrow_uses[value] == uses.count[value]) {
      graph.set_constant(value, saturated(*constant, precision.narrow));
    }
  }
  for_each_subgraph(graph, [&](Graph& subgraph) {
    for (std::string& name : narrow_weights(subgraph, precision)) {
      beyond_range.push_back(std::move(name));
    }
  });
  return beyond_range;
}

}  // namespace uncanny::graph
