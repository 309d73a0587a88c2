#include "collectives/job.h"

#include <arpa/inet.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <memory>
#include <vector>

#include "base/error.h"
#include "base/settings.h"
#include "base/text.h"
#include "hccl/hccl_types.h"

namespace uncanny::collectives {
namespace {

constexpr int64_t kLongestSeconds = INT32_MAX;

struct Interface {
  std::string name;
  in_addr_t address;
  in_addr_t mask;
  bool is_loopback;
};

std::vector<Interface> running_interfaces() {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) fail(HCCL_E_SYSCALL, "the network interfaces cannot be listed");
  const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(first, freeifaddrs);
  const auto ipv4 = [](const sockaddr* address) {
    return reinterpret_cast<const sockaddr_in*>(address)->sin_addr.s_addr;
  };
  std::vector<Interface> interfaces;
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr || entry->ifa_addr->sa_family != AF_INET ||
        (entry->ifa_flags & IFF_UP) == 0) {
      continue;
    }
    interfaces.push_back({entry->ifa_name, ipv4(entry->ifa_addr), ipv4(entry->ifa_netmask),
                          (entry->ifa_flags & IFF_LOOPBACK) != 0});
  }
  return interfaces;
}

/// HCCL_SOCKET_IFNAME lists prefixes. A leading ^ excludes them, and = makes them whole names.
bool is_chosen(std::string_view name, std::string_view choice) {
  const bool excludes = choice.starts_with('^');
  choice.remove_prefix(excludes ? 1 : 0);
  const bool exact = choice.starts_with('=');
  choice.remove_prefix(exact ? 1 : 0);
  return excludes != std::ranges::any_of(split(choice, ','), [&](std::string_view entry) {
           return !entry.empty() && (exact ? name == entry : name.starts_with(entry));
         });
}

}  // namespace

Invitation Invitation::random() {
  uint64_t words[2];
  if (getrandom(words, sizeof words, 0) != sizeof words) {
    fail(HCCL_E_SYSCALL, "the system gave no random numbers");
  }
  return {.name = words[0], .secret = words[1], .root = {host_identity()}};
}

uint64_t stable_hash(std::string_view bytes) {
  uint64_t hash = 0xcbf29ce484222325;  // FNV-1a.
  for (const char byte : bytes) hash = (hash ^ static_cast<uint8_t>(byte)) * 0x100000001b3;
  return hash;
}

uint64_t host_identity() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  struct stat network{};
  stat("/proc/self/ns/net", &network);
  return stable_hash(
      format("{} {} {}", boot, network.st_ino, text_setting("HCCL_IF_IP").value_or("")));
}

bool job_spans_hosts() {
  const auto world = integer_setting("WORLD_SIZE", 0, INT32_MAX);
  const auto local = integer_setting("LOCAL_WORLD_SIZE", 0, INT32_MAX);
  if (world && local) return *world > *local;
  return text_setting("HCCL_IF_IP") || text_setting("HCCL_SOCKET_IFNAME");
}

std::string network_interface() {
  std::vector<Interface> interfaces = running_interfaces();
  std::string names;
  for (const Interface& entry : interfaces) append_item(names, entry.name);

  if (const auto text = text_setting("HCCL_IF_IP")) {
    in_addr wanted{};
    require(inet_pton(AF_INET, text->c_str(), &wanted) == 1,
            "HCCL_IF_IP must be an IPv4 address, but is \"{}\"", *text);
    for (const Interface& entry : interfaces) {
      // The loopback interface answers for its whole network.
      const in_addr_t mask = entry.is_loopback ? entry.mask : ~in_addr_t{0};
      if (((entry.address ^ wanted.s_addr) & mask) == 0) return entry.name;
    }
    refuse("HCCL_IF_IP is {}, which none of this host's interfaces ({}) has", *text, names);
  }
  const std::string choice = text_setting("HCCL_SOCKET_IFNAME").value_or("");
  const auto usable = [&](const Interface& entry) {
    return choice.empty() || is_chosen(entry.name, choice);
  };
  std::ranges::stable_partition(interfaces, [](const Interface& entry) {
    return !entry.is_loopback && !entry.name.starts_with("docker");
  });
  const auto chosen = std::ranges::find_if(interfaces, usable);
  require(chosen != interfaces.end(),
          "HCCL_SOCKET_IFNAME is \"{}\", which matches none of this host's interfaces ({})", choice,
          names);
  return chosen->name;
}

std::chrono::seconds connect_timeout() {
  return std::chrono::seconds(
      integer_setting("HCCL_CONNECT_TIMEOUT", 1, kLongestSeconds).value_or(120));
}

std::chrono::seconds execution_timeout() {
  const int64_t seconds = integer_setting("HCCL_EXEC_TIMEOUT", 0, kLongestSeconds).value_or(1836);
  return std::chrono::seconds(seconds == 0 ? kLongestSeconds : seconds);
}

void check_rank(int64_t size, int64_t rank) {
  require(size >= 1 && size <= kMostRanks, "the number of ranks must be from 1 to {}, but is {}",
          kMostRanks, size);
  require(rank >= 0 && rank < size, "rank must be below {}, but is {}", size, rank);
}

std::string name_ranks(const Ints& ranks) {
  return ranks.size() == 1 ? format("rank {}", ranks[0]) : format("ranks {}", format_list(ranks));
}

void fail_to_connect(std::string_view missing, std::string_view advice) {
  fail(HCCL_E_TIMEOUT,
       "EI0006: getting a socket timed out: {} did not join within HCCL_CONNECT_TIMEOUT ({} s){}",
       missing, connect_timeout().count(), advice);
}

}  // namespace uncanny::collectives
