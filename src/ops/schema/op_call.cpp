#include "ops/schema/op_call.h"

#include <algorithm>

#include "base/text.h"
#include "ops/core/number_formats.h"
#include "ops/core/step.h"

namespace uncanny::ops {
namespace {

using Role = InputParameter::Role;

bool is_computed_with(const InputParameter& parameter) {
  return parameter.effect == Parameter::Effect::Used &&
         (parameter.role == Role::Data || parameter.role == Role::Updated);
}

/// Types have no such argument. By a card's defaults, only convolutions take HF32.
int64_t cube_math_type_of(const OpType& type, const NumberFormats& formats) {
  const bool is_convolution =
      type.name.find("Conv") != std::string::npos || type.name.starts_with("Depthwise");
  const bool allows_less =
      type.unit == OpType::Unit::Cube && (is_convolution || !formats.has_float32_cube);
  return allows_less ? NumberFormats::kAllowLessPrecision : NumberFormats::kKeepType;
}

std::optional<TensorType> type_of(const Result& result) {
  if (const Expr* value = std::get_if<Expr>(&result.value)) {
    return TensorType{value->dtype(), value->shape()};
  }
  const Bounded* bounded = std::get_if<Bounded>(&result.value);
  if (bounded == nullptr) return std::nullopt;
  return TensorType{bounded->values.dtype, bounded->values.shape};
}

}  // namespace

Result::Result(const Tensor& tensor) {
  if (tensor.defined()) value = Expr(tensor);
}

Results::Results(std::initializer_list<Result> results) : each(results) {}
Results::Results(const Tensor& tensor) { each.emplace_back(tensor); }
Results::Results(const Expr& expression) { each.emplace_back(expression); }
Results::Results(const Bounded& bounded) { each.emplace_back(bounded); }
Results::Results(const Array& array) { each.emplace_back(array); }
Results::Results(const Tensors& tensors) : each(tensors.begin(), tensors.end()) {}

Results OpCall::plan() {
  require(type.body != nullptr, "the type runs only as a node of a graph");
  type.check(attributes);
  ranges_ = input_ranges(type, attributes, input_count());
  check_inputs();
  for (const InheritedRules& inherited : type.rules) check_inherited_rules(inherited);

  for (size_t i = 0; enforcement_ != nullptr && i < ranges_.size(); ++i) {
    for (int k = ranges_[i].first; k < ranges_[i].first + ranges_[i].count; ++k) {
      if (!is_computed_with(type.inputs[i]) || !has_input(k)) continue;
      enforcement_->check_any_tensor(type.name, type.inputs[i].name, input_type(k));
    }
  }
  NumberFormats& formats = NumberFormats::current();
  formats.begin_operator(type.name, cube_math_type_of(type, formats),
                         attributes.integer("inner_precise", 0));
  Results results = type.body(*this);
  check_results(results);
  return results;
}

void OpCall::check_inputs() {
  int declared = 0;
  for (size_t i = 0; i < ranges_.size(); ++i) {
    const InputParameter& parameter = type.inputs[i];
    const auto [first, count] = ranges_[i];
    declared = first + count;
    if (parameter.is_list) continue;
    require(parameter.is_optional || has_input(first),
            "input {} ({}) is required, but was not given", first, parameter.name);
    // Clients also leave an input out by passing a tensor with no elements.
    require(parameter.effect != Parameter::Effect::Fixed || !has_input(first) ||
                input_type(first).shape.product() == 0,
            "input {} ({}) is given, but Uncanny does not support it", first, parameter.name);
  }
  for (int position = declared; position < input_count(); ++position) {
    if (!has_input(position)) continue;
    std::string names;
    for (const InputParameter& parameter : type.inputs) append_item(names, parameter.name);
    refuse("the type has no input {}; it takes {}", position, names.empty() ? "none" : names);
  }
}

void OpCall::check_inherited_rules(const InheritedRules& inherited) {
  if (enforcement_ == nullptr || inherited.is_checked_by_body) return;
  const bool is_in_order = inherited.parameters.empty();
  const std::vector<std::string_view> names =
      is_in_order ? rules::input_names(inherited.operator_name) : split(inherited.parameters, ' ');

  std::vector<rules::NamedArgument> arguments;
  auto name = names.begin();
  for (size_t i = 0; i < ranges_.size() && name != names.end(); ++i) {
    if (is_in_order && !is_computed_with(type.inputs[i])) continue;
    const auto [first, count] = ranges_[i];
    if (*name != "_" && count > 0 && has_input(first)) {
      arguments.emplace_back(*name, input_type(first)).tensor_count = count;
    }
    ++name;
  }
  check_rules(inherited.operator_name, arguments);
}

void OpCall::check_rules(std::string_view operator_name,
                         std::span<const rules::NamedArgument> arguments) {
  if (enforcement_ != nullptr) enforcement_->check(type.name, operator_name, arguments);
}

void OpCall::check_results(Results& results) const {
  const bool has_list = std::ranges::any_of(type.outputs, &Parameter::is_list);
  require(!has_list || std::ssize(results.each) == output_count(),
          "the call has {} outputs, but the type gives {}", output_count(), results.each.size());
  results.each.resize(output_count());
  for (int position = 0; position < output_count(); ++position) {
    if (!wants_output(position)) continue;
    require(has_list || position < std::ssize(type.outputs), "the type has no output {}; it has {}",
            position, type.outputs.size());
    const std::string& name =
        type.outputs[std::min<size_t>(position, type.outputs.size() - 1)].name;
    const Result& result = results.each[position];
    require(!std::holds_alternative<std::monostate>(result.value),
            "output {} ({}) is asked for, but Uncanny does not give it", position, name);
    const std::optional<TensorType> made = type_of(result);
    if (!made) continue;
    made->bytes();  // Refuses absurd sizes.
    if (enforcement_ == nullptr) continue;
    enforcement_->check_any_tensor(type.name, name, output_type(position).value_or(*made));
  }
}

Tensor OpCall::literal(const Array& array) {
  return constant(array.data.get(), array.shape, array.dtype);
}

InputRange OpCall::input_range(std::string_view name) const {
  const auto found = std::ranges::find(type.inputs, name, &Parameter::name);
  return ranges_.at(found - type.inputs.begin());
}

int OpCall::output_position(std::string_view name) const {
  return static_cast<int>(std::ranges::find(type.outputs, name, &Parameter::name) -
                          type.outputs.begin());
}

int Operand::given() const {
  require(static_cast<bool>(*this), "input {} ({}) is required, but was not given", position_,
          name_);
  return position_;
}

Ints Operand::integers() const {
  constexpr int64_t kMostValues = 1 << 20;
  require(shape().product() <= kMostValues, "{} may hold at most {} values, but has shape {}",
          name_, kMostValues, shape());
  return values().integers();
}

Dims Operand::dims() const {
  require(shape().product() <= Dims::kCapacity,
          "{} may list at most {} dimensions, but has shape {}", name_, Dims::kCapacity, shape());
  return values().integers();
}

Scalar Operand::number() const {
  require(shape().product() == 1, "{} must be one number, but has shape {}", name_, shape());
  return values().item();
}

}  // namespace uncanny::ops
