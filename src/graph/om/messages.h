// The Graph Engine's messages, in which both .om files and the graphs of sessions are written.
#pragma once

#include <optional>
#include <string_view>

#include "base/function_ref.h"
#include "graph/ir/graph.h"

namespace uncanny::graph::om {

// clang-format off
struct ModelDef { enum { Name = 1, Graph = 7, Attribute = 11 }; };
struct GraphDef { enum { Name = 1, Op = 6, Attribute = 11 }; };
struct OpDef { enum { Name = 1, Type = 2, Input = 5, Attribute = 10, InputDesc = 33, OutputDesc = 34 }; };
struct MapEntry { enum { Key = 1, Value = 2 }; };
struct AttrDef { enum { List = 1, Text = 2, Integer = 3, Real = 4, Flag = 5, Tensor = 12, Graph = 13, Lists = 14, ElementType = 15, ListKind = 20 }; };
struct ListDef { enum { ElementType = 12 }; };  // Its other fields are numbered as AttrDef's.
struct TensorDef { enum { Desc = 1, Data = 2 }; };
struct TensorDesc { enum { Name = 1, Type = 2, Shape = 3, Attribute = 5, WeightSize = 11, Device = 14, DataOffset = 18 }; };
struct ShapeDef { enum { Length = 1 }; };
// clang-format on

/// The values of AttrDef::ListKind.
enum class ListKind : uint8_t { Texts = 1, Integers = 2, Reals = 3 };

/// Descriptors number element types otherwise than AscendCL does.
int64_t descriptor_code(DType dtype);
DType dtype_from_descriptor(int64_t code);

/// The lengths in a TensorDesc.
Dims read_shape(std::string_view descriptor);

/// The readers of a TensorDef and of a GraphDef.
struct NestedReaders {
  FunctionRef<Array(std::string_view)> tensor;
  std::optional<FunctionRef<Graph(std::string_view)>> graph;
};

/// The map of attributes in the field `number` of a message. Flags and element types become
/// integers. Other kinds, and graphs if they have no reader, are refused unless they are hints.
Attributes read_attributes(std::string_view message, uint64_t number, const NestedReaders& nested);

}  // namespace uncanny::graph::om
