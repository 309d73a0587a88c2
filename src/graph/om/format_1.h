// Format 1 of .om files named its nodes after GE's types, but gave them the inputs and the
// attributes of ONNX's operators. Those names are stored data, so nothing here may change.
#pragma once

#include <string_view>

#include "graph/ir/graph.h"

namespace uncanny::graph::om {

/// Brings a node of such a file to the table's types. New constants go into `graph`.
void upgrade_from_format_1(Node& node, Graph& graph);

/// What format 1 called an ONNX operator.
std::string_view name_in_format_1(std::string_view onnx_operator);

}  // namespace uncanny::graph::om
