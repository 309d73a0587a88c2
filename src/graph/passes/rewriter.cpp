#include "graph/passes/rewriter.h"

#include <algorithm>
#include <cmath>
#include <utility>
#include "graph/passes/fusion_check.h"

namespace uncanny::graph {
namespace {

/// No pattern has more, and a long chain of products must not be walked from each of its nodes.
constexpr size_t kMostProductNodes = 6;

/// How far a node may move, which keeps the search for its users short.
constexpr std::ptrdiff_t kLongestMove = 256;

/// Each fusion lists all that its node stands for, so a long chain must not join one node.
constexpr size_t kMostOrigins = 64;

}  // namespace

Node* Rewriter::inner(ValueId value, std::string_view type, int uses) const {
  if (value == kAbsent || uses_.producer[value] < 0 || uses_.count[value] != uses) return nullptr;
  Node& node = graph.nodes[uses_.producer[value]];
  for (size_t i = 1; i < node.outputs.size(); ++i) {
    if (node.outputs[i] != kAbsent) return nullptr;
  }
  return node.type == type && node.input(0) != kAbsent ? &node : nullptr;
}

const Node* Rewriter::movable(ValueId value, std::string_view type, const Node& user,
                              const Node& root) const {
  const Node* node = inner(value, type, uses_.count[value]);
  if (node == nullptr || &root - node > kLongestMove) return nullptr;
  const auto takes_it = [&](const Node& other) {
    return &other != &user && std::ranges::count(other.inputs, value) > 0;
  };
  return std::any_of(node, &root, takes_it) ? nullptr : node;
}

std::optional<double> Rewriter::number(ValueId value, ValueId meets) const {
  const Array* constant = graph.constant(value);
  if (constant == nullptr || constant->numel() != 1 || !widens_to_float(constant->dtype)) return {};
  if (!constant->shape.empty() && constant->shape.size() > rank(meets)) return {};
  return constant->item().real();
}

bool Rewriter::is_number(ValueId value, double expected, ValueId meets) const {
  const std::optional<double> found = number(value, meets);
  return found && is_close(*found, expected);
}

bool is_close(double value, double expected) {
  return std::abs(value - expected) <= 2e-6 * std::abs(expected);
}

int Rewriter::rank(ValueId value) const {
  return value != kAbsent && graph.values[value].type ? graph.values[value].type->shape.size() : -1;
}

bool Rewriter::take_apart(const Node& node, Product& product) const {
  const ValueId a = node.input(0);
  const ValueId b = node.input(1);
  if (node.inputs.size() != 2 || a == kAbsent || b == kAbsent) return false;
  if (product.nodes.size() >= kMostProductNodes) return false;
  const std::optional<double> right = number(b, a);
  const bool is_power = node.type == "Pow" && (right == 2.0 || right == 3.0);
  if (node.type != "Mul" && !(node.type == "RealDiv" && right) && !is_power) return false;
  product.nodes.push_back(&node);
  if (is_power) {
    product.factors.insert(product.factors.end(), static_cast<size_t>(*right), a);
  } else if (right) {
    product.coefficient *= node.type == "Mul" ? *right : 1 / *right;
    add_factor(a, product);
  } else if (const std::optional<double> left = number(a, b)) {
    product.coefficient *= *left;
    add_factor(b, product);
  } else {
    add_factor(a, product);
    add_factor(b, product);
  }
  return true;
}

void Rewriter::add_factor(ValueId value, Product& product) const {
  for (const std::string_view type : {"Mul", "RealDiv", "Pow"}) {
    const Node* node = inner(value, type);
    if (node != nullptr && take_apart(*node, product)) return;
  }
  product.factors.push_back(value);
}

Product Rewriter::product(const Node& root) const {
  Product result;
  if (take_apart(root, result)) result.nodes.erase(result.nodes.begin());
  return result;
}

Product Rewriter::product(ValueId value) const {
  Product result;
  add_factor(value, result);
  return result;
}

void Rewriter::release(const ValueIds& inputs) {
  for (const ValueId input : inputs) {
    if (input != kAbsent && --uses_.count[input] == 0) graph.values[input].constant = {};
  }
}

bool Rewriter::is_self_contained(const Nodes& pattern, const Node& fused) const {
  for (const Node* node : pattern) {
    for (const ValueId value : node->outputs) {
      if (value == kAbsent) continue;
      if (std::ranges::count(fused.inputs, value) > 0) return false;
      int64_t uses = 0;
      for (const Node* user : pattern) uses += std::ranges::count(user->inputs, value);
      if (uses != uses_.count[value] && std::ranges::count(fused.outputs, value) == 0) return false;
    }
  }
  return true;
}

bool Rewriter::replace(Node& root, Node fused, const Nodes& absorbed) {
  fused.outputs.insert(fused.outputs.begin(), root.outputs.begin(), root.outputs.end());
  Nodes pattern = absorbed;
  pattern.insert(pattern.begin(), &root);
  std::vector<int> all;
  for (const Node* node : pattern) {
    for (const int origin : origins(*node)) all.push_back(origin);
  }
  std::ranges::sort(pattern);
  if (all.size() > kMostOrigins || !is_self_contained(pattern, fused) ||
      !plans_alike(graph, uses_, pattern, fused)) {
    return false;
  }

  for (const ValueId input : fused.inputs) {
    if (input != kAbsent) ++uses_.count[input];
  }
  for (const ValueId output : fused.outputs) {
    if (output != kAbsent) uses_.producer[output] = static_cast<int>(&root - graph.nodes.data());
  }
  fused.sources.clear();
  for (const Node* each : pattern) {
    Node& node = graph.nodes[each - graph.nodes.data()];
    fused.sources.insert(fused.sources.end(), node.sources.begin(), node.sources.end());
    fused.precision = std::max(fused.precision, node.precision);
    release(node.inputs);
    node = {};
  }
  root = std::move(fused);
  origins_[&root] = std::move(all);
  return true;
}

ValueId Rewriter::add_constant(std::string name, Array constant) {
  uses_.producer.push_back(-1);
  uses_.count.push_back(0);
  return graph.add_constant(std::move(name), std::move(constant));
}

std::vector<int> Rewriter::origins(const Node& node) const {
  const auto found = origins_.find(&node);
  return found == origins_.end() ? std::vector{node.origin} : found->second;
}

void Rewriter::finish() {
  std::erase_if(graph.nodes, [](const Node& node) { return node.type.empty(); });
}

}  // namespace uncanny::graph
