// Exceptions to a model's precision mode: --keep_dtype and --modify_mixlist.
#pragma once

#include <map>
#include <set>
#include <string>

#include "graph/build/options.h"
#include "graph/ir/model.h"

namespace uncanny::graph {

/// Whether mixed precision leaves a type in float32, narrows it, or follows its inputs.
enum class MixList : uint8_t { Black, White, Gray };

/// The types that a --modify_mixlist file moves, by the names that it gives them.
using MixListMoves = std::map<std::string, MixList>;

void apply_mix_list(Graph& graph, const MixListMoves& moves, Diagnostics& diagnostics);

/// Marks the nodes that a --keep_dtype file names. It may also name `constant_nodes`, which the
/// source file has and the graph lacks.
void keep_listed_nodes(Graph& graph, const std::string& path,
                       const std::set<std::string>& constant_nodes);

/// A node that the source file has in the narrow type has no float32 to keep. Needs types.
void unmark_narrow_nodes(Graph& graph, DType narrow);

}  // namespace uncanny::graph
