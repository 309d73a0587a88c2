#pragma once

#include <optional>
#include <span>

#include "graph/ir/model.h"

namespace uncanny::graph {

/// Inputs to try a model on: random floats in [0, 1), and integers that are 0 or 1.
Arrays sample_inputs(std::span<const Type> types, uint64_t seed);

/// Pairs of input types, far apart, that a model with truly dynamic shapes may accept. The likelier
/// come first, and the second of a pair is at the upper bounds where there are any.
std::vector<std::vector<std::vector<Type>>> probe_types(const std::vector<Port>& inputs);

/// The types of the inputs with their unbounded axes very short, and very long.
std::vector<std::vector<Type>> extreme_types(const std::vector<Port>& inputs);

}  // namespace uncanny::graph
