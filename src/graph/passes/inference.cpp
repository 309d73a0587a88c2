// Finds the types of values by tracing the graph.

#include <algorithm>
#include <unordered_map>

#include "graph/passes/passes.h"
#include "graph/run/executor.h"

namespace uncanny::graph {
namespace {

std::optional<Type> common_type(std::span<const Inference> cases, ValueId value) {
  std::optional<Type> common = cases[0].types[value];
  for (const Inference& inference : cases) {
    const std::optional<Type>& type = inference.types[value];
    if (!common || !type || type->shape.size() != common->shape.size()) return std::nullopt;
    for (int axis = 0; axis < type->shape.size(); ++axis) {
      if (type->shape[axis] != common->shape[axis]) common->shape[axis] = kDynamic;
    }
  }
  return common;
}

/// Nothing for an input whose type is not known.
using Inputs = std::vector<std::optional<Given>>;

enum class Branches : uint8_t { Opaque, Followed };

Inference trace_all(const Graph& graph, const Inputs& inputs, Branches branches,
                    const ops::rules::Enforcement* enforcement);

std::optional<Given> given_from(const std::optional<Type>& type, const Array& known) {
  if (!type) return std::nullopt;
  return known ? Given{known, true} : Given{{*type}};
}

/// What is known of each output of an If. Empty unless its condition is known.
Inputs follow_branch(const Node& node, Tracer& tracer) {
  const Tracer::Traced* condition = node.input(0) == kAbsent ? nullptr : tracer.find(node.input(0));
  if (condition == nullptr || !condition->known) return {};
  const Branch branch = taken_branch(node, condition->known);
  Inputs inputs;
  for (const ValueId value : branch.inputs) {
    const Tracer::Traced* traced = tracer.find(value);
    inputs.push_back(traced && !traced->bounded ? given_from(traced->type, traced->known)
                                                : std::nullopt);
  }
  const Inference inner = trace_all(branch.graph, inputs, Branches::Followed, nullptr);
  Inputs outputs;
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    const ValueId value = branch.graph.outputs[i];
    outputs.push_back(given_from(inner.types[value], inner.known[value]));
  }
  return outputs;
}

Inference trace_all(const Graph& graph, const Inputs& inputs, Branches branches,
                    const ops::rules::Enforcement* enforcement) {
  std::unordered_map<ValueId, Given> given;
  const auto give = [&](const ValueIds& values, const Inputs& contents) {
    for (size_t i = 0; i < contents.size(); ++i) {
      if (contents[i]) given[values[i]] = *contents[i];
    }
  };
  const auto source = [&](ValueId value) {
    return given.contains(value) ? &given[value] : nullptr;
  };
  give(graph.inputs, inputs);
  const Uses uses(graph);
  BoundPlan unused;
  Tracer tracer(graph, uses, Precision{}, source, unused);
  tracer.enforce(enforcement);
  for (const Node& node : graph.nodes) {
    if (node.type == "OnnxIf" && branches == Branches::Followed) {
      give(node.outputs, follow_branch(node, tracer));
    } else {
      tracer.trace(node);
    }
  }

  Inference inference;
  for (ValueId value = 0; value < std::ssize(graph.values); ++value) {
    const Tracer::Traced* traced = tracer.find(value);
    const bool has_type = traced != nullptr && !traced->bounded;
    inference.types.push_back(has_type ? std::optional(traced->type) : std::nullopt);
    inference.known.push_back(has_type ? traced->known : Array{});
  }
  return inference;
}

Inputs without_data(std::span<const Type> types) {
  Inputs inputs;
  for (const Type& type : types) inputs.emplace_back(Given{{type}});
  return inputs;
}

}  // namespace

Inference infer(const Graph& graph, std::span<const Type> inputs,
                const ops::rules::Enforcement* enforcement) {
  return trace_all(graph, without_data(inputs), Branches::Opaque, enforcement);
}

Inference infer(const Graph& graph, std::span<const Array> inputs,
                const ops::rules::Enforcement* enforcement) {
  Inputs given;
  for (const Array& input : inputs) given.push_back(given_from(input.type(), input));
  return trace_all(graph, given, Branches::Opaque, enforcement);
}

Inference infer_through_branches(const Graph& graph, std::span<const Type> inputs) {
  return trace_all(graph, without_data(inputs), Branches::Followed, nullptr);
}

void record_types(Graph& graph, std::span<const Inference> cases) {
  for (ValueId value = 0; value < std::ssize(graph.values); ++value) {
    graph.values[value].type = common_type(cases, value);
  }
}

void bake_known_values(Graph& graph, const Inference& inference) {
  for (ValueId value = 0; value < std::ssize(inference.known); ++value) {
    if (inference.known[value]) graph.set_constant(value, inference.known[value]);
  }
  remove_dead_nodes(graph);
}

}  // namespace uncanny::graph
