#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/text.h"
#include "graph/ge/import.h"
#include "graph/ge/torchair.h"
#include "graph/ir/errors.h"
#include "graph/passes/passes.h"

namespace uncanny::graph::ge {
namespace {

using Role = ops::InputParameter::Role;

bool is_input(const Op& op) { return op.type == "Data" || op.type == "RefData"; }

bool is_structural(const Op& op) {
  // Cmo asks a card to prefetch, which changes no value.
  return is_input(op) || op.type == "Const" || op.type == "NetOutput" || op.type == "Cmo";
}

bool has_side_effects(const Op& op) {
  const ops::OpType* type = ops::OpType::find(op.type);
  return type != nullptr && type->has_side_effects;
}

/// The parameter that each of an op's inputs is for. Inputs past the type's last have none.
std::vector<const ops::InputParameter*> parameters_of(const ops::OpType& type,
                                                      const Attributes& attributes, size_t count) {
  std::vector<const ops::InputParameter*> parameters;
  const auto ranges = input_ranges(type, attributes, static_cast<int>(count));
  for (size_t i = 0; i < ranges.size(); ++i) {
    parameters.insert(parameters.end(), ranges[i].count, &type.inputs[i]);
  }
  parameters.resize(std::min(parameters.size(), count));
  return parameters;
}

/// The op's own, without the client's notes to itself.
Attributes node_attributes(const Op& op, const ops::OpType& type) {
  Attributes attributes;
  for (const Attribute& each : op.attributes.all()) {
    // torchair tells GE the formats of some tensors, which are those that the type takes anyway.
    const bool is_hint =
        each.is_hint() || each.name == "input_layout_info" || each.name == "output_layout_info";
    if (!is_hint || type.find_attribute(each.name)) attributes.set(each);
  }
  type.check(attributes);
  std::vector<std::string> names;
  for (const Reference& input : op.inputs) names.push_back(input.parameter);
  note_list_lengths(type, names, attributes);
  return attributes;
}

class Importer {
 public:
  explicit Importer(const Source& source) : source_(source), outputs_(source.ops.size()) {
    for (const Op& op : source.ops) {
      require(by_name_.emplace(op.name, &op).second, "two ops are named {:?}", op.name);
    }
    result_.graph.name = source.name;
  }

  Imported run() {
    add_inputs();
    const std::vector<const Op*> order = needed_in_order();
    require_known_types(order);
    for (const Op* op : order) {
      try {
        add(*op);
      } catch (const Error& error) {
        rethrow_in(error, format("the op {:?} of type {}", op->name, op->type));
      }
    }
    describe_outputs();
    sort_nodes(result_.graph);
    remove_dead_nodes(result_.graph);
    find_random_state();
    return std::move(result_);
  }

 private:
  size_t position_of(const Op& op) const { return &op - source_.ops.data(); }

  const Op& find(const std::string& name) const {
    const auto found = by_name_.find(name);
    require(found != by_name_.end(), "an op takes from {:?}, which the graph lacks", name);
    return *found->second;
  }

  /// Whether an op writes to one of the graph's inputs, which is then as good as an output.
  bool updates_an_input(const Op& op) const {
    const ops::OpType* type = ops::OpType::find(op.type);
    const auto is_updated = [](const ops::InputParameter& each) {
      return each.role == Role::Updated;
    };
    if (type == nullptr || std::ranges::none_of(type->inputs, is_updated)) return false;
    const auto parameters = parameters_of(*type, node_attributes(op, *type), op.inputs.size());
    for (size_t i = 0; i < parameters.size(); ++i) {
      if (is_updated(*parameters[i]) && is_graph_input(op.inputs[i])) return true;
    }
    return false;
  }

  bool is_graph_input(const Reference& input) const {
    return !input.producer.empty() && is_input(find(input.producer));
  }

  void add_inputs() {
    const auto count = std::ranges::count_if(source_.ops, is_input);
    Graph& graph = result_.graph;
    graph.inputs.assign(count, kAbsent);
    result_.inputs.resize(count);
    for (const Op& op : source_.ops) {
      if (!is_input(op)) continue;
      const int64_t index = op.attributes.integer("index");
      require(index >= 0 && index < count && graph.inputs[index] == kAbsent,
              "the {} inputs must have the indices from 0 on, but {:?} has {}", count, op.name,
              index);
      graph.inputs[index] = graph.add_value(op.name);
      result_.inputs[index] = {read_declared(op.first_descriptor)};
      outputs_[position_of(op)] = {graph.inputs[index]};
    }
  }

  std::vector<const Op*> sources_of(const Op& op) const {
    std::vector<const Op*> sources;
    for (const Reference& input : op.inputs) {
      if (!input.producer.empty()) sources.push_back(&find(input.producer));
    }
    for (const std::string& name : op.after) sources.push_back(&find(name));
    return sources;
  }

