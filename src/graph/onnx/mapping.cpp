#include "graph/onnx/mapping.h"

#include <algorithm>
#include <set>
#include <string>
#include <utility>

#include "base/barrier.h"
#include "base/error.h"
#include "base/text.h"
#include "graph/onnx/equivalents.h"
#include "graph/onnx/upgrade.h"

namespace uncanny::graph::onnx {
namespace {

using ops::OpType;

constexpr std::string_view kPrefix = "Onnx";

/// Null if the operator has no type of its own.
const OpType* own_type(std::string_view onnx_operator) {
  return OpType::find(format("{}{}", kPrefix, onnx_operator));
}

std::set<std::string_view> attribute_names(std::string_view onnx_operator) {
  std::set<std::string_view> names;
  for (const Equivalent& line : equivalents()) {
    if (line.onnx_operator != onnx_operator) continue;
    for (const Carried& carried : line.attributes) names.insert(carried.from);
  }
  if (const OpType* type = own_type(onnx_operator)) {
    for (const ops::AttributeParameter& declared : type->attributes) names.insert(declared.name);
  }
  names.erase("");
  return names;
}

void check_attribute_names(const Node& node) {
  if (node.attributes.all().empty()) return;
  const std::set<std::string_view> names = attribute_names(node.type);
  for (const Attribute& given : node.attributes.all()) {
    if (names.contains(given.name)) continue;
    std::string list;
    for (const std::string_view name : names) append_item(list, name);
    refuse("the operator has no attribute {:?}; it has {}", given.name,
           list.empty() ? "none" : list);
  }
}

void check_input_count(const Node& node, const OpType& type, size_t most) {
  if (std::ranges::any_of(type.inputs, &ops::Parameter::is_list)) return;
  most = std::min(most, type.inputs.size());
  for (size_t i = most; i < node.inputs.size(); ++i) {
    require(node.inputs[i] == kAbsent, "the operator has no input {}; it takes {}", i, most);
  }
}

/// An attribute that has the type's default is left out, so that passes see a plain node as such.
void carry(const Carried& carried, const Attributes& given, Node& node, Graph& graph) {
  const OpType& type = node.declaration();
  const ops::AttributeParameter* declared = type.find_attribute(carried.to);
  const Attribute* found = given.find(carried.from);
  if (found == nullptr && !carried.fallback) {
    return require(declared != nullptr && declared->is_optional,
                   "the attribute {} is required, but was not given", carried.from);
  }
  Attribute value = found != nullptr ? *found : *carried.fallback;
  if (declared == nullptr) {
    if (type.inputs.back().name != carried.to) internal_error("an attribute has nowhere to go");
    return node.set_input(
        type.inputs.size() - 1,
        graph.add_constant(format("{}/{}", node.name, carried.to), array_of(value)));
  }
  value.require_kind(declared->value.kind);
  if (declared->has_default && value.has_value_of(declared->value)) return;
  value.name = carried.to;
  node.attributes.set(std::move(value));
}

}  // namespace

bool is_supported(std::string_view onnx_operator) {
  return std::ranges::count(equivalents(), onnx_operator, &Equivalent::onnx_operator) > 0 ||
         own_type(onnx_operator) != nullptr;
}

bool has_attribute(std::string_view onnx_operator, std::string_view name) {
  return attribute_names(onnx_operator).contains(name);
}

void map_to_type(Node& node, Graph& graph) {
  check_attribute_names(node);
  node.onnx_operator = node.type;
  const auto line = std::ranges::find_if(equivalents(), [&](const Equivalent& each) {
    return each.onnx_operator == node.type && (each.suits == nullptr || each.suits(node));
  });
  if (line == equivalents().end()) {
    node.type.insert(0, kPrefix);
    check_input_count(node, node.declaration(), SIZE_MAX);
  } else {
    node.type = line->type;
    check_input_count(node, node.declaration(), line->most_inputs);
    const Attributes given = std::exchange(node.attributes, {});
    for (const Carried& carried : line->attributes) {
      if (!carried.to.empty()) carry(carried, given, node, graph);
    }
  }
  node.declaration().check(node.attributes);
}

/// A line "Operator Type" for each type that an operator may become. The text is good until this
/// thread calls again. Null on an error.
UNCANNY_EXPORT const char* uncanny_list_onnx_operators() {
  thread_local std::string text;
  const int status = guarded("uncanny_list_onnx_operators", {1, 1, 1}, [] {
    std::set<std::pair<std::string_view, std::string_view>> pairs{{"Constant", "Const"}};
    for (const Equivalent& line : equivalents()) pairs.emplace(line.onnx_operator, line.type);
    for (const OpType* type : OpType::all()) {
      const std::string_view name = type->name;
      if (name.starts_with(kPrefix)) pairs.emplace(name.substr(kPrefix.size()), name);
    }
    for (const Retired& each : kRetiredOperators) {
      pairs.emplace(each.name, own_type(each.successor)->name);
    }
    text.clear();
    for (const auto& [name, type] : pairs) text += format("{} {}\n", name, type);
  });
  return status == 0 ? text.c_str() : nullptr;
}

}  // namespace uncanny::graph::onnx
