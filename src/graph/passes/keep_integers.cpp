// A quantised model in the QDQ form has floating operators, each between DequantizeLinear and
// QuantizeLinear. The costly ones can work on the integers themselves.

#include "graph/fused/epilogue.h"
#include "graph/passes/passes.h"

namespace uncanny::graph {
namespace {

bool is_bytes(const Array* array) {
  return array != nullptr && (array->dtype == DType::Int8 || array->dtype == DType::UInt8);
}

/// The number of its scales, or zero unless they are constant floats for 8-bit integers.
int64_t scale_count(const Graph& graph, const Node& node) {
  const Array* scale = graph.constant(node.input(1));
  const Array* zero = graph.constant(node.input(2));
  const bool is_plain = node.attributes.integer("block_size", 0) == 0 &&
                        !node.attributes.has("output_dtype") && !node.attributes.has("precision");
  if (!is_plain || scale == nullptr || scale->dtype != DType::Float32 || scale->shape.size() > 1)
    return 0;
  const bool fits = node.input(2) == kAbsent || (is_bytes(zero) && zero->numel() == scale->numel());
  return fits ? scale->numel() : 0;
}

class IntegerKeeper {
 public:
  explicit IntegerKeeper(Graph& graph) : graph_(graph), uses_(graph) {}

  void visit(Node& node) const {
    const bool is_product = node.type == "FusedProduct";
    if ((!is_product && node.type != "FusedConvolution") || node.input(kResidual) != kAbsent)
      return;
    const Node* input = producer(node.input(0), "OnnxDequantizeLinear");
    const Node* weight = producer(node.input(1), "OnnxDequantizeLinear");
    if (input == nullptr || weight == nullptr || !quantises_whole_tensor(graph_, *input)) return;

    const int rank = rank_of_constant_bytes(weight->input(0));
    const bool transposes = is_product && node.attribute("transpose_x2").as_integer() != 0;
    if (is_product ? rank != 2 || !is_plain_product(node) : rank < 3) return;
    const int64_t scales = scale_count(graph_, *weight);
    const int64_t axis = weight->attribute("axis").as_integer();
    const int64_t output_axis = is_product && !transposes ? 1 : 0;
    if (scales == 0 || (scales > 1 && axis != output_axis && axis != output_axis - rank)) return;

    node.inputs = {input->input(0), weight->input(0), node.input(kBias), input->input(1),
                   input->input(2), weight->input(1), weight->input(2)};
    node.type = is_product ? "QuantizedProduct" : "QuantizedConvolution";
    if (!is_product) return;
    node.attributes = {};
    node.attributes.set_integer("transpose_x2", transposes ? 1 : 0);
  }

 private:
  const Node* producer(ValueId value, std::string_view type) const {
    if (value == kAbsent || uses_.producer[value] < 0) return nullptr;
    const Node& node = graph_.nodes[uses_.producer[value]];
    return node.type == type ? &node : nullptr;
  }

  /// Or -1. A model that was trained with quantisation holds floats, and quantises those.
  int rank_of_constant_bytes(ValueId value) const {
    if (is_bytes(graph_.constant(value))) return graph_.constant(value)->shape.size();
    const Node* quantiser = producer(value, "OnnxQuantizeLinear");
    const Array* real = quantiser ? graph_.constant(quantiser->input(0)) : nullptr;
    return real != nullptr && scale_count(graph_, *quantiser) > 0 ? real->shape.size() : -1;
  }

  static bool is_plain_product(const Node& node) {
    return node.attribute("transpose_x1").as_integer() == 0 &&
           node.attribute("alpha").as_real() == 1 && node.attribute("beta").as_real() == 1;
  }

  Graph& graph_;
  const Uses uses_;
};

}  // namespace

bool quantises_whole_tensor(const Graph& graph, const Node& node) {
  return scale_count(graph, node) == 1;
}

void keep_integers(Graph& graph) {
  const IntegerKeeper keeper(graph);
  for (Node& node : graph.nodes) keeper.visit(node);
  for_each_subgraph(graph, &keep_integers);
}

}  // namespace uncanny::graph
