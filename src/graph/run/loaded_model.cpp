#include "graph/run/loaded_model.h"

#include <algorithm>
#include <utility>

#include "acl/error_codes/acl_error_codes.h"
#include "base/settings.h"
#include "graph/om/om.h"
#include "runtime/chip.h"
#include "runtime/copy.h"
#include "runtime/task.h"

namespace uncanny::graph {
namespace {

constexpr int64_t kLeastBytes = 64;
constexpr uintptr_t kLentAlignment = 16;

void check_lent(std::span<std::byte> memory, int64_t needed, std::string_view name) {
  require(std::ssize(memory) >= needed,
          "{0}Size must be at least the {1} bytes that aclmdlQuerySize gives, but is {2}", name,
          needed, memory.size());
  require(reinterpret_cast<uintptr_t>(memory.data()) % kLentAlignment == 0,
          "{}Ptr must be aligned to {} bytes", name, kLentAlignment);
  runtime::check_device_range(memory.data(), memory.size(), format("{}Ptr", name));
}

Model load(std::string_view om_bytes, int device, std::span<std::byte> lent) {
  Model model = om::read(om_bytes, [&](std::string_view weights) {
    std::shared_ptr<std::byte> memory(std::shared_ptr<void>(), lent.data());
    if (lent.empty()) {
      memory = runtime::allocate_owned(device, std::max(std::ssize(weights), kLeastBytes));
    } else {
      check_lent(lent, std::ssize(weights), "weight");
    }
    const uint64_t size = weights.size();
    const void* source = weights.data();
    runtime::copy_now(device, {{memory.get(), size, true}, {source, size, false}, size, 1});
    return memory;
  });
  if (text_setting("UNCANNY_SOC") && model.chip != runtime::chip().name) {
    fail(ACL_ERROR_GE_FAILURE,
         "the model was built for {:?}, but this is an {}; convert it with --soc_version={}",
         model.chip, runtime::chip().name, runtime::chip().name);
  }
  return model;
}

std::vector<DType> output_types(const Model& model) {
  std::vector<DType> types;
  for (const Port& port : model.outputs) types.push_back(port.dtype);
  return types;
}

/// A model computes as the chip that it was converted for.
ops::NumberFormats formats_of(const Model& model) {
  const runtime::Chip* chip = runtime::find_chip(model.chip);
  return ops::NumberFormats::of(chip != nullptr ? *chip : runtime::chip());
}

std::vector<Executor::Forecast> plan_every_gear(const Model& model, Executor& executor) {
  std::vector<Executor::Forecast> forecasts;
  for (const std::vector<Type>& types : model.fixed_cases())
    forecasts.push_back(executor.prepare(types));
  return forecasts;
}

int64_t work_bytes(const std::vector<Executor::Forecast>& forecasts) {
  int64_t bytes = kLeastBytes;
  for (const Executor::Forecast& forecast : forecasts)
    bytes = std::max(bytes, forecast.arena_bytes);
  return bytes;
}

}  // namespace

MemoryNeeds memory_needs(std::string_view om_bytes) {
  MemoryNeeds needs;
  const Model model = om::read(om_bytes, [&](std::string_view weights) {
    needs.weights = std::max(std::ssize(weights), kLeastBytes);
    return Array::borrow({DType::UInt8, {std::ssize(weights)}}, weights.data()).clone().data;
  });
  Executor executor(model.graph, model.precision, output_types(model), formats_of(model));
  needs.work = work_bytes(plan_every_gear(model, executor));
  return needs;
}

LoadedModel::LoadedModel(std::string_view om_bytes, int device, const LentMemory& lent)
    : device_(device),
      model_(load(om_bytes, device, lent.weights)),
      executor_(model_.graph, model_.precision, output_types(model_), formats_of(model_)) {
  forecasts_ = plan_every_gear(model_, executor_);
  const Type work{DType::UInt8, {work_bytes(forecasts_)}};
  if (lent.work.empty()) {
    work_charge_.emplace(device, work.bytes());
    executor_.set_arena(Array::allocate(work));
  } else {
    check_lent(lent.work, work.bytes(), "work");
    executor_.set_arena(Array::borrow(work, lent.work.data()));
  }
  for (const Port& port : model_.outputs) current_shapes_.push_back(port.shape);
}

void LoadedModel::check_input(size_t index, const Type& type) const {
  const Port& port = model_.inputs[index];
  bool fits = type.dtype == port.dtype && type.shape.size() == port.shape->size();
  for (int axis = 0; fits && axis < type.shape.size(); ++axis) {
    fits = type.shape[axis] >= port.least[axis] &&
           (port.most[axis] == kDynamic || type.shape[axis] <= port.most[axis]);
  }
  require(fits, "input {} ({:?}) must be {} with lengths from {} to {}, but is described as {}",
          index, port.name, port.dtype, port.least, port.most, type);
}

void LoadedModel::select_gear(Gears::Kind kind, const Ints& gear) {
  const Gears& gears = model_.gears;
  if (gears.kind != kind) {
    fail(ACL_ERROR_MODEL_NOT_DYNAMIC, "the model was converted without {}", Gears::flag_of(kind));
  }
  const auto found = std::ranges::find(gears.choices, gear);
  if (found == gears.choices.end()) {
    std::string list;
    for (const Ints& choice : gears.choices) list += " " + format_list(choice);
    refuse("{} is not among the gears of {}, which are{}", format_list(gear), Gears::flag_of(kind),
           list);
  }
  const std::vector<Type>& outputs = forecasts_[found - gears.choices.begin()].outputs;
  for (size_t i = 0; i < outputs.size(); ++i) note_shape(i, outputs[i].shape);
}

void LoadedModel::note_shape(size_t output, const Dims& shape) {
  const std::scoped_lock lock(shapes_mutex_);
  current_shapes_[output] = shape;
}

std::optional<Dims> LoadedModel::current_shape(size_t output) const {
  const std::scoped_lock lock(shapes_mutex_);
  return current_shapes_[output];
}

void LoadedModel::run(std::span<const Array> inputs, Executor::Destination destination) {
  const std::scoped_lock lock(running_);
  executor_.run(inputs, [&](size_t output, const Type& type) {
    note_shape(output, type.shape);
    return destination(output, type);
  });
}

void LoadedModel::watch(std::span<const Array> inputs, Executor::Watcher watcher) {
  const std::scoped_lock lock(running_);
  executor_.watch(inputs, watcher);
}

}  // namespace uncanny::graph
