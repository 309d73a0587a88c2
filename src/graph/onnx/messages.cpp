#include "graph/onnx/messages.h"

#include <array>
#include <cstring>

#include "base/text.h"
#include "graph/io/files.h"
#include "graph/io/wire.h"
#include "graph/ir/errors.h"

namespace uncanny::graph::onnx {
namespace {

using wire::Field;
using wire::Fields;
using wire::find_bytes;

std::string_view plain_domain(std::string_view domain) { return domain == "ai.onnx" ? "" : domain; }

void note_opset(std::string_view import, int64_t& opset) {
  if (!plain_domain(find_bytes(import, OpsetField::Domain)).empty()) return;
  for (const Field& field : Fields(import)) {
    if (field.number == OpsetField::Version) opset = field.integer();
  }
}

Dims read_shape(std::string_view bytes) {
  enum { Axis = 1, Length = 1 };
  Dims shape;
  for (const Field& axis : Fields(bytes)) {
    if (axis.number != Axis) continue;
    int64_t length = kDynamic;
    for (const Field& field : Fields(axis.bytes())) {
      if (field.number == Length && field.integer() >= 0) length = field.integer();
    }
    shape.push_back(length);
  }
  return shape;
}

Attribute::Kind attribute_kind(int64_t code, std::string_view name) {
  using enum Attribute::Kind;
  constexpr std::array kKinds{Real, Integer, Text, Tensor, Subgraph, Reals, Integers, Texts};
  require(code >= 1 && code <= std::ssize(kKinds),
          "the attribute {:?} is of ONNX's kind {}, which is not supported", name, code);
  return kKinds.at(code - 1);
}

/// A link may lead out of the folder only to a file beside the model's own. That is how Hugging
/// Face's cache holds them: both are links into one folder of blobs.
std::string data_path(const std::string& model_path, std::string_view location) {
  const auto require_inside = [&](bool inside) {
    require(inside, "external data must lie within the model's folder, but is at {:?}", location);
  };
  require_inside(!location.starts_with('/') && location.find('\0') == std::string_view::npos);
  for (const std::string_view part : split(location, '/')) require_inside(part != "..");
  std::string root = real_path(folder_of(model_path));
  if (!root.ends_with('/')) root += '/';
  std::string path = real_path(root + std::string(location));
  require_inside(path.starts_with(root) ||
                 (!model_path.empty() && folder_of(path) == folder_of(real_path(model_path))));
  return path;
}

Array read_external(const Type& type, const Views& entries, const std::string& model_path) {
  enum { Key = 1, Text = 2 };
  std::string_view location;
  int64_t offset = 0;
  int64_t length = type.bytes();
  for (const std::string_view entry : entries) {
    const std::string_view key = find_bytes(entry, Key);
    const std::string_view text = find_bytes(entry, Text);
    if (key == "location") location = text;
    if (key == "offset") offset = parse_integer(text).value_or(-1);
    if (key == "length") length = parse_integer(text).value_or(-1);
  }
  const InputFile file(data_path(model_path, location));
  require(length == type.bytes() && offset >= 0 && offset <= file.size() - length,
          "{} takes {} bytes, but its data is {} bytes from {} on in {:?}, which has {}", type,
          type.bytes(), length, offset, location, file.size());
  Array array = Array::allocate(type);
  file.read(offset, length, array.data.get());
  return array;
}

/// Integers and 16-bit floats come one to a varint, in its low bytes.
void append_low_bytes(const Ints& numbers, int64_t width, std::string& bytes) {
  for (const int64_t& number : numbers) {
    bytes.append(reinterpret_cast<const char*>(&number), std::min<size_t>(width, sizeof number));
  }
}

Array read_values(std::string_view bytes, const std::string& model_path) {
  Ints lengths;
  Ints varints;
  int64_t code = 0;
  bool is_external = false;
  std::string listed;
  std::string_view raw;
  Views entries;
  for (const Field& field : Fields(bytes)) {
    const uint64_t number = field.number;
    if (number == TensorField::Dims) field.append_to(lengths);
    if (number == TensorField::Type) code = field.integer();
    if (number == TensorField::Raw) raw = field.bytes();
    if (number == TensorField::Floats) listed += field.fixed(sizeof(float));
    if (number == TensorField::Doubles) listed += field.fixed(sizeof(double));
    if (number == TensorField::External) entries.push_back(field.bytes());
    if (number == TensorField::Location) is_external = field.integer() == 1;
    if (number == TensorField::Int32s || number == TensorField::Int64s ||
        number == TensorField::UInt64s) {
      field.append_to(varints);
    }
  }
  const Type type{dtype_from_onnx(code), lengths};
  if (is_external) return read_external(type, entries, model_path);
  append_low_bytes(varints, size_of(type.dtype), listed);
  if (raw.empty()) raw = listed;
  require(std::ssize(raw) == type.bytes(), "{} takes {} bytes, but the file holds {} for it", type,
          type.bytes(), raw.size());
  return Array::borrow(type, raw.data()).clone();
}

}  // namespace

ModelMessage::ModelMessage(std::string_view bytes) {
  for (const Field& field : Fields(bytes)) {
    if (field.number == ModelField::Graph) graph = field.bytes();
    if (field.number == ModelField::Opset) note_opset(field.bytes(), opset);
    if (field.number == ModelField::Opset) ++opset_count;
    if (field.number == ModelField::Function) functions.push_back(field.bytes());
  }
  require(!graph.empty(), "it holds no graph");
}

GraphMessage::GraphMessage(std::string_view bytes) {
  for (const Field& field : Fields(bytes)) {
    if (field.number == GraphField::Name) name = field.bytes();
    if (field.number == GraphField::Node) nodes.push_back(field.bytes());
    if (field.number == GraphField::Initializer) initializers.push_back(field.bytes());
    if (field.number == GraphField::Input) inputs.push_back(field.bytes());
    if (field.number == GraphField::Output) outputs.push_back(field.bytes());
    require(field.number != GraphField::Sparse, "sparse initializers are not supported");
  }
}

NodeMessage::NodeMessage(std::string_view bytes) {
  for (const Field& field : Fields(bytes)) {
    if (field.number == NodeField::Input) inputs.push_back(field.bytes());
    if (field.number == NodeField::Output) outputs.push_back(field.bytes());
    if (field.number == NodeField::Name) name = field.bytes();
    if (field.number == NodeField::Type) type = field.bytes();
    if (field.number == NodeField::Attribute) attributes.push_back(field.bytes());
    if (field.number == NodeField::Domain) domain = plain_domain(field.bytes());
    if (field.number == NodeField::Overload) overload = field.bytes();
  }
}

FunctionMessage::FunctionMessage(std::string_view bytes) {
  for (const Field& field : Fields(bytes)) {
    if (field.number == FunctionField::Name) name = field.bytes();
    if (field.number == FunctionField::Input) inputs.push_back(field.bytes());
    if (field.number == FunctionField::Output) outputs.push_back(field.bytes());
    if (field.number == FunctionField::Node) nodes.push_back(field.bytes());
    if (field.number == FunctionField::Opset) note_opset(field.bytes(), opset);
    if (field.number == FunctionField::Domain) domain = plain_domain(field.bytes());
    if (field.number == FunctionField::Default) defaults.push_back(field.bytes());
    if (field.number == FunctionField::Overload) overload = field.bytes();
  }
}

AttributeMessage::AttributeMessage(std::string_view bytes) {
  enum { Name = 1, Real, Integer, Text, Tensor, Subgraph, Reals, Integers, Texts };
  enum { Kind = 20, Reference = 21 };
  int64_t code = 0;
  for (const Field& field : Fields(bytes)) {
    const uint64_t number = field.number;
    if (number == Name) plain.name = field.bytes();
    if (number == Real || number == Reals) field.append_to(plain.reals);
    if (number == Integer || number == Integers) field.append_to(plain.integers);
    if (number == Text || number == Texts) plain.texts.emplace_back(field.bytes());
    if (number == Tensor || number == Subgraph) nested = field.bytes();
    if (number == Kind) code = field.integer();
    if (number == Reference) reference = field.bytes();
  }
  if (!reference.empty()) return;
  plain.kind = attribute_kind(code, plain.name);
  // Writers may leave out a value that is zero or empty.
  if (plain.kind == Attribute::Kind::Real) plain.reals.resize(1);
  if (plain.kind == Attribute::Kind::Integer) plain.integers.resize(1);
  if (plain.kind == Attribute::Kind::Text) plain.texts.resize(1);
}

ValueMessage::ValueMessage(std::string_view bytes) {
  enum { Name = 1, ValueType = 2 };
  enum { TensorType = 1, Denotation = 6 };
  enum { ElementType = 1, Shape = 2 };
  name = find_bytes(bytes, Name);
  try {
    for (const Field& kind : Fields(find_bytes(bytes, ValueType))) {
      if (kind.number == Denotation) continue;
      require(kind.number == TensorType, "sequences, maps and optionals are not supported");
      for (const Field& field : Fields(kind.bytes())) {
        if (field.number == Shape) shape = read_shape(field.bytes());
        if (field.number == ElementType && field.integer() != 0) {
          dtype = dtype_from_onnx(field.integer());
        }
      }
    }
  } catch (const Error& error) {
    rethrow_in(error, format("the tensor {:?}", name));
  }
}

DType dtype_from_onnx(int64_t code) {
  using enum DType;
  constexpr int64_t kString = 8;
  constexpr std::array kTypes{Float32, UInt8,     Int8,       UInt16,  Int16,   Int32,
                              Int64,   Bool,      Bool,       Float16, Float64, UInt32,
                              UInt64,  Complex64, Complex128, BFloat16};
  require(code != kString, "strings are not supported");
  require(code >= 1 && code <= std::ssize(kTypes),
          "ONNX's element type {} is not supported (floats need 16 bits, and integers 8)", code);
  return kTypes.at(code - 1);
}

Array read_tensor(std::string_view bytes, const std::string& model_path) {
  try {
    return read_values(bytes, model_path);
  } catch (const Error& error) {
    rethrow_in(error, format("the tensor {:?}", find_bytes(bytes, TensorField::Name)));
  }
}

}  // namespace uncanny::graph::onnx
