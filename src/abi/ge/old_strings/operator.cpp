#include "graph/operator.h"

#include <map>
#include <new>

#include "abi/mindspore/help.h"
#include "abi/unsupported.h"
#include "graph/operator_factory.h"

namespace ge {
namespace {

AscendString converted(const std::string& text) { return {text.data(), text.size()}; }

/// Has storage of its own even if it is empty.
std::string owned(const AscendString& text) {
  std::string result;
  result.reserve(text.GetLength() + 1);
  result.append(text.GetString(), text.GetLength());
  return result;
}

/// Without storage, the target is the caller's shared empty string, which we must not release.
void overwrite(std::string& target, const AscendString& text) {
  if (target.capacity() == 0) {
    new (&target) std::string(owned(text));
  } else {
    target = owned(text);
  }
}

}  // namespace

Operator::Operator(const std::string& type) : Operator(AscendString(), converted(type)) {}

Operator::Operator(const std::string& name, const std::string& type)
    : Operator(converted(name), converted(type)) {}

std::string Operator::GetName() const {
  AscendString name;
  GetName(name);
  return owned(name);
}

std::string Operator::GetOpType() const {
  AscendString type;
  GetOpType(type);
  return owned(type);
}

#define FORWARD_ATTRIBUTE(Given)                                      \
  Operator& Operator::SetAttr(const std::string& name, Given value) { \
    return SetAttr(name.c_str(), value);                              \
  }

FORWARD_ATTRIBUTE(bool)
FORWARD_ATTRIBUTE(int32_t)
FORWARD_ATTRIBUTE(int64_t)
FORWARD_ATTRIBUTE(float)
FORWARD_ATTRIBUTE(const std::vector<bool>&)
FORWARD_ATTRIBUTE(const std::vector<int32_t>&)
FORWARD_ATTRIBUTE(const std::vector<int64_t>&)
FORWARD_ATTRIBUTE(const std::vector<float>&)

Operator& Operator::SetAttr(const std::string& name, const std::string& value) {
  return SetAttr(name.c_str(), converted(value));
}

Operator& Operator::SetAttr(const std::string& name, const std::vector<std::string>& value) {
  std::vector<AscendString> texts;
  for (const std::string& text : value) texts.push_back(converted(text));
  return SetAttr(name.c_str(), texts);
}

graphStatus Operator::GetAttr(const std::string& name, std::string& value) const {
  AscendString text;
  const graphStatus status = GetAttr(name.c_str(), text);
  overwrite(value, text);
  return status;
}

graphStatus Operator::GetAttr(const std::string& name, std::vector<std::string>& value) const {
  std::vector<AscendString> texts;
  const graphStatus status = GetAttr(name.c_str(), texts);
  for (std::string& old : value) overwrite(old, {});
  value.clear();
  for (const AscendString& text : texts) value.push_back(owned(text));
  return status;
}

void Operator::RequiredAttrRegister(const std::string&) {}
void Operator::InputRegister(const std::string&) {}
void Operator::OptionalInputRegister(const std::string&) {}
void Operator::OutputRegister(const std::string&) {}

Operator& Operator::SetInput(const std::string& name, const Operator& source) {
  return SetInput(name.c_str(), source);
}

Operator& Operator::SetInput(const std::string& name, const Operator& source, const std::string&) {
  return SetInput(name.c_str(), source);
}

graphStatus Operator::UpdateInputDesc(const std::string& name, const TensorDesc& description) {
  return UpdateInputDesc(name.c_str(), description);
}

graphStatus Operator::UpdateOutputDesc(const std::string& name, const TensorDesc& description) {
  return UpdateOutputDesc(name.c_str(), description);
}

int32_t Operator::GetDynamicOutputNum(const std::string&) const {
  uncanny::abi::unsupported("ge::Operator::GetDynamicOutputNum");
  return 0;
}

bool OperatorFactory::IsExistOp(const std::string& type) { return IsExistOp(type.c_str()); }

Operator OperatorFactory::CreateOperator(const std::string& name, const std::string& type) {
  return CreateOperator(name.c_str(), type.c_str());
}

OperatorCreatorRegister::OperatorCreatorRegister(
    const std::string& type, const std::function<Operator(const std::string&)>& creator)
    : OperatorCreatorRegister(
          type.c_str(), [creator](const AscendString& name) { return creator(owned(name)); }) {}

InferShapeFuncRegister::InferShapeFuncRegister(const std::string&,
                                               const std::function<graphStatus(Operator&)>&) {}

/// The descriptions of status codes. Clients fill and read the map with inline code of their own.
class GE_FUNC_VISIBILITY StatusFactory {
 public:
  static StatusFactory* Instance();

 private:
  std::map<uint32_t, std::string> descriptions_;
};

StatusFactory* StatusFactory::Instance() {
  // MindSpore's plugin calls this while it is being loaded, whether we came before it or with it.
  uncanny::abi::mindspore::give_help();
  static auto* instance = new StatusFactory;
  return instance;
}

}  // namespace ge
