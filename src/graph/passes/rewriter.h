// The means by which fusion passes match and replace nodes.
#pragma once

#include <optional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/passes/passes.h"

namespace uncanny::graph {

using Nodes = std::vector<const Node*>;

/// A product of values and numbers, however its multiplications are grouped.
struct Product {
  double coefficient = 1;
  ValueIds factors;
  Nodes nodes;  ///< Those that it was made of.
};

/// Whether a constant is the expected one, as float32 holds it.
bool is_close(double value, double expected);

class Rewriter {
 public:
  Rewriter(Graph& graph, FoldingBudget& budget, const Precision& precision)
      : graph(graph), budget(budget), precision(precision), uses_(graph) {}

  Graph& graph;
  FoldingBudget& budget;
  const Precision precision;

  /// The node that makes a value as its only output, if it is of this type and the value has just
  /// so many uses. Otherwise null.
  Node* inner(ValueId value, std::string_view type, int uses = 1) const;

  /// As `inner`, for a value with any number of uses, if `root` could make it instead: no node but
  /// `user` takes it before that.
  const Node* movable(ValueId value, std::string_view type, const Node& user,
                      const Node& root) const;

  /// The value of a constant of one element that cannot raise the rank of what it meets. Fused
  /// nodes hold their numbers in float32, so a float64 constant is none.
  std::optional<double> number(ValueId value, ValueId meets = kAbsent) const;

  /// Whether a value is such a constant, and close to this one.
  bool is_number(ValueId value, double expected, ValueId meets = kAbsent) const;

  /// The rank of a value, or -1 if it is not known.
  int rank(ValueId value) const;

  /// Follows multiplications, divisions by numbers, and squares and cubes, from a node or a value
  /// down through values that have no other use.
  Product product(const Node& root) const;
  Product product(ValueId value) const;

  /// Puts `fused` in the place of `root`, and removes the `absorbed` nodes. It gets the outputs of
  /// `root`, and after them those that it has, which absorbed nodes made. It stays in float32 if
  /// any of them was to.
  ///
  /// Returns false and changes nothing if anything else needs what an absorbed node makes, or if
  /// planning shows that `fused` does not stand for the nodes.
  [[nodiscard]] bool replace(Node& root, Node fused, const Nodes& absorbed);

  ValueId add_constant(std::string name, Array constant);

  /// The origins of the nodes that one stands for.
  std::vector<int> origins(const Node& node) const;

  /// Drops the removed nodes. Nothing may be rewritten afterwards.
  void finish();

 private:
  bool take_apart(const Node& node, Product& product) const;
  void add_factor(ValueId value, Product& product) const;
  bool is_self_contained(const Nodes& pattern, const Node& fused) const;
  void release(const ValueIds& inputs);

  Uses uses_;
  std::unordered_map<const Node*, std::vector<int>> origins_;
};

}  // namespace uncanny::graph
