// ONNX's control flow. graph/run/control_flow.cpp runs it, between plans.

#include "ops/schema/declare.h"

namespace uncanny::graph {

using namespace ops;

namespace {

/// What a subgraph takes from outside comes as the node's last inputs, and the attribute
/// <subgraph>_captures lists their positions.
void declare_control(OpType& type, std::initializer_list<const char*> subgraphs) {
  type.unit = OpType::Unit::Control;
  kinds::AnyList::declare(type, "inputs");
  kinds::OutList::declare(type, "outputs");
  for (const char* name : subgraphs) {
    type.attributes.push_back(
        {{.name = name}, "graph", {.name = name, .kind = Attribute::Kind::Subgraph}});
    kinds::IntList::declare(type, format("{}_captures", name).c_str(), {});
  }
}

const BuiltInType kIf("OnnxIf", __FILE__,
                      [](OpType& type) { declare_control(type, {"then_branch", "else_branch"}); });

const BuiltInType kLoop("OnnxLoop", __FILE__,
                        [](OpType& type) { declare_control(type, {"body"}); });

const BuiltInType kScan("OnnxScan", __FILE__, [](OpType& type) {
  declare_control(type, {"body"});
  kinds::Int::declare(type, "num_scan_inputs");
  for (const char* name :
       {"scan_input_axes", "scan_input_directions", "scan_output_axes", "scan_output_directions"}) {
    kinds::IntList::declare(type, name, {});
  }
});

}  // namespace

/// Every value here is a tensor, so only an input that is left out has no element.
OP_TYPE(OnnxOptionalHasElement, (AnyIn, input), (Out, output), (View)) {
  return Array::of(static_cast<bool>(input), DType::Bool);
}

}  // namespace uncanny::graph
