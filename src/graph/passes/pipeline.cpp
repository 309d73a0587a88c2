// The order of the passes, which is the same for atc and for ge::Session.

#include <algorithm>

#include "graph/passes/passes.h"

namespace uncanny::graph {

void normalise(Graph& graph, FoldingBudget& budget) {
  fold_constants(graph, budget);
  use_canonical_types(graph);
  const bool is_static = std::ranges::all_of(graph.inputs, [&](ValueId input) {
    return graph.values[input].type && graph.values[input].type->is_static();
  });
  fold_constants(graph, budget);
  if (is_static) {
    remove_reshapes_of_products(graph);
    fold_constants(graph, budget);
  }
  remove_dead_nodes(graph);
}

std::vector<Fusion> optimise(Graph& graph, FoldingBudget& budget, const Precision& precision,
                             FunctionRef<bool(std::string_view pass)> is_enabled) {
  normalise(graph, budget);
  std::vector<Fusion> fusions = fuse(graph, budget, precision, is_enabled);
  remove_dead_nodes(graph);
  return fusions;
}

}  // namespace uncanny::graph
