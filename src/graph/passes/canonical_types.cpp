// GE has several types for the same work. The other passes know one of each.

#include <algorithm>
#include <ranges>
#include <utility>

#include "base/error.h"
#include "graph/passes/passes.h"
#include "ops/schema/conventions.h"

namespace uncanny::graph {
namespace {

class Canonicaliser {
 public:
  explicit Canonicaliser(Graph& graph) : graph_(graph) {}

  void run() {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      if (!node.declaration().original.empty()) node.type = node.declaration().original;
      if (node.type == "Conv2D" || node.type == "Conv3D") convolution(node);
      if (node.type.starts_with("MatMul") || node.type.starts_with("BatchMatMul")) product(node);
      // Inference has checked the ranks by now.
      if (node.type == "FusedProduct") node.attributes.erase("no_batches");
      if (node.type == "Concat" || node.type == "ConcatV2") concatenation(node);
      if (node.type == "OnnxSoftmax") softmax(node);
      if (node.type == "LayerNormV4") layer_norm(node);
      if (node.type == "BatchNormV3") batch_norm(node);
      if (node.type == "Gelu") become(node, "GeluV2", {Attribute::of_text("approximate", "tanh")});
      if (node.type == "Muls") with_number(node, "Mul");
      if (node.type == "Adds") with_number(node, "Add");
      if (node.type == "Axpy" || node.type == "AxpyV2") scaled_sum(node);
      if (node.type == "Mul" && is_one_for(node.input(1), node.input(0))) {
        // Every addmm comes with one, which would hide its bias from the passes.
        node.inputs.resize(1);
        become(node, "Identity");
      }
      graph_.nodes.push_back(std::move(node));
    }
  }

 private:
  static void become(Node& node, std::string type, std::initializer_list<Attribute> settings = {}) {
    node.type = std::move(type);
    node.attributes = {};
    for (const Attribute& setting : settings) node.attributes.set(setting);
  }

  static bool takes_at_most(const Node& node, size_t count) {
    return std::ranges::all_of(node.inputs | std::views::drop(count),
                               [](ValueId input) { return input == kAbsent; });
  }

  /// Null if it is not known.
  const Type* type_of(ValueId value) const {
    return value != kAbsent && graph_.values[value].type ? &*graph_.values[value].type : nullptr;
  }

  bool is_floating_tensor(ValueId value) const {
    const Type* type = type_of(value);
    return type != nullptr && is_floating(type->dtype) && !type->shape.empty();
  }

  bool is_one_for(ValueId factor, ValueId other) const {
    const Array* constant = graph_.constant(factor);
    return constant && constant->shape.empty() && constant->item().is(1) &&
           !is_complex(constant->dtype) && is_floating_tensor(other);
  }

  /// As a tensor of rank zero, it changes neither the shape nor the type of a floating tensor.
  ValueId number(const Node& node, std::string_view attribute) {
    return graph_.add_constant(format("{}/{}", node.name, attribute),
                               Array::of(node.attribute(attribute).as_real(), DType::Float32));
  }

  void convolution(Node& node) const {
    // The sums of int8 operands are int32, which the fused type does not give.
    const Type* type = type_of(node.input(0));
    if (type != nullptr && type->dtype == DType::Int8) return;
    const Ints& pairs = node.attribute("pads").as_integers();
    const Ints& strides = node.attribute("strides").as_integers();
    const bool is_usual = node.attribute("data_format").as_text().starts_with("NC") &&
                          pairs.size() == 2 * (strides.size() - 2) && takes_at_most(node, 3);
    constexpr std::string_view kKnown[] = {"strides", "pads",        "dilations",
                                           "groups",  "data_format", "offset_x"};
    const auto is_known = [&](const Attribute& each) {
      return std::ranges::count(kKnown, each.name) > 0;
    };
    if (!is_usual || !std::ranges::all_of(node.attributes.all(), is_known)) return;
    const auto spatial = [&](std::string_view name) {
      return Attribute::of_integers(name,
                                    Dims(node.attribute(name).as_integers()).slice(2).to_ints());
    };
    const auto [before, after] = ops::split_pairs(pairs);
    node.inputs.resize(3, kAbsent);
    become(node, "FusedConvolution",
           {spatial("strides"), spatial("dilations"),
            Attribute::of_integers("pads", join(before, after).to_ints()),
            Attribute::of_integer("group", node.attribute("groups").as_integer())});
  }

  void product(Node& node) const {
    const bool is_batched = node.type == "BatchMatMul" || node.type == "BatchMatMulV2";
    if (!is_batched && node.type != "MatMul" && node.type != "MatMulV2") return;
    const Type* type = type_of(node.input(0));
    if (!takes_at_most(node, 3) || type == nullptr || !is_floating(type->dtype)) return;
    const bool first = node.attribute(is_batched ? "adj_x1" : "transpose_x1").as_integer() != 0;
    const bool second = node.attribute(is_batched ? "adj_x2" : "transpose_x2").as_integer() != 0;
    node.inputs.resize(3, kAbsent);
    become(node, "FusedProduct");
    if (first) node.attributes.set_integer("transpose_x1", 1);
    if (second) node.attributes.set_integer("transpose_x2", 1);
  }

  void concatenation(Node& node) const {
    if (node.inputs.size() < 2) return;
    const auto position = node.type == "Concat" ? node.inputs.begin() : node.inputs.end() - 1;
    const Array* axis = graph_.constant(*position);
    if (axis == nullptr || axis->numel() != 1 || !is_integer(axis->dtype)) return;
    node.inputs.erase(position);
    become(node, "ConcatD", {Attribute::of_integer("concat_dim", axis->item().integer())});
  }

  void layer_norm(Node& node) const {
    const Array* normalised_shape = graph_.constant(node.input(1));
    if (normalised_shape == nullptr || normalised_shape->numel() == 0) return;
    node.inputs = {node.input(0), node.input(2), node.input(3)};
    become(node, "FusedLayerNorm",
           {Attribute::of_integer("axis", -normalised_shape->numel()), node.attribute("epsilon")});
  }

  void softmax(Node& node) const {
    const Type* type = type_of(node.input(0));
    if (type == nullptr || node.attribute("axis").as_integer() != type->shape.size() - 1) return;
    become(node, "SoftmaxV2");
  }

  static void batch_norm(Node& node) {
    const auto is_taken = [](ValueId output) { return output != kAbsent; };
    if (node.attribute("is_training").as_integer() != 0 || node.attributes.has(kUpdatesHint) ||
        std::ranges::any_of(node.outputs | std::views::drop(1), is_taken)) {
      return;
    }
    node.outputs.resize(1, kAbsent);
    become(node, "BNInfer", {node.attribute("epsilon")});
  }

  void with_number(Node& node, std::string type) {
    if (!is_floating_tensor(node.input(0))) return;
    node.inputs = {node.input(0), number(node, "value")};
    become(node, std::move(type));
  }

  /// x1 + x2 * alpha is most often a plain sum, which an epilogue can take.
  void scaled_sum(Node& node) {
    if (!is_floating_tensor(node.input(1))) return;
    const ValueId alpha = node.type == "Axpy" ? number(node, "alpha") : node.input(2);
    if (!is_one_for(alpha, node.input(1))) return;
    node.inputs.resize(2);
    become(node, "Add");
  }

  Graph& graph_;
};

}  // namespace

void use_canonical_types(Graph& graph) {
  Canonicaliser(graph).run();
  for_each_subgraph(graph, &use_canonical_types);
}

}  // namespace uncanny::graph
