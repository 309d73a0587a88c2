#include "graph/operator.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "abi/unsupported.h"
#include "base/error.h"
#include "base/log.h"

#include "graph/operator_factory.h"
#include "ops/schema/op_type.h"
#include "runtime/locked.h"

namespace ge {
namespace {

using Creator = std::function<Operator(const AscendString&)>;

struct Creators {
  std::map<std::string, Creator> by_type;
};

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

using uncanny::ops::Attribute;

// An attribute to and from each of the types that clients give and ask for. Flags, element types
// and integers of either width are one kind.

template <class Whole>
Attribute make(const std::string& name, const Whole& value) {
  return Attribute::of_integer(name, static_cast<int64_t>(value));
}

template <class Whole>
Attribute make(const std::string& name, const std::vector<Whole>& values) {
  return Attribute::of_integers(name, {values.begin(), values.end()});
}

Attribute make(const std::string& name, float value) { return Attribute::of_real(name, value); }

Attribute make(const std::string& name, const std::vector<float>& values) {
  return Attribute::of_reals(name, values);
}

Attribute make(const std::string& name, const AscendString& value) {
  return Attribute::of_text(name, text_of(value.GetString()));
}

Attribute make(const std::string& name, const std::vector<AscendString>& values) {
  std::vector<std::string> texts;
  for (const AscendString& value : values) texts.push_back(text_of(value.GetString()));
  return Attribute::of_texts(name, std::move(texts));
}

Attribute make(const std::string& name, const std::vector<uncanny::Ints>& values) {
  return Attribute::of_lists(name, values);
}

Attribute make(const std::string& name, const Tensor& value) {
  const uncanny::ops::TensorType type{uncanny::dtype_from_code(value.GetDataType(), name),
                                      value.GetTensorDesc().GetShape().GetDims()};
  uncanny::require(std::cmp_equal(type.bytes(), value.GetSize()), "{} is {}, but has {} bytes",
                   name, type, value.GetSize());
  return Attribute::of_tensor(name, uncanny::ops::Array::borrow(type, value.GetData()).clone());
}

template <class Whole>
void take(const Attribute& attribute, Whole& value) {
  value = static_cast<Whole>(attribute.as_integer());
}

template <class Whole>
void take(const Attribute& attribute, std::vector<Whole>& values) {
  for (const int64_t value : attribute.as_integers()) values.push_back(static_cast<Whole>(value));
}

void take(const Attribute& attribute, float& value) { value = attribute.as_real(); }
void take(const Attribute& attribute, std::vector<float>& values) { values = attribute.as_reals(); }
void take(const Attribute& attribute, AscendString& value) { value = attribute.as_text().c_str(); }

void take(const Attribute& attribute, std::vector<AscendString>& values) {
  for (const std::string& text : attribute.as_texts()) values.emplace_back(text.c_str());
}

void take(const Attribute& attribute, std::vector<uncanny::Ints>& values) {
  values = attribute.as_lists();
}

void take(const Attribute& attribute, Tensor& value) {
  const uncanny::ops::Array& array = attribute.as_tensor();
  const TensorDesc description(Shape(array.shape.to_ints()), FORMAT_ND,
                               static_cast<DataType>(array.dtype));
  value = {description, reinterpret_cast<const uint8_t*>(array.data.get()),
           static_cast<size_t>(array.bytes())};
}

graphStatus refuse_graph(const char* member) {
  uncanny::abi::unsupported(member);
  return GRAPH_FAILED;
}

}  // namespace

struct Operator::Fields {
  AscendString name;
  AscendString type;
  uncanny::ops::Attributes attributes;

  /// The value that was set, or else the default in the table of types.
  template <class Value>
  graphStatus read(const char* name, Value& value) const {
    // MindSpore uses the value whatever the status.
    value = Value{};
    const uncanny::ops::OpType* declared = uncanny::ops::OpType::find(text_of(type.GetString()));
    const Attribute* found = declared != nullptr && declared->find_attribute(text_of(name))
                                 ? declared->attribute(attributes, text_of(name))
                                 : attributes.find(text_of(name));
    try {
      take(found != nullptr ? *found : attributes.at(text_of(name)), value);
      return GRAPH_SUCCESS;
    } catch (const uncanny::Error& error) {
      uncanny::log(uncanny::LogLevel::Trace, "ge::Operator::GetAttr: {}: {}",
                   text_of(type.GetString()), error.what());
      return GRAPH_FAILED;
    }
  }