  /// In the client's own order wherever that puts each op after its sources, since the order
  /// decides how long values live.
  std::vector<const Op*> needed_in_order() const {
    enum class State : uint8_t { Unneeded, Needed, Open, Placed };
    std::vector<State> states(source_.ops.size());
    std::vector<const Op*> stack;
    for (const Op& op : source_.ops) {
      if (op.type == "NetOutput" || has_side_effects(op) || updates_an_input(op))
        stack.push_back(&op);
    }
    while (!stack.empty()) {
      const Op& op = *stack.back();
      stack.pop_back();
      if (std::exchange(states[position_of(op)], State::Needed) == State::Needed) continue;
      for (const Op* each : sources_of(op)) stack.push_back(each);
    }

    std::vector<const Op*> order;
    for (const Op& root : source_.ops) {
      if (states[position_of(root)] == State::Needed) stack.push_back(&root);
      while (!stack.empty()) {
        const Op& op = *stack.back();
        State& state = states[position_of(op)];
        if (state != State::Needed) {
          if (std::exchange(state, State::Placed) == State::Open) order.push_back(&op);
          stack.pop_back();
          continue;
        }
        state = State::Open;
        for (const Op* each : sources_of(op)) {
          require(states[position_of(*each)] != State::Open, "the op {:?} depends on itself",
                  op.name);
          if (states[position_of(*each)] == State::Needed) stack.push_back(each);
        }
      }
    }
    return order;
  }

  static void require_known_types(const std::vector<const Op*>& ops) {
    std::set<std::string_view> unknown;
    for (const Op* op : ops) {
      if (!is_structural(*op) && !ops::OpType::find(op->type)) unknown.insert(op->type);
    }
    std::string list;
    for (const std::string_view type : unknown) append_item(list, type);
    require(unknown.empty(), "Uncanny lacks these types of graph operator: {}", list);
  }

  void add(const Op& op) {
    if (is_input(op) || op.type == "Cmo") return;
    Graph& graph = result_.graph;
    ValueIds inputs;
    for (const Reference& input : op.inputs) {
      inputs.push_back(input.producer.empty() ? kAbsent
                                              : output_of(find(input.producer), input.output));
    }
    if (op.type == "Const") {
      outputs_[position_of(op)] = {graph.add_constant(op.name, op.attributes.tensor("value"))};
    } else if (op.type == "NetOutput") {
      require(std::ranges::count(inputs, kAbsent) == 0, "one of its inputs is missing");
      graph.outputs.insert(graph.outputs.end(), inputs.begin(), inputs.end());
    } else {
      add_node(op, std::move(inputs));
    }
  }

  void add_node(const Op& op, ValueIds inputs) {
    Graph& graph = result_.graph;
    Node node{op.name, op.type, std::move(inputs)};
    node.attributes = node_attributes(op, node.declaration());
    const auto add_output = [&] {
      return node.outputs.emplace_back(
          graph.add_value(format("{}:{}", op.name, node.outputs.size())));
    };
    while (node.outputs.size() < op.output_count) add_output();
    outputs_[position_of(op)] = node.outputs;

    Ints updated;
    const auto parameters = parameters_of(node.declaration(), node.attributes, node.inputs.size());
    for (size_t i = 0; i < parameters.size(); ++i) {
      // What only an ignored input takes need not be computed.
      if (parameters[i]->effect == ops::Parameter::Effect::Ignored) node.inputs[i] = kAbsent;
      if (parameters[i]->role == Role::Seed && node.inputs[i] != kAbsent)
        seeds_.push_back(node.inputs[i]);
      if (parameters[i]->role != Role::Updated || !is_graph_input(op.inputs[i])) continue;
      updated.push_back(static_cast<int64_t>(i));
      updates_[find(op.inputs[i].producer).attributes.integer("index")] = add_output();
    }
    if (!updated.empty()) node.attributes.set_integers(kUpdatesHint, std::move(updated));
    graph.nodes.push_back(std::move(node));
  }

  ValueId output_of(const Op& op, size_t index) const {
    const ValueIds& outputs = outputs_[position_of(op)];
    require(index < outputs.size(), "the op {:?} has no output {}", op.name, index);
    return outputs[index];
  }

  void describe_outputs() {
    Graph& graph = result_.graph;
    for (const int64_t code : source_.attributes.integers("_output_dtypes")) {
      result_.output_types.push_back(dtype_from_code(code, "the type of an output"));
    }
    require(result_.output_types.empty() || result_.output_types.size() == graph.outputs.size(),
            "the graph has {} outputs, but gives types for {}", graph.outputs.size(),
            result_.output_types.size());
    for (const auto& [input, value] : updates_) {
      result_.updated_inputs.push_back(input);
      graph.outputs.push_back(value);
    }
  }

  void find_random_state() {
    const Graph& graph = result_.graph;
    std::vector<bool> is_state(graph.values.size());
    for (const ValueId seed : seeds_) is_state[seed] = true;
    for (size_t position = graph.nodes.size(); position-- > 0;) {
      const Node& node = graph.nodes[position];
      const bool makes_state = std::ranges::any_of(
          node.outputs, [&](ValueId value) { return value != kAbsent && is_state[value]; });
      for (const ValueId input : node.inputs) {
        if (makes_state && input != kAbsent) is_state[input] = true;
      }
    }
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      result_.inputs[i].is_random_state = is_state[graph.inputs[i]];
    }
  }

  const Source& source_;
  std::unordered_map<std::string_view, const Op*> by_name_;
  std::vector<ValueIds> outputs_;      ///< By op.
  std::map<size_t, ValueId> updates_;  ///< By input.
  ValueIds seeds_;
  Imported result_;
};

}  // namespace

Imported import_source(Source source) {
  restore_pytorch_meaning(source.ops);
  return Importer(source).run();
}

}  // namespace uncanny::graph::ge
