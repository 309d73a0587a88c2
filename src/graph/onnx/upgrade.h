#pragma once

#include <string_view>

#include "graph/ir/graph.h"

namespace uncanny::graph::onnx {

constexpr int64_t kOldestOpset = 7;
constexpr int64_t kNewestOpset = 29;

/// An operator that ONNX has replaced.
struct Retired {
  std::string_view name;
  std::string_view successor;
};

constexpr Retired kRetiredOperators[] = {{"Scatter", "ScatterElements"}, {"Upsample", "Resize"}};

constexpr std::string_view kElementTypeAttributes[] = {
    "to", "dtype", "output_dtype", "output_datatype", "output_type", "precision"};

/// Rewrites a node, which still has ONNX's name for its type, into the newest opset's form. Element
/// types in attributes get CANN's numbers. New constants go into `graph`.
void upgrade(Node& node, int64_t opset, Graph& graph);

/// An attribute's numbers, as the input that stands for it has them.
Array array_of(const Attribute& attribute);

/// The value of a Constant node.
Array constant_of(const Node& node);

}  // namespace uncanny::graph::onnx
