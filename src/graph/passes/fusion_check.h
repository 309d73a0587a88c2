// The check that every fusion passes before it is kept.
#pragma once

#include <span>

#include "graph/ir/graph.h"

namespace uncanny::graph {

/// Plans the nodes of `pattern`, which are in order, and then `fused`, on the types that are
/// recorded for their inputs. False if the pattern can be planned, but the fused node cannot or
/// gives other types. Dynamic lengths are tried as 1, which broadcasts, and as 2.
bool plans_alike(const Graph& graph, const Uses& uses, std::span<const Node* const> pattern,
                 const Node& fused);

}  // namespace uncanny::graph
