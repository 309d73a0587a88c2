// Joins convolutions that can hand their rows on within the cache.

#include <algorithm>
#include <utility>

#include "graph/fused/epilogue.h"
#include "graph/passes/fusion.h"

namespace uncanny::graph {
namespace {

/// Of a constant, or as far as it has been inferred. Empty if it is not known.
Dims shape_of(const Graph& graph, ValueId value) {
  if (const Array* constant = graph.constant(value)) return constant->shape;
  return value != kAbsent && graph.values[value].type ? graph.values[value].type->shape : Dims{};
}

bool is_pointwise(const Graph& graph, const Node& node) {
  const auto all_are = [&](std::string_view name, int64_t expected) {
    return std::ranges::all_of(node.attributes.integers(name),
                               [&](int64_t value) { return value == expected; });
  };
  const Dims filters = shape_of(graph, node.input(1));
  return filters.size() == 4 && filters.slice(2) == Dims{1, 1} && all_are("strides", 1) &&
         all_are("pads", 0) && node.attributes.integer("group", 1) == 1;
}

bool is_depthwise(const Graph& graph, const Node& node) {
  const Dims filters = shape_of(graph, node.input(1));
  return filters.size() == 4 && filters[1] == 1 && filters[0] > 1 &&
         filters[0] == node.attributes.integer("group", 1);
}

/// The first two layers of an inverted residual block.
bool fuse_expansion(Rewriter& r, Node& root) {
  if (root.type != "FusedConvolution" || !is_depthwise(r.graph, root)) return false;
  const Node* expansion = r.inner(root.input(0), "FusedConvolution");
  if (!expansion || !is_pointwise(r.graph, *expansion) || root.input(kResidual) != kAbsent ||
      expansion->input(kResidual) != kAbsent) {
    return false;
  }
  Node fused = extended(root);
  fused.type = "ExpandedDepthwise";
  fused.inputs = {expansion->input(0), expansion->input(1), root.input(1), expansion->input(kBias),
                  root.input(kBias)};
  for (const std::string_view unused : {"group", "kernel_shape"}) fused.attributes.erase(unused);
  for (Attribute each : expansion->attributes.all()) {
    if (!each.name.starts_with(kActivationAttribute)) continue;
    each.name.insert(0, "expansion_");
    fused.attributes.set(std::move(each));
  }
  return r.replace(root, std::move(fused), {expansion});
}

constexpr FusionPass kPasses[] = {{"ExpandedDepthwiseFusionPass", fuse_expansion}};

}  // namespace

FusionPasses chain_passes() { return kPasses; }

}  // namespace uncanny::graph
