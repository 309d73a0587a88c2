#include "runtime/machine.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "acl/error_codes/rt_error_codes.h"
#include "base/error.h"
#include "base/log.h"
#include "base/settings.h"
#include "base/text.h"
#include "runtime/chip.h"

namespace uncanny::runtime {
namespace {

std::vector<int> devices_from_settings() {
  // Unlike our own settings, this one means something when it is blank: no device.
  if (const char* list = std::getenv("ASCEND_RT_VISIBLE_DEVICES")) {
    return select_devices(list, installed_devices());
  }
  std::vector<int> all(installed_devices());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

const std::vector<int>& visible_devices() {
  static const auto* devices = new std::vector<int>(devices_from_settings());
  return *devices;
}

}  // namespace

int installed_devices() {
  // msrun gives each of its workers a card of its own.
  const int64_t workers = parse_integer(text_setting("MS_WORKER_NUM").value_or("")).value_or(1);
  return static_cast<int>(integer_setting("UNCANNY_DEVICES", 0, kMaxDevices)
                              .value_or(std::clamp<int64_t>(workers, 1, kMaxDevices)));
}

std::vector<int> select_devices(std::string_view list, int installed) {
  std::vector<int> selected;
  for (const std::string_view piece : split(list, ',')) {
    const auto id = parse_integer(piece);
    if (!id || *id < 0 || *id >= installed) break;
    if (!selected.empty() && *id <= selected.back()) {
      log(LogLevel::Warning,
          "no device is visible: the ids in ASCEND_RT_VISIBLE_DEVICES must ascend, but are \"{}\"",
          list);
      return {};
    }
    selected.push_back(static_cast<int>(*id));
  }
  return selected;
}

int device_count() { return static_cast<int>(visible_devices().size()); }

void check_device(int64_t device, std::string_view argument) {
  if (device >= 0 && device < device_count()) return;
  fail(ACL_ERROR_RT_INVALID_DEVICEID,
       "{} must be in the range [0, {}), but is {}. UNCANNY_DEVICES sets the number of cards, and "
       "ASCEND_RT_VISIBLE_DEVICES selects among them",
       argument, device_count(), device);
}

int physical_device(int device) { return visible_devices().at(device); }

uint64_t device_memory() {
  static const uint64_t bytes = size_setting("UNCANNY_MEMORY").value_or(chip().usable_memory());
  return bytes;
}

}  // namespace uncanny::runtime
