#include "graph/build/card_limits.h"

#include <algorithm>
#include <set>

#include "base/text.h"
#include "ops/rules/breach.h"
#include "runtime/notice.h"
#include "runtime/waivers.h"

namespace uncanny::graph {
namespace {

/// ONNX Runtime's provider for CANN knows which operators of opsets up to 15 a card's parser takes.
/// These are the others, but for control flow, GRU, Einsum, Trilu, Upsample and the QDQ pair, which
/// are common in converted models. Of later operators it says nothing.
constexpr std::string_view kUnprovenOperators =
    "Bernoulli ConvInteger DynamicQuantizeLinear IsInf IsNaN MatMulInteger "
    "NegativeLogLikelihoodLoss QLinearConv QLinearMatMul RNN RandomNormal Scan Tan Unique";

void warn_of_unproven_operators(const Graph& graph, Diagnostics& diagnostics) {
  if (ops::rules::mode() == ops::rules::Mode::Off) return;
  for (const std::string_view name : split(kUnprovenOperators, ' ')) {
    const auto node = std::ranges::find(graph.nodes, name, &Node::onnx_operator);
    if (node == graph.nodes.end()) continue;
    const runtime::Notice doubt{runtime::Notice::Kind::Doubt, "unproven", std::string(name),
                                format("nothing shows that a card's atc takes {}, as in the node "
                                       "{:?}. It may fail with E19010",
                                       name, node->name)};
    record(doubt);
    if (runtime::is_waived(doubt.name, name)) continue;
    diagnostics.warn(format("{} [{}]", doubt.message, runtime::waiver_for(doubt.name, name)));
  }
}

void warn_of_reported_failures(const onnx::Imported& source, const Options& options,
                               Diagnostics& diagnostics) {
  std::set<std::string_view> seen;
  const auto warn = [&](std::string_view what, std::string_view where) {
    if (!seen.insert(what).second) return;
    diagnostics.warn(format("releases of a card's atc have failed on {}{}", what, where));
  };
  if (source.opset_count > 1) warn("a model that imports more than one opset (E16005)", "");
  const Graph& graph = source.model.graph;
  const Uses uses(graph);
  for (const Node& node : graph.nodes) {
    const std::string where = format(", as in the node {:?}", node.name);
    const int producer = node.input(0) == kAbsent ? -1 : uses.producer[node.input(0)];
    if (node.onnx_operator == "Gather" && producer >= 0 &&
        graph.nodes[producer].onnx_operator == "NonMaxSuppression") {
      warn("NonMaxSuppression that feeds Gather", where);
    }
    if (node.onnx_operator == "Resize" && source.opset == 13 &&
        node.attributes.text("mode", "nearest") == "nearest") {
      warn("a nearest Resize at opset 13", where);
    }
    if (node.onnx_operator == "Slice" && !options.dynamic_dims.empty()) {
      warn("a Slice in one gear of --dynamic_dims (E20001)", where);
    }
  }
}

}  // namespace

void warn_of_card_limits(const onnx::Imported& source, const Options& options,
                         Diagnostics& diagnostics) {
  warn_of_reported_failures(source, options, diagnostics);
  warn_of_unproven_operators(source.model.graph, diagnostics);
}

}  // namespace uncanny::graph
