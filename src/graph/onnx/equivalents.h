// The ONNX operators that mean what a type of the table means.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "graph/ir/graph.h"

namespace uncanny::graph::onnx {

/// What becomes of one attribute.
struct Carried {
  std::string_view from;  ///< ONNX's name. Empty if the type always gets `fallback`.
  std::string_view to;    ///< The type's attribute or last input. Empty if it changes no result.
  std::optional<Attribute> fallback;  ///< ONNX's default, if it is not the type's.
};

struct Equivalent {
  std::string_view onnx_operator;
  std::string_view type;
  std::vector<Carried> attributes;
  bool (*suits)(const Node& node) = nullptr;  ///< Null if the line is for every node.
  size_t most_inputs = SIZE_MAX;              ///< For a type that takes more than the operator.
};

/// A node takes the first line that suits it. With none, its type is its operator's name after
/// "Onnx", from graph/onnx/operators.
const std::vector<Equivalent>& equivalents();

}  // namespace uncanny::graph::onnx
