// Removes dead nodes, and folds constants.

#include <algorithm>
#include <utility>

#include "graph/passes/passes.h"
#include "graph/run/executor.h"

namespace uncanny::graph {
namespace {

/// Folding may grow a file by this much for each node, beyond twice the node's own inputs.
constexpr int64_t kFoldingAllowance = 1 << 20;

bool is_no_op(const Graph& graph, const Node& node) {
  if (node.input(0) == kAbsent || node.output(0) == kAbsent) return false;
  if (node.type == "Identity") return node.outputs.size() == 1;
  if (node.type == "OnnxDropout") return node.outputs.size() == 1 && node.input(2) == kAbsent;
  const std::optional<Type>& type = graph.values[node.input(0)].type;
  return node.type == "Cast" && node.outputs.size() == 1 && type &&
         node.attributes.integer("dst_type", -1) == static_cast<int64_t>(type->dtype);
}

class Folder {
 public:
  Folder(Graph& graph, FoldingBudget& budget)
      : graph_(graph), budget_(budget), uses_(graph), waiting_(uses_.count) {
    for (ValueId value = 0; value < std::ssize(graph.values); ++value) aliases_.push_back(value);
  }

  bool run() {
    for (Node& node : std::exchange(graph_.nodes, {})) visit(std::move(node));
    for (ValueId& output : graph_.outputs) output = resolve(output);
    return inlined_;
  }

 private:
  void visit(Node node) {
    for (ValueId& input : node.inputs) input = resolve(input);
    if (is_no_op(graph_, node)) {
      bypass(node.outputs[0], node.inputs[0]);
      --waiting_[node.inputs[0]];
    } else if (node.type == "OnnxIf" && graph_.constant(node.input(0))) {
      inline_branch(node);
    } else if (!fold(node)) {
      graph_.nodes.push_back(std::move(node));
    }
  }

  /// Has the users of `value` take `source`.
  void bypass(ValueId value, ValueId source) {
    aliases_[value] = source;
    waiting_[source] += waiting_[value];
  }

  ValueId resolve(ValueId value) const { return value == kAbsent ? value : aliases_[value]; }

  bool fold(const Node& node) {
    int64_t input_bytes = 0;
    for (const ValueId input : node.inputs) {
      if (input == kAbsent) continue;
      if (!graph_.constant(input)) return false;
      input_bytes += graph_.constant(input)->bytes();
    }
    const auto nothing = [](ValueId) -> const Given* { return nullptr; };
    // Dequantising makes weights four times as large, and must not be left for every run.
    const int64_t growth = node.type == "OnnxDequantizeLinear" ? 16 : 2;
    const int64_t most_bytes = std::min(growth * input_bytes + kFoldingAllowance,
                                        std::max(budget_.left(), Tracer::kAlwaysFoldedBytes));
    const auto outputs = Tracer::evaluate(graph_, uses_, node, nothing, most_bytes);
    if (!outputs) return false;
    for (size_t i = 0; i < outputs->size(); ++i) {
      if (!(*outputs)[i]) continue;
      budget_.spend((*outputs)[i].bytes());
      graph_.set_constant(node.outputs[i], (*outputs)[i]);
    }
    // Freed at once, or a model whose weights are all transposed would be held twice.
    for (const ValueId input : node.inputs) {
      if (input != kAbsent && --waiting_[input] == 0) graph_.values[input].constant = {};
    }
    return true;
  }

  void inline_branch(const Node& node) {
    const Branch branch = taken_branch(node, *graph_.constant(node.input(0)));
    const Uses inner_uses(branch.graph);
    const auto first = static_cast<ValueId>(graph_.values.size());
    for (size_t i = 0; i < branch.graph.values.size(); ++i) {
      const Value& value = branch.graph.values[i];
      aliases_.push_back(graph_.add_value(format("{}/{}", node.name, value.name)));
      if (value.constant) graph_.set_constant(aliases_.back(), value.constant);
      uses_.count.push_back(inner_uses.count[i]);
      waiting_.push_back(inner_uses.count[i]);
    }
    for (size_t i = 0; i < branch.inputs.size(); ++i) {
      bypass(first + branch.graph.inputs[i], branch.inputs[i]);
    }
    for (Node inner : branch.graph.nodes) {
      inner.name = format("{}/{}", node.name, inner.name);
      for (ValueIds* values : {&inner.inputs, &inner.outputs}) {
        for (ValueId& value : *values) value = value == kAbsent ? value : first + value;
      }
      visit(std::move(inner));
    }
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i] != kAbsent)
        bypass(node.outputs[i], resolve(first + branch.graph.outputs[i]));
    }
    inlined_ = true;
  }

  Graph& graph_;
  FoldingBudget& budget_;
  Uses uses_;
  std::vector<int> waiting_;  ///< For each value, the uses that have not been folded away.
  ValueIds aliases_;
  bool inlined_ = false;
};

}  // namespace

void for_each_subgraph(const Graph& graph, FunctionRef<void(Graph&)> visit) {
  for (const Node& node : graph.nodes) {
    for (const Attribute& attribute : node.attributes.all()) {
      if (attribute.subgraph) visit(*attribute.subgraph);
    }
  }
}

void remove_dead_nodes(Graph& graph) {
  std::vector<bool> is_live(graph.values.size());
  for (const ValueId output : graph.outputs) is_live[output] = true;
  std::vector<Node> kept;
  for (size_t position = graph.nodes.size(); position-- > 0;) {
    Node& node = graph.nodes[position];
    bool is_needed = node.declaration().has_side_effects;
    for (ValueId& output : node.outputs) {
      if (output != kAbsent && (!is_live[output] || graph.constant(output))) output = kAbsent;
      is_needed = is_needed || output != kAbsent;
    }
    if (!is_needed) continue;
    for (const ValueId input : node.inputs) {
      if (input != kAbsent) is_live[input] = true;
    }
    kept.push_back(std::move(node));
  }
  graph.nodes.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
  for (size_t value = 0; value < is_live.size(); ++value) {
    if (!is_live[value]) graph.values[value].constant = {};
  }
  for_each_subgraph(graph, &remove_dead_nodes);
}

bool fold_constants(Graph& graph, FoldingBudget& budget) {
  const bool inlined = Folder(graph, budget).run();
  for_each_subgraph(graph, [&](Graph& subgraph) {
    try {
      Graph folded = subgraph;
      fold_constants(folded, budget);
      subgraph = std::move(folded);
    } catch (const Error&) {
      return;  // A branch may be invalid as long as it is never taken.
    }
  });
  return inlined;
}

}  // namespace uncanny::graph
