#include "graph/support.h"

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "graph/build/convert.h"
#include "graph/io/wire.h"
#include "graph/run/executor.h"
#include "ops/core/assemble.h"

namespace uncanny::graph {
namespace {

using wire::Writer;
using Names = std::initializer_list<std::string_view>;

// The numbers of fields and types are those of onnx.proto.
constexpr int kFloat = 1, kInt64 = 7, kBool = 9;

Writer port(std::string_view name, int type, const Ints& shape) {
  Writer lengths;
  for (const int64_t length : shape) lengths.message(1, Writer().integer(1, length));
  const Writer tensor = Writer().integer(1, type).message(2, lengths);
  return Writer().bytes(1, name).message(2, Writer().message(1, tensor));
}

Writer integers(std::string_view name, const Ints& values) {
  Writer attribute = Writer().bytes(1, name).integer(20, 7);
  for (const int64_t value : values) attribute.integer(8, value);
  return attribute;
}

Writer text(std::string_view name, std::string_view value) {
  return Writer().bytes(1, name).integer(20, 3).bytes(4, value);
}

struct OnnxGraph {
  OnnxGraph& input(const Writer& value) { return field(11, value); }
  OnnxGraph& output(const Writer& value) { return field(12, value); }

  OnnxGraph& constant(std::string_view name, const Array& array) {
    Writer tensor;
    for (const int64_t length : array.shape) tensor.integer(1, length);
    tensor.integer(2, array.dtype == DType::Float32 ? kFloat : kInt64).bytes(8, name);
    const auto* data = reinterpret_cast<const char*>(array.data.get());
    return field(5, tensor.bytes(9, {data, static_cast<size_t>(array.bytes())}));
  }

  OnnxGraph& node(std::string_view result, std::string_view type, Names inputs,
                  std::initializer_list<Writer> attributes = {}) {
    Writer message = Writer().bytes(2, result).bytes(4, type);
    for (const std::string_view name : inputs) message.bytes(1, name);
    for (const Writer& attribute : attributes) message.message(5, attribute);
    return field(1, message);
  }

  Writer as_attribute(std::string_view name) const {
    return Writer().bytes(1, name).integer(20, 5).message(6, out);
  }

  OnnxGraph& field(int number, const Writer& value) {
    out.message(number, value);
    return *this;
  }

