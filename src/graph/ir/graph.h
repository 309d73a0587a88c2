// The intermediate representation: nodes of the table's types, over values assigned once.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/ir/array.h"
#include "ops/schema/op_type.h"

namespace uncanny::graph {

/// A position in `Graph::values`.
using ValueId = int;
using ValueIds = std::vector<ValueId>;

/// An optional input or output that is left out.
constexpr ValueId kAbsent = -1;

/// How deep subgraphs and functions may nest, and how many nodes a model may have in all.
constexpr int kMostNesting = 32;
constexpr int64_t kMostNodes = 500'000;

using ops::Attribute;
using ops::Attributes;

/// A node's exception to its model's precision mode.
enum class NodePrecision : uint8_t {
  AsModel,
  Narrow,  ///< Mixed precision narrows it, though it is no product.
  Kept,    ///< It computes in float32 if the source file does.
};

struct Node {
  std::string name;  ///< Unique in its graph.
  std::string type;
  ValueIds inputs;
  ValueIds outputs;
  Attributes attributes;
  int origin = -1;  ///< The position of the node that it came from in the source file's main graph.
  std::string onnx_operator;  ///< What the ONNX reader made it from. Empty for any other node.
  std::vector<std::string> sources;  ///< The names of the source file's nodes that it stands for.
  NodePrecision precision = NodePrecision::AsModel;

  ValueId input(size_t index) const { return index < inputs.size() ? inputs[index] : kAbsent; }
  ValueId output(size_t index) const { return index < outputs.size() ? outputs[index] : kAbsent; }
  void set_input(size_t index, ValueId value);

  /// Refuses a type that is not in the table.
  const ops::OpType& declaration() const;
  /// An attribute that is required or has a default.
  const Attribute& attribute(std::string_view attribute_name) const;
};

/// The hint that lists inputs which the node's type updates. The node has one more output for each,
/// after the type's own: the input's new value.
constexpr std::string_view kUpdatesHint = "_updates";

struct Value {
  std::string name;
  std::optional<Type> type;  ///< As far as it has been inferred. Running never relies on it.
  Array constant;            ///< Null unless the value is a constant.
};

/// A subgraph refers to nothing outside itself: what it needs comes as further inputs.
struct Graph {
  std::string name;
  std::vector<Value> values;
  std::vector<Node> nodes;  ///< Each comes after those whose outputs it takes.
  ValueIds inputs;
  ValueIds outputs;

  ValueId add_value(std::string name);
  ValueId add_constant(std::string name, Array constant);
  void set_constant(ValueId value, Array constant);

  /// Null if the value is absent or not a constant.
  const Array* constant(ValueId value) const;
};

/// Who makes and who takes each value. A graph's output counts as a use, after the last node.
struct Uses {
  explicit Uses(const Graph& graph);

  std::vector<int> producer;  ///< -1 for an input or a constant.
  std::vector<int> count;
  std::vector<int> last;  ///< The last node that takes it, or -1.
};

/// Restores the order of the nodes, moving as few as it can. Refuses a cycle.
void sort_nodes(Graph& graph);

}  // namespace uncanny::graph
