// The ways to compute a convolution, among which aoe chooses.
#pragma once

#include <string_view>

namespace uncanny::graph {

/// The attribute in which tuning names a convolution's algorithm. Unknown names are passed over.
constexpr std::string_view kAlgorithmHint = "_algorithm";

struct Algorithm {
  std::string_view name;
  int winograd_side;
};

constexpr Algorithm kAlgorithms[] = {{"direct", 0}, {"winograd2", 2}, {"winograd4", 4}};

}  // namespace uncanny::graph
