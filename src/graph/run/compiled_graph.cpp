#include "graph/run/compiled_graph.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/log.h"
#include "graph/run/device_constants.h"

#include "runtime/chip.h"
#include "runtime/machine.h"
#include "runtime/write_tracking.h"

namespace uncanny::graph {
namespace {

constexpr size_t kMostCases = 128;

/// An input that has changed before this many runs in a row is data, and is folded no more.
constexpr int kChangesOfData = 3;

/// Smaller constants are not worth packing.
constexpr int64_t kLeastMovedBytes = 1024;

bool same_case(std::span<const Array> a, std::span<const Array> b) {
  return std::ranges::equal(a, b, [](const Array& x, const Array& y) {
    return x.type() == y.type() && (!x || x.same_contents(y));
  });
}

/// A collective makes a call for each of its outputs, or one if it has none.
std::vector<std::string> find_collective_groups(const Graph& graph) {
  std::vector<std::string> groups;
  for (const Node& node : graph.nodes) {
    if (!node.declaration().has_side_effects || !node.attributes.has("group")) continue;
    groups.insert(groups.end(), std::max<size_t>(node.outputs.size(), 1),
                  std::string(node.attributes.text("group")));
  }
  return groups;
}

/// The memory of some arrays.
class Footprint {
 public:
  explicit Footprint(std::span<const Array> arrays) {
    for (const Array& array : arrays) {
      if (array.bytes() > 0) ranges_.push_back(range_of(array));
    }
    std::ranges::sort(ranges_, {}, &Range::begin);
    for (size_t i = 1; i < ranges_.size(); ++i) {
      ranges_[i].end = std::max(ranges_[i].end, ranges_[i - 1].end);
    }
  }

  bool overlaps(const Array& array) const {
    const Range range = range_of(array);
    const auto above = std::ranges::lower_bound(ranges_, range.end, {}, &Range::begin);
    return range.begin < range.end && above != ranges_.begin() && above[-1].end > range.begin;
  }

 private:
  struct Range {
    uintptr_t begin, end;
  };

  static Range range_of(const Array& array) {
    const auto begin = reinterpret_cast<uintptr_t>(array.data.get());
    return {begin, begin + array.bytes()};
  }

  std::vector<Range> ranges_;  ///< In order. Each has the furthest end so far.
};

}  // namespace

/// The graph after the passes, for the weights that it has folded.
struct CompiledGraph::Program {
  struct Folded {
    Array array;
    std::shared_ptr<const runtime::WriteWatch> watch;

    bool is(const Array& input) const {
      return watch && watch->unchanged() && input.data == array.data &&
             input.type() == array.type();
    }
  };

