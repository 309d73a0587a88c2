#include <unordered_map>
#include <utility>

#include "base/error.h"
#include "graph/io/wire.h"
#include "graph/ir/errors.h"
#include "graph/om/definition.h"
#include "graph/om/format_1.h"
#include "graph/om/messages.h"
#include "graph/om/node_notes.h"
#include "graph/om/package_hint.h"

namespace uncanny::graph::om {
namespace {

using wire::Field;
using wire::Fields;
using wire::find_bytes;

struct Descriptor {
  explicit Descriptor(std::string_view bytes) {
    for (const Field& field : Fields(bytes)) {
      if (field.number == TensorDesc::Name) name = field.bytes();
      if (field.number == TensorDesc::DataOffset) offset = field.integer();
      if (field.number == TensorDesc::Type) type = Type{dtype_from_descriptor(field.integer())};
    }
    if (type) type->shape = read_shape(bytes);
  }

  std::string_view name;
  std::optional<Type> type;
  int64_t offset = 0;
};

Port port_from(const Attributes& attributes) {
  Port port{std::string(attributes.text("name")),
            dtype_from_code(attributes.integer("dtype"), "a port's type")};
  port.layout = attributes.text("layout");
  port.picture = attributes.integers("picture");
  if (!attributes.has("shape")) return port;
  port.shape = attributes.integers("shape");
  port.least = attributes.integers("least");
  port.most = attributes.integers("most");
  require(port.least.size() == port.shape->size() && port.most.size() == port.shape->size(),
          "the bounds of {:?} do not match its shape", port.name);
  for (int axis = 0; axis < port.shape->size(); ++axis) {
    const int64_t length = (*port.shape)[axis];
    require(length == kDynamic ||
                (length >= 0 && port.least[axis] == length && port.most[axis] == length),
            "the bounds of {:?} do not match its shape", port.name);
  }
  port.most_bytes();  // Refuses absurd sizes.
  return port;
}

void apply_settings(const Attributes& settings, Model& model) {
  model.chip = settings.text("soc_version");
  model.precision = {from_code<Precision::Scope>("precision_scope",
                                                 settings.integer("precision_scope"), kScopeCodes),
                     dtype_from_code(settings.integer("precision_dtype"), "precision_dtype")};
  require(is_half(model.precision.narrow), "precision_dtype cannot be {}", model.precision.narrow);
  Gears& gears = model.gears;
  gears.kind = from_code<Gears::Kind>("gear_kind", settings.integer("gear_kind"), kGearCodes);
  const size_t width = gears.kind == Gears::Kind::Batch ? 1 : 2;
  while (settings.has(format("gear_{}", gears.choices.size()))) {
    const Ints& gear = settings.integers(format("gear_{}", gears.choices.size()));
    require(gears.kind == Gears::Kind::Dimensions || gear.size() == width, "a gear is malformed");
    gears.choices.push_back(gear);
  }
  require(gears.choices.size() <= Gears::kMost &&
              gears.choices.empty() == (gears.kind == Gears::Kind::None),
          "the model cannot have {} gears", gears.choices.size());
}

class DefinitionReader {
 public:
  DefinitionReader(Array weights, uint32_t format_version)
      : weights_(std::move(weights)), format_version_(format_version) {}

  Model read(std::string_view message) {
    Model model{std::string(find_bytes(message, ModelDef::Name))};
    apply_settings(attributes_of(message, ModelDef::Attribute, 0), model);
    model.graph = read_graph(find_bytes(message, ModelDef::Graph), &model, 0);
    for (const Port& port : model.inputs) {
      require(port.shape.has_value(), "the input {:?} has no shape", port.name);
    }
    return model;
  }

 private:
  using References = std::unordered_map<std::string, ValueId>;

  Array read_tensor(std::string_view bytes) const {
    const Descriptor desc(find_bytes(bytes, TensorDef::Desc));
    require(desc.type && desc.offset >= 0 && desc.offset % kWeightAlignment == 0 &&
                desc.offset <= weights_.bytes() - desc.type->bytes(),
            "a constant lies outside the weights");
    return {*desc.type, {weights_.data, weights_.data.get() + desc.offset}};
  }

