#include "ops/core/float_status.h"

#include <array>
#include <atomic>

#include "base/log.h"
#include "ops/core/step.h"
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

bool float_status_is_watched() {
  const DeviceStatus* status = any_is_watched ? running_status() : nullptr;
  return status != nullptr && status->is_watched && status->overflowed != kBothStatuses;
}

void note_overflow() {
  if (float_status_is_watched()) running_status()->overflowed = kBothStatuses;
}

}  // namespace uncanny::ops
