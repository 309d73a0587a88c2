#include "graph/passes/fusion_check.h"

#include <algorithm>
#include <array>

#include "graph/run/tracer.h"

namespace uncanny::graph {
namespace {

/// Plans nodes with one length for every dynamic axis.
class Trial {
 public:
  Trial(const Graph& graph, const Uses& uses, int64_t length)
      : graph_(graph), uses_(uses), length_(length) {}

  /// Nothing if the nodes are refused, or the type of an input is not known.
  std::optional<std::vector<Type>> types_of(const ValueIds& results,
                                            std::span<const Node* const> nodes) {
    const auto source = [&](ValueId value) { return input(value); };
    BoundPlan unused;
    Tracer tracer(graph_, uses_, Precision{}, source, unused);
    try {
      for (const Node* node : nodes) {
        if (!tracer.trace(*node)) return std::nullopt;
      }
    } catch (const Error&) {
      return std::nullopt;
    }
    std::vector<Type> types;
    for (const ValueId value : results) {
      if (value != kAbsent) types.push_back(tracer.find(value)->type);
    }
    return types;
  }

  bool met_dynamic_axis() const { return met_dynamic_axis_; }

 private:
  const Given* input(ValueId value) {
    if (!graph_.values[value].type) return nullptr;
    Type type = *graph_.values[value].type;
    met_dynamic_axis_ = met_dynamic_axis_ || !type.is_static();
    std::ranges::replace(type.shape, kDynamic, length_);
    return &(given_ = {{type}});
  }

  const Graph& graph_;
  const Uses& uses_;
  int64_t length_;
  Given given_;
  bool met_dynamic_axis_ = false;
};

}  // namespace

bool plans_alike(const Graph& graph, const Uses& uses, std::span<const Node* const> pattern,
                 const Node& fused) {
  for (const int64_t length : {1, 2}) {
    Trial trial(graph, uses, length);
    const auto expected = trial.types_of(fused.outputs, pattern);
    if (expected && trial.types_of(fused.outputs, std::array{&fused}) != expected) return false;
    if (!trial.met_dynamic_axis()) break;
  }
  return true;
}

}  // namespace uncanny::graph
