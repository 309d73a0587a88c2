// PyTorch multiplies only matrices and lists of them, so its graphs flatten the leading axes before
// each product and restore them after it. That hides the product from the fusion passes, and forces
// a copy of any operand whose heads have been transposed.

#include <utility>

#include "graph/passes/passes.h"

namespace uncanny::graph {
namespace {

class ReshapeRemover {
 public:
  explicit ReshapeRemover(Graph& graph) : graph_(graph), uses_(graph) {}

  void run() {
    for (Node& node : graph_.nodes) {
      if (node.type == "Reshape" && node.outputs.size() == 1) move_before_product(node);
    }
    graph_.nodes.insert(graph_.nodes.end(), added_.begin(), added_.end());
    sort_nodes(graph_);
  }

 private:
  /// Null unless it is static.
  const Dims* shape_of(ValueId value) const {
    if (value == kAbsent) return nullptr;
    const std::optional<Type>& type = graph_.values[value].type;
    return type && type->is_static() ? &type->shape : nullptr;
  }

  Node* producer(ValueId value, std::string_view type) const {
    const int position =
        value >= 0 && value < std::ssize(uses_.producer) ? uses_.producer[value] : -1;
    return position >= 0 && graph_.nodes[position].type == type ? &graph_.nodes[position] : nullptr;
  }

  Node* only_producer(ValueId value, std::string_view type) const {
    Node* node = producer(value, type);
    return node && uses_.count[value] == 1 ? node : nullptr;
  }

  bool is_row(ValueId value) const {
    return value == kAbsent || (shape_of(value) && shape_of(value)->size() <= 1);
  }

  ValueId reshaped(ValueId value, const Dims& shape, NodePrecision precision) {
    if (const Node* earlier = producer(value, "Reshape")) value = earlier->input(0);
    if (shape_of(value) && *shape_of(value) == shape) return value;
    const Value source = graph_.values[value];
    const std::string name = format("{}/{}", source.name, graph_.values.size());
    const ValueId lengths = graph_.add_constant(name + "/shape", Array::of(shape.to_ints()));
    const ValueId result = graph_.add_value(name);
    if (source.type) graph_.values[result].type = {source.type->dtype, shape};
    added_.push_back({name, "Reshape", {value, lengths}, {result}});
    added_.back().precision = precision;
    return result;
  }

  void move_before_product(Node& reshape) {
    Node* sum = only_producer(reshape.input(0), "Add");
    Node* product = only_producer(sum ? sum->input(0) : reshape.input(0), "FusedProduct");
    if (!product || (sum && !is_row(sum->input(1))) || product->inputs.size() > 3 ||
        !product->attributes.all().empty() || !is_row(product->input(2))) {
      return;
    }
    for (const ValueId value : {reshape.outputs[0], product->input(0), product->input(1)}) {
      if (!shape_of(value) || shape_of(value)->size() < 2 || shape_of(value)->product() == 0)
        return;
    }
    const Dims wanted = *shape_of(reshape.outputs[0]);
    const Dims a = *shape_of(product->input(0));
    const Dims b = *shape_of(product->input(1));
    const bool is_linear = a.size() == 2 && b.size() == 2;
    const bool is_batched = a.size() == 3 && b.size() == 3 && a[0] == b[0] && wanted[-2] == a[-2];
    if (wanted[-1] != b[-1] || !(is_linear || is_batched)) return;
    // A row that is added may also broadcast a product of one column to many.
    const Dims* reshaped_from = shape_of(reshape.input(0));
    if (!reshaped_from || *reshaped_from != a.with(-1, b[-1])) return;

    product->inputs[0] = reshaped(product->inputs[0], wanted.with(-1, a[-1]), product->precision);
    if (is_batched)
      product->inputs[1] = reshaped(product->inputs[1], wanted.with(-2, b[-2]), product->precision);
    for (const Node* node : {product, sum}) {
      if (node) graph_.values[node->outputs[0]].type = graph_.values[reshape.outputs[0]].type;
    }
    reshape = {reshape.name, "Identity", {reshape.inputs[0]}, reshape.outputs};
  }

  Graph& graph_;
  const Uses uses_;
  std::vector<Node> added_;
};

}  // namespace

void remove_reshapes_of_products(Graph& graph) {
  ReshapeRemover(graph).run();
  remove_dead_nodes(graph);
}

}  // namespace uncanny::graph
