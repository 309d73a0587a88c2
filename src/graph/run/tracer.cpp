#include "graph/run/tracer.h"

#include <algorithm>
#include <utility>

#include "graph/fused/algorithms.h"
#include "graph/ir/errors.h"
#include "graph/run/node_call.h"
#include "ops/core/layout.h"

namespace uncanny::graph {
namespace {

/// Shapes, scales and small tables. Anything larger is better left to the plan.
constexpr int64_t kMostFoldedBytes = 16384;
constexpr int64_t kMostFoldedBytesInAll = int64_t{16} << 20;

/// Longer expressions gain nothing, since their blocks no longer stay in the first-level cache.
constexpr int kLongestChain = 12;

/// Whether each run gives the same outputs for the same inputs, and does nothing else.
bool is_pure(const ops::OpType& type) {
  return type.unit != ops::OpType::Unit::Control && !type.is_random && !type.has_side_effects;
}

}  // namespace

Tracer::Tracer(const Graph& graph, const Uses& uses, const Precision& precision, Source source,
               BoundPlan& bound)
    : graph_(graph),
      uses_(uses),
      precision_(precision),
      source_(source),
      bound_(bound),
      scope_(bound.plan) {}

Tracer::Traced* Tracer::find(ValueId value) {
  if (const auto found = traced_.find(value); found != traced_.end()) return &found->second;
  if (const Array* constant = graph_.constant(value)) {
    return &(traced_[value] = {constant->type(), *constant});
  }
  const Given* given = source_(value);
  if (given == nullptr) return nullptr;
  Traced& traced =
      traced_[value] = {.type = given->array.type(), .import = static_cast<int>(imports_.size())};
  imports_.push_back({value, traced.type});
  if (given->is_known) traced.known = imports_.back().contents = given->array;
  return &traced;
}

bool Tracer::trace(const Node& node) {
  const ops::OpType& type = node.declaration();
  if (type.unit == ops::OpType::Unit::Control) return false;
  bool all_known = true;
  for (const ValueId input : node.inputs) {
    if (input == kAbsent) continue;
    const Traced* traced = find(input);
    if (traced == nullptr || traced->bounded) return false;
    all_known = all_known && traced->known;
  }
  all_known = all_known && is_pure(type);
  const bool computes = !all_known && type.unit != ops::OpType::Unit::View;
  return (all_known && fold(node)) || plan(node, computes ? enforcement_ : nullptr);
}

bool Tracer::plan(const Node& node, const ops::rules::Enforcement* enforcement) {
  try {
    bound_.plan.adjustments = kernels::Adjustments::named(node.attributes.text(kSizesHint));
    chain_ = 0;
    largest_input_ = 0;
    for (const ValueId input : node.inputs) {
      if (input != kAbsent)
        largest_input_ = std::max(largest_input_, find(input)->type.shape.product());
    }
    NodeCall(*this, node, enforcement).define_outputs();
    return true;
  } catch (const NeedsData&) {
    for (const ValueId output : node.outputs) traced_.erase(output);
    return false;
  } catch (const Error& error) {
    rethrow_in(error, format("the node {:?} of type {}", node.name, node.type));
  }
}

bool Tracer::fold(const Node& node) {
  Given given;
  const auto known = [&](ValueId value) { return &(given = {find(value)->known, true}); };
  const int64_t most_bytes =
      folded_bytes_ < kMostFoldedBytesInAll ? kMostFoldedBytes : kAlwaysFoldedBytes;
  const std::optional<Arrays> outputs = evaluate(graph_, uses_, node, known, most_bytes);
  if (!outputs) return false;
  for (size_t i = 0; i < outputs->size(); ++i) {
    const Array& output = (*outputs)[i];
    if (!output) continue;
    traced_[node.outputs[i]] = {output.type(), output};
    folded_bytes_ += output.bytes();
  }
  return true;
}

std::optional<Arrays> Tracer::evaluate(const Graph& graph, const Uses& uses, const Node& node,
                                       Source source, int64_t most_bytes) {
  if (!is_pure(node.declaration())) return std::nullopt;
  BoundPlan bound;
  Tracer tracer(graph, uses, Precision{}, source, bound);
  if (!tracer.plan(node, nullptr)) return std::nullopt;
  Arrays outputs(node.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (node.outputs[i] == kAbsent) continue;
    const Traced& traced = *tracer.find(node.outputs[i]);
    most_bytes -= traced.known ? 0 : traced.type.bytes();
    if (traced.bounded || most_bytes < 0) return std::nullopt;
    outputs[i] = traced.known ? traced.known
                              : bound.deliver(tracer.expr(node.outputs[i]), traced.type.dtype);
  }
  bound.plan.finish();
  if (bound.plan.arena_bytes() > 4 * most_bytes) return std::nullopt;
  try {
    bound.run();
  } catch (const Error& error) {
    refuse("the node {:?} of type {}: {}", node.name, node.type, error.what());
  }
  return outputs;
}

ops::Expr Tracer::expr(ValueId value) {
  const Traced& traced = *find(value);
  return traced.lazy ? *traced.lazy : ops::Expr(tensor(value));
}

ops::Tensor Tracer::tensor(ValueId value) {
  Traced& traced = *find(value);
  if (traced.tensor.defined()) return traced.tensor;
  const std::string& name = graph_.values[value].name;
  if (traced.lazy) {
    traced.tensor = eval_in_layout(*std::exchange(traced.lazy, std::nullopt), traced.type.dtype);
  } else if (traced.known) {
    traced.tensor = bound_.bind(name, traced.known);
  } else {
    imports_[traced.import].argument = static_cast<int>(bound_.addresses.size());
    traced.tensor = bound_.declare(name, traced.type);
  }
  return traced.tensor;
}

ops::Tensor Tracer::narrowed(ValueId value) {
  Traced& traced = *find(value);
  if (!traced.narrowed.defined()) {
    traced.narrowed = traced.known ? bound_.bind(graph_.values[value].name,
                                                 saturated(traced.known, precision_.narrow))
                                   : eval_in_layout(expr(value), precision_.narrow);
  }
  return traced.narrowed;
}

const Array& Tracer::values(ValueId value) {
  const Traced& traced = *find(value);
  if (traced.known) return traced.known;
  if (traced.import < 0 || !source_(value)->array) throw NeedsData{};
  Array& contents = imports_[traced.import].contents;
  if (!contents) contents = source_(value)->array.clone();
  return contents;
}

void Tracer::define(ValueId value, const ops::Expr& expr) {
  Traced traced{{expr.dtype(), expr.shape()}};
  traced.type.bytes();  // Refuses absurd sizes.
  if (expr.node().kind == ops::Node::Kind::Load) {
    traced.tensor = expr.node().tensor;
  } else if (uses_.count[value] <= 1 && chain_ < kLongestChain) {
    traced.lazy = expr;
    traced.chain = chain_ + 1;
  } else {
    traced.tensor = eval_in_layout(expr, expr.dtype());
  }
  traced_[value] = traced;
}

}  // namespace uncanny::graph
