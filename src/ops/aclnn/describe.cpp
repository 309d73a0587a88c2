// Calls and operators as text: the trace line, and the list from which headers and docs are made.

#include <algorithm>

#include "base/text.h"
#include "ops/aclnn/call.h"
#include "ops/core/family.h"

namespace uncanny::ops {
namespace {

template <class Values, class Show>
std::string joined(const Values& values, const Show& show) {
  std::string text;
  for (const auto& value : values) append_item(text, show(value));
  return "[" + text + "]";
}

std::string show_type(int64_t code) {
  const auto dtype = find_float4(code) ? find_float4(code) : find_dtype(code);
  return dtype ? format("{}", *dtype) : format("type {}", code);
}

template <class Object>
std::string show_handle(const void* handle);

std::string show(const TensorHandle& tensor) {
  return format("{}{} strides {} at {}+{}", show_type(tensor.dtype), format_list(tensor.shape),
                format_list(tensor.strides), tensor.data, tensor.offset);
}

std::string show(const ScalarHandle& scalar) { return format_as(scalar.value); }

std::string show(const TensorListHandle& list) {
  return joined(list.values, show_handle<TensorHandle>);
}

std::string show(const ScalarListHandle& list) {
  return joined(list.values, show_handle<ScalarHandle>);
}

template <class Array>
std::string show(const Array& array) {
  return joined(array.values, [](auto value) { return format("{}", value); });
}

template <class Object>
std::string show_handle(const void* handle) {
  if (handle == nullptr) return "null";
  const auto object = HandleTable<Object>::instance().find(handle);
  return object ? show(*object) : format("dead handle {}", handle);
}

std::string show_argument(ParameterKind kind, RawArgument argument) {
  switch (kind) {
    case ParameterKind::Input:
    case ParameterKind::Output:
      return show_handle<TensorHandle>(argument.pointer);
    case ParameterKind::InputList:
    case ParameterKind::OutputList:
      return show_handle<TensorListHandle>(argument.pointer);
    case ParameterKind::Number:
      return show_handle<ScalarHandle>(argument.pointer);
    case ParameterKind::NumberList:
      return show_handle<ScalarListHandle>(argument.pointer);
    case ParameterKind::IntList:
      return show_handle<IntArrayHandle>(argument.pointer);
    case ParameterKind::BoolList:
      return show_handle<BoolArrayHandle>(argument.pointer);
    case ParameterKind::FloatList:
      return show_handle<FloatArrayHandle>(argument.pointer);
    case ParameterKind::Type:
      return show_type(argument.integer);
    case ParameterKind::Text:
      return argument.pointer == nullptr
                 ? "null"
                 : format("{:?}", static_cast<const char*>(argument.pointer));
    case ParameterKind::Integer:
      return format("{}", argument.integer);
    case ParameterKind::Real:
      return format("{}", argument.real);
  }
  return "";
}

/// Every name in it is a C identifier or type, so nothing needs escaping.
std::string operators_as_json() {
  std::vector<const Entry*> entries;
  for (const Entry* entry = Entry::first(); entry != nullptr; entry = entry->next) {
    entries.push_back(entry);
  }
  std::ranges::sort(entries, {}, [](const Entry* entry) { return std::string_view(entry->name); });
  return joined(entries, [](const Entry* entry) {
    const std::string parameters = joined(entry->parameters, [](const ParameterInfo& parameter) {
      return format(R"({{"name": "{}", "type": "{}"}})", parameter.name, parameter.c_type);
    });
    return format(R"({{"name": "{}", "family": "{}", "parameters": {}}})", entry->name,
                  family_of(entry->source_file), parameters);
  });
}

}  // namespace

std::string describe_call(const Entry& entry, const RawArgument* arguments) {
  std::string text;
  for (const ParameterInfo& parameter : entry.parameters) {
    append_item(text, format("{}={}", parameter.name, show_argument(parameter.kind, *arguments++)));
  }
  return format("{}GetWorkspaceSize({})", entry.name, text);
}

UNCANNY_EXPORT const char* uncanny_describe_operators() {
  static const std::string json = operators_as_json();
  return json.c_str();
}

}  // namespace uncanny::ops
