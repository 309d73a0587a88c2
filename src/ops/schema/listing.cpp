// The table as JSON, for `uncanny ops`, the manual and the tests.

#include <nlohmann/json.hpp>
#include <string>

#include "base/barrier.h"
#include "base/text.h"
#include "ops/rules/named_arguments.h"
#include "ops/schema/op_type.h"

namespace uncanny::ops {
namespace {

using Json = nlohmann::json;

Json describe(const Parameter& parameter) {
  const char* effect = parameter.effect == Parameter::Effect::Used      ? "used"
                       : parameter.effect == Parameter::Effect::Ignored ? "ignored"
                                                                        : "fixed";
  return {{"name", parameter.name},
          {"optional", parameter.is_optional},
          {"list", parameter.is_list},
          {"effect", effect}};
}

Json describe(const OpType& type) {
  Json json{{"name", type.name}, {"family", type.family}, {"original", type.original}};
  json["inputs"] = json["outputs"] = json["attributes"] = json["rules"] = Json::array();
  json["random"] = type.is_random;
  for (const InputParameter& input : type.inputs) {
    Json& entry = json["inputs"].emplace_back(describe(input));
    entry["updated"] = input.role == InputParameter::Role::Updated;
    entry["setting"] = input.role == InputParameter::Role::Setting;
  }
  for (const Parameter& output : type.outputs) json["outputs"].push_back(describe(output));
  for (const AttributeParameter& attribute : type.attributes) {
    Json& entry = json["attributes"].emplace_back(describe(attribute));
    entry["kind"] = attribute.spelling;
    entry["choices"] = attribute.choices;
    entry["default"] = attribute.has_default ? Json(format_as(attribute.value)) : Json();
  }
  for (const InheritedRules& inherited : type.rules)
    json["rules"].push_back(inherited.operator_name);
  return json;
}

}  // namespace

/// The text is good until this thread calls again. Null on an error.
UNCANNY_EXPORT const char* uncanny_describe_types() {
  thread_local std::string text;
  const int status = guarded("uncanny_describe_types", {1, 1, 1}, [] {
    Json types = Json::array();
    for (const OpType* type : OpType::all()) types.push_back(describe(*type));
    text = types.dump();
  });
  return status == 0 ? text.c_str() : nullptr;
}

}  // namespace uncanny::ops
