#include "runtime/fault.h"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <system_error>
#include <thread>
#include <vector>

#include "acl/error_codes/rt_error_codes.h"
#include "base/error.h"
#include "base/log.h"
#include "runtime/client_thread.h"
#include "runtime/locked.h"

namespace uncanny::runtime {
namespace {

/// How long a program has to ask about a fault before it is printed. Printing at exit alone would
/// miss a program that hangs, is killed or leaves by `_exit`.
constexpr auto kTimeToAsk = std::chrono::seconds(2);

std::atomic<void (*)(const Fault&)> fault_handler = nullptr;
std::atomic<uint64_t> reports = 0;

// While these are false, nothing here takes a lock.
std::atomic<bool> any_pending = false;
std::atomic<bool> any_owed = false;

struct Faults {
  struct Pending {
    std::shared_ptr<Fault> fault;
    Deadline print_at;  ///< kNever once that is settled.
  };

  /// A thread that lost work to a fault, and has not been told.
  struct Debt {
    uint64_t thread;
    std::shared_ptr<Fault> fault;

    bool operator==(const Debt&) const = default;
  };

  void add_debt(const Debt& debt) {
    if (std::ranges::count(debts, debt) != 0) return;
    // A thread that never synchronises must not collect them without end.
    std::erase_if(
        debts, [&](const Debt& old) { return old.thread == debt.thread && !old.fault->pending(); });
    debts.push_back(debt);
    any_owed = true;
  }

  /// The parent prints its own.
  void after_fork() {
    has_announcer = false;
    for (Pending& entry : pending) entry.print_at = kNever;
  }

