#include "graph/fused/epilogue.h"

#include <limits>

#include "base/choices.h"

namespace uncanny::graph {
namespace {

std::optional<float> clip_bound(const Graph& graph, ValueId value, float absent) {
  if (value == kAbsent) return absent;
  const Array* constant = graph.constant(value);
  if (constant == nullptr || constant->numel() != 1 || constant->dtype != DType::Float32) return {};
  return static_cast<float>(constant->item().real());
}

}  // namespace

bool describe_activation(const Graph& graph, const Node& node, Attributes& fused) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  std::string_view name = node.type;
  if (name == "ClipByValue") {
    const std::optional<float> low = clip_bound(graph, node.input(1), -kInfinity);
    const std::optional<float> high = clip_bound(graph, node.input(2), kInfinity);
    if (!low || !high || !(*low <= *high)) return false;
    fused.set_real("activation_low", *low);
    fused.set_real("activation_high", *high);
  } else if (name == "LeakyRelu") {
    fused.set_real("activation_slope", node.attribute("negative_slope").as_real());
  } else if (name == "GeluV2") {
    name = node.attribute("approximate").as_text() == "tanh" ? "GeluTanh" : "Gelu";
  } else if (name == "Swish") {
    if (node.attribute("scale").as_real() != 1) return false;
  } else if (name != "Relu" && name != "Sigmoid" && name != "Tanh" && name != "HardSwish") {
    return false;
  }
  fused.set_text(kActivationAttribute, name);
  return true;
}

ops::Activation activation_of(std::string_view name, double low, double high, double slope) {
  using enum ops::Activation::Kind;
  const auto kind = from_name<ops::Activation::Kind>(kActivationAttribute, name,
                                                     {{"None", None},
                                                      {"Relu", Relu},
                                                      {"ClipByValue", Clamp},
                                                      {"LeakyRelu", LeakyRelu},
                                                      {"Sigmoid", Sigmoid},
                                                      {"Tanh", Tanh},
                                                      {"Swish", Silu},
                                                      {"HardSwish", HardSwish},
                                                      {"Gelu", Gelu},
                                                      {"GeluTanh", GeluTanh}});
  return {kind, static_cast<float>(low), static_cast<float>(high), static_cast<float>(slope)};
}

}  // namespace uncanny::graph
