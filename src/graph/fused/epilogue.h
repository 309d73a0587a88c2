// How the node of a convolution or a product holds what has been fused into it.
#pragma once

#include <string_view>

#include "graph/ir/graph.h"
#include "ops/matmul/epilogue.h"

namespace uncanny::graph {

/// The positions of its inputs after the two operands.
constexpr int kBias = 2;
constexpr int kResidual = 3;

/// The position of y_scale in a QuantizedConvolution. y_zero_point follows it.
constexpr int kOutputScale = 7;

/// That of its addend. The scales and zero points of the addend and of the sum follow.
constexpr int kQuantizedAddend = 9;

constexpr std::string_view kActivationAttribute = "activation";
/// Its choices.
constexpr const char* kActivations =
    "None Relu ClipByValue LeakyRelu Sigmoid Tanh Swish HardSwish Gelu GeluTanh";

/// Adds to `fused` the attributes that stand for a node. False if no epilogue can do its work.
bool describe_activation(const Graph& graph, const Node& node, Attributes& fused);

/// What those attributes stand for.
ops::Activation activation_of(std::string_view name, double low, double high, double slope);

}  // namespace uncanny::graph
