// The ways to compute a convolution or a product, among which aoe chooses.
#pragma once

#include <string_view>

namespace uncanny::graph {

/// The attribute in which tuning names a convolution's algorithm. Unknown names are passed over.
constexpr std::string_view kAlgorithmHint = "_algorithm";

/// The attribute in which it lists the kernels::Adjustments of a node's steps.
constexpr std::string_view kSizesHint = "_sizes";

struct Algorithm {
  std::string_view name;
  int winograd_side;
};

constexpr Algorithm kAlgorithms[] = {{"direct", 0}, {"winograd2", 2}, {"winograd4", 4}};

}  // namespace uncanny::graph