  template <class Value>
  void write(const char* name, const Value& value) {
    try {
      attributes.set(make(text_of(name), value));
    } catch (const uncanny::Error& error) {
      uncanny::log(uncanny::LogLevel::Warning, "ge::Operator::SetAttr: {}", error.what());
    }
  }
};

Operator::Operator(const AscendString& name, const AscendString& type)
    : fields_(std::make_shared<Fields>(name, type)) {}

graphStatus Operator::GetName(AscendString& name) const {
  name = fields_->name;
  return GRAPH_SUCCESS;
}

graphStatus Operator::GetOpType(AscendString& type) const {
  type = fields_->type;
  return GRAPH_SUCCESS;
}

graphStatus Operator::GetAllIrAttrNamesAndTypes(
    std::map<AscendString, AscendString>& attributes) const {
  for (const Attribute& each : fields_->attributes.all()) attributes.emplace(each.name.c_str(), "");
  if (const auto* declared = uncanny::ops::OpType::find(text_of(fields_->type.GetString()))) {
    for (const auto& each : declared->attributes) attributes.emplace(each.name.c_str(), "");
  }
  return GRAPH_SUCCESS;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types.
#define ATTRIBUTE(Value, Given)                                         \
  Operator& Operator::SetAttr(const char* name, Given value) {          \
    fields_->write(name, value);                                        \
    return *this;                                                       \
  }                                                                     \
  graphStatus Operator::GetAttr(const char* name, Value& value) const { \
    return fields_->read(name, value);                                  \
  }

#define ATTRIBUTE_WITH_DEFAULT(Value, Given) \
  ATTRIBUTE(Value, Given)                    \
  void Operator::AttrRegister(const char* name, Given value) { SetAttr(name, value); }
// NOLINTEND(bugprone-macro-parentheses)

ATTRIBUTE_WITH_DEFAULT(bool, bool)
ATTRIBUTE_WITH_DEFAULT(int64_t, int64_t)
ATTRIBUTE_WITH_DEFAULT(float, float)
ATTRIBUTE_WITH_DEFAULT(DataType, const DataType&)
ATTRIBUTE_WITH_DEFAULT(AscendString, const AscendString&)
ATTRIBUTE_WITH_DEFAULT(std::vector<int64_t>, const std::vector<int64_t>&)
ATTRIBUTE_WITH_DEFAULT(std::vector<float>, const std::vector<float>&)
ATTRIBUTE_WITH_DEFAULT(std::vector<AscendString>, const std::vector<AscendString>&)
ATTRIBUTE(int32_t, int32_t)
ATTRIBUTE(Tensor, const Tensor&)
ATTRIBUTE(std::vector<int32_t>, const std::vector<int32_t>&)
ATTRIBUTE(std::vector<bool>, const std::vector<bool>&)
ATTRIBUTE(std::vector<DataType>, const std::vector<DataType>&)
ATTRIBUTE(std::vector<std::vector<int64_t>>, const std::vector<std::vector<int64_t>>&)

void Operator::RequiredAttrWithTypeRegister(const char*, const char*) {}
void Operator::InputRegister(const char*, const char*) {}
void Operator::OptionalInputRegister(const char*, const char*) {}
void Operator::OutputRegister(const char*, const char*) {}
void Operator::DynamicInputRegister(const char*, uint32_t, const char*, bool) {}
void Operator::DynamicInputRegisterByIndex(const char*, uint32_t, size_t) {}
void Operator::DynamicOutputRegister(const char*, uint32_t, const char*, bool) {}
void Operator::SubgraphCountRegister(const char*, uint32_t) {}
void Operator::InferFuncRegister(const std::function<graphStatus(Operator&)>&) {}

Operator& Operator::SetInput(const char*, const Operator&) {
  refuse_graph("ge::Operator::SetInput");
  return *this;
}

Operator& Operator::SetInput(const char* name, uint32_t, const Operator& source) {
  return SetInput(name, source);
}

Operator& Operator::SetInput(const char* name, uint32_t, const Operator& source, const char*) {
  return SetInput(name, source);
}

/// torchair calls this to learn whether a type has an optional input. The description is not kept,
/// since a graph infers those of its values.
graphStatus Operator::UpdateInputDesc(const char* name, const TensorDesc&) {
  const auto* declared = uncanny::ops::OpType::find(text_of(fields_->type.GetString()));
  if (declared != nullptr &&
      std::ranges::count(declared->inputs, text_of(name), &uncanny::ops::Parameter::name) > 0) {
    return GRAPH_SUCCESS;
  }
  return refuse_graph("ge::Operator::UpdateInputDesc");
}

graphStatus Operator::UpdateOutputDesc(const char*, const TensorDesc&) {
  return refuse_graph("ge::Operator::UpdateOutputDesc");
}

graphStatus Operator::UpdateDynamicOutputDesc(const char*, uint32_t, const TensorDesc&) {
  return refuse_graph("ge::Operator::UpdateDynamicOutputDesc");
}

void Operator::SetSubgraphBuilder(const char*, uint32_t, const std::function<Graph()>&) {
  refuse_graph("ge::Operator::SetSubgraphBuilder");
}

bool OperatorFactory::IsExistOp(const char* type) {
  if (uncanny::ops::OpType::find(text_of(type)) != nullptr) return true;
  uncanny::log(uncanny::LogLevel::Warning,
               "Uncanny lacks the operator type {:?}; `uncanny ops` lists what it has",
               text_of(type));
  return false;
}

Operator OperatorFactory::CreateOperator(const char* name, const char* type) {
  Creator creator;
  {
    const uncanny::runtime::Locked<Creators> creators;
    const auto entry = creators->by_type.find(text_of(type));
    if (entry != creators->by_type.end()) creator = entry->second;
  }
  if (creator) return creator(name);
  return {AscendString(name), AscendString(type)};
}

OperatorCreatorRegister::OperatorCreatorRegister(const char* type, const Creator& creator) {
  uncanny::runtime::Locked<Creators>()->by_type.emplace(text_of(type), creator);
}

}  // namespace ge
