// From ONNX's operators to the types of the table.
#pragma once

#include <string_view>

#include "graph/ir/graph.h"

namespace uncanny::graph::onnx {

/// Whether the reader takes this operator of ONNX's default domain.
bool is_supported(std::string_view onnx_operator);

/// Whether the operator has an attribute of this name, in the form that `upgrade` leaves.
bool has_attribute(std::string_view onnx_operator, std::string_view name);

/// Gives a node that `upgrade` has left its type and that type's attributes. Refuses, under ONNX's
/// names, an attribute or an input that the operator lacks. New constants go into `graph`.
void map_to_type(Node& node, Graph& graph);

}  // namespace uncanny::graph::onnx
