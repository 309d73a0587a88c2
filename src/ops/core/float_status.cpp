#include "ops/core/float_status.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <limits>
#include <vector>

#include "base/log.h"
#include "ops/core/math.h"
#include "ops/core/reduce.h"
#include "runtime/machine.h"
#include "runtime/stream.h"

namespace uncanny::ops {
namespace {

constexpr uint8_t kBothStatuses = 3;

struct DeviceStatus {
  std::atomic<bool> is_watched = false;
  std::atomic<uint8_t> overflowed = 0;  ///< A bit for each `FloatStatus`.
};

std::atomic<bool> any_is_watched = false;
std::array<DeviceStatus, runtime::kMaxDevices> statuses;

DeviceStatus* running_status() {
  const runtime::Stream* stream = runtime::Stream::running();
  return stream != nullptr ? &statuses.at(stream->device()) : nullptr;
}

DeviceStatus& required_status() {
  DeviceStatus* status = running_status();
  if (status == nullptr) fault("the float status can be used only on a device's stream");
  return *status;
}

/// Says whether it was watched before.
bool start_watching(DeviceStatus& status) {
  any_is_watched = true;
  return status.is_watched.exchange(true);
}

/// These compute nothing. They write the infinities of masks, or only a part of their output.
bool only_places_values(std::string_view operator_name) {
  return std::ranges::any_of(std::array{"Fill", "Select", "ViewCopy"}, [&](const char* word) {
    return operator_name.find(word) != std::string_view::npos;
  });
}

bool broadcasts_to(const Dims& shape, const Dims& target) {
  if (shape.size() > target.size()) return false;
  for (int axis = -shape.size(); axis < 0; ++axis) {
    if (shape[axis] != 1 && shape[axis] != target[axis]) return false;
  }
  return true;
}

/// Minus infinity does not count where an input has it too, as when a mask is added to attention's
/// scores. It does in a single number, which is more likely a loss.
Expr overflows_in(const Tensor& output, const Tensors& inputs) {
  constexpr double kMasked = -std::numeric_limits<double>::infinity();
  Expr found = logical_or(is_nan(output), is_inf(output));
  for (const Tensor& input : inputs) {
    if (output.numel() == 1 || !broadcasts_to(input.shape, output.shape)) continue;
    found = where(logical_and(input == kMasked, output == kMasked), false, found);
  }
  return found;
}

bool has_overflowed(const Plan& finished, std::span<void* const> addresses,
                    const std::vector<int>& partly_written) {
  Plan search;
  const Plan::Scope scope(search);
  bool found = false;
  std::vector<void*> memory = {&found};
  const Tensor result = search.add_argument("found", DType::Bool, {}, {});
  Tensors inputs;
  Tensors outputs;
  for (int i = 0; i < std::ssize(addresses); ++i) {
    const Plan::Argument& argument = finished.arguments()[i];
    const Tensor& view = argument.view;
    if (!is_floating(view.dtype) || !(argument.is_read || argument.is_written) ||
        std::ranges::count(partly_written, i) > 0) {
      continue;
    }
    (argument.is_written ? outputs : inputs)
        .push_back(search.add_argument(argument.name, view.dtype, view.shape, view.strides));
    memory.push_back(addresses[i]);
  }
  for (const Tensor& output : outputs) {
    assign(result, logical_or(result, any(overflows_in(output, inputs), all_axes(output))));
  }
  search.finish();
  search.run(memory, [](int /*argument*/, const Dims& /*shape*/) {});
  return found;
}

}  // namespace

void watch_for_overflows() {
  step({}, {}, [](const Frame& /*frame*/) { start_watching(required_status()); });
}

void clear_float_status(FloatStatus status) {
  watch_for_overflows();
  step({}, {}, [=](const Frame& /*frame*/) {
    required_status().overflowed &= static_cast<uint8_t>(~static_cast<uint8_t>(status));
  });
}

Tensor read_float_status(FloatStatus status) {
  const Tensor result = empty({}, DType::Bool);
  step({}, {result}, [=](const Frame& frame) {
    DeviceStatus& device = required_status();
    if (!start_watching(device)) {
      device.overflowed = kBothStatuses;
      log(LogLevel::Warning,
          "the float status is read before it was ever cleared. Uncanny looks for overflows only "
          "from its first use, so it reports one now, and a gradient scaler skips this step. Call "
          "torch_npu.npu.clear_npu_overflow_flag() first to avoid that.");
    }
    *frame.out<bool>(result) = (device.overflowed & static_cast<uint8_t>(status)) != 0;
  });
  return result;
}

void run_noting_overflows(std::string_view operator_name, const Plan& plan,
                          std::span<void* const> addresses, ShapeSink report_shape, void* arena) {
  DeviceStatus* status = any_is_watched ? running_status() : nullptr;
  if (status == nullptr || !status->is_watched || status->overflowed == kBothStatuses ||
      only_places_values(operator_name)) {
    return plan.run(addresses, report_shape, arena);
  }
  std::vector<int> partly_written;
  const auto note_shape = [&](int argument, const Dims& shape) {
    partly_written.push_back(argument);
    report_shape(argument, shape);
  };
  plan.run(addresses, note_shape, arena);
  if (has_overflowed(plan, addresses, partly_written)) status->overflowed = kBothStatuses;
}

}  // namespace uncanny::ops
