// What torchair asks about a custom operator before it puts one in a graph.

#include <utility>
#include <vector>

#include "abi/ge/entry.h"
#include "base/choices.h"
#include "ops/packages/installed.h"
#include "ops/schema/op_type.h"

namespace ge {
namespace {

namespace packages = uncanny::ops::packages;

/// Names, each with its kind.
using Listing = std::vector<std::pair<AscendString, AscendString>>;

template <class Port>
void list_ports(const std::vector<Port>& ports, Listing& listing) {
  for (const Port& port : ports) {
    const char* single = port.is_optional ? "optional" : "required";
    listing.emplace_back(port.name.c_str(), port.is_list ? "dynamic" : single);
  }
}

template <class Definition>
void list_all(const Definition& definition, Listing& inputs, Listing& outputs,
              Listing& attributes) {
  list_ports(definition.inputs, inputs);
  list_ports(definition.outputs, outputs);
  for (const auto& each : definition.attributes) {
    attributes.emplace_back(each.name.c_str(),
                            uncanny::from_name<const char*>(each.name, each.spelling,
                                                            {{"bool", "VT_BOOL"},
                                                             {"int", "VT_INT"},
                                                             {"float", "VT_FLOAT"},
                                                             {"string", "VT_STRING"},
                                                             {"list of bools", "VT_LIST_BOOL"},
                                                             {"list of ints", "VT_LIST_INT"},
                                                             {"list of floats", "VT_LIST_FLOAT"}}));
  }
}

}  // namespace

/// torchair pairs arguments with attributes by position. So of the built-in types, only those that
/// are named and ordered after a schema of torch_npu's are given: the others need not be in a
/// card's order.
UNCANNY_EXPORT Status GetRegisteredIrDef(const char* type, Listing& inputs, Listing& outputs,
                                         Listing& attributes) {
  return guarded("GetRegisteredIrDef", [&] {
    const std::string_view name = type != nullptr ? type : "";
    if (const packages::Installed* installed = packages::find(name))
      return list_all(installed->definition, inputs, outputs, attributes);
    const auto* own = name.starts_with("Npu") ? uncanny::ops::OpType::find(name) : nullptr;
    uncanny::require(own != nullptr, "no installed package has the operator {:?}{}", name,
                     packages::explain_absence());
    list_all(*own, inputs, outputs, attributes);
  });
}

}  // namespace ge
