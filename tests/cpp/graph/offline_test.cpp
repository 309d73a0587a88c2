// From ONNX through an .om file to values, and both readers on damaged files.

#define XXH_INLINE_ALL
#define XXH_NO_XXH3
#include <doctest/doctest.h>
#include <xxhash.h>

#include <algorithm>
#include <cstring>

#include "graph/om/om.h"
#include "graph/run/executor.h"
#include "graph/support.h"

namespace uncanny::graph {
namespace {

void check_values(const Model& model) {
  Executor executor(model.graph, model.precision);
  for (const std::vector<float>& x : {std::vector<float>{1, 0.75, -2, 1.25}, {0, 0.6, 0.9, 0.5}}) {
    const Arrays outputs = executor.run(Arrays{floats({1, 1, 2, 2}, x)});
    REQUIRE(outputs.at(0).type() == Type{DType::Float32, {2, 3}});
    const std::vector<float> expected = network_result(x);
    for (size_t i = 0; i < expected.size(); ++i) {
      CHECK(values_of(outputs[0])[i] == doctest::Approx(expected[i]).epsilon(1e-5));
    }
  }
}

int64_t count_nodes(const Model& model, std::string_view type) {
  return std::ranges::count(model.graph.nodes, type, &Node::type);
}

/// The damage must get past the checksum to reach the reader.
std::vector<char> with_right_checksum(std::string_view damaged) {
  constexpr size_t kChecksumAt = 12, kSummedFrom = 20;
  std::vector<char> bytes(damaged.begin(), damaged.end());
  if (bytes.size() <= kSummedFrom) return bytes;
  const uint64_t checksum = XXH64(&bytes[kSummedFrom], bytes.size() - kSummedFrom, 0);
  std::memcpy(&bytes[kChecksumAt], &checksum, sizeof checksum);
  return bytes;
}

TEST_CASE("a static model is folded and fused, and keeps its values in an .om file") {
  const Model model = convert(onnx_network());
  for (const char* gone : {"OnnxIf", "Relu", "Add", "SoftmaxV2"})
    CHECK(count_nodes(model, gone) == 0);
  check_values(model);
  check_values(om::read(om::write_bytes(model)));
}

TEST_CASE("a dynamic model keeps its If, and its values in an .om file") {
  const Model model = om::read(om::write_bytes(convert(onnx_network(), "x:1,1,-1,-1")));
  CHECK(count_nodes(model, "OnnxIf") == 1);
  check_values(model);
}

TEST_CASE("a damaged ONNX file is refused, or converts and runs") {
  const Outcomes outcomes = read_damaged(onnx_network(), [](std::string_view bytes) {
    run_if_small(om::read(om::write_bytes(convert(bytes))));
  });
  CHECK(outcomes.accepted > 20);
  CHECK(outcomes.refused > 500);
}

TEST_CASE("a damaged .om file is refused, or runs") {
  const Outcomes outcomes =
      read_damaged(om::write_bytes(convert(onnx_network())), [](std::string_view damaged) {
        const std::vector<char> bytes = with_right_checksum(damaged);
        run_if_small(om::read({bytes.data(), bytes.size()}));
      });
  CHECK(outcomes.accepted > 20);
  CHECK(outcomes.refused > 500);
}

}  // namespace
}  // namespace uncanny::graph
