// Datasets, gears, and running a model.

#include <algorithm>
#include <utility>

#include "abi/ascendcl/data_buffer.h"
#include "abi/ascendcl/dynamic_aipp.h"
#include "abi/ascendcl/model.h"
#include "abi/ascendcl/tensor_description.h"
#include "abi/entry.h"
#include "acl/acl_mdl.h"
#include "runtime/context.h"
#include "runtime/stream.h"

namespace uncanny::abi {
namespace {

using graph::Array;
using graph::Gears;
using graph::Port;
using graph::Type;

/// What an aclmdlDataset handle stands for.
struct Dataset {
  struct Entry {
    aclDataBuffer* buffer;
    std::shared_ptr<TensorDescription> description;  ///< Of no type until it is set, or run into.
    aclTensorDesc* description_handle;
    int64_t aipp_bytes = 0;  ///< What the settings of dynamic AIPP have it read here.
  };

  Dataset() = default;
  Dataset(const Dataset&) = delete;
  Dataset& operator=(const Dataset&) = delete;

  ~Dataset() {
    for (const Entry& entry : entries) {
      HandleTable<TensorDescription>::instance().remove(entry.description_handle);
    }
  }

  const Entry& at(size_t index) const {
    require(index < entries.size(), "index must be below the dataset's {} buffers, but is {}",
            entries.size(), index);
    return entries[index];
  }

  std::vector<Entry> entries;
  Ints gear;  ///< Empty until one is set.
};

std::shared_ptr<Dataset> find_dataset(const aclmdlDataset* dataset) {
  return find_handle<Dataset>(dataset, "dataset");
}

/// Refuses a buffer that cannot hold a tensor, with `code`.
void check_buffer(const DataBuffer& buffer, const Type& type, const Port& port, int code) {
  if (std::cmp_less(buffer.size, type.bytes())) {
    fail(code, "{:?} is {}, which takes {} bytes, but its buffer has {}", port.name, type,
         type.bytes(), buffer.size);
  }
  if (type.bytes() == 0) return;
  try {
    runtime::check_device_range(buffer.data, type.bytes(), port.name);
  } catch (const Error& error) {
    fail(code, "{}", error.what());
  }
  if (reinterpret_cast<uintptr_t>(buffer.data) % size_of(type.dtype) != 0) {
    fail(code, "the buffer of {:?} must be aligned to its elements", port.name);
  }
}

Type described_type(const Dataset::Entry& entry, const Port& port) {
  const TensorDescription& description = *entry.description;
  if (description.dtype != ACL_DT_UNDEFINED) {
    return {dtype_from_code(description.dtype, port.name), description.shape};
  }
  require(port.is_static() || entry.aipp_bytes > 0,
          "{:?} has the dynamic shape {}; give its own with aclmdlSetDatasetTensorDesc", port.name,
          *port.shape);
  return {port.dtype, *port.shape};
}

graph::Arrays gather_inputs(const graph::LoadedModel& loaded, const aclmdlDataset* handle) {
  const graph::Model& model = loaded.model();
  if (model.inputs.empty()) return {};
  const auto dataset = find_handle<Dataset>(handle, "input");
  const bool has_gears = !model.gears.choices.empty();
  if (dataset->entries.size() != model.inputs.size() + (has_gears ? 1 : 0)) {
    fail(ACL_ERROR_MODEL_INPUT_NOT_MATCH, "the model takes {} inputs{}, but the dataset has {}",
         model.inputs.size(), has_gears ? " and " ACL_DYNAMIC_TENSOR_NAME : "",
         dataset->entries.size());
  }
  require(!has_gears || std::ranges::count(model.gears.choices, dataset->gear) > 0,
          "the model was converted with {}, but none of its gears is set on the input dataset",
          Gears::flag_of(model.gears.kind));
  const std::vector<Type> geared =
      has_gears ? model.input_types(dataset->gear) : std::vector<Type>();
  for (const AippInputs& aipp : dynamic_aipps(model)) {
    require(
        dataset->entries[aipp.pictures].aipp_bytes > 0,
        "the model has dynamic AIPP, but aclmdlSetInputAIPP was not called on the input dataset");
  }
  graph::Arrays inputs;
  for (size_t i = 0; i < model.inputs.size(); ++i) {
    const Dataset::Entry& entry = dataset->entries[i];
    Type type = has_gears ? geared[i] : described_type(entry, model.inputs[i]);
    if (entry.aipp_bytes > 0) type.shape = {entry.aipp_bytes};
    loaded.check_input(i, type);
    const auto buffer = find_handle<DataBuffer>(entry.buffer, "an input's buffer");
    check_buffer(*buffer, type, model.inputs[i], ACL_ERROR_MODEL_INPUT_NOT_MATCH);
    inputs.push_back(Array::borrow(type, buffer->data));
  }
  return inputs;
}

/// One run. It has what the datasets held when it was made, so they may change or go at once.
class ModelTask final : public runtime::Task {
 public:
  ModelTask(uint32_t id, const aclmdlDataset* input, const aclmdlDataset* output)
      : loaded_(find_model(id)), inputs_(gather_inputs(*loaded_, input)) {
    const auto dataset = find_handle<Dataset>(output, "output");
    const std::vector<Port>& ports = loaded_->model().outputs;
    if (dataset->entries.size() != ports.size()) {
      fail(ACL_ERROR_MODEL_OUTPUT_NOT_MATCH,
           "the model gives {} outputs, but the dataset has {} buffers", ports.size(),
           dataset->entries.size());
    }
    for (size_t i = 0; i < ports.size(); ++i) {
      const auto buffer = find_handle<DataBuffer>(dataset->entries[i].buffer, "an output's buffer");
      outputs_.push_back({*buffer, buffer, dataset->entries[i].description});
      if (!ports[i].is_static() || buffer->data == nullptr) continue;
      check_buffer(*buffer, {ports[i].dtype, *ports[i].shape}, ports[i],
                   ACL_ERROR_MODEL_OUTPUT_NOT_MATCH);
    }
  }

