#include <map>
#include <unordered_set>
#include <utility>

#include "base/error.h"
#include "base/integer_math.h"
#include "graph/io/wire.h"
#include "graph/om/definition.h"
#include "graph/om/messages.h"
#include "graph/om/node_notes.h"
#include "graph/om/package_hint.h"

namespace uncanny::graph::om {
namespace {

using wire::Writer;

Writer descriptor(std::string_view name, const std::optional<Type>& type) {
  Writer out;
  if (!name.empty()) out.bytes(TensorDesc::Name, name);
  if (!type) return out;
  Writer shape;
  for (const int64_t length : type->shape) shape.integer(ShapeDef::Length, length);
  out.integer(TensorDesc::Type, descriptor_code(type->dtype)).message(TensorDesc::Shape, shape);
  return out;
}

Writer map_entry(std::string_view name, const Writer& value) {
  return Writer().bytes(MapEntry::Key, name).message(MapEntry::Value, value);
}

void describe_port(const Port& port, Attributes& out) {
  out.set_text("name", port.name);
  out.set_integer("dtype", static_cast<int64_t>(port.dtype));
  out.set_text("layout", port.layout);
  if (!port.picture.empty()) out.set_integers("picture", port.picture.to_ints());
  if (!port.shape) return;
  out.set_integers("shape", port.shape->to_ints());
  out.set_integers("least", port.least.to_ints());
  out.set_integers("most", port.most.to_ints());
}

Attributes settings_of(const Model& model) {
  Attributes settings;
  settings.set_text("soc_version", model.chip);
  settings.set_integer("precision_scope",
                       code_of<Precision::Scope>(model.precision.scope, kScopeCodes));
  settings.set_integer("precision_dtype", static_cast<int64_t>(model.precision.narrow));
  settings.set_integer("gear_kind", code_of<Gears::Kind>(model.gears.kind, kGearCodes));
  for (size_t i = 0; i < model.gears.choices.size(); ++i) {
    settings.set_integers(format("gear_{}", i), model.gears.choices[i]);
  }
  return settings;
}

class DefinitionWriter {
 public:
  Definition write(const Model& model) && {
    Writer out;
    out.bytes(ModelDef::Name, model.name).message(ModelDef::Graph, graph_def(model.graph, &model));
    put_attributes(out, ModelDef::Attribute, settings_of(model));
    result_.message = out.data();
    return std::move(result_);
  }

 private:
  /// The ops of one graph so far, and how to refer to each value.
  struct Ops {
    const Graph& graph;
    Writer out;
    std::vector<std::string> references;
    std::unordered_set<std::string> names;

    Writer start(std::string name, std::string_view type, const ValueIds& outputs) {
      while (name.empty() || !names.insert(name).second) name += format("_{}", names.size());
      Writer op;
      op.bytes(OpDef::Name, name).bytes(OpDef::Type, type);
      for (size_t i = 0; i < outputs.size(); ++i) {
        Writer desc;
        if (outputs[i] != kAbsent) {
          references[outputs[i]] = format("{}:{}", name, i);
          desc = descriptor(graph.values[outputs[i]].name, graph.values[outputs[i]].type);
        }
        op.message(OpDef::OutputDesc, desc);
      }
      return op;
    }
  };

  int64_t place(const Array& array) {
    static constexpr char kZeros[kWeightAlignment] = {};
    const auto [entry, is_new] =
        offsets_.try_emplace({array.data.get(), array.bytes()}, result_.weight_bytes);
    if (is_new) {
      const int64_t padded = round_up(array.bytes(), kWeightAlignment);
      result_.weights.emplace_back(reinterpret_cast<const char*>(array.data.get()), array.bytes());
      result_.weights.emplace_back(kZeros, padded - array.bytes());
      result_.weight_bytes += padded;
    }
    return entry->second;
  }

  Writer tensor_value(const Array& array) {
    Writer desc = descriptor("", array.type());
    desc.integer(TensorDesc::WeightSize, array.bytes());
    desc.integer(TensorDesc::DataOffset, place(array));
    return Writer().message(AttrDef::Tensor, Writer().message(TensorDef::Desc, desc));
  }

