// Loading and unloading models.

#include "abi/ascendcl/model.h"

#include <unordered_map>
#include <utility>

#include "abi/ascendcl/dynamic_aipp.h"
#include "abi/entry.h"
#include "acl/acl_mdl.h"
#include "graph/om/om.h"
#include "runtime/context.h"
#include "runtime/locked.h"

namespace uncanny::abi {
namespace {

struct Models {
  std::unordered_map<uint32_t, std::shared_ptr<graph::LoadedModel>> by_id;
  uint32_t last_id = 0;
};

using LockedModels = runtime::Locked<Models>;

[[noreturn]] void refuse_id(uint32_t id) {
  fail(ACL_ERROR_INVALID_MODEL_ID, "modelId must be that of a loaded model, but is {}", id);
}

std::span<std::byte> lent(void* first, size_t size) {
  require(first == nullptr || size > 0, "a pointer to the caller's memory comes with the size 0");
  return {static_cast<std::byte*>(first), first == nullptr ? 0 : size};
}

void load(std::string_view bytes, const graph::LentMemory& memory, uint32_t& id) {
  auto model = std::make_shared<graph::LoadedModel>(bytes, runtime::current_device(), memory);
  const LockedModels models;
  id = ++models->last_id;
  models->by_id[id] = std::move(model);
}

void query(std::string_view bytes, size_t& work, size_t& weights) {
  const graph::MemoryNeeds needs = graph::memory_needs(bytes);
  work = needs.work;
  weights = needs.weights;
}

}  // namespace

std::shared_ptr<graph::LoadedModel> find_model(uint32_t id) {
  const LockedModels models;
  const auto found = models->by_id.find(id);
  if (found == models->by_id.end()) refuse_id(id);
  return found->second;
}

std::string_view model_bytes(const void* model, size_t size) {
  require_pointer(model, "model");
  return {static_cast<const char*>(model), size};
}

Ints all_input_dimensions(const graph::Model& model, const Ints& gear) {
  Ints all;
  for (const graph::Type& type : model.input_types(gear)) {
    all.insert(all.end(), type.shape.begin(), type.shape.end());
  }
  return all;
}

ACL_ENTRY(aclmdlLoadFromFile, (const char*, modelPath), (uint32_t*, modelId)) {
  load(graph::om::load_bytes(&POINTEE(modelPath)), {}, POINTEE(modelId));
}

ACL_ENTRY(aclmdlLoadFromMem, (const void*, model), (size_t, modelSize), (uint32_t*, modelId)) {
  load(model_bytes(model, modelSize), {}, POINTEE(modelId));
}

ACL_ENTRY(aclmdlLoadFromFileWithMem, (const char*, modelPath), (uint32_t*, modelId),
          (void*, workPtr), (size_t, workSize), (void*, weightPtr), (size_t, weightSize)) {
  load(graph::om::load_bytes(&POINTEE(modelPath)),
       {lent(workPtr, workSize), lent(weightPtr, weightSize)}, POINTEE(modelId));
}

ACL_ENTRY(aclmdlLoadFromMemWithMem, (const void*, model), (size_t, modelSize), (uint32_t*, modelId),
          (void*, workPtr), (size_t, workSize), (void*, weightPtr), (size_t, weightSize)) {
  load(model_bytes(model, modelSize), {lent(workPtr, workSize), lent(weightPtr, weightSize)},
       POINTEE(modelId));
}

ACL_ENTRY(aclmdlQuerySize, (const char*, fileName), (size_t*, workSize), (size_t*, weightSize)) {
  query(graph::om::load_bytes(&POINTEE(fileName)), POINTEE(workSize), POINTEE(weightSize));
}

ACL_ENTRY(aclmdlQuerySizeFromMem, (const void*, model), (size_t, modelSize), (size_t*, workSize),
          (size_t*, weightSize)) {
  query(model_bytes(model, modelSize), POINTEE(workSize), POINTEE(weightSize));
}

ACL_ENTRY(aclmdlUnload, (uint32_t, modelId)) {
  // The model is destroyed after the lock is gone, since freeing its weights takes others.
  const auto removed = LockedModels()->by_id.extract(modelId);
  if (!removed) refuse_id(modelId);
}

ACL_ENTRY(aclmdlGetAippType, (uint32_t, modelId), (size_t, index), (aclmdlInputAippType*, type),
          (size_t*, dynamicAttachedDataIndex)) {
  const auto loaded = find_model(modelId);
  const graph::Model& model = loaded->model();
  const size_t count = model.inputs.size() + (model.gears.choices.empty() ? 0 : 1);
  require(index < count, "index must be below {}, but is {}", count, index);
  const bool has_aipp = index < model.inputs.size() && !model.inputs[index].picture.empty();
  POINTEE(type) = has_aipp ? ACL_DATA_WITH_STATIC_AIPP : ACL_DATA_WITHOUT_AIPP;
  POINTEE(dynamicAttachedDataIndex) = ACL_INVALID_NODE_INDEX;
  for (const AippInputs& aipp : dynamic_aipps(model)) {
    if (index == aipp.settings) *type = ACL_DYNAMIC_AIPP_NODE;
    if (index != aipp.pictures) continue;
    *type = ACL_DATA_WITH_DYNAMIC_AIPP;
    *dynamicAttachedDataIndex = aipp.settings;
  }
}

}  // namespace uncanny::abi
