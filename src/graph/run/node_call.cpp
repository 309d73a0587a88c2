#include "graph/run/node_call.h"

#include <variant>

#include "ops/core/layout.h"
#include "ops/core/overflow.h"
#include "ops/core/step.h"

namespace uncanny::graph {
namespace {

/// An expression is computed in a wider type, but a node's result must be what its own type holds.
ops::Expr rounded(const ops::Expr& value) {
  const DType dtype = value.dtype();
  if (dtype == DType::Bool || value.node().kind == ops::Node::Kind::Round) return value;
  return cast(retype(value, ops::compute_type(dtype)), dtype);
}

/// Whether the type makes a list of results. With lazy inputs, each comes from members of its own.
bool is_over_lists(const ops::OpType& type) {
  return !type.outputs.empty() && type.outputs.front().is_list;
}

}  // namespace

NodeCall::NodeCall(Tracer& tracer, const Node& node, const ops::rules::Enforcement* enforcement)
    : OpCall(node.declaration(), node.attributes, enforcement),
      tracer_(tracer),
      node_(node),
      narrowed_inputs_(tracer.precision_.narrowed_inputs(node)),
      first_step_(tracer.bound_.plan.step_count()) {}

void NodeCall::define_outputs() {
  const Ints& updates = attributes.integers(kUpdatesHint);
  require(updates.size() <= node_.outputs.size(), "it has too few outputs");
  const ops::Results results = plan();
  if (is_over_lists(type) && output_count() > 0) tracer_.chain_ /= output_count();
  for (int i = 0; i < output_count(); ++i) define(node_.outputs[i], results.each[i]);
  for (size_t i = 0; i < updates.size(); ++i) {
    require(updated_.contains(updates[i]), "it does not update its input {}", updates[i]);
    define(node_.outputs[output_count() + i], updated_.at(updates[i]));
  }
}

void NodeCall::define(ValueId output, const ops::Result& result) {
  if (output == kAbsent) return;
  if (const auto* bounded = std::get_if<ops::Bounded>(&result.value)) {
    tracer_.traced_[output] = {.type = {bounded->values.dtype, {bounded->values.numel()}},
                               .bounded = *bounded};
  } else if (const auto* known = std::get_if<Array>(&result.value)) {
    tracer_.traced_[output] = {known->type(), *known};
  } else if (const auto* value = std::get_if<ops::Expr>(&result.value)) {
    const Precision& precision = tracer_.precision_;
    DType dtype = value->dtype();
    if (precision.scope == Precision::Scope::Everywhere) {
      if (dtype == DType::Float32 && !widens_inputs()) dtype = precision.narrow;
    } else if (narrowed_any_ && dtype == precision.narrow) {
      dtype = DType::Float32;
    }
    const bool is_narrow_alone = node_.precision == NodePrecision::Narrow;
    tracer_.define(output, watched(cast(is_narrow_alone ? rounded(*value) : *value, dtype)));
  } else {
    tracer_.define(output, ops::empty({0}, DType::Float32));
  }
}

ops::Expr NodeCall::watched(const ops::Expr& value) {
  const ops::Plan& plan = tracer_.bound_.plan;
  if (!plan.formats.watches() || type.unit == ops::OpType::Unit::View) return value;
  ops::Tensors inputs;
  // The members of lists have nothing to do with one another, and there may be thousands.
  for (int i = 0; i < input_count() && !is_over_lists(type); ++i) {
    if (has_input(i) && is_floating(traced(i).type.dtype))
      inputs.push_back(tracer_.tensor(node_.inputs[i]));
  }
  if (!may_overflow(type.name, inputs, {.dtype = value.dtype(), .shape = value.shape()}))
    return value;
  const ops::Node& root = value.node();
  // Watching may write to the result, which another output of the node may have yet to read.
  const bool is_own = output_count() == 1 && root.kind == ops::Node::Kind::Load &&
                      root.tensor.dtype == value.dtype() &&
                      plan.last_write(root.tensor.slot) >= first_step_ &&
                      (root.tensor.is_contiguous() || has_channels_last(value));
  const ops::Tensor result = is_own ? root.tensor : eval_in_layout(value, value.dtype());
  watch_result(result, inputs);
  return result;
}

bool NodeCall::is_narrowed(int position) {
  return position < narrowed_inputs_ && traced(position).type.dtype == DType::Float32;
}

bool NodeCall::widens_inputs() const {
  return node_.precision == NodePrecision::Kept &&
         tracer_.precision_.scope == Precision::Scope::Everywhere;
}

bool NodeCall::is_widened(int position) {
  return widens_inputs() && traced(position).type.dtype == tracer_.precision_.narrow;
}

Type NodeCall::input_type(int position) {
  const Type& own = traced(position).type;
  if (is_widened(position)) return {DType::Float32, own.shape};
  return {is_narrowed(position) ? tracer_.precision_.narrow : own.dtype, own.shape};
}

ops::Tensor NodeCall::tensor(int position) {
  if (is_widened(position))
    return eval_in_layout(tracer_.tensor(node_.inputs[position]), DType::Float32);
  if (!is_narrowed(position)) return tracer_.tensor(node_.inputs[position]);
  narrowed_any_ = true;
  return tracer_.narrowed(node_.inputs[position]);
}

ops::Expr NodeCall::expr(int position) {
  if (is_widened(position)) return cast(tracer_.tensor(node_.inputs[position]), DType::Float32);
  const Tracer::Traced& input = traced(position);
  // An operand that is broadcast would be computed again for each use.
  const bool is_broadcast =
      !is_over_lists(type) && input.type.shape.product() < tracer_.largest_input_;
  if (!input.lazy || is_narrowed(position) || is_broadcast) return tensor(position);
  tracer_.chain_ += input.chain;
  return rounded(*input.lazy);
}

ops::Tensor NodeCall::writable(int position) { return updated_[position] = eval(expr(position)); }

ops::Tensor NodeCall::overwritable(int position) {
  const Type overwritten = input_type(position);
  return updated_[position] = ops::empty(overwritten.shape, overwritten.dtype);
}

std::optional<ops::Scalar> NodeCall::known_number(int position) {
  const Array& known = traced(position).known;
  return known && known.numel() == 1 ? std::optional(known.item()) : std::nullopt;
}

ops::Tensor NodeCall::literal(const Array& array) {
  const bool narrows = narrowed_inputs_ > 0 && array.dtype == DType::Float32;
  return tracer_.bound_.bind("an attribute",
                             narrows ? saturated(array, tracer_.precision_.narrow) : array);
}

int NodeCall::output_count() const {
  return static_cast<int>(node_.outputs.size() - attributes.integers(kUpdatesHint).size());
}

bool NodeCall::wants_output(int position) const {
  return position < output_count() && node_.outputs[position] != kAbsent;
}

}  // namespace uncanny::graph
