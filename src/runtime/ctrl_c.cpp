#include "runtime/ctrl_c.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>
#include <utility>

#include "runtime/locked.h"

namespace uncanny::runtime {
namespace {

using namespace std::chrono_literals;

constexpr auto kRecent = 2s;
constexpr auto kRepeated = 5s;
constexpr auto kWatchInterval = 10ms;

/// A launcher passes the signal on to ranks that the terminal has sent it to as well.
constexpr auto kSamePress = 200ms;

std::atomic<uint64_t> presses = 0;
std::atomic<Deadline> pressed_at;
std::atomic<bool> repeated = false;
std::atomic<bool> restarts_calls = false;
std::atomic<Deadline> next_watch;

/// Each of the program's handlers gets a relay of its own. A library may keep a relay as "the
/// previous handler", to call or to put back, and it must then still lead where it did.
constexpr size_t kMostHandlers = 16;
std::array<std::atomic<const struct sigaction*>, kMostHandlers> handlers;

/// What `handlers` point to. An entry never changes once it is used.
struct Relays {
  std::array<struct sigaction, kMostHandlers> actions{};
  size_t used = 0;
};

void count_press(const struct sigaction& handler) {
  const Deadline now = Clock::now();
  const auto since_last = presses == 0 ? Clock::duration::max() : now - pressed_at.load();
  if (since_last < kSamePress) return;
  repeated = since_last < kRepeated;
  restarts_calls = (handler.sa_flags & SA_RESTART) != 0;
  pressed_at = now;
  ++presses;
}

template <size_t Index>
void relay(int number, siginfo_t* info, void* context) {
  const struct sigaction& handler = *handlers[Index];
  count_press(handler);
  if ((handler.sa_flags & SA_SIGINFO) != 0) {
    handler.sa_sigaction(number, info, context);
  } else {
    handler.sa_handler(number);
  }
}

constexpr auto kRelays = []<size_t... Index>(std::index_sequence<Index...>) {
  return std::array{&relay<Index>...};
}(std::make_index_sequence<kMostHandlers>());

bool is_same(const struct sigaction& a, const struct sigaction& b) {
  return a.sa_handler == b.sa_handler && a.sa_flags == b.sa_flags;
}

}  // namespace

CtrlC ctrl_c() {
  const uint64_t count = presses;
  if (count == 0) return {};
  return {count, Clock::now() - pressed_at.load() < kRecent, repeated, restarts_calls};
}

void watch_ctrl_c() {
  const Deadline now = Clock::now();
  if (now < next_watch.load()) return;
  next_watch = now + kWatchInterval;

  const Locked<Relays> relays;
  struct sigaction current = {};
  sigaction(SIGINT, nullptr, &current);
  if (current.sa_handler == SIG_DFL || current.sa_handler == SIG_IGN ||
      std::ranges::count(kRelays, current.sa_sigaction) != 0) {
    return;
  }
  size_t index = 0;
  while (index < relays->used && !is_same(relays->actions[index], current)) ++index;
  if (index == kMostHandlers) return;
  if (index == relays->used) {
    relays->actions[relays->used++] = current;
    handlers[index] = &relays->actions[index];
  }

  struct sigaction relayed = current;
  relayed.sa_sigaction = kRelays[index];
  relayed.sa_flags |= SA_SIGINFO;
  struct sigaction displaced = {};
  sigaction(SIGINT, &relayed, &displaced);
  // Another thread of the program may just have set a new one.
  if (!is_same(displaced, current)) sigaction(SIGINT, &displaced, nullptr);
}

}  // namespace uncanny::runtime