  int device() const { return loaded_->device(); }

  std::string_view name() const override { return "aclmdlExecute"; }

  /// A run allocates the outputs that were given no memory.
  bool is_pure() const override {
    return std::ranges::all_of(outputs_, [](const Output& output) { return output.given.data; });
  }

  std::vector<runtime::Region> regions() const override {
    using Access = runtime::Region::Access;
    std::vector<runtime::Region> regions;
    for (const Array& input : inputs_) {
      if (input.bytes() == 0) continue;
      regions.push_back(
          runtime::byte_region(input.data.get(), input.bytes(), Access::Read, "input"));
    }
    for (const Output& output : outputs_) {
      if (output.given.data == nullptr) continue;
      regions.push_back(
          runtime::byte_region(output.given.data, output.given.size, Access::Write, "output"));
    }
    return regions;
  }

  void run() const override {
    loaded_->run(inputs_, [&](size_t index, const Type& type) {
      const Output& output = outputs_[index];
      const Port& port = loaded_->model().outputs[index];
      DataBuffer buffer = output.given;
      // Whoever sized a buffer by a fixed shape will read it by that shape.
      if (buffer.data != nullptr && port.is_static() && *port.shape != type.shape) {
        fail(ACL_ERROR_MODEL_OUTPUT_NOT_MATCH,
             "{:?} is described with the shape {}, but this run gives {}; pass a null buffer, and "
             "take the shape from aclmdlGetDatasetTensorDesc",
             port.name, *port.shape, type.shape);
      }
      if (buffer.data == nullptr && type.bytes() > 0) {
        buffer = {runtime::allocate(device(), type.bytes()), static_cast<size_t>(type.bytes())};
        *output.buffer = buffer;
      }
      check_buffer(buffer, type, port, ACL_ERROR_MODEL_OUTPUT_NOT_MATCH);
      output.description->dtype = static_cast<aclDataType>(type.dtype);
      output.description->shape = type.shape;
      return Array::borrow(type, buffer.data);
    });
  }

