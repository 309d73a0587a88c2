#include "graph/run/tracer.h"

#include <algorithm>
#include <utility>

#include "graph/ir/errors.h"

namespace uncanny::graph {
namespace {

/// Shapes, scales and small tables. Anything larger is better left to the plan.
constexpr int64_t kMostFoldedBytes = 16384;
constexpr int64_t kMostFoldedBytesInAll = int64_t{16} << 20;

/// Longer expressions gain nothing, since their blocks no longer stay in the first-level cache.
constexpr int kLongestChain = 12;

/// An expression is computed in a wider type, but a node's result must be what its own type holds.
ops::Expr rounded(const ops::Expr& value) {
  const DType dtype = value.dtype();
  if (dtype == DType::Bool || value.node().kind == ops::Node::Kind::Round) return value;
  return cast(retype(value, ops::compute_type(dtype)), dtype);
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
  const Operator& op = *find_operator(node.type);
  if (op.unit == Operator::Unit::Control) return false;
  bool all_known = true;
  for (const ValueId input : node.inputs) {
    if (input == kAbsent) continue;
    const Traced* traced = find(input);
    if (traced == nullptr || traced->bounded) return false;
    all_known = all_known && traced->known;
  }
  return (all_known && fold(node)) || lower(node, op);
}

bool Tracer::lower(const Node& node, const Operator& op) {
  try {
    chain_ = 0;
    largest_input_ = 0;
    for (const ValueId input : node.inputs) {
      if (input != kAbsent)
        largest_input_ = std::max(largest_input_, find(input)->type.shape.product());
    }
    Site site(*this, node, narrowed_inputs(precision_, op));
    op.lower(site);
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      require(node.outputs[i] == kAbsent || traced_.contains(node.outputs[i]),
              "its output {} is not supported", i);
    }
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
  const Operator& op = *find_operator(node.type);
  BoundPlan bound;
  Tracer tracer(graph, uses, Precision{}, source, bound);
  if (op.unit == Operator::Unit::Control || !tracer.lower(node, op)) return std::nullopt;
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
    traced.tensor = eval(*std::exchange(traced.lazy, std::nullopt));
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
                                   : eval(expr(value), precision_.narrow);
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
    traced.tensor = eval(expr);
  }
  traced_[value] = traced;
}

ValueId Site::input(int index) const {
  require(has(index), "its input {} is missing", index);
  return node_.inputs[index];
}

bool Site::is_narrowed(int index) const {
  return index < narrowed_inputs_ && tracer_.find(input(index))->type.dtype == DType::Float32;
}

Dims Site::shape(int index) const { return tracer_.find(input(index))->type.shape; }

DType Site::dtype(int index) const {
  return is_narrowed(index) ? tracer_.precision_.narrow : tracer_.find(input(index))->type.dtype;
}

ops::Tensor Site::tensor(int index) {
  if (!is_narrowed(index)) return tracer_.tensor(input(index));
  narrowed_any_ = true;
  return tracer_.narrowed(input(index));
}

ops::Tensors Site::tensors() {
  ops::Tensors all;
  for (int index = 0; index < count(); ++index) all.push_back(tensor(index));
  return all;
}

ops::Tensor Site::literal(const Array& array) {
  const bool narrows = narrowed_inputs_ > 0 && array.dtype == DType::Float32;
  return tracer_.bound_.bind("an attribute",
                             narrows ? saturated(array, tracer_.precision_.narrow) : array);
}

ops::Expr Site::expr(int index) {
  const Tracer::Traced& traced = *tracer_.find(input(index));
  // An operand that is broadcast would be computed again for each use.
  const bool is_broadcast = traced.type.shape.product() < tracer_.largest_input_;
  if (!traced.lazy || is_narrowed(index) || is_broadcast) return tensor(index);
  tracer_.chain_ += traced.chain;
  return rounded(*traced.lazy);
}

const Array& Site::values(int index) { return tracer_.values(input(index)); }

std::optional<ops::Scalar> Site::known_number(int index) const {
  const Array& known = tracer_.find(input(index))->known;
  return known && known.numel() == 1 ? std::optional(known.item()) : std::nullopt;
}

void Site::set(int output, const ops::Expr& value) {
  if (!wants(output)) return;
  const Precision& precision = tracer_.precision_;
  DType dtype = value.dtype();
  if (precision.scope == Precision::Scope::Everywhere) {
    if (dtype == DType::Float32) dtype = precision.narrow;
  } else if (narrowed_any_ && dtype == precision.narrow) {
    dtype = DType::Float32;
  }
  tracer_.define(node_.outputs[output], cast(value, dtype));
}

void Site::set(int output, const ops::Bounded& value) {
  if (!wants(output)) return;
  tracer_.traced_[node_.outputs[output]] = {.type = {value.values.dtype, {value.values.numel()}},
                                            .bounded = value};
}

void Site::set(int output, const Array& value) {
  if (wants(output)) tracer_.traced_[node_.outputs[output]] = {value.type(), value};
}

}  // namespace uncanny::graph
