// The reader of the graphs that ge::Session is given.

#include <doctest/doctest.h>

#include "graph/ge/import.h"
#include "graph/io/wire.h"
#include "graph/om/messages.h"
#include "graph/run/compiled_graph.h"
#include "graph/support.h"
#include "runtime/machine.h"

namespace uncanny::graph {
namespace {

using om::AttrDef, om::GraphDef, om::MapEntry, om::OpDef, om::TensorDef, om::TensorDesc;
using wire::Writer;

Writer descriptor(const Type& type) {
  Writer shape;
  for (const int64_t length : type.shape) shape.integer(om::ShapeDef::Length, length);
  return Writer()
      .integer(TensorDesc::Type, om::descriptor_code(type.dtype))
      .message(TensorDesc::Shape, shape);
}

Writer op(std::string_view name, std::string_view type, const std::vector<std::string>& inputs,
          const Writer& output = {}) {
  Writer out = Writer().bytes(OpDef::Name, name).bytes(OpDef::Type, type);
  for (const std::string& input : inputs) out.bytes(OpDef::Input, input + ":0");
  return out.message(OpDef::OutputDesc, output);
}

Writer with(Writer out, std::string_view name, const Writer& value) {
  return out.message(OpDef::Attribute,
                     Writer().bytes(MapEntry::Key, name).message(MapEntry::Value, value));
}

Writer constant(std::string_view name, const Array& array) {
  const auto* data = reinterpret_cast<const char*>(array.data.get());
  const Writer tensor = Writer()
                            .message(TensorDef::Desc, descriptor(array))
                            .bytes(TensorDef::Data, {data, static_cast<size_t>(array.bytes())});
  return with(op(name, "Const", {}), "value", Writer().message(AttrDef::Tensor, tensor));
}

/// relu(x @ weight + range(-2, 2)).reshape(8), where the row broadcasts a single column.
std::string session_graph() {
  const Writer input = op("x", "Data", {}, descriptor({DType::Float32, {2, 2}}));
  Writer graph;
  for (const Writer& each : {
           with(input, "index", Writer().integer(AttrDef::Integer, 0)),
           constant("weight", floats({2, 1}, {1, 10})),
           constant("start", floats({}, {-2})),
           constant("end", floats({}, {2})),
           constant("step", floats({}, {1})),
           constant("shape", Array::of(Ints{8, 1})),
           op("row", "Range", {"start", "end", "step"}),
           op("product", "MatMul", {"x", "weight"}),
           op("sum", "Add", {"product", "row"}),
           op("column", "Reshape", {"sum", "shape"}),
           op("y", "Relu", {"column"}),
           op("out", "NetOutput", {"y"}),
       }) {
    graph.message(GraphDef::Op, each);
  }
  return Writer().message(om::ModelDef::Graph, graph).data();
}

Arrays compile_and_run(std::string_view bytes) {
  CompiledGraph graph(ge::import_source(ge::read_source(bytes)));
  const Arrays inputs{floats({2, 2}, {1, 0, 2, 3})};
  graph.output_types(inputs);
  Arrays outputs;
  graph.run(runtime::kHost, inputs, {}, [&](size_t /*output*/, const Type& type) {
    return outputs.emplace_back(Array::allocate(type));
  });
  return outputs;
}

TEST_CASE("a session's graph is read, compiled and run") {
  const Arrays outputs = compile_and_run(session_graph());
  REQUIRE(outputs.size() == 1);
  CHECK(outputs[0].shape == Dims{8, 1});
  CHECK(values_of(outputs[0]) == std::vector<float>{0, 0, 1, 2, 30, 31, 32, 33});
}

TEST_CASE("a damaged graph of a session is refused, or runs") {
  const Outcomes outcomes =
      read_damaged(session_graph(), [](std::string_view bytes) { compile_and_run(bytes); });
  CHECK(outcomes.accepted > 5);
  CHECK(outcomes.refused > 500);
}

}  // namespace
}  // namespace uncanny::graph
