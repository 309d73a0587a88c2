#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "graph/io/files.h"
#include "graph/io/wire.h"
#include "graph/ir/errors.h"
#include "graph/onnx/mapping.h"
#include "graph/onnx/messages.h"
#include "graph/onnx/onnx.h"
#include "graph/onnx/plugins.h"
#include "graph/onnx/upgrade.h"
#include "ops/packages/installed.h"

namespace uncanny::graph::onnx {
namespace {

/// A graph that is being filled, and the values of the enclosing one that it takes.
struct Target {
  Graph& graph;
  ValueIds captured;
  std::unordered_set<std::string> node_names;
};

struct Scope;

/// An attribute as a function's caller gave it, with the scope in which to read it.
struct Argument {
  std::string_view attribute;
  Scope* scope;
};

/// The names of a graph or of one call of a function.
struct Scope {
  Target& target;
  Scope* outer = nullptr;  ///< Of a subgraph. A function sees no outer names.
  int64_t opset = 0;
  std::string prefix;
  std::unordered_map<std::string_view, Argument> arguments;
  std::unordered_map<std::string_view, ValueId> names;
  std::string call;  ///< The outermost node that calls a function, for all that lies within it.

  ValueId define(std::string_view name) {
    if (name.empty()) return kAbsent;
    require(!names.contains(name), "the tensor {:?} is defined twice", name);
    return names[name] = target.graph.add_value(prefix + std::string(name));
  }

  ValueId resolve(std::string_view name) {
    if (name.empty()) return kAbsent;
    if (const auto found = names.find(name); found != names.end()) return found->second;
    require(outer != nullptr, "the tensor {:?} is used but never defined", name);
    const ValueId outside = outer->resolve(name);
    if (outside == kAbsent) return kAbsent;
    const ValueId inside = define(name);
    if (const Array* constant = outer->target.graph.constant(outside)) {
      target.graph.set_constant(inside, *constant);
    } else {
      target.graph.inputs.push_back(inside);
      target.captured.push_back(outside);
    }
    return inside;
  }

  std::string unique_name(std::string_view wanted, std::string_view type) {
    std::string name = prefix + std::string(wanted.empty() ? type : wanted);
    if (wanted.empty()) name += format("_{}", target.node_names.size());
    while (!target.node_names.insert(name).second) name += format("_{}", target.node_names.size());
    return name;
  }
};

Port port_of(const ValueMessage& message) {
  require(message.dtype.has_value(), "the tensor {:?} has no element type", message.name);
  Port port{std::string(message.name), *message.dtype};
  if (message.shape) port.set_shape(*message.shape);
  return port;
}

std::string function_key(std::string_view domain, std::string_view name,
                         std::string_view overload) {
  return format("{}::{}:{}", domain, name, overload);
}

class Importer {
 public:
  Importer(const ModelMessage& message, std::string model_path)
      : model_path_(std::move(model_path)) {
    for (const std::string_view bytes : message.functions) {
      FunctionMessage function(bytes);
      std::string key = function_key(function.domain, function.name, function.overload);
      functions_.emplace(std::move(key), std::move(function));
    }
  }

  void import_graph(const GraphMessage& message, Scope& scope, int depth) {
    Graph& graph = scope.target.graph;
    graph.name = message.name;
    for (const std::string_view tensor : message.initializers) {
      const ValueId value = scope.define(wire::find_bytes(tensor, TensorField::Name));
      if (value != kAbsent) graph.set_constant(value, read_shared(tensor));
    }
    for (const std::string_view input : message.inputs) {
      const std::string_view name = ValueMessage(input).name;
      require(!name.empty(), "an input has no name");
      // Old exporters list the weights among the inputs too.
      if (scope.names.contains(name) && graph.constant(scope.resolve(name))) continue;
      graph.inputs.push_back(scope.define(name));
    }
    import_nodes(message.nodes, scope, depth);
    for (const std::string_view output : message.outputs) {
      const ValueMessage declared(output);
      const ValueId value = scope.resolve(declared.name);
      require(value != kAbsent, "an output has no name");
      graph.outputs.push_back(value);
      if (declared.dtype && declared.shape && !graph.constant(value)) {
        graph.values[value].type = Type{*declared.dtype, *declared.shape};
      }
    }
    sort_nodes(graph);
  }

