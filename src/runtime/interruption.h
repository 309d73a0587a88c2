// When a wait must end early: the host's on Ctrl-C, and a task's when it has been cancelled.
//
// Ctrl-C ends a wait, and leaves the work that was waited for in its queue. So a program that goes
// on afterwards loses nothing. Work is dropped only when the program is on its way out.
#pragma once

#include <cstdint>

#include "base/function_ref.h"
#include "runtime/deadline.h"

namespace uncanny::runtime {

/// The longest that anything sleeps between two interruption points.
inline constexpr auto kInterruptionInterval = std::chrono::milliseconds(100);

/// While it lives, Ctrl-C concerns the calling thread's interruption points.
class BlockingCall {
 public:
  explicit BlockingCall(Deadline deadline = kNever);
  ~BlockingCall();
  BlockingCall(const BlockingCall&) = delete;
  BlockingCall& operator=(const BlockingCall&) = delete;

 private:
  friend void interruption_point();

  bool is_interrupted();

  BlockingCall* outer_;
  Deadline deadline_;
  uint64_t presses_before_;
  bool has_looked_for_exit_ = false;
};

/// Throws if the running task has been cancelled, or the thread's BlockingCall interrupted.
/// Whatever waits or loops for long calls this. It may run the program's signal handlers, so hold
/// no lock.
void interruption_point();

/// Calls `wait_until`, with interruption points between, until it returns true. False if the
/// deadline came first.
bool wait_interruptibly(Deadline deadline, FunctionRef<bool(Deadline)> wait_until);

/// Cancels all queued work if a Python program has ended after Ctrl-C, since its client's clean-up
/// would wait for that work.
void cancel_work_if_python_ended();

/// Notes that a task was queued which something outside the process may wait for.
void note_work_for_others();

/// Whether Ctrl-C has come, and nobody outside the process can be counting on work queued since. A
/// rank that answers the signal by sending its share of a checkpoint must still be let finish.
bool ctrl_c_leaves_no_duty();

}  // namespace uncanny::runtime
