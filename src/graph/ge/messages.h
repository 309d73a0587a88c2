// The Graph Engine's own form of a graph: a ModelDef message whose ops have the table's types.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/ir/graph.h"

namespace uncanny::graph::ge {

/// One output of an op. An optional input that is left out has no producer.
struct Reference {
  std::string producer;
  int64_t output = 0;
  std::string parameter;  ///< The name under which the op takes it.
};

struct Op {
  std::string name;
  std::string type;
  std::vector<Reference> inputs;
  std::vector<std::string> after;  ///< Ops that it only waits for.
  size_t output_count = 0;
  Attributes attributes;              ///< Flags and element types are integers.
  std::string_view first_descriptor;  ///< Of its outputs. Only an input's has its true type.
};

/// What the descriptor of a graph's input says.
struct Declared {
  DType dtype;
  std::optional<Dims> shape;  ///< As the framework sees it. Nothing if even the rank is unknown.
  bool on_host;
};

/// It points into the bytes that it was read from.
struct Source {
  std::string name;
  std::vector<Op> ops;
  Attributes attributes;
};

Source read_source(std::string_view bytes);

/// The attributes of a descriptor.
Attributes read_notes(std::string_view descriptor);

Declared read_declared(std::string_view descriptor);

}  // namespace uncanny::graph::ge
