#include "graph/build/node_precisions.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "graph/io/files.h"
#include "graph/ir/errors.h"
#include "graph/passes/passes.h"

namespace uncanny::graph {
namespace {

/// GE's names for ONNX's operators, where they differ in more than case and a suffix.
constexpr std::pair<std::string_view, std::string_view> kOnnxNames[] = {
    {"conv2d", "conv"},
    {"conv3d", "conv"},
    {"conv2dtranspose", "convtranspose"},
    {"matmul", "gemm"},
    {"batchmatmul", "matmul"},
    {"layernorm", "layernormalization"},
    {"batchnorm", "batchnormalization"},
    {"instancenorm", "instancenormalization"},
};

/// ReduceMeanD, SoftmaxV2 and LayerNormV3 are forms of one type each.
std::string stem_of(std::string_view type) {
  if (type.ends_with('D') && !type.ends_with("2D") && !type.ends_with("3D")) type.remove_suffix(1);
  if (type.size() > 2 && type[type.size() - 2] == 'V' &&
      parse_integer(type.substr(type.size() - 1)))
    type.remove_suffix(2);
  return to_lower(type);
}

/// Users name types as their ONNX file does, or as a card's logs do.
bool has_type(const Node& node, std::string_view name) {
  const std::string stem = stem_of(name);
  const std::string source = to_lower(node.onnx_operator);
  return stem == source || stem == stem_of(node.type) ||
         std::ranges::any_of(kOnnxNames, [&](const auto& names) {
           return names.first == stem && names.second == source;
         });
}

void move_types(Graph& graph, const MixListMoves& moves, std::set<std::string>& met) {
  std::vector<bool> is_narrow(graph.values.size());
  for (Node& node : graph.nodes) {
    const bool is_cube = node.declaration().unit == ops::OpType::Unit::Cube;
    MixList list = is_cube ? MixList::White : MixList::Black;
    for (const auto& [name, target] : moves) {
      if (!has_type(node, name)) continue;
      list = target;
      met.insert(name);
    }
    const bool follows_narrow = std::ranges::any_of(
        node.inputs, [&](ValueId input) { return input != kAbsent && is_narrow[input]; });
    const bool narrows = list == MixList::White || (list == MixList::Gray && follows_narrow);
    if (narrows != is_cube) node.precision = narrows ? NodePrecision::Narrow : NodePrecision::Kept;
    for (const ValueId output : node.outputs) {
      if (output != kAbsent) is_narrow[output] = narrows;
    }
  }
  for_each_subgraph(graph, [&](Graph& subgraph) { move_types(subgraph, moves, met); });
}

class KeepList {
 public:
  explicit KeepList(std::string_view text) {
    constexpr std::string_view kTypePrefix = "OpType::";
    for (const std::string_view line : split(text, '\n')) {
      if (line.starts_with(kTypePrefix)) {
        types_.emplace(line, trim(line.substr(kTypePrefix.size())));
      } else if (!line.empty()) {
        names_.emplace(line);
      }
      if (!line.empty()) unmet.emplace(line);
    }
  }

  /// All that lies within a node that is kept, such as a Loop, is kept too.
  void mark(Graph& graph, bool keeps_all) {
    for (Node& node : graph.nodes) {
      if (lists(node) || keeps_all) node.precision = NodePrecision::Kept;
      for (const Attribute& each : node.attributes.all()) {
        if (each.subgraph) mark(*each.subgraph, node.precision == NodePrecision::Kept);
      }
    }
  }

  std::set<std::string> unmet;  ///< The lines that no node has matched yet.

 private:
  bool lists(const Node& node) {
    bool is_listed = false;
    const auto meet = [&](const std::string& line) {
      unmet.erase(line);
      is_listed = true;
    };
    if (names_.contains(node.name)) meet(node.name);
    for (const std::string& source : node.sources) {
      if (names_.contains(source)) meet(source);
    }
    for (const auto& [line, type] : types_) {
      if (has_type(node, type)) meet(line);
    }
    return is_listed;
  }

  std::set<std::string> names_;
  std::map<std::string, std::string> types_;  ///< By line.
};

}  // namespace

void apply_mix_list(Graph& graph, const MixListMoves& moves, Diagnostics& diagnostics) {
  std::set<std::string> met;
  move_types(graph, moves, met);
  for (const auto& move : moves) {
    if (!met.contains(move.first))
      diagnostics.warn(format("--modify_mixlist names {:?}, which is no node's type", move.first));
  }
}

void keep_listed_nodes(Graph& graph, const std::string& path,
                       const std::set<std::string>& constant_nodes) {
  constexpr int64_t kMostBytes = int64_t{64} << 20;
  constexpr size_t kLinesShown = 10;
  KeepList list(read_text_file(path, kMostBytes));
  list.mark(graph, false);
  std::erase_if(list.unmet, [&](const std::string& line) { return constant_nodes.contains(line); });
  if (list.unmet.empty()) return;
  std::string lines;
  size_t shown = 0;
  for (const std::string& line : list.unmet) {
    if (shown++ < kLinesShown) append_item(lines, format("{:?}", line));
  }
  if (shown > kLinesShown) lines += format(" and {} more", shown - kLinesShown);
  fail(kUnknownName,
       "--keep_dtype takes a node's name or OpType::TYPE on each line, but no node matches {} in "
       "{:?}",
       lines, path);
}

void unmark_narrow_nodes(Graph& graph, DType narrow) {
  const auto is_narrow = [&](ValueId value) {
    if (const Array* constant = graph.constant(value)) return constant->dtype == narrow;
    return value != kAbsent && graph.values[value].type &&
           graph.values[value].type->dtype == narrow;
  };
  for (Node& node : graph.nodes) {
    if (std::ranges::any_of(node.inputs, is_narrow) || std::ranges::any_of(node.outputs, is_narrow))
      node.precision = NodePrecision::AsModel;
  }
}

}  // namespace uncanny::graph
