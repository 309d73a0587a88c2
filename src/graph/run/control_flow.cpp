// If, Loop and Scan, which run subgraphs between the plans of the graph around them.

#include <algorithm>

#include "graph/run/executor.h"
#include "ops/core/assemble.h"

namespace uncanny::graph {
namespace {

/// A loop whose condition never fails must end somehow.
constexpr int64_t kMostIterations = 10'000'000;

const Array& required(const Arrays& inputs, int64_t index) {
  require(index >= 0 && index < std::ssize(inputs) && inputs[index], "its input {} is missing",
          index);
  return inputs[index];
}

bool is_true(const Array& condition) { return !condition.item().is(0); }

std::string_view branch_name(const Array& condition) {
  return is_true(condition) ? "then_branch" : "else_branch";
}

Arrays with_captures(Arrays own, const Node& node, std::string_view attribute,
                     const Arrays& inputs) {
  for (const int64_t index : captures_of(node, attribute)) own.push_back(required(inputs, index));
  return own;
}

/// The inputs from `first` on that are not captures of the body.
Arrays own_inputs(const Node& node, const Arrays& inputs, int64_t first) {
  Arrays own;
  const int64_t end = std::ssize(inputs) - std::ssize(captures_of(node, "body"));
  for (int64_t i = first; i < end; ++i) own.push_back(required(inputs, i));
  return own;
}

/// Gathers the outputs of a body that are stacked over the iterations.
class Collector {
 public:
  Collector(const Graph& body, size_t first) : body_(body), first_(first) {
    require(first <= body.outputs.size(), "its body must have at least {} outputs, but has {}",
            first, body.outputs.size());
    slices_.resize(body.outputs.size() - first);
  }

  size_t size() const { return slices_.size(); }

  void add(const Arrays& outputs) {
    for (size_t i = 0; i < size(); ++i) slices_[i].push_back(outputs[first_ + i]);
  }

  Array stacked(size_t index, int64_t axis = 0, bool reversed = false) const {
    if (slices_[index].empty()) {
      Type type = body_.values[body_.outputs[first_ + index]].type.value_or(Type{});
      for (int64_t& length : type.shape) length = length < 0 ? 0 : length;
      type.shape.insert(ops::wrap_axis(axis, type.shape.size() + 1), 0);
      return Array::allocate(type);
    }
    return compute(slices_[index], [&](const ops::Tensors& slices) {
      const ops::Tensor all = stack(slices, axis);
      return reversed ? all.flip(ops::wrap_axis(axis, all.rank())) : all;
    });
  }

 private:
  const Graph& body_;
  size_t first_;
  std::vector<Arrays> slices_;
};

Arrays run_if(Executor& executor, const Node& node, const Arrays& inputs) {
  const std::string_view branch = branch_name(required(inputs, 0));
  return executor.subgraph(node, branch).run(with_captures({}, node, branch, inputs));
}

Arrays run_loop(Executor& executor, const Node& node, const Arrays& inputs) {
  const int64_t own_count = std::ssize(inputs) - std::ssize(captures_of(node, "body"));
  const bool has_count = own_count > 0 && inputs[0];
  const bool has_condition = own_count > 1 && inputs[1];
  const int64_t count = has_count ? inputs[0].item().integer() : INT64_MAX;
  Array condition = has_condition ? inputs[1] : Array::of(true, DType::Bool);
  Arrays state = own_inputs(node, inputs, 2);
  Collector collector(node.attributes.subgraph("body"), 1 + state.size());
  for (int64_t i = 0; i < count && (!has_condition || is_true(condition)); ++i) {
    require(i < kMostIterations, "a loop may run at most {} times", kMostIterations);
    Arrays arguments{Array::of(i, DType::Int64), condition};
    arguments.insert(arguments.end(), state.begin(), state.end());
    const Arrays outputs =
        executor.subgraph(node, "body").run(with_captures(arguments, node, "body", inputs));
    condition = outputs[0];
    for (size_t k = 0; k < state.size(); ++k) state[k] = outputs[1 + k];
    collector.add(outputs);
  }
  for (size_t i = 0; i < collector.size(); ++i) state.push_back(collector.stacked(i));
  return state;
}

Arrays run_scan(Executor& executor, const Node& node, const Arrays& inputs) {
  const auto entry = [&](std::string_view list, size_t index) {
    const Ints& values = node.attributes.integers(list);
    return index < values.size() ? values[index] : 0;
  };
  Arrays state = own_inputs(node, inputs, 0);
  const int64_t scanned = node.attributes.integer("num_scan_inputs");
  require(scanned >= 1 && scanned <= std::ssize(state), "num_scan_inputs cannot be {}", scanned);
  Arrays sequences;  // Each with its steps along the first axis, in order.
  for (int64_t i = 0; i < scanned; ++i) {
    sequences.push_back(compute({state[state.size() - scanned + i]}, [&](const ops::Tensors& x) {
      require_rank(x[0], 1, Dims::kCapacity);
      const ops::Tensor steps = x[0].move_axis(entry("scan_input_axes", i), 0);
      return entry("scan_input_directions", i) == 0 ? steps : steps.flip(0);
    }));
  }
  state.resize(state.size() - scanned);
  Collector collector(node.attributes.subgraph("body"), state.size());
  const int64_t length = sequences[0].shape[0];
  require(length <= kMostIterations, "a loop may run at most {} times", kMostIterations);
  for (int64_t step = 0; step < length; ++step) {
    Arrays arguments = state;
    for (const Array& sequence : sequences) {
      require(sequence.shape[0] == length, "its sequences must be equally long");
      const Type slice{sequence.dtype, sequence.shape.slice(1)};
      arguments.push_back(Array::borrow(slice, sequence.data.get() + step * slice.bytes()));
    }
    const Arrays outputs =
        executor.subgraph(node, "body").run(with_captures(arguments, node, "body", inputs));
    for (size_t k = 0; k < state.size(); ++k) state[k] = outputs[k];
    collector.add(outputs);
  }
  for (size_t i = 0; i < collector.size(); ++i) {
    state.push_back(collector.stacked(i, entry("scan_output_axes", i),
                                      entry("scan_output_directions", i) != 0));
  }
  return state;
}

}  // namespace

Ints captures_of(const Node& node, std::string_view attribute) {
  return node.attributes.integers(format("{}_captures", attribute));
}

Branch taken_branch(const Node& node, const Array& condition) {
  const std::string_view name = branch_name(condition);
  Branch branch{node.attributes.subgraph(name)};
  for (const int64_t index : captures_of(node, name)) branch.inputs.push_back(node.input(index));
  require(branch.graph.inputs.size() == branch.inputs.size() &&
              branch.graph.outputs.size() >= node.outputs.size() &&
              std::ranges::count(branch.inputs, kAbsent) == 0,
          "the {} of {:?} has the wrong number of inputs or outputs", name, node.name);
  return branch;
}

Arrays run_control_flow(Executor& executor, const Node& node, const Arrays& inputs) {
  if (node.type == "OnnxIf") return run_if(executor, node, inputs);
  return node.type == "OnnxLoop" ? run_loop(executor, node, inputs)
                                 : run_scan(executor, node, inputs);
}

}  // namespace uncanny::graph
