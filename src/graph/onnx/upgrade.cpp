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
    {"Clip", "min", 1},        {"Clip", "max", 2},      {"Pad", "pads", 1},
    {"Pad", "value", 2},       {"Reduce", "axes", 1},   {"Slice", "starts", 1},
    {"Slice", "ends", 2},      {"Slice", "axes", 3},    {"Split", "split", 1},
    {"Squeeze", "axes", 1},    {"TopK", "k", 1},        {"Unsqueeze", "axes", 1},
    {"Upsample", "scales", 1}, {"Dropout", "ratio", 1}, {"DFT", "axis", 2},
};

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
  for (const std::string_view name : kElementTypeAttributes) {
    const int64_t code = attributes.integer(name, 0);
    attributes.erase(name);
    if (code != 0) attributes.set_integer(name, static_cast<int64_t>(dtype_from_onnx(code)));
  }
}

void upgrade_resize(Node& node) {
  node.inputs.insert(node.inputs.begin() + (node.inputs.empty() ? 0 : 1), kAbsent);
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
  if (is_before("DFT", 20)) attributes.set_integer("axis", attributes.integer("axis", 1));
  if (attributes.text("auto_pad").empty()) attributes.erase("auto_pad");
  move_attributes(node, graph);
  renumber_types(attributes);

  if (node.type == "Upsample" || is_before("Resize", 11)) upgrade_resize(node);
  for (const Retired& retired : kRetiredOperators) {
    if (node.type == retired.name) node.type = retired.successor;
  }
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

Array constant_of(const Node& node) {
  require(node.attributes.all().size() == 1, "a Constant must have exactly one attribute");
  return array_of(node.attributes.all()[0]);
}

}  // namespace uncanny::graph::onnx
