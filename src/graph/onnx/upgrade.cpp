#include "graph/onnx/upgrade.h"

#include "base/error.h"
#include "graph/onnx/messages.h"

namespace uncanny::graph::onnx {
namespace {

/// An attribute that a later opset made an input.
struct Moved {
  std::string_view type;  ///< Or the start of several types' names.
  std::string_view attribute;
  size_t input;
};

constexpr Moved kMoved[] = {
    {"Clip", "min", 1},        {"Clip", "max", 2},    {"Pad", "pads", 1},
    {"Pad", "value", 2},       {"Reduce", "axes", 1}, {"Slice", "starts", 1},
    {"Slice", "ends", 2},      {"Slice", "axes", 3},  {"Split", "split", 1},
    {"Squeeze", "axes", 1},    {"TopK", "k", 1},      {"Unsqueeze", "axes", 1},
    {"Upsample", "scales", 1},
};

Array array_of(const Attribute& attribute) {
  switch (attribute.kind) {
    case Attribute::Kind::Integer:
      return Array::of(attribute.integers[0], DType::Int64);
    case Attribute::Kind::Real:
      return Array::of(attribute.reals[0], DType::Float32);
    case Attribute::Kind::Integers:
      return Array::of(attribute.integers);
    case Attribute::Kind::Reals:
      return Array::of(attribute.reals);
    case Attribute::Kind::Tensor:
      return *attribute.tensor;
    default:
      refuse("the attribute {} must hold numbers", attribute.name);
  }
}

void move_attributes(Node& node, Graph& graph) {
  for (const Moved& moved : kMoved) {
    if (!node.type.starts_with(moved.type)) continue;
    const Attribute* attribute = node.attributes.find(moved.attribute);
    if (attribute == nullptr) continue;
    node.set_input(moved.input, graph.add_constant(format("{}/{}", node.name, moved.attribute),
                                                   array_of(*attribute)));
    node.attributes.erase(moved.attribute);
  }
}

void renumber_types(Attributes& attributes) {
  for (const std::string_view name : {"to", "dtype", "output_dtype", "output_datatype"}) {
    const int64_t code = attributes.integer(name, 0);
    attributes.erase(name);
    if (code != 0) attributes.set_integer("dst_type", static_cast<int64_t>(dtype_from_onnx(code)));
  }
}

void upgrade_resize(Node& node) {
  node.type = "Resize";
  node.inputs = {node.input(0), kAbsent, node.input(1)};
  if (node.attributes.text("mode") == "bilinear") node.attributes.set_text("mode", "linear");
  node.attributes.set_text("coordinate_transformation_mode", "asymmetric");
  node.attributes.set_text("nearest_mode", "ceil_if_shrinking");
}

}  // namespace

void upgrade(Node& node, int64_t opset, Graph& graph) {
  require(opset >= kOldestOpset && opset <= kNewestOpset,
          "the model must import an ONNX opset from {} to {}, but imports {}", kOldestOpset,
          kNewestOpset, opset == 0 ? "none" : format("{}", opset));
  Attributes& attributes = node.attributes;
  const auto is_before = [&](std::string_view type, int64_t version) {
    return node.type == type && opset < version;
  };
  move_attributes(node, graph);
  renumber_types(attributes);

  if (node.type == "Upsample" || is_before("Resize", 11)) upgrade_resize(node);
  if (node.type == "Scatter") node.type = "ScatterElements";
  if (is_before("Softmax", 13) || is_before("LogSoftmax", 13) || is_before("Hardmax", 13)) {
    attributes.set_integer("axis", attributes.integer("axis", 1));
    attributes.set_integer("to_last_axis", 1);
  }
  if (is_before("GridSample", 20) && attributes.text("mode").starts_with("bi")) {
    attributes.set_text("mode", attributes.text("mode").substr(2));
  }
  if (is_before("RoiAlign", 16)) {
    attributes.set_text("coordinate_transformation_mode", "output_half_pixel");
  }
  if (is_before("HammingWindow", 29)) {
    attributes.set_real("alpha", 25.0F / 46);
    attributes.set_real("beta", 21.0F / 46);
  }
  require(!is_before("Scan", 9), "Scan is supported from opset 9 on");
}

Array constant_of(const Node& node) {
  require(node.attributes.all().size() == 1, "a Constant must have exactly one attribute");
  return array_of(node.attributes.all()[0]);
}

}  // namespace uncanny::graph::onnx
