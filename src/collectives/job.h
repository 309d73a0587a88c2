// What the ranks of a communicator must know to find one another, and the settings that bear on it.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include "base/dims.h"

namespace uncanny::collectives {

using Clock = std::chrono::steady_clock;

/// Each pair of ranks has a ring of its own, which bounds their number.
inline constexpr int kMostRanks = 256;

/// Where a rank can be reached.
struct Address {
  uint64_t host = 0;
  uint32_t length = 0;  ///< Zero if it can be reached from its own host alone.
  std::array<std::byte, 1024> worker{};
};

/// The contents of an HcclRootInfo.
struct Invitation {
  static constexpr uint64_t kMagic = 0x31'6c'63'63'68'63'6e'75;  // "unchccl1"

  uint64_t magic = kMagic;
  uint64_t name = 0;    ///< Other users of the machine can see this.
  uint64_t secret = 0;  ///< Every message between hosts carries part of this.
  Address root;

  /// A new one, to be reached from this host.
  static Invitation random();
};

/// A hash that is the same in every process.
uint64_t stable_hash(std::string_view bytes);

/// Equal for ranks that can share memory: one boot, one network namespace, one HCCL_IF_IP.
uint64_t host_identity();

/// Whether the launcher's or the user's settings say that ranks run on other hosts too.
bool job_spans_hosts();

/// The interface for traffic between hosts, by HCCL_IF_IP and then HCCL_SOCKET_IFNAME.
std::string network_interface();

/// HCCL_CONNECT_TIMEOUT and HCCL_EXEC_TIMEOUT.
std::chrono::seconds connect_timeout();
std::chrono::seconds execution_timeout();

/// Refuses a number of ranks that is out of bounds, or a rank that is not one of them.
void check_rank(int64_t size, int64_t rank);

/// "rank 1" or "ranks [1, 2]".
std::string name_ranks(const Ints& ranks);

/// Throws for those who have not joined within HCCL_CONNECT_TIMEOUT.
[[noreturn]] void fail_to_connect(std::string_view missing, std::string_view advice = {});

}  // namespace uncanny::collectives
