// The descriptions and attributes that single operators take.

#include "abi/ascendcl/tensor_description.h"

#include <algorithm>

#include "abi/entry.h"
#include "acl/acl_op.h"
#include "ops/schema/attributes.h"

namespace uncanny::abi {
namespace {

std::shared_ptr<TensorDescription> description(const aclTensorDesc* desc) {
  return find_handle<TensorDescription>(desc, "desc");
}

template <class Element, class Given>
std::vector<Element> copy_values(const Given* values, int count, std::string_view argument) {
  require(count >= 0, "{} cannot have {} entries", argument, count);
  if (count > 0) require_pointer(values, argument);
  return std::vector<Element>(values, values + count);
}

/// Unknown lengths are negative.
size_t element_count(const TensorDescription& tensor) {
  const bool known = std::ranges::all_of(tensor.shape, [](int64_t length) { return length >= 0; });
  return known ? tensor.shape.product() : 0;
}

int64_t length_at(const aclTensorDesc* desc, size_t index) {
  const Dims shape = description(desc)->shape;
  require(std::cmp_less(index, shape.size()), "index must be below {}, but is {}", shape.size(),
          index);
  return shape[static_cast<int64_t>(index)];
}

/// `make` is one of `Attribute`'s makers.
template <class Make, class Value>
void set_attribute(aclopAttr* attr, const char* name, Make make, Value value) {
  require_pointer(name, "attrName");
  find_handle<ops::Attributes>(attr, "attr")->set(make(name, std::move(value)));
}

}  // namespace

ACL_VALUE_ENTRY(aclTensorDesc*, nullptr, aclCreateTensorDesc, (aclDataType, dataType),
                (int, numDims), (const int64_t*, dims), (aclFormat, format)) {
  return new_handle<aclTensorDesc*>(std::make_shared<TensorDescription>(
      TensorDescription{dataType, format, copy_values<int64_t>(dims, numDims, "dims"), format}));
}

ACL_VOID_ENTRY(aclDestroyTensorDesc, (const aclTensorDesc*, desc)) {
  if (desc != nullptr) destroy_handle<TensorDescription>(desc, "desc");
}

ACL_VALUE_ENTRY(aclDataType, ACL_DT_UNDEFINED, aclGetTensorDescType, (const aclTensorDesc*, desc)) {
  return description(desc)->dtype;
}

ACL_VALUE_ENTRY(aclFormat, ACL_FORMAT_UNDEFINED, aclGetTensorDescFormat,
                (const aclTensorDesc*, desc)) {
  return description(desc)->format;
}

ACL_VALUE_ENTRY(size_t, 0, aclGetTensorDescSize, (const aclTensorDesc*, desc)) {
  const auto tensor = description(desc);
  return element_count(*tensor) * aclDataTypeSize(tensor->dtype);
}

ACL_VALUE_ENTRY(size_t, 0, aclGetTensorDescElementCount, (const aclTensorDesc*, desc)) {
  return element_count(*description(desc));
}

ACL_VALUE_ENTRY(size_t, 0, aclGetTensorDescNumDims, (const aclTensorDesc*, desc)) {
  const Dims shape = description(desc)->shape;
  return shape == Dims{-2} ? ACL_UNKNOWN_RANK : shape.size();
}

ACL_VALUE_ENTRY(int64_t, -1, aclGetTensorDescDim, (const aclTensorDesc*, desc), (size_t, index)) {
  return length_at(desc, index);
}

ACL_ENTRY(aclGetTensorDescDimV2, (const aclTensorDesc*, desc), (size_t, index),
          (int64_t*, dimSize)) {
  POINTEE(dimSize) = length_at(desc, index);
}

ACL_VOID_ENTRY(aclSetTensorDescName, (aclTensorDesc*, desc), (const char*, name)) {
  description(desc)->name = &POINTEE(name);
}

ACL_VALUE_ENTRY(const char*, "", aclGetTensorDescName, (aclTensorDesc*, desc)) {
  return description(desc)->name.c_str();
}

ACL_ENTRY(aclSetTensorFormat, (aclTensorDesc*, desc), (aclFormat, format)) {
  description(desc)->storage_format = format;
}

ACL_ENTRY(aclSetTensorShape, (aclTensorDesc*, desc), (int, numDims), (const int64_t*, dims)) {
  description(desc)->storage_shape = copy_values<int64_t>(dims, numDims, "dims");
}

ACL_ENTRY(aclSetTensorOriginFormat, (aclTensorDesc*, desc), (aclFormat, format)) {
  description(desc)->format = format;
}

ACL_ENTRY(aclSetTensorOriginShape, (aclTensorDesc*, desc), (int, numDims), (const int64_t*, dims)) {
  const auto tensor = description(desc);
  tensor->storage_shape = tensor->storage_shape.value_or(tensor->shape);
  tensor->shape = copy_values<int64_t>(dims, numDims, "dims");
}

ACL_ENTRY(aclSetTensorPlaceMent, (aclTensorDesc*, desc), (aclMemType, memType)) {
  description(desc)->on_host = memType != ACL_MEMTYPE_DEVICE;
}

ACL_ENTRY(aclSetTensorConst, (aclTensorDesc*, desc), (void*, dataBuffer), (size_t, length)) {
  if (length > 0) require_pointer(dataBuffer, "dataBuffer");
  const auto* bytes = static_cast<const std::byte*>(dataBuffer);
  description(desc)->constant.emplace(bytes, bytes + length);
}

ACL_VALUE_ENTRY(aclopAttr*, nullptr, aclopCreateAttr) {
  return new_handle<aclopAttr*>(std::make_shared<ops::Attributes>());
}

ACL_VOID_ENTRY(aclopDestroyAttr, (const aclopAttr*, attr)) {
  if (attr != nullptr) destroy_handle<ops::Attributes>(attr, "attr");
}

/// The calls that set one value of a C type, and a list of them.
#define ATTRIBUTE_ENTRIES(Name, CType, Stored, single, list)                                       \
  ACL_ENTRY(aclopSetAttr##Name, (aclopAttr*, attr), (const char*, attrName), (CType, attrValue)) { \
    set_attribute(attr, attrName, ops::Attribute::single, static_cast<Stored>(attrValue));         \
  }                                                                                                \
  ACL_ENTRY(aclopSetAttrList##Name, (aclopAttr*, attr), (const char*, attrName), (int, numValues), \
            (const CType*, values)) {                                                              \
    set_attribute(attr, attrName, ops::Attribute::list,                                            \
                  copy_values<Stored>(values, numValues, "values"));                               \
  }

ATTRIBUTE_ENTRIES(Bool, uint8_t, int64_t, of_integer, of_integers)
ATTRIBUTE_ENTRIES(Int, int64_t, int64_t, of_integer, of_integers)
ATTRIBUTE_ENTRIES(DataType, aclDataType, int64_t, of_integer, of_integers)
ATTRIBUTE_ENTRIES(Float, float, float, of_real, of_reals)

ACL_ENTRY(aclopSetAttrString, (aclopAttr*, attr), (const char*, attrName),
          (const char*, attrValue)) {
  set_attribute(attr, attrName, ops::Attribute::of_text, &POINTEE(attrValue));
}

ACL_ENTRY(aclopSetAttrListString, (aclopAttr*, attr), (const char*, attrName), (int, numValues),
          (const char**, values)) {
  std::vector<std::string> texts;
  for (const char* value : copy_values<const char*>(values, numValues, "values")) {
    texts.emplace_back(&POINTEE(value));
  }
  set_attribute(attr, attrName, ops::Attribute::of_texts, std::move(texts));
}

ACL_ENTRY(aclopSetAttrListListInt, (aclopAttr*, attr), (const char*, attrName), (int, numLists),
          (const int*, numValues), (const int64_t* const*, values)) {
  const auto lengths = copy_values<int>(numValues, numLists, "numValues");
  std::vector<Ints> lists;
  for (const int64_t* list : copy_values<const int64_t*>(values, numLists, "values")) {
    lists.push_back(copy_values<int64_t>(list, lengths[lists.size()], "values"));
  }
  set_attribute(attr, attrName, ops::Attribute::of_lists, std::move(lists));
}

}  // namespace uncanny::abi
