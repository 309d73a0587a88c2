// Operator prototypes: a type with its attributes and their defaults.
//
// MindSpore reads defaults from them. Uncanny builds no graph out of them, so the members that
// connect or describe ports fail, as aclGetRecentErrMsg then says.
#ifndef UNCANNY_GRAPH_OPERATOR_H
#define UNCANNY_GRAPH_OPERATOR_H

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ascend_string.h"
#include "tensor.h"
#include "types.h"

namespace ge {

class Graph;
class Operator;

using OperatorPtr = std::shared_ptr<Operator>;

/// Copies share everything. The layout is fixed: published clients copy and destroy it inline.
class GE_FUNC_VISIBILITY Operator {
 public:
  explicit Operator(const std::string& type);
  Operator(const std::string& name, const std::string& type);
  Operator(const AscendString& name, const AscendString& type);
  virtual ~Operator() = default;

  graphStatus GetName(AscendString& name) const;
  graphStatus GetOpType(AscendString& type) const;
  std::string GetName() const;
  std::string GetOpType() const;

  /// The names of the attributes that the type declares, or that have a value. Their types are left
  /// empty.
  graphStatus GetAllIrAttrNamesAndTypes(std::map<AscendString, AscendString>& attributes) const;

  /// A getter that finds no such attribute gives zero or an empty value, and GRAPH_FAILED.
#define UNCANNY_GE_ATTRIBUTE(Value, Given)          \
  Operator& SetAttr(const char* name, Given value); \
  graphStatus GetAttr(const char* name, Value& value) const;

  UNCANNY_GE_ATTRIBUTE(bool, bool)
  UNCANNY_GE_ATTRIBUTE(int32_t, int32_t)
  UNCANNY_GE_ATTRIBUTE(int64_t, int64_t)
  UNCANNY_GE_ATTRIBUTE(float, float)
  UNCANNY_GE_ATTRIBUTE(DataType, const DataType&)
  UNCANNY_GE_ATTRIBUTE(Tensor, const Tensor&)
  UNCANNY_GE_ATTRIBUTE(AscendString, const AscendString&)
  UNCANNY_GE_ATTRIBUTE(std::vector<bool>, const std::vector<bool>&)
  UNCANNY_GE_ATTRIBUTE(std::vector<int32_t>, const std::vector<int32_t>&)
  UNCANNY_GE_ATTRIBUTE(std::vector<int64_t>, const std::vector<int64_t>&)
  UNCANNY_GE_ATTRIBUTE(std::vector<float>, const std::vector<float>&)
  UNCANNY_GE_ATTRIBUTE(std::vector<DataType>, const std::vector<DataType>&)
  UNCANNY_GE_ATTRIBUTE(std::vector<AscendString>, const std::vector<AscendString>&)
  UNCANNY_GE_ATTRIBUTE(std::vector<std::vector<int64_t>>, const std::vector<std::vector<int64_t>>&)
#undef UNCANNY_GE_ATTRIBUTE

  Operator& SetAttr(const std::string& name, bool value);
  Operator& SetAttr(const std::string& name, int32_t value);
  Operator& SetAttr(const std::string& name, int64_t value);
  Operator& SetAttr(const std::string& name, float value);
  Operator& SetAttr(const std::string& name, const std::string& value);
  Operator& SetAttr(const std::string& name, const std::vector<bool>& value);
  Operator& SetAttr(const std::string& name, const std::vector<int32_t>& value);
  Operator& SetAttr(const std::string& name, const std::vector<int64_t>& value);
  Operator& SetAttr(const std::string& name, const std::vector<float>& value);
  Operator& SetAttr(const std::string& name, const std::vector<std::string>& value);
  graphStatus GetAttr(const std::string& name, std::string& value) const;
  graphStatus GetAttr(const std::string& name, std::vector<std::string>& value) const;

  /// A prototype's constructor gives its defaults with these.
  void AttrRegister(const char* name, bool value);
  void AttrRegister(const char* name, int64_t value);
  void AttrRegister(const char* name, float value);
  void AttrRegister(const char* name, const DataType& value);
  void AttrRegister(const char* name, const AscendString& value);
  void AttrRegister(const char* name, const std::vector<int64_t>& value);
  void AttrRegister(const char* name, const std::vector<float>& value);
  void AttrRegister(const char* name, const std::vector<AscendString>& value);

  /// The rest of a prototype matters only to a graph, and is dropped.
  void RequiredAttrRegister(const std::string& name);
  void RequiredAttrWithTypeRegister(const char* name, const char* type);
  void InputRegister(const std::string& name);
  void InputRegister(const char* name, const char* types);
  void OptionalInputRegister(const std::string& name);
  void OptionalInputRegister(const char* name, const char* types);
  void OutputRegister(const std::string& name);
  void OutputRegister(const char* name, const char* types);
  void DynamicInputRegister(const char* name, uint32_t count, const char* types, bool at_end);
  void DynamicInputRegisterByIndex(const char* name, uint32_t count, size_t index);
  void DynamicOutputRegister(const char* name, uint32_t count, const char* types, bool at_end);
  void SubgraphCountRegister(const char* name, uint32_t count);
  void InferFuncRegister(const std::function<graphStatus(Operator&)>& function);

  /// Not supported.
  Operator& SetInput(const char* name, const Operator& source);
  Operator& SetInput(const char* name, uint32_t index, const Operator& source);
  Operator& SetInput(const char* name, uint32_t index, const Operator& source, const char* output);
  Operator& SetInput(const std::string& name, const Operator& source);
  Operator& SetInput(const std::string& name, const Operator& source, const std::string& output);
  graphStatus UpdateInputDesc(const char* name, const TensorDesc& description);
  graphStatus UpdateInputDesc(const std::string& name, const TensorDesc& description);
  graphStatus UpdateOutputDesc(const char* name, const TensorDesc& description);
  graphStatus UpdateOutputDesc(const std::string& name, const TensorDesc& description);
  graphStatus UpdateDynamicOutputDesc(const char* name, uint32_t index,
                                      const TensorDesc& description);
  int32_t GetDynamicOutputNum(const std::string& name) const;
  void SetSubgraphBuilder(const char* name, uint32_t index, const std::function<Graph()>& builder);

 private:
  struct Fields;
  std::shared_ptr<Fields> fields_;
};

}  // namespace ge

#endif