  Writer out;
};

Writer branch(std::string_view name, std::string_view type) {
  return OnnxGraph()
      .node("result", type, {"attended"})
      .output(port("result", kFloat, {2, 3}))
      .as_attribute(name);
}

Writer loop_body() {
  return OnnxGraph()
      .input(port("turn", kInt64, {}))
      .input(port("goes_on", kBool, {}))
      .input(port("total", kFloat, {2, 3}))
      .node("next", "Add", {"total", "chosen"})
      .output(port("goes_on", kBool, {}))
      .output(port("next", kFloat, {2, 3}))
      .as_attribute("body");
}

void read_one(const std::string& damaged, FunctionRef<void(std::string_view)> read,
              Outcomes& outcomes) {
  // A string has room past its end, where the sanitiser would miss a read.
  const std::vector<char> exact(damaged.begin(), damaged.end());
  try {
    read({exact.data(), exact.size()});
    ++outcomes.accepted;
  } catch (const Error& error) {
    const std::string message = error.what();
    CHECK_MESSAGE(message.find("bug in Uncanny") == std::string::npos, message);
    ++outcomes.refused;
  }
}

}  // namespace

Array floats(const Dims& shape, const std::vector<float>& values) {
  return Array::borrow({DType::Float32, shape}, values.data()).clone();
}

std::vector<float> values_of(const Array& array) {
  std::vector<float> values;
  for (int64_t i = 0; i < array.numel(); ++i) values.push_back(array.at(i).real());
  return values;
}

std::string onnx_network() {
  OnnxGraph graph;
  graph.input(port("x", kFloat, {1, 1, 2, 2}))
      .constant("weight", floats({1, 1, 1, 1}, {2}))
      .constant("one", floats({1, 1, 1}, {1}))
      .constant("pads", Array::of(Ints{0, 0, 0, 1, 0, 0, 0, 0}))
      .constant("matrix", Array::of(Ints{2, -1}))
      .constant("six", Array::of(6, DType::Int64))
      .constant("turns", Array::of(2, DType::Int64))
      .node("shift", "Neg", {"one"})
      .node("sums", "Conv", {"x", "weight"}, {integers("strides", {1, 1})})
      .node("shifted", "Add", {"sums", "shift"})
      .node("active", "Relu", {"shifted"})
      .node("padded", "Pad", {"active", "pads"}, {text("mode", "edge")})
      .node("rows", "Reshape", {"padded", "matrix"})
      .node("keys", "Transpose", {"rows"}, {integers("perm", {1, 0})})
      .node("scores", "MatMul", {"rows", "keys"})
      .node("weights", "Softmax", {"scores"})
      .node("attended", "MatMul", {"weights", "rows"})
      .node("size", "Size", {"attended"})
      .node("fits", "Equal", {"size", "six"})
      .node("chosen", "If", {"fits"}, {branch("then_branch", "Neg"), branch("else_branch", "Exp")})
      .node("y", "Loop", {"turns", "", "chosen"}, {loop_body()})
      .output(port("y", kFloat, {2, 3}));
  return Writer().integer(1, 10).message(7, graph.out).message(8, Writer().integer(2, 19)).data();
}

std::vector<float> network_result(const std::vector<float>& x) {
  const auto row = [&](int i, int column) {
    return std::max(2.0 * x[2 * i + std::max(column - 1, 0)] - 1, 0.0);
  };
  const auto weight = [&](int i, int j) {
    return std::exp(row(i, 0) * row(j, 0) + row(i, 1) * row(j, 1) + row(i, 2) * row(j, 2));
  };
  std::vector<float> y;
  for (const int i : {0, 1}) {
    for (const int column : {0, 1, 2}) {
      const double total = weight(i, 0) * row(0, column) + weight(i, 1) * row(1, column);
      y.push_back(-3 * total / (weight(i, 0) + weight(i, 1)));
    }
  }
  return y;
}

Model convert(std::string_view onnx_bytes, const std::string& input_shape) {
  Diagnostics diagnostics;
  Conversion conversion = import_and_simplify({.model_bytes = onnx_bytes,
                                               .soc_version = "Ascend910B4",
                                               .input_shape = input_shape,
                                               .precision_mode_v2 = "origin"},
                                              diagnostics);
  optimise(conversion, diagnostics);
  return std::move(conversion.model);
}

void run_if_small(const Model& model) {
  constexpr int64_t kMostBytes = 1 << 16;
  for (const std::vector<Type>& types : model.fixed_cases()) {
    Executor executor(model.graph, model.precision);
    if (executor.prepare(types).arena_bytes > kMostBytes) return;
    Arrays inputs;
    for (const Type& type : types) {
      if (type.bytes() > kMostBytes) return;
      inputs.push_back(compute(
          {}, [&](const ops::Tensors& /*none*/) { return ops::full(type.shape, 1, type.dtype); }));
    }
    for (const Value& value : model.graph.values) {
      // A damaged count would keep the loop turning for minutes.
      const bool is_count = value.constant && value.constant.shape.empty();
      if (is_count && !(std::abs(value.constant.item().real()) < 100)) return;
    }
    executor.run(inputs);
  }
}

Outcomes read_damaged(std::string_view bytes, FunctionRef<void(std::string_view)> read) {
  constexpr int kMutations = 6000;
  constexpr std::array<uint8_t, 8> kTellingBytes{0, 1, 2, 3, 7, 10, 127, 255};
  Outcomes outcomes;
  for (size_t length = 0; length < bytes.size(); ++length) {
    read_one(std::string(bytes.substr(0, length)), read, outcomes);
  }
  std::mt19937 dice(1);
  for (int round = 0; round < kMutations; ++round) {
    std::string damaged(bytes);
    for (int change = 0; change <= round % 3; ++change) {
      const uint8_t byte = dice() % 2 == 0 ? kTellingBytes[dice() % kTellingBytes.size()] : dice();
      damaged[dice() % damaged.size()] = static_cast<char>(byte);
    }
    read_one(damaged, read, outcomes);
  }
  return outcomes;
}

}  // namespace uncanny::graph
