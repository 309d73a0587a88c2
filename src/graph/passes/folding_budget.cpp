#include "graph/passes/folding_budget.h"

#include <unordered_set>

#include "graph/passes/passes.h"

namespace uncanny::graph {
namespace {

constexpr int64_t kFixedBytes = int64_t{64} << 20;

/// Enough to dequantise 8-bit weights, transpose them, and scale them twice.
constexpr int64_t kBytesPerConstantByte = 16;

/// Subgraphs and the calls of a function share arrays, which count once.
int64_t constant_bytes(const Graph& graph, std::unordered_set<const void*>& seen) {
  int64_t bytes = 0;
  for (const Value& value : graph.values) {
    const Array& constant = value.constant;
    if (constant && seen.insert(constant.data.get()).second) bytes += constant.bytes();
  }
  for_each_subgraph(graph, [&](Graph& subgraph) { bytes += constant_bytes(subgraph, seen); });
  return bytes;
}

}  // namespace

FoldingBudget::FoldingBudget(const Graph& graph) {
  std::unordered_set<const void*> seen;
  left_ = kFixedBytes + kBytesPerConstantByte * constant_bytes(graph, seen);
}

}  // namespace uncanny::graph
