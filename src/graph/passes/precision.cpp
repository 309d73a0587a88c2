// Applies a precision mode to a graph's constants, and finds what the narrow type may spoil.

#include <utility>

#include "graph/passes/passes.h"
#include "graph/run/tracer.h"

namespace uncanny::graph {
namespace {

/// Smaller constants may be scales or sizes, which must stay exact. Planning narrows the others.
constexpr int64_t kLeastNarrowedElements = 256;

bool is_square(const Graph& graph, const Node& node) {
  if (node.type == "Mul") return node.input(0) == node.input(1);
  const Array* exponent = node.type == "Pow" ? graph.constant(node.input(1)) : nullptr;
  return (exponent && exponent->numel() == 1 && exponent->item().is(2)) || node.type == "Square" ||
         node.onnx_operator == "ReduceSumSquare";
}

bool squares_in_float16(const Graph& graph, const Node& node, const Precision& precision) {
  if (precision.narrow != DType::Float16 || precision.narrowed_inputs(node) == 0 ||
      node.input(0) == kAbsent || !is_square(graph, node)) {
    return false;
  }
  const std::optional<Type>& type = graph.values[node.input(0)].type;
  return !type || type->dtype == DType::Float32;
}

void narrow_graph(Graph& graph, const Precision& precision, Hazards& hazards) {
  std::vector<int> narrow_uses(graph.values.size());
  for (const Node& node : graph.nodes) {
    const int count = precision.narrowed_inputs(node);
    for (int index = 0; index < count && index < std::ssize(node.inputs); ++index) {
      if (node.inputs[index] != kAbsent) ++narrow_uses[node.inputs[index]];
    }
    if (squares_in_float16(graph, node, precision)) hazards.squares.push_back(node.name);
  }
  const Uses uses(graph);
  for (ValueId value = 0; value < std::ssize(graph.values); ++value) {
    const Array* constant = graph.constant(value);
    if (!constant || constant->dtype != DType::Float32 || narrow_uses[value] == 0) continue;
    const Range range = range_in(*constant, precision.narrow);
    if (range == Range::Beyond) hazards.too_large.push_back(graph.values[value].name);
    if (range == Range::Vanishing) hazards.too_small.push_back(graph.values[value].name);
    if (constant->numel() >= kLeastNarrowedElements && narrow_uses[value] == uses.count[value]) {
      graph.set_constant(value, saturated(*constant, precision.narrow));
    }
  }
  for_each_subgraph(graph, [&](Graph& subgraph) { narrow_graph(subgraph, precision, hazards); });
}

}  // namespace

Hazards narrow_weights(Graph& graph, const Precision& precision) {
  Hazards hazards;
  narrow_graph(graph, precision, hazards);
  return hazards;
}

}  // namespace uncanny::graph
