// The table of types takes new ones while the process runs.

#include "ops/schema/op_type.h"

#include <doctest/doctest.h>

#include "base/error.h"
#include "graph/run/executor.h"
#include "ops/core/math.h"
#include "ops/schema/kinds.h"

namespace uncanny::ops {
namespace {

const OpType& added_type() {
  static const OpType& added = []() -> const OpType& {
    OpType type{.name = "UsersScale"};
    kinds::Lazy::declare(type, "x");
    kinds::Out::declare(type, "y");
    kinds::Real::declare(type, "factor", 2);
    type.body = [](OpCall& call) -> Results {
      return kinds::Lazy::decode(call, "x") * kinds::Real::decode(call, "factor");
    };
    return OpType::add(std::move(type));
  }();
  return added;
}

float scaled(float x, const Attributes& attributes) {
  graph::Graph graph;
  graph.inputs = {graph.add_value("x")};
  graph.outputs = {graph.add_value("y")};
  graph.nodes.push_back({"node", added_type().name, graph.inputs, graph.outputs, attributes});
  const Arrays inputs{Array::of(std::vector{x})};
  return static_cast<float>(graph::Executor(graph, {}).run(inputs)[0].item().real());
}

}  // namespace

TEST_CASE("a type that is added at run time is found, checked and run like any other") {
  const OpType* added = &added_type();
  CHECK(OpType::find("UsersScale") == added);
  Attributes attributes;
  CHECK(scaled(3, attributes) == 6);
  attributes.set_real("factor", 5);
  CHECK(scaled(3, attributes) == 15);
  attributes.set_real("offset", 1);
  CHECK_THROWS_WITH_AS(scaled(3, attributes), doctest::Contains("no attribute \"offset\""), Error);
}

TEST_CASE("a name in the table cannot be taken again") {
  OpType twin = added_type();
  CHECK_THROWS_WITH_AS(OpType::add(twin), doctest::Contains("exists already"), Error);
  twin.name = "Add";
  CHECK_THROWS_WITH_AS(OpType::add(twin), doctest::Contains("exists already"), Error);
}

}  // namespace uncanny::ops
