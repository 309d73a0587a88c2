#include "runtime/interruption.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "acl/error_codes/rt_error_codes.h"
#include "base/error.h"
#include "runtime/ctrl_c.h"
#include "runtime/python_api.h"
#include "runtime/python_signals.h"
#include "runtime/stream.h"
#include "runtime/stream_value.h"

namespace uncanny::runtime {
namespace {

/// A client's thread that polls with a time-out below this holds nothing up.
constexpr auto kShortWait = std::chrono::seconds(1);

thread_local BlockingCall* current_call = nullptr;
std::atomic<uint64_t> presses_before_work_for_others = 0;

/// A program that fails between a replay and its update would hang in its client's clean-up.
void abandon_value_waits_if_python_ended() {
  if (value_wait_is_stalled() && python_is_running() && on_main_thread() &&
      python_exit() != PythonExit::None) {
    abandon_value_waits();
  }
}

}  // namespace

BlockingCall::BlockingCall(Deadline deadline)
    : outer_(std::exchange(current_call, this)),
      deadline_(deadline),
      presses_before_(ctrl_c().presses) {
  watch_ctrl_c();
}

BlockingCall::~BlockingCall() { current_call = outer_; }

bool BlockingCall::is_interrupted() {
  abandon_value_waits_if_python_ended();
  watch_ctrl_c();
  const CtrlC pressed = ctrl_c();
  if (pressed.presses == 0) return false;
  if (!python_is_running()) {
    return pressed.presses != presses_before_ && (!pressed.restarts_calls || pressed.is_repeated);
  }
  if (!on_main_thread()) {
    return deadline_ > Clock::now() + kShortWait && holds_up_python(pressed, presses_before_);
  }
  if (python_handler_raised(pressed)) return true;
  if (!std::exchange(has_looked_for_exit_, true)) cancel_work_if_python_ended();
  return false;
}

void interruption_point() {
  if (const Stream* stream = Stream::running()) {
    if (stream->task_is_cancelled())
      fail(ACL_ERROR_RT_MODEL_ABORT_NORMAL, "it was cancelled, by Ctrl-C or with its stream");
  } else if (current_call != nullptr && current_call->is_interrupted()) {
    Stream::note_interrupted_wait();
    fail(ACL_ERROR_RT_WAIT_TIMEOUT, "the wait was interrupted by SIGINT (Ctrl-C)");
  }
}

bool wait_interruptibly(Deadline deadline, FunctionRef<bool(Deadline)> wait_until) {
  const BlockingCall call(deadline);
  for (;;) {
    const Deadline until = std::min(deadline, Clock::now() + kInterruptionInterval);
    if (wait_until(until)) return true;
    if (until == deadline) return false;
    interruption_point();
  }
}

void cancel_work_if_python_ended() {
  if (ctrl_c().presses == 0 || !python_is_running() || !on_main_thread()) return;
  const PythonExit exit = python_exit();
  if (exit == PythonExit::Interrupted ||
      (exit == PythonExit::Ordinary && ctrl_c_leaves_no_duty())) {
    Stream::cancel_all();
  }
}

void note_work_for_others() { presses_before_work_for_others = ctrl_c().presses; }

bool ctrl_c_leaves_no_duty() { return ctrl_c().presses > presses_before_work_for_others; }

}  // namespace uncanny::runtime
