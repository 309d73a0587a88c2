// Small models in each of the formats that the graph engine reads, and damaged copies of them.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/function_ref.h"
#include "graph/ir/model.h"

namespace uncanny::graph {

Array floats(const Dims& shape, const std::vector<float>& values);
std::vector<float> values_of(const Array& array);

/// An ONNX model of one input, float[1, 1, 2, 2], with patterns to fuse, constants to fold, an If
/// on a shape and a Loop.
std::string onnx_network();

/// What it gives, in plain loops.
std::vector<float> network_result(const std::vector<float>& x);

/// As atc converts it, in float32.
Model convert(std::string_view onnx_bytes, const std::string& input_shape = "");

/// Runs a model on inputs of ones, unless they or its working memory are large.
void run_if_small(const Model& model);

struct Outcomes {
  int accepted = 0;
  int refused = 0;
};

/// Gives `read` truncations and seeded mutations of the bytes. It may refuse them, but an internal
/// error fails the test, and the sanitisers see the rest.
Outcomes read_damaged(std::string_view bytes, FunctionRef<void(std::string_view)> read);

}  // namespace uncanny::graph
