// The JSON that atc reads and writes.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "graph/build/node_precisions.h"
#include "graph/build/options.h"
#include "graph/ir/model.h"
#include "graph/passes/passes.h"

namespace uncanny::graph {

/// The contents of fusion_result.json.
std::string fusion_report(const std::vector<Fusion>& fusions);

/// A model's ports, settings and nodes, without the values of its weights.
std::string describe_as_json(const Model& model);

MixListMoves mix_list_moves(const std::string& path);

/// The fusion passes that a --fusion_switch_file turns off.
std::set<std::string> passes_switched_off(const std::string& path, Diagnostics& diagnostics);

}  // namespace uncanny::graph
