// ONNX's messages, parsed one level at a time. Their views point into the file's bytes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "graph/ir/graph.h"

namespace uncanny::graph::onnx {

using Views = std::vector<std::string_view>;

// The numbers of the fields that are both read and written.
// clang-format off
struct ModelField { enum { IrVersion = 1, Graph = 7, Opset = 8, Function = 25 }; };
struct GraphField { enum { Node = 1, Name = 2, Initializer = 5, Input = 11, Output = 12, ValueInfo = 13, Sparse = 15 }; };
struct NodeField { enum { Input = 1, Output = 2, Name = 3, Type = 4, Attribute = 5, Domain = 7, Overload = 8 }; };
struct FunctionField { enum { Name = 1, Input = 4, Output = 5, Node = 7, Opset = 9, Domain = 10, Default = 11, Overload = 13 }; };
struct OpsetField { enum { Domain = 1, Version = 2 }; };
struct TensorField {
  enum { Dims = 1, Type = 2, Floats = 4, Int32s = 5, Int64s = 7, Name = 8, Raw = 9, Doubles = 10,
         UInt64s = 11, External = 13, Location = 14 };
};
// clang-format on

/// The most that protobuf lets a file hold. Larger models keep their weights in other files.
constexpr int64_t kMostFileBytes = int64_t{1} << 31;

struct ModelMessage {
  explicit ModelMessage(std::string_view bytes);

  int64_t opset = 0;  ///< Of the default domain. Zero if it is not imported.
  int opset_count = 0;
  std::string_view graph;
  Views functions;
};

struct GraphMessage {
  explicit GraphMessage(std::string_view bytes);

  std::string_view name;
  Views nodes, initializers, inputs, outputs;
};

struct NodeMessage {
  explicit NodeMessage(std::string_view bytes);

  std::string_view name, type, overload;
  std::string_view domain;  ///< Empty for the default one.
  Views inputs, outputs, attributes;
};

struct FunctionMessage {
  explicit FunctionMessage(std::string_view bytes);

  std::string_view name, domain, overload;
  int64_t opset = 0;
  Views inputs, outputs, nodes, defaults;
};

struct AttributeMessage {
  explicit AttributeMessage(std::string_view bytes);

  Attribute plain;             ///< Whole but for a tensor or a subgraph.
  std::string_view nested;     ///< The tensor or the subgraph.
  std::string_view reference;  ///< Inside a function: the caller's attribute that this stands for.
};

/// A graph's input or output.
struct ValueMessage {
  explicit ValueMessage(std::string_view bytes);

  std::string_view name;
  std::optional<DType> dtype;
  std::optional<Dims> shape;
};

/// Refuses a type that Uncanny lacks, by name.
DType dtype_from_onnx(int64_t code);

/// Reads a tensor's values. External data is sought in the folder of `model_path`.
Array read_tensor(std::string_view bytes, const std::string& model_path);

}  // namespace uncanny::graph::onnx