  Attributes attributes_of(std::string_view message, uint64_t number, int depth) {
    const auto tensor = [&](std::string_view bytes) { return read_tensor(bytes); };
    const auto graph = [&](std::string_view bytes) {
      return read_graph(bytes, nullptr, depth + 1);
    };
    return read_attributes(message, number, {tensor, graph});
  }

  /// Inputs may refer to earlier ops only, which rules out cycles.
  Node read_op(std::string_view bytes, Graph& graph, References& references, int depth) {
    require(++op_count_ <= 4 * kMostNodes, "a model may have at most {} ops", 4 * kMostNodes);
    Node node{std::string(find_bytes(bytes, OpDef::Name)),
              std::string(find_bytes(bytes, OpDef::Type))};
    node.attributes = attributes_of(bytes, OpDef::Attribute, depth);
    for (const Field& field : Fields(bytes)) {
      if (field.number != OpDef::Input) continue;
      const auto found = references.find(std::string(field.bytes()));
      require(field.bytes().empty() || found != references.end(),
              "the op {:?} takes {:?}, which no earlier op gives", node.name, field.bytes());
      node.inputs.push_back(field.bytes().empty() ? kAbsent : found->second);
    }
    for (const Field& field : Fields(bytes)) {
      if (field.number != OpDef::OutputDesc) continue;
      const Descriptor desc(field.bytes());
      const ValueId value = desc.name.empty() ? kAbsent : graph.add_value(std::string(desc.name));
      if (value != kAbsent) {
        graph.values[value].type = desc.type;
        references[format("{}:{}", node.name, node.outputs.size())] = value;
      }
      node.outputs.push_back(value);
    }
    return node;
  }

  /// What a later release has added to a type is refused by name, here and not when it first runs.
  void check_against_table(Node& node, Graph& graph) const {
    try {
      if (format_version_ <= 1) upgrade_from_format_1(node, graph);
      take_notes(node);
      require_package(node);
      const ops::OpType* type = ops::OpType::find(node.type);
      require(type != nullptr, "this release of Uncanny lacks the operator {:?}", node.type);
      type->check(node.attributes);
    } catch (const Error& error) {
      rethrow_in(error, format("the op {:?}", node.name));
    }
  }

  Graph read_graph(std::string_view bytes, Model* model, int depth) {
    require(depth <= kMostNesting, "subgraphs may nest at most {} deep", kMostNesting);
    Graph graph{std::string(find_bytes(bytes, GraphDef::Name))};
    References references;
    for (const Field& field : Fields(bytes)) {
      if (field.number != GraphDef::Op) continue;
      Node node = read_op(field.bytes(), graph, references, depth);
      const auto only = [&](const ValueIds& values, const ValueIds& none) {
        require(values.size() == 1 && values[0] != kAbsent && none.empty(),
                "the op {:?} is malformed", node.name);
        return values[0];
      };
      if (node.type == "Const") {
        graph.set_constant(only(node.outputs, node.inputs), node.attributes.tensor("value"));
      } else if (node.type == "Data") {
        graph.inputs.push_back(only(node.outputs, node.inputs));
        if (model != nullptr) model->inputs.push_back(port_from(node.attributes));
      } else if (node.type == "NetOutput") {
        graph.outputs.push_back(only(node.inputs, node.outputs));
        if (model != nullptr) model->outputs.push_back(port_from(node.attributes));
      } else {
        check_against_table(node, graph);
        graph.nodes.push_back(std::move(node));
      }
    }
    return graph;
  }

  Array weights_;
  uint32_t format_version_;
  int64_t op_count_ = 0;
};

}  // namespace

Model read_definition(std::string_view message, const Array& weights, uint32_t format_version) {
  return DefinitionReader(weights, format_version).read(message);
}

}  // namespace uncanny::graph::om
