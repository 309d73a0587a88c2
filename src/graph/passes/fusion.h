// What the fusion passes share.
#pragma once

#include <span>
#include <string_view>

#include "graph/passes/rewriter.h"

namespace uncanny::graph {

/// A pass is offered every node in turn as the last of its pattern. It leaves a node that means the
/// same for any shapes, and for any values, NaNs and infinities included. Where types have been
/// inferred, `Rewriter::replace` checks that it does for those.
struct FusionPass {
  std::string_view name;
  bool (*apply)(Rewriter& rewriter, Node& root);
};

using FusionPasses = std::span<const FusionPass>;

FusionPasses pattern_passes();
FusionPasses epilogue_passes();
FusionPasses chain_passes();

// These two look at the whole graph. They pass over nodes that have been removed.

struct Layouts {
  std::vector<Node*> convolutions;      ///< Those that were given the hint for channels last.
  std::vector<bool> has_channels_last;  ///< By value, as far as that can be foreseen.
};
Layouts choose_layouts(Graph& graph);

/// Returns the concatenations that it has given places.
std::vector<Node*> place_joins(Graph& graph, const std::vector<bool>& has_channels_last);

/// A copy of a node without its outputs, to give more work and pass to `Rewriter::replace`.
Node extended(const Node& node);

/// Tries `match(a, b)` on the two inputs of a commutative node, in both orders.
bool either_order(const Node& node, FunctionRef<bool(ValueId, ValueId)> match);

}  // namespace uncanny::graph
