// Has the pieces of a concatenation computed where it wants them.

#include <algorithm>
#include <ranges>

#include "graph/fused/layout.h"
#include "graph/passes/fusion.h"
#include "ops/core/places.h"

namespace uncanny::graph {
namespace {

using ops::Place;

/// The channels of each piece, or nothing unless the node joins images along known channels.
Ints joined_channels(const Graph& graph, const Node& node) {
  if (node.type != "ConcatD" || node.output(0) == kAbsent) return {};
  Ints channels;
  for (const ValueId piece : node.inputs) {
    if (piece == kAbsent || !graph.values[piece].type) return {};
    const Dims& shape = graph.values[piece].type->shape;
    const int64_t axis = node.attribute("concat_dim").as_integer();
    if (shape.size() < 3 || shape[1] <= 0 || (axis != 1 && axis != 1 - shape.size())) return {};
    channels.push_back(shape[1]);
  }
  return channels;
}

/// Gives a place to the result and to each piece that has none. False if they already have places
/// that contradict this join, which must then copy them.
bool assign_places(const Node& join, const Ints& channels, std::vector<Place>& places) {
  Place& whole = places[join.outputs[0]];
  // As in DenseNet, an earlier join may take the first few pieces of a later one.
  Place first = whole ? whole : places[join.inputs[0]];
  int64_t total = 0;
  for (const int64_t count : channels) total += count;
  if (!first) first = {join.outputs[0], 0, total};
  if (first.first_channel + total > first.all_channels) return false;
  Place next = first;
  for (size_t i = 0; i < channels.size(); next = next.after(channels[i++])) {
    const Place& own = places[join.inputs[i]];
    if (own && own != next) return false;
  }
  whole = next = first;
  for (size_t i = 0; i < channels.size(); next = next.after(channels[i++])) {
    if (!places[join.inputs[i]]) places[join.inputs[i]] = next;
  }
  return true;
}

}  // namespace

std::vector<Node*> place_joins(Graph& graph, const std::vector<bool>& has_channels_last) {
  std::vector<Place> places(graph.values.size());
  std::vector<Node*> joins;
  for (Node& node : graph.nodes | std::views::reverse) {
    const ValueId output = node.output(0);
    if (output == kAbsent || !has_channels_last[output]) continue;
    if (node.type == "FusedConvolution" && places[output]) {
      node.attributes.set_integers(kPlaceHint, places[output].to_list());
    }
    const Ints channels = joined_channels(graph, node);
    if (channels.empty() || !assign_places(node, channels, places)) continue;
    node.type = "ChannelConcat";
    node.attributes = {};
    node.attributes.set_integers(kPlaceHint, places[output].to_list());
    joins.push_back(&node);
  }
  return joins;
}

}  // namespace uncanny::graph
