#include "graph/run/executor.h"

#include <algorithm>
#include <utility>

#include "acl/error_codes/acl_error_codes.h"
#include "graph/ir/errors.h"
#include "ops/core/overflow.h"
#include "runtime/machine.h"

namespace uncanny::graph {
namespace {

/// Room for every gear, and for the shapes of a dynamic model that keep coming back.
constexpr size_t kMostCachedStages = 128;

void require_fits_card(int64_t bytes) {
  if (std::cmp_less_equal(bytes, runtime::device_memory())) return;
  fail(ACL_ERROR_BAD_ALLOC, "the model needs {} for its tensors, but the card has {}",
       format_bytes(bytes), format_bytes(runtime::device_memory()));
}

}  // namespace

/// The nodes [begin, end). The position after the last node stands for delivering the outputs.
struct Executor::Stage {
  /// A value for later stages, or an output of the graph.
  struct Export {
    int target;  ///< A value, or the position of an output.
    Type type;
    int argument = -1;
    Array known;
  };

  bool fits(const std::vector<std::optional<Given>>& given) const {
    for (const Tracer::Import& import : imports) {
      const Array& array = given[import.value]->array;
      if (array.type() != import.type) return false;
      if (import.contents && !(array && array.same_contents(import.contents))) return false;
    }
    return true;
  }

  Export add_export(Tracer& tracer, ValueId value, int target, const Type& type) {
    const int argument = static_cast<int>(bound.addresses.size());
    const ops::Tensor out = bound.declare("a result", type);
    export_bytes += type.bytes();
    if (const auto& bounded = tracer.find(value)->bounded) {
      store(out, *bounded);
      value_of_bounded[argument] = value;
    } else {
      assign(out, tracer.expr(value));
    }
    return {target, type, argument};
  }

  int begin = 0;
  int end = 0;
  BoundPlan bound;
  std::vector<Tracer::Import> imports;
  std::vector<Export> exports;
  std::vector<Export> outputs;
  std::unordered_map<int, ValueId> value_of_bounded;  ///< By argument.
  int64_t export_bytes = 0;
};

Executor::Executor(const Graph& graph, const Precision& precision, std::vector<DType> output_types,
                   const ops::NumberFormats& formats)
    : graph_(graph),
      uses_(graph),
      precision_(precision),
      formats_(formats),
      output_types_(std::move(output_types)),
      given_(graph.values.size()) {}

Executor::~Executor() = default;

bool Executor::is_control(int position) const {
  return position < std::ssize(graph_.nodes) &&
         graph_.nodes[position].declaration().unit == ops::OpType::Unit::Control;
}

std::unique_ptr<Executor::Stage> Executor::plan_stage(int begin, int limit) {
  const int node_count = static_cast<int>(graph_.nodes.size());
  auto stage = std::make_unique<Stage>();
  // What this stage will make may be left over from a run that failed.
  const auto source = [&](ValueId value) {
    return given_[value] && uses_.producer[value] < begin ? &*given_[value] : nullptr;
  };
  stage->bound.plan.formats = formats_;
  Tracer tracer(graph_, uses_, precision_, source, stage->bound);
  int end = begin;
  while (end < limit && end < node_count && tracer.trace(graph_.nodes[end])) ++end;

  const bool delivers =
      end == node_count && end < limit &&
      std::ranges::none_of(
          graph_.outputs, [&](ValueId output) { return tracer.find(output)->bounded.has_value(); });
  for (int i = 0; delivers && i < std::ssize(graph_.outputs); ++i) {
    Type type = tracer.find(graph_.outputs[i])->type;
    if (!output_types_.empty()) type.dtype = output_types_[i];
    stage->outputs.push_back(stage->add_export(tracer, graph_.outputs[i], i, type));
  }
  for (int position = begin; !delivers && position < end; ++position) {
    for (const ValueId value : graph_.nodes[position].outputs) {
      if (value == kAbsent || uses_.last[value] < end) continue;
      const Tracer::Traced& traced = *tracer.find(value);
      stage->exports.push_back(traced.known ? Stage::Export{value, traced.type, -1, traced.known}
                                            : stage->add_export(tracer, value, value, traced.type));
    }
  }
  stage->begin = begin;
  stage->end = delivers ? end + 1 : end;
  stage->imports = tracer.imports();
  stage->bound.plan.finish();
  require_fits_card(stage->bound.plan.arena_bytes() + stage->export_bytes);
  return stage;
}

Executor::Stage& Executor::find_stage(int begin) {
  Stages& stages = stages_[begin];
  for (size_t i = stages.size(); i-- > 0;) {
    if (!stages[i]->fits(given_)) continue;
    for (; i + 1 < stages.size(); ++i) std::swap(stages[i], stages[i + 1]);
    return *stages.back();
  }
  stages.push_back(plan_stage(begin, INT32_MAX));
  if (stages.size() > kMostCachedStages) stages.erase(stages.begin());
  return *stages.back();
}

void Executor::run_stage(Stage& stage, Destination destination) {
  if (stage.end == stage.begin) internal_error("a stage makes no progress");
  std::vector<void*>& addresses = stage.bound.addresses;
  for (const Tracer::Import& import : stage.imports) {
    if (import.argument >= 0) addresses[import.argument] = given_[import.value]->array.data.get();
  }
  for (const Stage::Export& value : stage.exports) {
    const Array array = value.known ? value.known : Array::allocate(value.type);
    if (!value.known) addresses[value.argument] = array.data.get();
    given_[value.target] = {array, value.known.data != nullptr};
  }
  for (const Stage::Export& output : stage.outputs) {
    addresses[output.argument] = destination(output.target, output.type).data.get();
  }
  const int64_t arena_bytes = stage.bound.plan.arena_bytes();
  const auto suffices = [&](const Array& arena) { return arena && arena.bytes() >= arena_bytes; };
  Array& arena = suffices(lent_arena_) ? lent_arena_ : own_arena_;
  if (!suffices(arena)) arena = Array::allocate({DType::UInt8, {arena_bytes}});
  const auto note_shape = [&](int argument, const Dims& shape) {
    given_[stage.value_of_bounded.at(argument)]->array.shape = shape;
  };
  // Where the formats ask for it, each node's results are watched. The float status alone is not
  // worth that.
  if (formats_.watches()) return stage.bound.plan.run(addresses, note_shape, arena.data.get());
  ops::run_watching_results("a graph", stage.bound.plan, addresses, note_shape, arena.data.get());
}

void Executor::run_control(int position) {
  const Node& node = graph_.nodes[position];
  Arrays inputs;
  for (const ValueId value : node.inputs) {
    const Array* constant = graph_.constant(value);
    inputs.push_back(value == kAbsent ? Array{} : (constant ? *constant : given_[value]->array));
  }
  try {
    const Arrays outputs = run_control_flow(*this, node, inputs);
    require(outputs.size() >= node.outputs.size(), "it has {} outputs, but its subgraph gives {}",
            node.outputs.size(), outputs.size());
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i] != kAbsent) given_[node.outputs[i]] = {outputs[i]};
    }
  } catch (const Error& error) {
    rethrow_in(error, format("the node {:?} of type {}", node.name, node.type));
  }
}