  std::vector<Pending> pending;  ///< Oldest first.
  std::vector<Debt> debts;
  bool has_announcer = false;
};

uint64_t thread_number() {
  static std::atomic<uint64_t> next = 1;
  thread_local const uint64_t number = next++;
  return number;
}

std::shared_ptr<Fault> oldest_pending(int device) {
  if (!any_pending) return nullptr;
  const Locked<Faults> faults;
  for (const auto& entry : faults->pending) {
    if (entry.fault->point().device == device) return entry.fault;
  }
  return nullptr;
}

/// Waits until a fault is due to be printed. Null when none ever will be.
std::shared_ptr<Fault> next_to_announce() {
  Locked<Faults> faults;
  for (;;) {
    const auto next = std::ranges::min_element(faults->pending, {}, &Faults::Pending::print_at);
    if (next == faults->pending.end() || next->print_at == kNever) break;
    if (next->print_at <= Clock::now()) {
      next->print_at = kNever;
      return next->fault;
    }
    faults.wait(Deadline(next->print_at), [] { return false; });
  }
  faults->has_announcer = false;
  return nullptr;
}

void start_announcer() {
  try {
    std::thread([] {
      while (const auto fault = next_to_announce()) fault->announce();
    }).detach();
  } catch (const std::system_error&) {
    Locked<Faults>()->has_announcer = false;
    Fault::announce_pending();
  }
}

Error current_error() {
  try {
    throw;
  } catch (const Error& error) {
    if (error.code() != Error::kInvalidArgument) return error;
    return {ACL_ERROR_RT_VECTOR_CORE_EXCEPTION, error.what()};
  } catch (const std::bad_alloc&) {
    return {ACL_ERROR_RT_MEMORY_ALLOCATION, "the host is out of memory"};
  } catch (const std::exception& error) {
    return {ACL_ERROR_RT_INTERNAL_ERROR, error.what()};
  } catch (...) {
    return {ACL_ERROR_RT_INTERNAL_ERROR, "an exception of an unknown type was thrown"};
  }
}

}  // namespace

Submission Submission::now() { return {thread_number(), runtime::reports}; }

std::shared_ptr<Fault> Fault::raise(const Point& point, int code, std::string message) {
  auto fault = std::make_shared<Fault>(point, code, std::move(message));
  bool has_announcer = false;
  {
    const Locked<Faults> faults;
    faults->pending.push_back({fault, Clock::now() + kTimeToAsk});
    any_pending = true;
    has_announcer = std::exchange(faults->has_announcer, true);
  }
  if (!has_announcer) start_announcer();
  return fault;
}

std::shared_ptr<Fault> Fault::from_exception(const Point& point, std::string_view task) {
  const Error error = current_error();
  const bool in_core = error.code() == ACL_ERROR_RT_VECTOR_CORE_EXCEPTION;
  auto fault = raise(
      point, error.code(),
      format("{}{} failed on stream {} of device {}: {}", in_core ? "vector core exception: " : "",
             task, point.stream, point.device, error.what()));
  log(LogLevel::Info, "{}", fault->message_);
  if (const auto handler = fault_handler.load()) handler(*fault);
  return fault;
}

bool Fault::any_is_pending() { return any_pending; }

std::shared_ptr<Fault> Fault::upstream_of(const Task& task) {
  if (!any_pending) return nullptr;
  const std::vector<Region> regions = task.regions();
  // Of a task that is not pure, such as a user's kernel, we do not know what it only writes.
  const bool reads_all = !task.is_pure();
  const Locked<Faults> faults;
  for (const Region& region : regions) {
    if (region.access == Region::Access::Write && !reads_all) continue;
    for (const auto& entry : faults->pending) {
      if (entry.fault->unwritten_.any_within(extent_of(region))) return entry.fault;
    }
  }
  return nullptr;
}

void Fault::report_pending(int device) {
  while (const auto fault = oldest_pending(device)) fault->report();
}

void Fault::report_owed() {
  if (!any_owed) return;
  std::shared_ptr<Fault> owed;
  {
    const Locked<Faults> faults;
    for (const auto& [thread, fault] : faults->debts) {
      if (thread == thread_number() && !fault->pending()) owed = fault;
    }
  }
  if (owed && owed->tell()) {
    fail(owed->code_, "work that this thread queued was skipped: {}", owed->message_);
  }
}

void Fault::dismiss_pending(int device) {
  while (const auto fault = oldest_pending(device)) {
    fault->announce();
    fault->dismiss();
  }
}

void Fault::announce_pending() {
  const auto pending = Locked<Faults>()->pending;
  for (const auto& entry : pending) {
    if (entry.print_at != kNever) entry.fault->announce();
  }
}

void Fault::add_loss(const Task& task, const Submission& submission) {
  const std::vector<Region> regions = task.regions();
  if (regions.empty() && task.runs_after_fault()) return;
  const Locked<Faults> faults;
  for (const Region& region : regions) {
    if (region.access != Region::Access::Read) unwritten_.add(extent_of(region));
  }
  if (!told_threads_.contains(submission.thread)) {
    faults->add_debt({submission.thread, shared_from_this()});
  }
}

void Fault::report() {
  if (tell()) throw Error(code_, message_);
}

void Fault::show() {
  if (on_watchdog_thread()) return;
  if (!pending()) return report();
  heard_ = true;
  throw Error(code_, message_);
}

void Fault::announce() {
  if (heard_.exchange(true)) return;
  log(LogLevel::Warning, "error {}, which the program has not asked about: {}", code_, message_);
}

bool Fault::tell() {
  const auto self = shared_from_this();
  heard_ = true;
  const Locked<Faults> faults;
  if (pending()) reported_at_ = ++reports;
  std::erase_if(faults->pending, [&](const auto& entry) { return entry.fault == self; });
  std::erase(faults->debts, Faults::Debt{thread_number(), self});
  any_pending = !faults->pending.empty();
  any_owed = !faults->debts.empty();
  return told_threads_.insert(thread_number()).second;
}

void set_fault_handler(void (*handler)(const Fault&)) { fault_handler = handler; }

}  // namespace uncanny::runtime