  Graph graph;
  std::vector<Folded> folded;  ///< By weight.
  std::optional<Executor> executor;
};

CompiledGraph::CompiledGraph(ge::Imported imported)
    : source_(std::move(imported)), budget_(source_.graph), is_known_(source_.inputs.size()) {
  fold_constants(source_.graph, budget_);
  remove_dead_nodes(source_.graph);
  collective_groups_ = find_collective_groups(source_.graph);
  std::vector<Type> declared;
  for (const ge::Input& input : source_.inputs) {
    if (input.shape && Type{input.dtype, *input.shape}.is_static()) {
      declared.push_back({input.dtype, *input.shape});
    }
  }
  if (declared.size() == source_.inputs.size()) compile_static(declared);
  // Clients pass the lengths of dynamic shapes as numbers on the host.
  for (size_t i = 0; !static_outputs_ && i < is_known_.size(); ++i) {
    const ge::Input& input = source_.inputs[i];
    is_known_[i] = input.on_host && is_integer(input.dtype) && !input.is_random_state &&
                   input.shape && input.shape->size() <= 1;
  }
}

CompiledGraph::~CompiledGraph() = default;

void CompiledGraph::compile_static(std::span<const Type> inputs) {
  Graph& graph = source_.graph;
  const Inference inference = infer(graph, inputs, ops::rules::Enforcement::of_this_process());
  static_outputs_ = outputs_of(inference);
  if (!static_outputs_) return;
  record_types(graph, {&inference, 1});
  bake_known_values(graph, inference);
  normalise(graph, budget_);
  program_ = build_program(runtime::kHost, {});
  work_bytes_ = program_->executor->prepare(inputs).arena_bytes;
  for (const size_t input : foldable_inputs(graph)) weights_.push_back({input});
  if (!weights_.empty()) program_.reset();
}

std::vector<DType> CompiledGraph::output_dtypes() const {
  std::vector<DType> dtypes = source_.output_types;
  if (dtypes.size() < source_.visible_outputs()) return {};
  for (const size_t input : source_.updated_inputs) dtypes.push_back(source_.inputs[input].dtype);
  return dtypes;
}

std::optional<std::vector<Type>> CompiledGraph::outputs_of(const Inference& inference) const {
  std::vector<Type> types;
  for (const ValueId output : source_.graph.outputs) {
    if (!inference.types[output]) return std::nullopt;
    types.push_back(*inference.types[output]);
  }
  types.resize(source_.visible_outputs());
  for (size_t i = 0; i < source_.output_types.size(); ++i) types[i].dtype = source_.output_types[i];
  return types;
}

void CompiledGraph::check_inputs(std::span<const Array> inputs) const {
  require(inputs.size() == source_.inputs.size(), "the graph takes {} inputs, but is given {}",
          source_.inputs.size(), inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const ge::Input& declared = source_.inputs[i];
    const auto fits = [](int64_t length, int64_t given) { return length < 0 || length == given; };
    require(inputs[i].dtype == declared.dtype &&
                (!declared.shape || std::ranges::equal(*declared.shape, inputs[i].shape, fits)),
            "input {} must be {}, but is {}", i,
            Type{declared.dtype, declared.shape.value_or(inputs[i].shape)}, inputs[i].type());
  }
}

std::optional<std::vector<Type>> CompiledGraph::output_types(std::span<const Array> inputs) {
  check_inputs(inputs);
  if (static_outputs_) return static_outputs_;
  Arrays seen;
  for (size_t i = 0; i < inputs.size(); ++i) {
    seen.push_back(is_known_[i] ? inputs[i] : Array{inputs[i].type()});
  }
  const std::scoped_lock lock(describing_);
  for (const Case& each : cases_) {
    if (same_case(each.inputs, seen)) return each.outputs;
  }
  Graph& graph = source_.graph;
  const Inference inference = infer(graph, seen, ops::rules::Enforcement::of_this_process());
  if (cases_.empty()) {
    // The passes may rely on ranks and element types, which every run shares if its inputs do.
    const bool has_ranks = std::ranges::all_of(
        source_.inputs, [](const ge::Input& input) { return input.shape.has_value(); });
    for (size_t value = 0; has_ranks && value < graph.values.size(); ++value) {
      if (const std::optional<Type>& type = inference.types[value]) {
        graph.values[value].type = {type->dtype, Dims::filled(type->shape.size(), kDynamic)};
      }
    }
    cases_.push_back({seen, outputs_of(inference)});
    normalise(graph, budget_);
    for (const size_t input : foldable_inputs(graph)) weights_.push_back({input});
    return cases_.back().outputs;
  }
  if (cases_.size() == kMostCases) cases_.pop_back();
  return cases_.emplace_front(seen, outputs_of(inference)).outputs;
}

bool CompiledGraph::weights_changed(std::span<const Array> inputs) {
  bool any = false;
  for (size_t i = 0; i < weights_.size(); ++i) {
    const bool changed = !program_->folded[i].is(inputs[weights_[i].input]);
    weights_[i].changes_in_a_row = changed ? weights_[i].changes_in_a_row + 1 : 0;
    any = any || changed;
  }
  std::erase_if(weights_,
                [](const Weight& each) { return each.changes_in_a_row == kChangesOfData; });
  return any;
}

std::unique_ptr<CompiledGraph::Program> CompiledGraph::build_program(
    int device, std::span<const Array> inputs) const {
  auto program = std::make_unique<Program>(source_.graph);
  Graph& graph = program->graph;
  for (const Weight& weight : weights_) {
    const Array& array = inputs[weight.input];
    program->folded.push_back({array, runtime::WriteWatch::start(array.data.get(), array.bytes())});
    graph.set_constant(graph.inputs[weight.input], array);
  }
  FoldingBudget budget(graph);
  const size_t fusions =
      optimise(graph, budget, Precision{}, [](std::string_view /*pass*/) { return true; }).size();
  if (!weights_.empty()) move_constants_to_device(graph, device, kLeastMovedBytes);
  log(LogLevel::Info, "the graph {:?} has {} nodes after {} fusions, with {} inputs folded",
      graph.name, graph.nodes.size(), fusions, weights_.size());
  program->executor.emplace(graph, Precision{}, output_dtypes(),
                            ops::NumberFormats::of(runtime::chip()));
  program->executor->set_known_inputs(is_known_);
  return program;
}

void CompiledGraph::run(int device, std::span<const Array> inputs, const Array& work,
                        Executor::Destination destination) {
  const std::scoped_lock lock(running_);
  if (program_ && weights_changed(inputs)) program_.reset();
  if (!program_) program_ = build_program(device, inputs);
  program_->executor->set_arena(work);

  // An output that lies in an input is written last, since other outputs may still need the input.
  const Footprint of_inputs(inputs);
  std::vector<std::pair<Array, Array>> deferred;
  program_->executor->run(inputs, [&](size_t output, const Type& type) {
    const size_t visible = source_.visible_outputs();
    Array target = output < visible ? destination(output, type)
                                    : inputs[source_.updated_inputs[output - visible]];
    require(target.bytes() == type.bytes(), "an input of {} cannot be updated with {}",
            target.type(), type);
    return of_inputs.overlaps(target) ? deferred.emplace_back(target, Array::allocate(type)).second
                                      : target;
  });
  for (const auto& [target, value] : deferred) {
    std::memcpy(target.data.get(), value.data.get(), value.bytes());
  }
}

}  // namespace uncanny::graph