  void report_unsupported() const {
    if (unsupported_.empty()) return;
    constexpr size_t kNodesShown = 8;
    std::string lines;
    for (const auto& [type, nodes] : unsupported_) {
      lines += format("\n  {:?}, in", type);
      for (size_t i = 0; i < nodes.size() && i < kNodesShown; ++i) {
        lines += format("{} {:?}", i == 0 ? "" : ",", nodes[i]);
      }
      if (nodes.size() > kNodesShown) lines += format(" and {} more", nodes.size() - kNodesShown);
    }
    fail(kUnsupportedOperator, "these operators are not supported{}:{}",
         ops::packages::explain_absence(), lines);
  }

  std::set<std::string> constant_nodes;

 private:
  /// Counts what inlining makes of the file, so that a small one cannot grow without end.
  void spend(int64_t bytes) {
    constexpr int64_t kMostInlinedBytes = 4 * kMostFileBytes;
    spent_ += bytes;
    require(spent_ <= kMostInlinedBytes, "the model exceeds {} once its functions are inlined",
            format_bytes(kMostInlinedBytes));
  }

  Array read_shared(std::string_view tensor) {
    // Each call of a function shares the tensors in its body.
    Array& array = tensors_[tensor.data()];
    if (!array) array = read_tensor(tensor, model_path_);
    return array;
  }

  void import_nodes(const Views& nodes, Scope& scope, int depth) {
    require(depth <= kMostNesting, "subgraphs and functions may nest at most {} deep",
            kMostNesting);
    node_count_ += std::ssize(nodes);
    require(node_count_ <= kMostNodes, "a model may have at most {} nodes, with functions inlined",
            kMostNodes);
    std::vector<NodeMessage> messages;
    for (const std::string_view bytes : nodes) {
      spend(std::ssize(bytes));
      for (const std::string_view output : messages.emplace_back(bytes).outputs) {
        scope.define(output);
      }
    }
    for (int position = 0; position < std::ssize(messages); ++position) {
      const NodeMessage& message = messages[position];
      Node node{scope.unique_name(message.name, message.type), std::string(message.type)};
      if (depth == 0) node.origin = position;
      node.sources = {scope.call.empty() ? node.name : scope.call};
      try {
        import_node(message, node, scope, depth);
      } catch (const Error& error) {
        if (depth > 0) throw;
        rethrow_in(error, format("the node {:?} of type {:?}", node.name, message.type));
      }
    }
  }

  void import_node(const NodeMessage& message, Node& node, Scope& scope, int depth) {
    Graph& graph = scope.target.graph;
    for (const std::string_view name : message.inputs) node.inputs.push_back(scope.resolve(name));
    for (const std::string_view name : message.outputs) node.outputs.push_back(scope.resolve(name));

    const auto function =
        functions_.find(function_key(message.domain, message.type, message.overload));
    if (function != functions_.end()) {
      return inline_call(function->second, message, node, scope, depth);
    }
    const Plugin* plugin = find_plugin(message.domain, scope.opset, message.type);
    if (plugin == nullptr && !message.domain.empty()) {
      return unsupported_[format("{}::{}", message.domain, message.type)].push_back(node.name);
    }
    if (plugin == nullptr && !is_known(node.type))
      return unsupported_[node.type].push_back(node.name);

    for (const std::string_view bytes : message.attributes) {
      import_attribute(AttributeMessage(bytes).plain.name, {bytes, &scope}, node, scope, depth);
    }
    if (node.type == "Constant") {
      constant_nodes.insert(node.name);
      if (node.output(0) != kAbsent) graph.set_constant(node.output(0), constant_of(node));
      return require(node.outputs.size() == 1, "a Constant must have one output");
    }
    if (plugin != nullptr) {
      plugin->translate(node);
    } else {
      upgrade(node, scope.opset, graph);
      map_to_type(node, graph);
    }
    graph.nodes.push_back(std::move(node));
  }

  static bool is_known(std::string_view type) {
    return type == "Constant" || is_supported(type) ||
           std::ranges::count(kRetiredOperators, type, &Retired::name) > 0;
  }

  /// Follows references to the attributes of calling nodes. Nothing if a caller left it out.
  static std::optional<Argument> dereference(Argument argument) {
    const std::string_view reference = AttributeMessage(argument.attribute).reference;
    if (reference.empty()) return argument;
    const auto given = argument.scope->arguments.find(reference);
    if (given == argument.scope->arguments.end()) return std::nullopt;
    return given->second;
  }

