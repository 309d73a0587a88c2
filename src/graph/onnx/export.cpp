// Writes an ONNX file again, with each fused group as one call of a local function.

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/error.h"
#include "graph/io/files.h"
#include "graph/io/wire.h"
#include "graph/onnx/messages.h"
#include "graph/onnx/onnx.h"

namespace uncanny::graph::onnx {
namespace {

using wire::Field;
using wire::Fields;
using wire::Writer;

constexpr std::string_view kDomain = "uncanny.fused";
constexpr int64_t kFirstVersionWithFunctions = 8;

Writer opset_import(std::string_view domain, int64_t version) {
  return Writer().bytes(OpsetField::Domain, domain).integer(OpsetField::Version, version);
}

Writer with_data_inside(std::string_view tensor, const std::string& model_path) {
  Writer out;
  bool is_external = false;
  for (const Field& field : Fields(tensor)) {
    is_external = is_external || field.number == TensorField::External;
    if (field.number != TensorField::External && field.number != TensorField::Location)
      out.copy(field);
  }
  if (!is_external) return out;
  const Array array = read_tensor(tensor, model_path);
  return out.bytes(
      TensorField::Raw,
      std::string_view(reinterpret_cast<const char*>(array.data.get()), array.bytes()));
}

class Regrouper {
 public:
  explicit Regrouper(const ModelMessage& model) : graph_(model.graph), opset_(model.opset) {
    for (const std::string_view bytes : graph_.nodes) {
      const int position = static_cast<int>(nodes_.size());
      for (const std::string_view input : nodes_.emplace_back(bytes).inputs)
        users_[input].push_back(position);
    }
    for (const std::string_view output : graph_.outputs) {
      users_[ValueMessage(output).name].push_back(static_cast<int>(nodes_.size()));
    }
    is_grouped_.resize(nodes_.size());
  }

  /// The call takes the place of the last member. A group that others must see into before that, or
  /// that shares a node with another, stays as it is.
  void add(const Group& group) {
    const std::set<int> members(group.members.begin(), group.members.end());
    if (members.size() < 2 || *members.begin() < 0) return;
    const int last = *members.rbegin();
    Views inputs, outputs, made;
    for (const int member : members) {
      if (is_grouped_[member] || !nodes_[member].domain.empty() || nodes_[member].type == "If")
        return;
      for (const std::string_view input : nodes_[member].inputs) {
        if (!input.empty() && !has(made, input) && !has(inputs, input)) inputs.push_back(input);
      }
      for (const std::string_view output : nodes_[member].outputs) {
        made.push_back(output);
        bool leaves = member == last && output == nodes_[member].outputs[0];
        for (const int user : users_[output]) {
          if (members.contains(user) || output.empty()) continue;
          if (user < last) return;
          leaves = true;
        }
        if (leaves) outputs.push_back(output);
      }
    }
    write_function(group.name, members, inputs, outputs);
  }

  Writer graph(std::string_view original, const std::string& model_path) const {
    Writer out;
    int position = 0;
    for (const Field& field : Fields(original)) {
      if (field.number == GraphField::Initializer) {
        out.message(field.number, with_data_inside(field.bytes(), model_path));
      } else if (field.number == GraphField::Node) {
        if (calls_.contains(position)) out.message(field.number, calls_.at(position));
        if (!is_grouped_[position++]) out.copy(field);
      } else if (field.number != GraphField::ValueInfo) {
        out.copy(field);
      }
    }
    return out;
  }

  const std::vector<Writer>& functions() const { return functions_; }

 private:
  static bool has(const Views& names, std::string_view name) {
    return std::ranges::count(names, name) > 0;
  }

  void write_function(const std::string& name, const std::set<int>& members, const Views& inputs,
                      const Views& outputs) {
    std::string type;
    Writer function;
    for (const int member : members) {
      is_grouped_[member] = true;
      type += format("{}_", nodes_[member].type);
      function.bytes(FunctionField::Node, graph_.nodes[member]);
    }
    type += format("{}", functions_.size());
    function.bytes(FunctionField::Name, type).bytes(FunctionField::Domain, kDomain);
    function.message(FunctionField::Opset, opset_import("", opset_));
    Writer& call = calls_[*members.rbegin()];
    call.bytes(NodeField::Name, name)
        .bytes(NodeField::Type, type)
        .bytes(NodeField::Domain, kDomain);
    for (const std::string_view input : inputs) {
      function.bytes(FunctionField::Input, input);
      call.bytes(NodeField::Input, input);
    }
    for (const std::string_view output : outputs) {
      function.bytes(FunctionField::Output, output);
      call.bytes(NodeField::Output, output);
    }
    functions_.push_back(std::move(function));
  }

  GraphMessage graph_;
  int64_t opset_;
  std::vector<NodeMessage> nodes_;
  std::unordered_map<std::string_view, std::vector<int>> users_;
  std::vector<bool> is_grouped_;
  std::map<int, Writer> calls_;
  std::vector<Writer> functions_;
};

}  // namespace

std::string export_grouped(const std::string& path, const std::vector<Group>& groups) {
  const std::string bytes = read_file(path, kMostFileBytes);
  const ModelMessage model(bytes);
  Regrouper regrouper(model);
  for (const Group& group : groups) regrouper.add(group);

  Writer out;
  bool imports_domain = false;
  for (const Field& field : Fields(bytes)) {
    if (field.number == ModelField::IrVersion) {
      out.integer(field.number, std::max(field.integer(), kFirstVersionWithFunctions));
    } else if (field.number == ModelField::Graph) {
      out.message(field.number, regrouper.graph(model.graph, path));
    } else {
      out.copy(field);
    }
    if (field.number != ModelField::Opset) continue;
    imports_domain =
        imports_domain || wire::find_bytes(field.bytes(), OpsetField::Domain) == kDomain;
  }
  if (!imports_domain) out.message(ModelField::Opset, opset_import(kDomain, 1));
  for (const Writer& function : regrouper.functions()) out.message(ModelField::Function, function);
  require(std::ssize(out.data()) < kMostFileBytes,
          "it would exceed ONNX's limit of {} for one file", format_bytes(kMostFileBytes));
  return out.data();
}

}  // namespace uncanny::graph::onnx
