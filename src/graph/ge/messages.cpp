#include "graph/ge/messages.h"

#include "base/error.h"
#include "base/text.h"
#include "graph/io/wire.h"
#include "graph/om/messages.h"

namespace uncanny::graph::ge {
namespace {

using om::GraphDef, om::ModelDef, om::OpDef, om::TensorDef, om::TensorDesc;
using wire::Field;
using wire::Fields;
using wire::find_bytes;

constexpr int64_t kControlEdge = -1;

Type read_type(std::string_view descriptor) {
  int64_t code = 0;
  for (const Field& field : Fields(descriptor)) {
    if (field.number == TensorDesc::Type) code = field.integer();
  }
  return {om::dtype_from_descriptor(code), om::read_shape(descriptor)};
}

Array read_tensor(std::string_view bytes) {
  const Type type = read_type(find_bytes(bytes, TensorDef::Desc));
  const std::string_view data = find_bytes(bytes, TensorDef::Data);
  // torchair writes a tensor's whole storage, which may be longer.
  require(std::ssize(data) >= type.bytes(), "a constant of {} has only {} bytes", type,
          data.size());
  return Array::borrow(type, data.data()).clone();
}

Attributes read_attributes(std::string_view message, uint64_t number) {
  return om::read_attributes(message, number, {&read_tensor});
}

void add_input(std::string_view text, Op& op) {
  if (text.empty()) return op.inputs.push_back({});
  const size_t colon = text.rfind(':');
  const std::optional<int64_t> output =
      colon == std::string_view::npos ? std::nullopt : parse_integer(text.substr(colon + 1));
  require(output && *output >= kControlEdge, "its input {:?} must be of the form op:index", text);
  if (*output == kControlEdge) {
    op.after.emplace_back(text.substr(0, colon));
  } else {
    op.inputs.push_back({std::string(text.substr(0, colon)), *output});
  }
}

Op read_op(std::string_view bytes) {
  Op op{std::string(find_bytes(bytes, OpDef::Name)), std::string(find_bytes(bytes, OpDef::Type))};
  try {
    op.attributes = read_attributes(bytes, OpDef::Attribute);
    for (const Field& field : Fields(bytes)) {
      if (field.number == OpDef::Input) add_input(field.bytes(), op);
    }
    size_t described = 0;
    for (const Field& field : Fields(bytes)) {
      if (field.number == OpDef::OutputDesc && op.output_count++ == 0) {
        op.first_descriptor = field.bytes();
      }
      if (field.number == OpDef::InputDesc && described < op.inputs.size()) {
        op.inputs[described++].parameter = find_bytes(field.bytes(), TensorDesc::Name);
      }
    }
  } catch (const Error& error) {
    refuse("the op {:?} of type {}: {}", op.name, op.type, error.what());
  }
  return op;
}

}  // namespace

Source read_source(std::string_view bytes) {
  const std::string_view graph = find_bytes(bytes, ModelDef::Graph);
  require(!graph.empty(), "the model holds no graph");
  Source source{std::string(find_bytes(graph, GraphDef::Name))};
  source.attributes = read_attributes(graph, GraphDef::Attribute);
  for (const Field& field : Fields(graph)) {
    if (field.number != GraphDef::Op) continue;
    require(std::ssize(source.ops) < kMostNodes, "a graph may have at most {} ops", kMostNodes);
    source.ops.push_back(read_op(field.bytes()));
  }
  return source;
}

Attributes read_notes(std::string_view descriptor) {
  return read_attributes(descriptor, TensorDesc::Attribute);
}

Declared read_declared(std::string_view descriptor) {
  const Type type = read_type(descriptor);
  Declared declared{type.dtype, type.shape, find_bytes(descriptor, TensorDesc::Device) == "CPU"};
  // A tensor in one of the card's own formats has its shape in an attribute.
  const Attributes attributes = read_notes(descriptor);
  if (attributes.has("origin_shape")) declared.shape = attributes.integers("origin_shape");
  if (declared.shape == Dims{kUnknownRank}) declared.shape.reset();
  return declared;
}

}  // namespace uncanny::graph::ge
