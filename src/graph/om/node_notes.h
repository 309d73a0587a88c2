// What a node has besides its type's attributes is stored among them.
#pragma once

#include "base/choices.h"
#include "graph/ir/graph.h"

namespace uncanny::graph::om {

/// It is no hint, since it changes results: a reader that does not know it must refuse the file.
constexpr std::string_view kPrecisionAttribute = "node_precision";
constexpr std::string_view kSourcesHint = "_sources";

constexpr Coded<NodePrecision> kNodePrecisionCodes[] = {
    {0, "as the model's", NodePrecision::AsModel},
    {1, "kept", NodePrecision::Kept},
    {2, "narrow", NodePrecision::Narrow},
};

inline void put_notes(const Node& node, Attributes& attributes) {
  if (node.precision != NodePrecision::AsModel) {
    attributes.set_integer(kPrecisionAttribute,
                           code_of<NodePrecision>(node.precision, kNodePrecisionCodes));
  }
  if (node.sources != std::vector{node.name})
    attributes.set(Attribute::of_texts(kSourcesHint, node.sources));
}

inline void take_notes(Node& node) {
  node.precision = from_code<NodePrecision>(
      kPrecisionAttribute, node.attributes.integer(kPrecisionAttribute, 0), kNodePrecisionCodes);
  const Attribute* sources = node.attributes.find(kSourcesHint);
  node.sources = sources != nullptr ? sources->as_texts() : std::vector{node.name};
  node.attributes.erase(kPrecisionAttribute);
  node.attributes.erase(kSourcesHint);
}

}  // namespace uncanny::graph::om
