// Turns a run of nodes into one plan.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "graph/ir/model.h"
#include "graph/run/bound_plan.h"
#include "ops/rules/named_arguments.h"

namespace uncanny::graph {

/// What is at hand of a value that was made before the nodes being traced.
struct Given {
  Array array;  ///< Its data is null if only the type is known.

  /// Whether it follows from constants and shapes alone.
  bool is_known = false;
};

/// Adds nodes to a plan. Nodes whose inputs are all known are computed on the spot, and chains
/// of elementwise nodes become one expression. While it lives, its plan is the thread's current
/// one.
class Tracer {
 public:
  /// A given value that the plan depends on.
  struct Import {
    ValueId value;
    Type type;
    int argument = -1;  ///< If the plan reads it.
    Array contents;     ///< If planning read it: the plan holds for these contents only.
  };

  /// A value as tracing has it. Exactly one of `known`, `lazy`, `bounded` and `tensor` defines it;
  /// a tensor is also kept once one has been made from the others.
  struct Traced {
    Type type;
    Array known;
    std::optional<ops::Expr> lazy;
    std::optional<ops::Bounded> bounded;
    ops::Tensor tensor;
    ops::Tensor narrowed;
    int chain = 0;  ///< How many nodes `lazy` stands for.
    int import = -1;
  };

  /// Results as small as shapes are computed ahead of time whatever has been spent on others.
  static constexpr int64_t kAlwaysFoldedBytes = 256;

  /// Null for a value that is not at hand.
  using Source = FunctionRef<const Given*(ValueId)>;

  Tracer(const Graph& graph, const Uses& uses, const Precision& precision, Source source,
         BoundPlan& bound);

  /// Has the chip's rules checked from now on, for the nodes that a run would compute.
  void enforce(const ops::rules::Enforcement* enforcement) { enforcement_ = enforcement; }

  /// False, and the node's outputs stay undefined, if it needs something that only running the plan
  /// so far can tell: values, the shape of a bounded result, or the outcome of control flow.
  bool trace(const Node& node);

  /// Null if the value is not at hand.
  Traced* find(ValueId value);

  /// A value that `find` has, as an expression.
  ops::Expr expr(ValueId value);

  const std::vector<Import>& imports() const { return imports_; }

  /// The outputs of a node whose inputs are known, or nothing if they and the working memory would
  /// take more than `most_bytes`. Outputs that are left out are null.
  static std::optional<Arrays> evaluate(const Graph& graph, const Uses& uses, const Node& node,
                                        Source source, int64_t most_bytes);

 private:
  friend class NodeCall;

  /// Thrown through a type's body that asked for values which the plan has yet to compute.
  struct NeedsData {};

  bool plan(const Node& node, const ops::rules::Enforcement* enforcement);
  bool fold(const Node& node);
  ops::Tensor tensor(ValueId value);
  ops::Tensor narrowed(ValueId value);
  const Array& values(ValueId value);
  void define(ValueId value, const ops::Expr& expr);

  const Graph& graph_;
  const Uses& uses_;
  Precision precision_;
  Source source_;
  BoundPlan& bound_;
  const ops::rules::Enforcement* enforcement_ = nullptr;
  ops::Plan::Scope scope_;
  std::unordered_map<ValueId, Traced> traced_;
  std::vector<Import> imports_;
  int chain_ = 0;              ///< The lazy nodes that the node being planned has taken in.
  int64_t largest_input_ = 0;  ///< Of that node, in elements.
  int64_t folded_bytes_ = 0;
};

}  // namespace uncanny::graph
