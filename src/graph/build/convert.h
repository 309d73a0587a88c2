// From an ONNX file to a model that is ready to be written.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "graph/build/options.h"
#include "graph/ir/model.h"
#include "graph/passes/passes.h"

namespace uncanny::graph {

struct Conversion {
  Model model;
  size_t source_nodes = 0;
  FoldingBudget budget;
  std::set<std::string> passes_off;  ///< The fusion passes that `optimise` leaves out.
  std::vector<Fusion> fusions;
};

/// Imports, applies the flags that concern ports, infers shapes and folds constants.
Conversion import_and_simplify(const Options& options, Diagnostics& diagnostics);

/// Fuses, narrows the weights, and checks that the model can be planned.
void optimise(Conversion& conversion, Diagnostics& diagnostics);

}  // namespace uncanny::graph