 private:
  struct Output {
    DataBuffer given;
    std::shared_ptr<DataBuffer> buffer;
    std::shared_ptr<TensorDescription> description;
  };

  std::shared_ptr<graph::LoadedModel> loaded_;
  graph::Arrays inputs_;
  std::vector<Output> outputs_;
};

void set_gear(graph::LoadedModel& loaded, aclmdlDataset* handle, size_t index, Gears::Kind kind,
              const Ints& gear) {
  const auto dataset = find_dataset(handle);
  loaded.select_gear(kind, gear);
  require(index == loaded.model().inputs.size(), "index must be that of {}, which is {}, but is {}",
          ACL_DYNAMIC_TENSOR_NAME, loaded.model().inputs.size(), index);
  dataset->at(index);
  dataset->gear = gear;
}

/// `index` is that of the input which `role` picks.
void set_aipp(uint32_t id, aclmdlDataset* handle, size_t index, size_t AippInputs::* role,
              const aclmdlAIPP* settings) {
  const auto loaded = find_model(id);
  const graph::Model& model = loaded->model();
  const std::vector<AippInputs> all = dynamic_aipps(model);
  require(!all.empty(), "the model was converted without dynamic AIPP");
  const auto aipp = std::ranges::find(all, index, role);
  require(aipp != all.end(), "index must be that of dynamic AIPP, such as {}, but is {}",
          all[0].*role, index);
  const auto dataset = find_dataset(handle);
  const auto buffer = find_handle<DataBuffer>(dataset->at(aipp->settings).buffer, "its buffer");
  const Port& port = model.inputs[aipp->settings];
  check_buffer(*buffer, {port.dtype, *port.shape}, port, ACL_ERROR_INVALID_PARAM);
  dataset->at(aipp->pictures);
  dataset->entries[aipp->pictures].aipp_bytes =
      store_aipp_settings(*find_handle<AippSettings>(settings, "aipp"), model, *aipp, buffer->data);
}

}  // namespace

ACL_ENTRY(aclmdlSetInputAIPP, (uint32_t, modelId), (aclmdlDataset*, dataset), (size_t, index),
          (const aclmdlAIPP*, aipp)) {
  set_aipp(modelId, dataset, index, &AippInputs::settings, aipp);
}

ACL_ENTRY(aclmdlSetAIPPByInputIndex, (uint32_t, modelId), (aclmdlDataset*, dataset),
          (size_t, index), (const aclmdlAIPP*, aipp)) {
  set_aipp(modelId, dataset, index, &AippInputs::pictures, aipp);
}

ACL_VALUE_ENTRY(aclmdlDataset*, nullptr, aclmdlCreateDataset) {
  return new_handle<aclmdlDataset*>(std::make_shared<Dataset>());
}

ACL_ENTRY(aclmdlDestroyDataset, (const aclmdlDataset*, dataset)) {
  destroy_handle<Dataset>(dataset, "dataset");
}

ACL_ENTRY(aclmdlAddDatasetBuffer, (aclmdlDataset*, dataset), (aclDataBuffer*, dataBuffer)) {
  const auto target = find_dataset(dataset);
  find_handle<DataBuffer>(dataBuffer, "dataBuffer");
  const auto description = std::make_shared<TensorDescription>(
      TensorDescription{ACL_DT_UNDEFINED, ACL_FORMAT_ND, {}, ACL_FORMAT_ND});
  target->entries.push_back({dataBuffer, description, new_handle<aclTensorDesc*>(description)});
}

ACL_VALUE_ENTRY(size_t, 0, aclmdlGetDatasetNumBuffers, (const aclmdlDataset*, dataset)) {
  return find_dataset(dataset)->entries.size();
}

ACL_VALUE_ENTRY(aclDataBuffer*, nullptr, aclmdlGetDatasetBuffer, (const aclmdlDataset*, dataset),
                (size_t, index)) {
  return find_dataset(dataset)->at(index).buffer;
}

ACL_ENTRY(aclmdlSetDatasetTensorDesc, (aclmdlDataset*, dataset), (aclTensorDesc*, tensorDesc),
          (size_t, index)) {
  *find_dataset(dataset)->at(index).description =
      *find_handle<TensorDescription>(tensorDesc, "tensorDesc");
}

ACL_VALUE_ENTRY(aclTensorDesc*, nullptr, aclmdlGetDatasetTensorDesc,
                (const aclmdlDataset*, dataset), (size_t, index)) {
  const Dataset::Entry entry = find_dataset(dataset)->at(index);
  require(entry.description->dtype != ACL_DT_UNDEFINED, "buffer {} has no description yet", index);
  return entry.description_handle;
}

ACL_ENTRY(aclmdlSetDynamicBatchSize, (uint32_t, modelId), (aclmdlDataset*, dataset),
          (size_t, index), (uint64_t, batchSize)) {
  set_gear(*find_model(modelId), dataset, index, Gears::Kind::Batch,
           {static_cast<int64_t>(batchSize)});
}

ACL_ENTRY(aclmdlSetDynamicHWSize, (uint32_t, modelId), (aclmdlDataset*, dataset), (size_t, index),
          (uint64_t, height), (uint64_t, width)) {
  set_gear(*find_model(modelId), dataset, index, Gears::Kind::ImageSize,
           {static_cast<int64_t>(height), static_cast<int64_t>(width)});
}

ACL_ENTRY(aclmdlSetInputDynamicDims, (uint32_t, modelId), (aclmdlDataset*, dataset),
          (size_t, index), (const aclmdlIODims*, dims)) {
  require(POINTEE(dims).dimCount <= ACL_MAX_DIM_CNT, "dimCount may be at most {}, but is {}",
          ACL_MAX_DIM_CNT, dims->dimCount);
  const auto loaded = find_model(modelId);
  const graph::Model& model = loaded->model();
  const Ints given(dims->dims, dims->dims + dims->dimCount);
  const auto gear = std::ranges::find(model.gears.choices, given, [&](const Ints& choice) {
    return all_input_dimensions(model, choice);
  });
  const bool found = gear != model.gears.choices.end();
  require(found || model.gears.kind != Gears::Kind::Dimensions,
          "dims must list the dimensions of all the inputs in one of the gears, but is {}",
          format_list(given));
  set_gear(*loaded, dataset, index, Gears::Kind::Dimensions, found ? *gear : given);
}

ACL_ENTRY(aclmdlExecute, (uint32_t, modelId), (const aclmdlDataset*, input),
          (aclmdlDataset*, output)) {
  runtime::current_device();  // As on a card, the thread needs a context.
  const ModelTask task(modelId, input, output);
  runtime::run_on_host(task.device(), task);
}

ACL_ENTRY(aclmdlExecuteAsync, (uint32_t, modelId), (const aclmdlDataset*, input),
          (aclmdlDataset*, output), (aclrtStream, stream)) {
  runtime::submit(stream, std::make_shared<ModelTask>(modelId, input, output));
}

/// Hears of one tensor, which is valid during the call.
using LayerWatcher = void (*)(const char* node, const char* type, const char* tensor, int dtype,
                              int rank, const int64_t* shape, const void* data);

/// For `uncanny infer --compare`: runs the nodes one at a time, and shows what each makes.
ACL_ENTRY(uncanny_watch_model, (uint32_t, modelId), (const aclmdlDataset*, input),
          (LayerWatcher, watcher)) {
  require(watcher != nullptr, "watcher must not be null");
  const auto loaded = find_model(modelId);
  loaded->watch(gather_inputs(*loaded, input), [&](const graph::Node& node,
                                                   const graph::Value& value, const Array& array) {
    watcher(node.name.c_str(), node.type.c_str(), value.name.c_str(), static_cast<int>(array.dtype),
            array.shape.size(), array.shape.data(), array.data.get());
  });
}

}  // namespace uncanny::abi
