// The use that a process makes of its cards, kept where the user's other processes can read it.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string>
#include <vector>

#include "runtime/machine.h"

namespace uncanny::runtime {

struct Status {
  /// Changes whenever the layout does.
  static constexpr uint64_t kFormat = 1;

  struct Device {
    int64_t card = kHost;  ///< Its number among the installed ones, if it is visible.
    uint64_t memory = 0;
    int64_t busy_streams = 0;
  };

  uint64_t format = kFormat;
  std::array<char, 32> chip{};
  uint64_t memory_per_card = 0;
  std::array<Device, kMaxDevices> devices;
};

/// Makes this process's status readable, if it is not yet. Throws for a malformed setting.
void publish_status();

/// This process's own counters.
std::atomic_ref<uint64_t> memory_in_use(int device);
std::atomic_ref<int64_t> busy_streams(int device);

/// Another process, or this one, that uses the cards.
struct Client {
  int pid;
  std::string name;
  std::string status_file;
};

/// The processes that the user may look into. A status is an unnamed file that its process holds
/// open, so nothing is left behind however that process ends.
std::vector<Client> find_clients();

/// False if the process has ended, or runs a release with another layout.
bool read_status(const Client& client, Status& status);

/// What they hold on a card, which is numbered among the installed ones. Takes milliseconds.
uint64_t memory_of_other_processes(int card);

}  // namespace uncanny::runtime
