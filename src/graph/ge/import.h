// The importer of the graphs that ge::Session is given.
#pragma once

#include <vector>

#include "graph/ge/messages.h"

namespace uncanny::graph::ge {

struct Input : Declared {
  /// Whether it seeds random numbers, and so changes with every run.
  bool is_random_state = false;
};

struct Imported {
  Graph graph;
  std::vector<Input> inputs;

  /// Those that the client expects of the outputs that it sees. Empty if it does not say.
  std::vector<DType> output_types;

  /// The graph ends with one more output for each of these inputs: its new contents.
  std::vector<size_t> updated_inputs;

  size_t visible_outputs() const { return graph.outputs.size() - updated_inputs.size(); }
};

/// Keeps the ops that have an effect. Every type among them that is unknown is named in one error.
Imported import_source(Source source);

}  // namespace uncanny::graph::ge
