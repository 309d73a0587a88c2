// The limit on what a conversion computes ahead of time.
#pragma once

#include "graph/ir/graph.h"

namespace uncanny::graph {

/// The bytes of constants that the passes may still make, all together. What they cannot afford is
/// left to each run, so a small file can fill neither memory nor the disk.
class FoldingBudget {
 public:
  FoldingBudget() = default;

  /// A fixed amount, and a multiple of the constants that the graph and its subgraphs hold.
  explicit FoldingBudget(const Graph& graph);

  int64_t left() const { return left_; }
  void spend(int64_t bytes) { left_ -= bytes; }

 private:
  int64_t left_ = 0;
};

}  // namespace uncanny::graph
