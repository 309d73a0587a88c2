#include "ops/schema/kinds.h"

#include <algorithm>
#include <utility>

#include "base/text.h"

namespace uncanny::ops::kinds {
namespace {

using Role = InputParameter::Role;

Parameter& add_input(OpType& type, const char* name, Role role, bool is_list = false) {
  return type.inputs.emplace_back(InputParameter{{.name = name, .is_list = is_list}, role});
}

Operand operand(OpCall& call, const char* name) {
  return {call, name, call.input_range(name).first};
}

AttributeParameter& add_attribute(OpType& type, std::string_view spelling, Attribute value,
                                  bool has_default) {
  const Parameter parameter{.name = value.name, .is_optional = has_default};
  return type.attributes.emplace_back(
      AttributeParameter{parameter, spelling, std::move(value), has_default});
}

const Attribute& attribute(OpCall& call, const char* name) {
  return *call.type.attribute(call.attributes, name);
}

}  // namespace

/// `read` is what follows an `Operand` to give the body's value.
#define INPUT_KIND(Name, role, read)                         \
  Parameter& Name::declare(OpType& type, const char* name) { \
    return add_input(type, name, Role::role);                \
  }                                                          \
  Name::Value Name::decode(OpCall& call, const char* name) { return operand(call, name).read(); }

INPUT_KIND(In, Data, tensor)
INPUT_KIND(Lazy, Data, expr)
INPUT_KIND(Updated, Updated, writable)
INPUT_KIND(Overwritten, Updated, overwritable)
INPUT_KIND(SeedIn, Seed, tensor)
INPUT_KIND(TypeOf, Setting, type)
INPUT_KIND(DimsIn, Setting, dims)
INPUT_KIND(IntsIn, Setting, integers)
INPUT_KIND(NumberIn, Setting, number)
INPUT_KIND(ArrayIn, Setting, values)

Parameter& ScalarIn::declare(OpType& type, const char* name) { return In::declare(type, name); }

Tensor ScalarIn::decode(OpCall& call, const char* name) {
  const Tensor tensor = In::decode(call, name);
  require(tensor.numel() == 1, "{} must be one number, but has shape {}", name, tensor.shape);
  return tensor.reshape({});
}

Parameter& AnyIn::declare(OpType& type, const char* name) {
  Parameter& parameter = In::declare(type, name);
  parameter.is_optional = true;
  return parameter;
}

Operand AnyIn::decode(OpCall& call, const char* name) { return operand(call, name); }

Parameter& AnyList::declare(OpType& type, const char* name) {
  return add_input(type, name, Role::Data, true);
}

std::vector<Operand> AnyList::decode(OpCall& call, const char* name) {
  const auto [first, count] = call.input_range(name);
  std::vector<Operand> members;
  for (int i = 0; i < count; ++i) members.emplace_back(call, name, first + i);
  return members;
}

Parameter& InList::declare(OpType& type, const char* name) { return AnyList::declare(type, name); }

Tensors InList::decode(OpCall& call, const char* name) {
  Tensors members;
  for (const Operand& each : AnyList::decode(call, name)) {
    members.push_back(each ? each.tensor() : Tensor{});
  }
  return members;
}

Parameter& UpdatedList::declare(OpType& type, const char* name) {
  return add_input(type, name, Role::Updated, true);
}

Tensors UpdatedList::decode(OpCall& call, const char* name) {
  Tensors members;
  for (const Operand& each : AnyList::decode(call, name)) members.push_back(each.writable());
  return members;
}

/// `stored` is the `Attribute` for a `name` and a `fallback`.
#define ATTRIBUTE_KIND(Name, spelling, stored)                                 \
  Parameter& Name::declare(OpType& type, const char* name, Default fallback) { \
    return add_attribute(type, spelling, Attribute::stored, true);             \
  }                                                                            \
  Parameter& Name::declare(OpType& type, const char* name) {                   \
    const Default fallback{};                                                  \
    return add_attribute(type, spelling, Attribute::stored, false);            \
  }

ATTRIBUTE_KIND(Flag, "bool", of_integer(name, fallback))
ATTRIBUTE_KIND(Int, "int", of_integer(name, fallback))
ATTRIBUTE_KIND(Real, "float", of_real(name, static_cast<float>(fallback)))
ATTRIBUTE_KIND(Text, "string", of_text(name, fallback != nullptr ? fallback : ""))
ATTRIBUTE_KIND(ElementType, "type", of_integer(name, static_cast<int64_t>(fallback)))
ATTRIBUTE_KIND(DimList, "list of ints", of_integers(name, fallback))
ATTRIBUTE_KIND(IntList, "list of ints", of_integers(name, fallback))
ATTRIBUTE_KIND(RealList, "list of floats", of_reals(name, fallback))
ATTRIBUTE_KIND(TextList, "list of strings", of_texts(name, {fallback.begin(), fallback.end()}))
ATTRIBUTE_KIND(IntLists, "list of lists of ints", of_lists(name, fallback))
ATTRIBUTE_KIND(TensorValue, "tensor", of_tensor(name, Array::of(fallback, DType::Float32)))

Parameter& Choice::declare(OpType& type, const char* name, const char* choices) {
  Attribute first = Attribute::of_text(name, split(choices, ' ').front());
  AttributeParameter& parameter = add_attribute(type, "string", std::move(first), true);
  parameter.choices = choices;
  return parameter;
}

bool Flag::decode(OpCall& call, const char* name) { return Int::decode(call, name) != 0; }
int64_t Int::decode(OpCall& call, const char* name) { return attribute(call, name).as_integer(); }
double Real::decode(OpCall& call, const char* name) { return attribute(call, name).as_real(); }
Ints IntList::decode(OpCall& call, const char* name) { return attribute(call, name).as_integers(); }

std::string_view Text::decode(OpCall& call, const char* name) {
  return attribute(call, name).as_text();
}

std::string_view Choice::decode(OpCall& call, const char* name) { return Text::decode(call, name); }

DType ElementType::decode(OpCall& call, const char* name) {
  return dtype_from_code(Int::decode(call, name), name);
}

Dims DimList::decode(OpCall& call, const char* name) {
  const Ints& values = attribute(call, name).as_integers();
  require(std::ssize(values) <= Dims::kCapacity,
          "the attribute {} may have at most {} entries, but has {}", name, Dims::kCapacity,
          values.size());
  return values;
}

std::vector<float> RealList::decode(OpCall& call, const char* name) {
  return attribute(call, name).as_reals();
}

std::vector<std::string> TextList::decode(OpCall& call, const char* name) {
  return attribute(call, name).as_texts();
}

std::vector<Ints> IntLists::decode(OpCall& call, const char* name) {
  return attribute(call, name).as_lists();
}

Tensor TensorValue::decode(OpCall& call, const char* name) {
  return call.literal(attribute(call, name).as_tensor());
}

void Out::declare(OpType& type, const char* name) { type.outputs.push_back({name}); }

void OutList::declare(OpType& type, const char* name) {
  type.outputs.push_back({.name = name, .is_list = true});
}

bool WantedOut::decode(OpCall& call, const char* name) {
  return call.wants_output(call.output_position(name));
}

std::optional<DType> TypedOut::decode(OpCall& call, const char* name) {
  const std::optional<TensorType> type = call.output_type(call.output_position(name));
  return type ? std::optional(type->dtype) : std::nullopt;
}

std::optional<Dims> ShapedOut::decode(OpCall& call, const char* name) {
  const std::optional<TensorType> type = call.output_type(call.output_position(name));
  return type ? std::optional(type->shape) : std::nullopt;
}

int CountedOutList::decode(OpCall& call, const char* /*name*/) {
  return std::max(call.output_count() + 1 - static_cast<int>(call.type.outputs.size()), 0);
}

void Like::declare(OpType& type, const char* operator_name, const char* parameters) {
  type.rules.push_back({operator_name, parameters});
}

void Rules::declare(OpType& type, const char* /*name*/, const char* operator_name) {
  type.rules.push_back({.operator_name = operator_name, .is_checked_by_body = true});
}

Rules::Value Rules::decode(OpCall& call, const char* /*name*/) { return {&call}; }

void Rules::Value::operator()(std::initializer_list<rules::NamedArgument> arguments) const {
  for (const InheritedRules& inherited : call->type.rules) {
    if (inherited.is_checked_by_body) call->check_rules(inherited.operator_name, arguments);
  }
}

void ExactFrom::declare(OpType& type, const char* input_name) {
  const auto found = std::ranges::find(type.inputs, input_name, &Parameter::name);
  if (found == type.inputs.end()) internal_error("ExactFrom names no earlier input");
  type.first_exact = static_cast<int>(found - type.inputs.begin());
}

}  // namespace uncanny::ops::kinds