  Writer attribute_value(const Attribute& attribute) {
    using enum Attribute::Kind;
    if (attribute.kind == Tensor) return tensor_value(*attribute.tensor);
    if (attribute.kind == Subgraph) {
      return Writer().message(AttrDef::Graph, graph_def(*attribute.subgraph, nullptr));
    }
    // A list numbers its fields as a single value does.
    Writer values;
    const auto is = [&](auto one, auto many) {
      return attribute.kind == one || attribute.kind == many;
    };
    ListKind kind = ListKind::Texts;
    if (is(Integer, Integers)) {
      kind = ListKind::Integers;
      for (const int64_t value : attribute.integers) values.integer(AttrDef::Integer, value);
    } else if (is(Real, Reals)) {
      kind = ListKind::Reals;
      for (const float value : attribute.reals) values.real(AttrDef::Real, value);
    } else {
      for (const std::string& value : attribute.texts) values.bytes(AttrDef::Text, value);
    }
    if (is(Integer, Real) || attribute.kind == Text) return values;
    values.integer(AttrDef::ListKind, static_cast<int64_t>(kind));
    return Writer().message(AttrDef::List, values);
  }

  void put_attributes(Writer& out, uint64_t field, const Attributes& attributes) {
    for (const Attribute& attribute : attributes.all()) {
      out.message(field, map_entry(attribute.name, attribute_value(attribute)));
    }
  }

  void put_constant(Ops& ops, ValueId id) {
    const Value& value = ops.graph.values[id];
    Writer op = ops.start(value.name, "Const", {id});
    op.message(OpDef::Attribute, map_entry("value", tensor_value(value.constant)));
    ops.out.message(GraphDef::Op, op);
  }

  /// A constant is written before the first op that takes it.
  void put_inputs(Ops& ops, Writer& op, const ValueIds& inputs) {
    for (const ValueId id : inputs) {
      if (id == kAbsent) {
        op.bytes(OpDef::Input, "").bytes(OpDef::InputDesc, "");
        continue;
      }
      if (ops.references[id].empty()) put_constant(ops, id);
      op.bytes(OpDef::Input, ops.references[id]);
      op.message(OpDef::InputDesc, descriptor("", ops.graph.values[id].type));
    }
  }

  /// The main graph, which comes with its model, also describes the ports.
  Writer graph_def(const Graph& graph, const Model* model) {
    Ops ops{graph, Writer().bytes(GraphDef::Name, graph.name),
            std::vector<std::string>(graph.values.size())};
    for (size_t i = 0; i < graph.inputs.size(); ++i) {
      Writer op = ops.start(graph.values[graph.inputs[i]].name, "Data", {graph.inputs[i]});
      Attributes attributes;
      attributes.set_integer("index", static_cast<int64_t>(i));
      if (model != nullptr) describe_port(model->inputs[i], attributes);
      put_attributes(op, OpDef::Attribute, attributes);
      ops.out.message(GraphDef::Op, op);
    }
    for (const Node& node : graph.nodes) {
      Writer op = ops.start(node.name, node.type, node.outputs);
      put_inputs(ops, op, node.inputs);
      Attributes attributes = with_package_hint(node);
      put_notes(node, attributes);
      put_attributes(op, OpDef::Attribute, attributes);
      ops.out.message(GraphDef::Op, op);
    }
    for (size_t i = 0; i < graph.outputs.size(); ++i) {
      Writer op = ops.start("Node_Output", "NetOutput", {});
      put_inputs(ops, op, {graph.outputs[i]});
      Attributes attributes;
      if (model != nullptr) describe_port(model->outputs[i], attributes);
      put_attributes(op, OpDef::Attribute, attributes);
      ops.out.message(GraphDef::Op, op);
    }
    return std::move(ops.out);
  }

  Definition result_;
  std::map<std::pair<const void*, int64_t>, int64_t> offsets_;
};

}  // namespace

Definition write_definition(const Model& model) { return DefinitionWriter().write(model); }

}  // namespace uncanny::graph::om
