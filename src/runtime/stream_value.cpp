#include "runtime/stream_value.h"

#include <atomic>
#include <map>
#include <set>

#include "acl/error_codes/rt_error_codes.h"
#include "base/error.h"
#include "base/spin.h"
#include "runtime/interruption.h"
#include "runtime/locked.h"
#include "runtime/stream.h"

namespace uncanny::runtime {
namespace {

/// Copies, kernels and the host write a word without waking its waiters, who look again this often.
constexpr auto kPollInterval = std::chrono::milliseconds(1);

constexpr auto kStall = std::chrono::seconds(2);

struct Signals {
  void after_fork() { waiting_since.clear(); }

  uint64_t writes = 0;
  std::multiset<Clock::time_point> waiting_since;
  bool abandoned = false;
  /// By word, if the stream that wrote it last had a fault.
  std::map<const uint64_t*, std::shared_ptr<Fault>> faults;
};

uint64_t* checked_word(void* word) {
  require(reinterpret_cast<uintptr_t>(word) % sizeof(uint64_t) == 0,
          "devAddr must be aligned to 8 bytes, but is {}", word);
  check_device_range(word, sizeof(uint64_t), "devAddr");
  return static_cast<uint64_t*>(word);
}

std::shared_ptr<Fault> fault_behind(const uint64_t* word) {
  const Locked<Signals> signals;
  const auto entry = signals->faults.find(word);
  return entry != signals->faults.end() ? entry->second : nullptr;
}

/// Lists a wait while it blocks.
class Blocked {
 public:
  Blocked() : entry_(Locked<Signals>()->waiting_since.insert(Clock::now())) {}
  ~Blocked() { Locked<Signals>()->waiting_since.erase(entry_); }
  Blocked(const Blocked&) = delete;
  Blocked& operator=(const Blocked&) = delete;

 private:
  std::multiset<Clock::time_point>::iterator entry_;
};

class ValueWrite final : public Task {
 public:
  ValueWrite(void* word, uint64_t value) : word_(checked_word(word)), value_(value) {}

  std::string_view name() const override { return "write value"; }
  bool runs_after_fault() const override { return true; }
  bool awaited_elsewhere() const override { return true; }

  std::vector<Region> regions() const override {
    return {byte_region(word_, sizeof *word_, Region::Access::Write, "devAddr")};
  }

  void run() const override {
    // A waiter may see the word at once, so the fault must be there before it.
    if (auto fault = Stream::running()->fault()) {
      Locked<Signals>()->faults[word_] = std::move(fault);
    } else {
      Locked<Signals>()->faults.erase(word_);
    }
    std::atomic_ref(*word_).store(value_);
    const Locked<Signals> signals;
    ++signals->writes;
    signals.notify_all();
  }

 private:
  uint64_t* word_;
  uint64_t value_;
};

}  // namespace

ValueWait::ValueWait(void* word, uint64_t value) : word_(checked_word(word)), value_(value) {}

bool ValueWait::is_met() const { return std::atomic_ref(*word_).load() == value_; }

std::vector<Region> ValueWait::regions() const {
  return {byte_region(word_, sizeof *word_, Region::Access::Read, "devAddr")};
}

void ValueWait::run() const {
  await_words([this] { return is_met(); });
  if (auto fault = fault_behind(word_)) Stream::running()->set_fault(std::move(fault));
}

std::shared_ptr<const Task> value_write(void* word, uint64_t value) {
  return std::make_shared<ValueWrite>(word, value);
}

void await_words(const std::function<bool()>& ready) {
  if (spin_until(ready)) return;
  const Blocked blocked;
  for (;;) {
    const uint64_t writes = Locked<Signals>()->writes;
    if (ready()) return;
    interruption_point();
    // Any task that the lazy schedule holds back may be the one that writes the word.
    Stream::release_held_work();
    Locked<Signals> signals;
    if (signals->abandoned) {
      fail(ACL_ERROR_RT_WAIT_TIMEOUT,
           "the program ended without writing the value, or recording the external event, that "
           "the stream waits for");
    }
    signals.wait(Clock::now() + kPollInterval, [&] { return signals->writes != writes; });
  }
}

bool value_wait_is_stalled() {
  const Locked<Signals> signals;
  return !signals->waiting_since.empty() && *signals->waiting_since.begin() + kStall < Clock::now();
}

void abandon_value_waits() { Locked<Signals>()->abandoned = true; }

}  // namespace uncanny::runtime
