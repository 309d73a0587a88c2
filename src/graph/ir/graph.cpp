#include "graph/ir/graph.h"

#include <utility>

#include "base/error.h"

namespace uncanny::graph {

const ops::OpType& Node::declaration() const {
  const ops::OpType* found = ops::OpType::find(type);
  require(found != nullptr, "Uncanny lacks the operator type {:?}", type);
  return *found;
}

const Attribute& Node::attribute(std::string_view attribute_name) const {
  const Attribute* found = declaration().attribute(attributes, attribute_name);
  return found != nullptr ? *found : attributes.at(attribute_name);
}

void Node::set_input(size_t index, ValueId value) {
  if (inputs.size() <= index) inputs.resize(index + 1, kAbsent);
  inputs[index] = value;
}

ValueId Graph::add_value(std::string value_name) {
  require(std::ssize(values) < 4 * kMostNodes, "a graph may have at most {} tensors",
          4 * kMostNodes);
  values.push_back({std::move(value_name)});
  return static_cast<ValueId>(values.size()) - 1;
}

ValueId Graph::add_constant(std::string value_name, Array constant) {
  const ValueId value = add_value(std::move(value_name));
  set_constant(value, std::move(constant));
  return value;
}

void Graph::set_constant(ValueId value, Array constant) {
  values[value].type = constant.type();
  values[value].constant = std::move(constant);
}

const Array* Graph::constant(ValueId value) const {
  return value != kAbsent && values[value].constant ? &values[value].constant : nullptr;
}

Uses::Uses(const Graph& graph)
    : producer(graph.values.size(), -1),
      count(graph.values.size(), 0),
      last(graph.values.size(), -1) {
  int position = 0;
  const auto note = [&](const ValueIds& taken) {
    for (const ValueId value : taken) {
      if (value == kAbsent) continue;
      ++count[value];
      last[value] = position;
    }
  };
  for (const Node& node : graph.nodes) {
    note(node.inputs);
    for (const ValueId value : node.outputs) {
      if (value != kAbsent) producer[value] = position;
    }
    ++position;
  }
  note(graph.outputs);
}

void sort_nodes(Graph& graph) {
  enum class Mark : uint8_t { New, Open, Placed };
  struct Visit {
    int node;
    size_t next_input;
  };
  const Uses uses(graph);
  std::vector<Mark> marks(graph.nodes.size(), Mark::New);
  std::vector<Node> sorted;
  std::vector<Visit> path;  // Not the call stack: a chain may be as long as the graph.
  for (int root = 0; root < std::ssize(marks); ++root) {
    if (marks[root] == Mark::New) path.push_back({root, 0});
    while (!path.empty()) {
      Visit& visit = path.back();
      Node& node = graph.nodes[visit.node];
      marks[visit.node] = Mark::Open;
      if (visit.next_input == node.inputs.size()) {
        marks[visit.node] = Mark::Placed;
        sorted.push_back(std::move(node));
        path.pop_back();
        continue;
      }
      const ValueId input = node.inputs[visit.next_input++];
      const int producer = input == kAbsent ? -1 : uses.producer[input];
      if (producer < 0 || marks[producer] == Mark::Placed) continue;
      require(marks[producer] == Mark::New, "the graph has a cycle through the node {:?}",
              node.name);
      path.push_back({producer, 0});
    }
  }
  graph.nodes = std::move(sorted);
}

}  // namespace uncanny::graph
