// Failures of tasks, which are found long after the call that queued them has returned.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "runtime/extent_set.h"
#include "runtime/observer.h"

namespace uncanny::runtime {

/// Who queued a task, and when.
struct Submission {
  uint64_t thread = 0;
  uint64_t reports = 0;  ///< How many faults had been reported by then.

  static Submission now();
};

/// A fault is pending until a blocking call reports it. It spreads to every stream that depends on
/// the lost work, through an event or by reading memory that the work should have written. Such a
/// stream skips all that was queued before the report, so what a program queues once it knows of
/// the fault runs, and nothing else does.
class Fault : public std::enable_shared_from_this<Fault> {
 public:
  /// One that is never printed, and that only the streams which are given it know of.
  Fault(const Point& point, int code, std::string message)
      : point_(point), code_(code), message_(std::move(message)) {}

  /// A new fault. It is printed unless the program hears of it soon.
  static std::shared_ptr<Fault> raise(const Point& point, int code, std::string message);

  /// Raises the fault for the exception being handled, which the named task threw.
  static std::shared_ptr<Fault> from_exception(const Point& point, std::string_view task);

  /// The pending fault whose lost work should have written memory that a task reads, or null.
  static std::shared_ptr<Fault> upstream_of(const Task& task);

  static bool any_is_pending();

  /// Throws a pending fault of the device, even if its stream is gone.
  static void report_pending(int device);

  /// Throws a fault that cost this thread work, but was reported to another.
  static void report_owed();

  /// Announces and dismisses the pending faults of a device that is being reset.
  static void dismiss_pending(int device);

  /// Announces every pending fault.
  static void announce_pending();

  const Point& point() const { return point_; }
  int code() const { return code_; }
  const std::string& message() const { return message_; }
  bool pending() const { return reported_at_ == kPending; }

  /// Whether a task that depends on the lost work is lost as well.
  bool covers(const Submission& submission) const { return submission.reports < reported_at_; }

  /// Notes that a task failed or was skipped because of this fault.
  void add_loss(const Task& task, const Submission& submission);

  /// Throws, unless this thread has been told already. The fault is then no longer pending.
  void report();

  /// As `report`, but a pending fault stays so. For queries, which a client also makes for its own
  /// housekeeping, where the program might never see the error.
  void show();

  /// As `report`, without throwing.
  void dismiss() { tell(); }

  /// Prints the fault, unless that has been done or the program has heard of it.
  void announce();

 private:
  static constexpr uint64_t kPending = UINT64_MAX;

  /// False if this thread had been told already.
  bool tell();

  Point point_;
  int code_;
  std::string message_;
  std::atomic<uint64_t> reported_at_ = kPending;
  std::atomic<bool> heard_ = false;

  // Under the lock that all faults share.
  std::set<uint64_t> told_threads_;
  ExtentSet unwritten_;
};

/// Sets the function that hears of each fault as it happens, on the stream's worker.
void set_fault_handler(void (*handler)(const Fault&));

}  // namespace uncanny::runtime