  void import_attribute(const std::string& name, const Argument& written, Node& node, Scope& scope,
                        int depth) {
    const std::optional<Argument> argument = dereference(written);
    // ONNX leaves the names that start with two underscores to tools, for their notes.
    if (!argument || name.starts_with("__")) return;
    spend(std::ssize(argument->attribute));
    AttributeMessage message(argument->attribute);
    Attribute& attribute = message.plain;
    attribute.name = name;
    if (attribute.kind == Attribute::Kind::Tensor) {
      attribute.tensor = std::make_shared<Array>(read_shared(message.nested));
    } else if (attribute.kind == Attribute::Kind::Subgraph) {
      require(argument->scope == &scope, "a graph cannot be passed to a function");
      attribute.subgraph = std::make_shared<Graph>();
      Target target{*attribute.subgraph};
      Scope inner{target, &scope, scope.opset, "", scope.arguments, {}, scope.call};
      import_graph(GraphMessage(message.nested), inner, depth + 1);
      // What a subgraph captures becomes its last inputs, and the node says where they are its own.
      Ints positions;
      for (const ValueId value : target.captured) {
        positions.push_back(std::ssize(node.inputs));
        node.inputs.push_back(value);
      }
      node.attributes.set_integers(name + "_captures", std::move(positions));
    }
    node.attributes.set(std::move(attribute));
  }

  void inline_call(const FunctionMessage& function, const NodeMessage& message, const Node& call,
                   Scope& caller, int depth) {
    require(call.inputs.size() <= function.inputs.size() &&
                call.outputs.size() <= function.outputs.size(),
            "the function {:?} is called with too many inputs or outputs", function.name);
    Scope scope{caller.target, nullptr, function.opset == 0 ? caller.opset : function.opset,
                call.name + "/"};
    scope.call = call.sources.front();
    spend(2 * std::ssize(scope.prefix) * std::ssize(function.nodes));
    for (size_t i = 0; i < function.inputs.size(); ++i) {
      scope.names[function.inputs[i]] = call.input(i);
    }
    for (const std::string_view bytes : function.defaults) {
      const AttributeMessage fallback(bytes);
      require(fallback.reference.empty(), "a default of {:?} is a reference", function.name);
      scope.arguments[attribute_name(bytes)] = {bytes, &caller};
    }
    for (const std::string_view bytes : message.attributes) {
      const auto argument = dereference({bytes, &caller});
      if (argument) scope.arguments[attribute_name(bytes)] = *argument;
    }
    import_nodes(function.nodes, scope, depth + 1);
    for (size_t i = 0; i < call.outputs.size(); ++i) {
      if (call.outputs[i] == kAbsent) continue;
      caller.target.graph.nodes.push_back({scope.unique_name("", "Identity"),
                                           "Identity",
                                           {scope.resolve(function.outputs[i])},
                                           {call.outputs[i]}});
    }
  }

  static std::string_view attribute_name(std::string_view bytes) {
    constexpr uint64_t kNameField = 1;
    return wire::find_bytes(bytes, kNameField);
  }

  std::string model_path_;
  std::unordered_map<std::string, FunctionMessage> functions_;
  std::unordered_map<const void*, Array> tensors_;
  std::map<std::string, std::vector<std::string>> unsupported_;
  int64_t node_count_ = 0;
  int64_t spent_ = 0;
};

}  // namespace

Imported import_model(std::string_view bytes, const std::string& model_path) {
  const ModelMessage message(bytes);
  const GraphMessage main(message.graph);
  Model model;
  Importer importer(message, model_path);
  Target target{model.graph};
  Scope scope{target, nullptr, message.opset};
  importer.import_graph(main, scope, 0);
  importer.report_unsupported();

  for (const std::string_view input : main.inputs) {
    const ValueMessage declared(input);
    if (!model.graph.constant(scope.resolve(declared.name))) {
      model.inputs.push_back(port_of(declared));
    }
  }
  for (const std::string_view output : main.outputs) {
    model.outputs.push_back(port_of(ValueMessage(output)));
  }
  require(!model.outputs.empty(), "the graph has no outputs");
  return {std::move(model), message.opset, message.opset_count, std::move(importer.constant_nodes)};
}

Imported import_file(const std::string& path) {
  const std::string bytes = read_file(path, kMostFileBytes);
  try {
    return import_model(bytes, path);
  } catch (const Error& error) {
    rethrow_in(error, format("cannot import {:?} as an ONNX model", path), kCannotParse);
  }
}

}  // namespace uncanny::graph::onnx
