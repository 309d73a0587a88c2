// ge::Session as a C++ caller meets it, on graphs that torchair would never write.

#include <doctest/doctest.h>

#include <cstring>
#include <random>
#include <string>
#include <vector>

#include "abi/acl_support.h"
#include "ge/ge_api.h"

namespace {

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 0x80; value >>= 7) bytes += static_cast<char>(value | 0x80);
  return bytes + static_cast<char>(value);
}

std::string number(int field, int64_t value) { return varint(field << 3) + varint(value); }

std::string nested(int field, const std::string& bytes) {
  return varint(field << 3 | 2) + varint(bytes.size()) + bytes;
}

constexpr int kFloat = 1;
constexpr int kInt32 = 7;

std::string op(const std::string& name, const std::string& type,
               const std::vector<std::string>& inputs, const std::string& more = nested(34, "")) {
  std::string bytes = nested(1, name) + nested(2, type) + more;
  for (const std::string& input : inputs) bytes += nested(5, input);
  return nested(6, bytes);
}

/// A vector on the device.
std::string data(const std::string& name, int index, int type, int64_t length) {
  return op(name, "Data", {},
            nested(10, nested(1, "index") + nested(2, number(3, index))) +
                nested(34, number(2, type) + nested(3, number(1, length))));
}

std::string model(const std::string& ops, const std::string& result) {
  return nested(7, ops + op("out", "NetOutput", {result}, ""));
}

ge::Status compile(ge::Session& session, uint32_t id, const std::string& bytes) {
  ge::Graph graph;
  ge::Status status = graph.LoadFromSerializedModelArray(bytes.data(), bytes.size());
  if (status == ge::SUCCESS) status = session.AddGraph(id, graph, {});
  return status == ge::SUCCESS ? session.CompileGraph(id) : status;
}

std::string last_error() { return ge::GEGetErrorMsgV2().GetString(); }

template <class T>
ge::Tensor on_host(const std::vector<T>& values, ge::DataType type) {
  return {ge::TensorDesc(ge::Shape({std::ssize(values)}), ge::FORMAT_ND, type),
          reinterpret_cast<const uint8_t*>(values.data()), values.size() * sizeof(T)};
}

const std::string kSquares =
    model(op("y", "Mul", {"x:0", "x:0"}) + data("x", 0, kFloat, -1), "y:0");

}  // namespace

TEST_CASE_FIXTURE(OnDevice, "a session runs host tensors of any length, and checks their type") {
  ge::Session session({});
  REQUIRE(compile(session, 0, kSquares) == ge::SUCCESS);
  CHECK_FALSE(session.GetCompiledGraphSummary(0)->IsStatic());
  std::vector<ge::Tensor> outputs;
  for (const std::vector<float>& values : {std::vector<float>{2, 3}, {1, 2, 5}}) {
    REQUIRE(session.RunGraph(0, {on_host(values, ge::DT_FLOAT)}, outputs) == ge::SUCCESS);
    REQUIRE(outputs.at(0).GetShapeDim(0) == std::ssize(values));
    const auto* squares = reinterpret_cast<const float*>(outputs[0].GetData());
    CHECK(squares[values.size() - 1] == values.back() * values.back());
  }
  CHECK(session.RunGraph(0, {on_host<int32_t>({1}, ge::DT_INT32)}, outputs) != ge::SUCCESS);
  CHECK(last_error().find("input 0 must be DT_FLOAT[-1]") != std::string::npos);
  CHECK(session.RemoveGraph(0) == ge::SUCCESS);
  CHECK(session.RunGraph(0, {}, outputs) != ge::SUCCESS);
  CHECK(last_error().find("no graph 0") != std::string::npos);
}

TEST_CASE_FIXTURE(OnDevice, "an output's shape may depend on values that the graph computes") {
  ge::Session session({});
  const std::string ops = data("x", 0, kFloat, 1) + data("n", 1, kInt32, 1) +
                          op("twice", "Add", {"n:0", "n:0"}) + op("y", "Fill", {"twice:0", "x:0"});
  REQUIRE(compile(session, 0, model(ops, "y:0")) == ge::SUCCESS);
  for (const int32_t count : {2, 5}) {
    std::vector<ge::Tensor> outputs;
    const std::vector inputs{on_host<float>({7}, ge::DT_FLOAT),
                             on_host<int32_t>({count}, ge::DT_INT32)};
    REQUIRE(session.RunGraphWithStreamAsync(0, nullptr, inputs, outputs) == ge::SUCCESS);
    REQUIRE_OK(aclrtSynchronizeStream(nullptr));
    REQUIRE(outputs.at(0).GetShapeDim(0) == 2 * count);
    std::vector<float> values(2 * count);
    const size_t bytes = outputs[0].GetSize();
    REQUIRE_OK(aclrtMemcpy(values.data(), values.size() * sizeof(float), outputs[0].GetData(),
                           bytes, ACL_MEMCPY_DEVICE_TO_HOST));
    CHECK(values == std::vector<float>(2 * count, 7));
  }
}

TEST_CASE("a malformed graph is refused with its cause") {
  const std::string x = data("x", 0, kFloat, 2);
  const std::pair<std::string, const char*> cases[] = {
      {"", "holds no graph"},
      {model(x, "y:0"), "\"y\", which the graph lacks"},
      {model(x, "x:3"), "output 3"},
      {model(x, "x"), "op:index"},
      {model(x + x, "x:0"), "two ops are named"},
      {model(data("x", 1, kFloat, 2), "x:0"), "indices from 0 on"},
      {model(op("a", "Neg", {"b:0"}) + op("b", "Neg", {"a:0"}), "a:0"), "depends on itself"},
      {model(x + op("y", "Add", {"x:0"}), "y:0"), "input 1 (x2) is required"},
      {model(x + op("y", "ForeachExp", {}), "y:0"), "the call has 1 outputs, but the type gives 0"},
      {model(x + op("a", "Zig", {"x:0"}) + op("b", "Zag", {"a:0"}) + op("dead", "Zog", {}), "b:0"),
       "operator: Zag, Zig"},
  };
  for (const auto& [bytes, cause] : cases) {
    ge::Session session({});
    CHECK(compile(session, 0, bytes) != ge::SUCCESS);
    CHECK(doctest::String(last_error().c_str()) == doctest::Contains(cause));
  }
}

TEST_CASE("no damage to a graph's bytes is taken for a bug of ours") {
  const std::string whole =
      model(data("x", 0, kFloat, 3) + op("a", "Exp", {"x:0"}) + op("b", "Pack", {"a:0", "x:0"}) +
                op("y", "SoftmaxV2", {"b:0"}),
            "y:0");
  std::mt19937 random(1);
  for (int round = 0; round < 2000; ++round) {
    std::string damaged = whole;
    damaged[random() % damaged.size()] = static_cast<char>(random());
    ge::Session session({});
    compile(session, 0, damaged);
    CHECK(last_error().find("bug in Uncanny") == std::string::npos);
  }
}
