#include "graph/ir/graph.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace uncanny::graph {
namespace {

using Kind = Attribute::Kind;

std::string_view describe(Kind kind) {
  switch (kind) {
    case Kind::Integer:
      return "an integer";
    case Kind::Real:
      return "a number";
    case Kind::Text:
      return "text";
    case Kind::Integers:
      return "a list of integers";
    case Kind::Reals:
      return "a list of numbers";
    case Kind::Texts:
      return "a list of texts";
    case Kind::Tensor:
      return "a tensor";
    case Kind::Subgraph:
      return "a graph";
  }
  internal_error("an attribute is of no kind");
}

bool is_list(Kind kind) {
  return kind == Kind::Integers || kind == Kind::Reals || kind == Kind::Texts;
}

}  // namespace

const Attribute* Attributes::find(std::string_view name) const {
  for (const Attribute& attribute : all_) {
    if (attribute.name == name) return &attribute;
  }
  return nullptr;
}

const Attribute& Attributes::get(std::string_view name, Kind kind) const {
  static const Attribute empty_list;
  const Attribute* found = find(name);
  if (found == nullptr && is_list(kind)) return empty_list;
  require(found != nullptr, "the attribute {} is missing", name);
  require(found->kind == kind, "the attribute {} must be {}, but is {}", name, describe(kind),
          describe(found->kind));
  return *found;
}

int64_t Attributes::integer(std::string_view name) const {
  return get(name, Kind::Integer).integers.at(0);
}

int64_t Attributes::integer(std::string_view name, int64_t fallback) const {
  return has(name) ? integer(name) : fallback;
}

bool Attributes::flag(std::string_view name, bool fallback) const {
  return has(name) ? integer(name) != 0 : fallback;
}

float Attributes::real(std::string_view name, float fallback) const {
  return has(name) ? get(name, Kind::Real).reals.at(0) : fallback;
}

std::string_view Attributes::text(std::string_view name, std::string_view fallback) const {
  return has(name) ? get(name, Kind::Text).texts.at(0) : fallback;
}

std::string_view Attributes::one_of(std::string_view name,
                                    std::initializer_list<std::string_view> choices) const {
  const std::string_view given = text(name, *choices.begin());
  std::string list;
  for (const std::string_view choice : choices) {
    if (choice == given) return given;
    append_item(list, choice);
  }
  refuse("the attribute {} must be one of {}, but is {:?}", name, list, given);
}

const Ints& Attributes::integers(std::string_view name) const {
  return get(name, Kind::Integers).integers;
}

const std::vector<float>& Attributes::reals(std::string_view name) const {
  return get(name, Kind::Reals).reals;
}

const std::vector<std::string>& Attributes::texts(std::string_view name) const {
  return get(name, Kind::Texts).texts;
}

const Array& Attributes::tensor(std::string_view name) const {
  return *get(name, Kind::Tensor).tensor;
}

Graph& Attributes::subgraph(std::string_view name) const {
  return *get(name, Kind::Subgraph).subgraph;
}

void Attributes::set(Attribute attribute) {
  constexpr size_t kMostAttributes = 1024;
  erase(attribute.name);
  require(all_.size() < kMostAttributes, "a node may have at most {} attributes", kMostAttributes);
  all_.push_back(std::move(attribute));
}

void Attributes::set_integer(std::string_view name, int64_t value) {
  set({.name = std::string(name), .kind = Kind::Integer, .integers = {value}});
}

void Attributes::set_real(std::string_view name, float value) {
  set({.name = std::string(name), .kind = Kind::Real, .reals = {value}});
}

void Attributes::set_text(std::string_view name, std::string_view value) {
  set({.name = std::string(name), .kind = Kind::Text, .texts = {std::string(value)}});
}

void Attributes::set_integers(std::string_view name, Ints values) {
  set({.name = std::string(name), .kind = Kind::Integers, .integers = std::move(values)});
}

void Attributes::set_reals(std::string_view name, std::vector<float> values) {
  set({.name = std::string(name), .kind = Kind::Reals, .reals = std::move(values)});
}

void Attributes::erase(std::string_view name) {
  if (const Attribute* found = find(name)) all_.erase(all_.begin() + (found - all_.data()));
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