void Executor::release_inputs(int begin, int end) {
  for (int position = begin; position < end; ++position) {
    const bool is_node = position < std::ssize(graph_.nodes);
    for (const ValueId value : is_node ? graph_.nodes[position].inputs : graph_.outputs) {
      if (value != kAbsent && uses_.last[value] < end) given_[value].reset();
    }
  }
}

void Executor::give_inputs(std::span<const Array> inputs) {
  require(inputs.size() == graph_.inputs.size(), "the graph {:?} takes {} inputs, but is given {}",
          graph_.name, graph_.inputs.size(), inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    given_[graph_.inputs[i]] = {inputs[i], i < known_inputs_.size() && known_inputs_[i]};
  }
}

Executor::Forecast Executor::prepare(std::span<const Type> inputs) {
  Arrays without_data;
  for (const Type& type : inputs) without_data.push_back({type});
  give_inputs(without_data);
  const Stage& stage = find_stage(0);
  Forecast forecast{stage.bound.plan.arena_bytes()};
  for (const Stage::Export& output : stage.outputs) forecast.outputs.push_back(output.type);
  // A stage that ended early may have wanted no more than the values of an input.
  if (stage.outputs.empty()) stages_[0].pop_back();
  return forecast;
}

void Executor::run(std::span<const Array> inputs, Destination destination) {
  give_inputs(inputs);
  for (int position = 0; position <= std::ssize(graph_.nodes);) {
    int end = position + 1;
    if (is_control(position)) {
      run_control(position);
    } else {
      Stage& stage = find_stage(position);
      run_stage(stage, destination);
      end = stage.end;
    }
    release_inputs(std::exchange(position, end), end);
  }
}

Arrays Executor::run(std::span<const Array> inputs) {
  Arrays outputs(graph_.outputs.size());
  run(inputs,
      [&](size_t output, const Type& type) { return outputs[output] = Array::allocate(type); });
  return outputs;
}

void Executor::watch(std::span<const Array> inputs, Watcher watcher) {
  give_inputs(inputs);
  for (int position = 0; position < std::ssize(graph_.nodes); ++position) {
    if (is_control(position)) {
      run_control(position);
    } else {
      run_stage(*plan_stage(position, position + 1),
                [](size_t /*output*/, const Type& type) { return Array::allocate(type); });
    }
    const Node& node = graph_.nodes[position];
    for (const ValueId value : node.outputs) {
      if (value == kAbsent || uses_.count[value] == 0) continue;
      watcher(node, graph_.values[value], given_[value]->array);
    }
    release_inputs(position, position + 1);
  }
}

Executor& Executor::subgraph(const Node& node, std::string_view attribute) {
  const Graph& graph = node.attributes.subgraph(attribute);
  std::unique_ptr<Executor>& executor = subgraphs_[&graph];
  if (!executor)
    executor = std::make_unique<Executor>(graph, precision_, std::vector<DType>(), formats_);
  return *executor;
}

}  // namespace uncanny::graph
