#include "graph/passes/fusion.h"

#include <array>
#include <map>
#include <utility>

namespace uncanny::graph {
namespace {

/// Patterns come before epilogues, which would take nodes from them, and chains join finished
/// nodes.
std::array<FusionPasses, 3> rounds() {
  return {pattern_passes(), epilogue_passes(), chain_passes()};
}

// These join no nodes, but users and aoe switch them off as they do the others.
constexpr std::string_view kLayoutPass = "ChannelsLastPass";
constexpr std::string_view kPlacePass = "ConcatInPlacePass";

}  // namespace

Node extended(const Node& node) {
  Node copy = node;
  copy.outputs.clear();
  return copy;
}

bool either_order(const Node& node, FunctionRef<bool(ValueId, ValueId)> match) {
  const ValueId a = node.input(0);
  const ValueId b = node.input(1);
  return node.inputs.size() == 2 && a != kAbsent && b != kAbsent && (match(a, b) || match(b, a));
}

std::vector<std::string_view> fusion_passes() {
  std::vector<std::string_view> names;
  for (const FusionPasses round : rounds()) {
    for (const FusionPass& pass : round) names.push_back(pass.name);
  }
  names.insert(names.end(), {kLayoutPass, kPlacePass});
  return names;
}

std::vector<Fusion> fuse(Graph& graph, FoldingBudget& budget, const Precision& precision,
                         FunctionRef<bool(std::string_view pass)> is_enabled) {
  std::vector<Fusion> fusions;
  Rewriter rewriter(graph, budget, precision);
  // A pass that goes on with its own node, as from a norm to its scale, makes one fusion.
  std::map<std::pair<std::string_view, std::string>, size_t> positions;
  for (const FusionPasses round : rounds()) {
    for (Node& node : graph.nodes) {
      for (const FusionPass& pass : round) {
        if (node.type.empty() || !is_enabled(pass.name) || !pass.apply(rewriter, node)) continue;
        const auto [entry, is_new] = positions.try_emplace({pass.name, node.name}, fusions.size());
        if (!is_new) fusions[std::exchange(entry->second, fusions.size())].pass = {};
        fusions.push_back({pass.name, node.name, rewriter.origins(node)});
      }
    }
  }
  std::erase_if(fusions, [](const Fusion& fusion) { return fusion.pass.empty(); });
  const auto note = [&](std::string_view pass, const std::vector<Node*>& nodes) {
    for (const Node* node : nodes) fusions.push_back({pass, node->name, rewriter.origins(*node)});
  };
  if (is_enabled(kLayoutPass)) {
    const Layouts layouts = choose_layouts(graph);
    note(kLayoutPass, layouts.convolutions);
    if (is_enabled(kPlacePass)) note(kPlacePass, place_joins(graph, layouts.has_channels_last));
  }
  rewriter.finish();
  for_each_subgraph(graph, [&](Graph& subgraph) {
    for (Fusion& fusion : fuse(subgraph, budget, precision, is_enabled))
      fusions.push_back(std::move(fusion));
  });
  return fusions;
}

}  // namespace uncanny::graph
