// Joins convolutions that can hand their rows on within the cache.

#include <algorithm>
#include <optional>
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

/// The positions of a 1 x 1 layer's inputs in a DepthwiseChain, and the start of its attributes'
/// names.
struct Side {
  int filter;
  int bias;
  std::string_view prefix;
};

constexpr Side kExpansion{2, 5, "expansion_"};
constexpr Side kProjection{3, 6, "projection_"};
constexpr int kChainResidual = 7;

/// A depthwise convolution as a chain of one layer, without its outputs.
std::optional<Node> as_chain(const Graph& graph, const Node* node) {
  if (node == nullptr || node->type != "FusedConvolution" || !is_depthwise(graph, *node) ||
      node->input(kResidual) != kAbsent) {
    return std::nullopt;
  }
  Node chain = extended(*node);
  chain.type = "DepthwiseChain";
  chain.inputs = {node->input(0), node->input(1), kAbsent, kAbsent, node->input(kBias)};
  for (const std::string_view unused : {"group", "kernel_shape"}) chain.attributes.erase(unused);
  return chain;
}

void add_layer(Node& chain, const Node& layer, const Side& side) {
  chain.set_input(side.filter, layer.input(1));
  chain.set_input(side.bias, layer.input(kBias));
  for (Attribute each : layer.attributes.all()) {
    if (!each.name.starts_with(kActivationAttribute)) continue;
    each.name.insert(0, side.prefix);
    chain.attributes.set(std::move(each));
  }
}

/// The first two layers of an inverted residual block.
bool fuse_expansion(Rewriter& r, Node& root) {
  std::optional<Node> chain = as_chain(r.graph, &root);
  const Node* expansion = chain ? r.inner(root.input(0), "FusedConvolution") : nullptr;
  if (!expansion || !is_pointwise(r.graph, *expansion) || expansion->input(kResidual) != kAbsent) {
    return false;
  }
  chain->inputs[0] = expansion->input(0);
  add_layer(*chain, *expansion, kExpansion);
  return r.replace(root, std::move(*chain), {expansion});
}

/// Its last layer, or that of a separable convolution.
bool fuse_projection(Rewriter& r, Node& root) {
  if (root.type != "FusedConvolution" || !is_pointwise(r.graph, root)) return false;
  const Node* expanded = r.inner(root.input(0), "DepthwiseChain");
  const Node* before = expanded ? expanded : r.inner(root.input(0), "FusedConvolution");
  std::optional<Node> chain = expanded ? extended(*expanded) : as_chain(r.graph, before);
  if (!chain || chain->input(kProjection.filter) != kAbsent) return false;
  // With unknown lengths, a residual might broadcast the result.
  const ValueId residual = root.input(kResidual);
  const Dims sums = shape_of(r.graph, root.input(0));
  const bool is_known = sums.size() == 4 && std::ranges::count(sums, kDynamic) == 0;
  if (residual != kAbsent && (!is_known || shape_of(r.graph, residual) !=
                                               sums.with(1, shape_of(r.graph, root.input(1))[0]))) {
    return false;
  }
  add_layer(*chain, root, kProjection);
  chain->set_input(kChainResidual, residual);
  return r.replace(root, std::move(*chain), {before});
}

constexpr FusionPass kPasses[] = {{"ExpandedDepthwiseFusionPass", fuse_expansion},
                                  {"DepthwiseProjectionFusionPass", fuse_projection}};

}  // namespace

FusionPasses chain_passes() { return kPasses; }

}  // namespace uncanny::graph
