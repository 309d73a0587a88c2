// The virtual cards in this machine. Each setting is read when it is first needed.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace uncanny::runtime {

constexpr int kMaxDevices = 64;

/// Stands in place of a device's or a stream's number.
constexpr int kHost = -1;

/// The cards in the machine, visible or not: UNCANNY_DEVICES.
int installed_devices();

/// The cards that a value of ASCEND_RT_VISIBLE_DEVICES selects. As with a real driver, the list
/// ends at the first id that names no card, and selects nothing unless the ids ascend.
std::vector<int> select_devices(std::string_view list, int installed);

/// The cards that this process sees. They are numbered from zero.
int device_count();

/// Throws unless this process sees a device of this number.
void check_device(int64_t device, std::string_view argument);

/// The number of a visible device among all those installed.
int physical_device(int device);

/// The bytes that programs can use on each card: UNCANNY_MEMORY, or the chip's own.
uint64_t device_memory();

}  // namespace uncanny::runtime
