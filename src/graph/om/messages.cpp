#include "graph/om/messages.h"

#include <utility>

#include "base/error.h"
#include "graph/io/wire.h"

namespace uncanny::graph::om {
namespace {

using Kind = Attribute::Kind;
using wire::Field;
using wire::Fields;
using wire::find_bytes;

constexpr std::pair<DType, int64_t> kDescriptorCodes[] = {
    {DType::Float32, 1},    {DType::Float16, 2},     {DType::Int8, 3},      {DType::UInt8, 4},
    {DType::Int16, 5},      {DType::UInt16, 6},      {DType::Int32, 7},     {DType::Int64, 8},
    {DType::UInt32, 9},     {DType::UInt64, 10},     {DType::Bool, 11},     {DType::Float64, 12},
    {DType::Complex64, 16}, {DType::Complex128, 17}, {DType::BFloat16, 27},
};

void read_list(std::string_view bytes, Attribute& attribute) {
  int64_t stated = 0;
  for (const Field& field : Fields(bytes)) {
    if (field.number == AttrDef::Integer || field.number == AttrDef::Flag ||
        field.number == ListDef::ElementType) {
      field.append_to(attribute.integers);
    }
    if (field.number == AttrDef::Real) field.append_to(attribute.reals);
    if (field.number == AttrDef::Text) attribute.texts.emplace_back(field.bytes());
    if (field.number == AttrDef::ListKind) stated = field.integer();
  }
  // Clients may leave the kind out.
  const auto is = [&](ListKind kind) { return stated == static_cast<int64_t>(kind); };
  attribute.kind = Kind::Integers;
  if (is(ListKind::Reals) || !attribute.reals.empty()) attribute.kind = Kind::Reals;
  if (is(ListKind::Texts) || !attribute.texts.empty()) attribute.kind = Kind::Texts;
}

std::optional<Attribute> read_attribute(std::string_view entry, const NestedReaders& nested) {
  Attribute out{std::string(find_bytes(entry, MapEntry::Key))};
  const Field field = *Fields(find_bytes(entry, MapEntry::Value));
  switch (field.number) {
    case AttrDef::Integer:
    case AttrDef::Flag:
    case AttrDef::ElementType:
      out.integers = {field.integer()};
      return out;
    case AttrDef::Real:
      out.kind = Kind::Real;
      out.reals = {field.real()};
      return out;
    case AttrDef::Text:
      out.kind = Kind::Text;
      out.texts.emplace_back(field.bytes());
      return out;
    case AttrDef::Tensor:
      out.kind = Kind::Tensor;
      out.tensor = std::make_shared<Array>(nested.tensor(field.bytes()));
      return out;
    case AttrDef::Graph:
      if (!nested.graph) break;
      out.kind = Kind::Subgraph;
      out.subgraph = std::make_shared<Graph>((*nested.graph)(field.bytes()));
      return out;
    case AttrDef::List:
      read_list(field.bytes(), out);
      return out;
    case AttrDef::Lists:
      out.kind = Kind::IntegerLists;
      for (const Field& list : Fields(field.bytes())) {
        Ints& values = out.lists.emplace_back();
        for (const Field& value : Fields(list.bytes())) value.append_to(values);
      }
      return out;
    default:
      break;
  }
  require(out.is_hint() || field.number == 0,
          "the attribute {:?} is of a kind that Uncanny cannot read", out.name);
  return std::nullopt;
}

}  // namespace

int64_t descriptor_code(DType dtype) {
  for (const auto& [candidate, code] : kDescriptorCodes) {
    if (candidate == dtype) return code;
  }
  refuse("an .om file cannot hold {}", dtype);
}

DType dtype_from_descriptor(int64_t code) {
  for (const auto& [dtype, candidate] : kDescriptorCodes) {
    if (candidate == code) return dtype;
  }
  refuse("a tensor has the unknown element type {}", code);
}

Dims read_shape(std::string_view descriptor) {
  Ints lengths;
  for (const Field& field : Fields(find_bytes(descriptor, TensorDesc::Shape))) {
    if (field.number == ShapeDef::Length) field.append_to(lengths);
  }
  return lengths;
}

Attributes read_attributes(std::string_view message, uint64_t number, const NestedReaders& nested) {
  Attributes attributes;
  for (const Field& field : Fields(message)) {
    if (field.number != number) continue;
    if (std::optional<Attribute> attribute = read_attribute(field.bytes(), nested)) {
      attributes.set(std::move(*attribute));
    }
  }
  return attributes;
}

}  // namespace uncanny::graph::om
