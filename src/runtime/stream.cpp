#include "runtime/stream.h"

#include <cxxabi.h>
#include <pthread.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>
#include <thread>

#include "acl/error_codes/rt_error_codes.h"
#include "base/error.h"
#include "base/settings.h"
#include "base/spin.h"
#include "runtime/ctrl_c.h"
#include "runtime/dry_run.h"
#include "runtime/interruption.h"
#include "runtime/locked.h"
#include "runtime/machine.h"
#include "runtime/status.h"
#include "runtime/workers.h"
#include "runtime/write_tracking.h"

namespace uncanny::runtime {

namespace {

/// Far longer than a program takes from queueing a task to misusing its memory.
constexpr auto kDelay = std::chrono::milliseconds(100);

std::atomic<int> next_stream_id = 0;
thread_local Stream* running_stream = nullptr;

/// What surrounds every run of a task, however it ends.
class RunScope {
 public:
  RunScope(const Point& point, const Task& task) : point_(point), task_(task) {
    note_writes(task_);
    Observers::notify(&Observer::started, point_, task_);
  }
  ~RunScope() {
    Observers::notify(&Observer::finished, point_, task_);
    note_writes(task_);
  }
  RunScope(const RunScope&) = delete;
  RunScope& operator=(const RunScope&) = delete;

 private:
  Point point_;
  const Task& task_;
};

}  // namespace

void Workers::settle_at_exit() {
  Fault::announce_pending();
  if (ctrl_c_leaves_no_duty()) Stream::cancel_all();
  const Deadline deadline = Clock::now() + std::chrono::seconds(2);
  for (const auto& stream : snapshot()) {
    if (stream.get() != Stream::running()) stream->sleep_until(stream->released_, deadline);
  }
  Fault::announce_pending();
}

Schedule schedule_setting() {
  static const Schedule schedule = [] {
    const auto choice = choice_setting<Schedule>(
        "UNCANNY_SCHEDULE", {{"eager", Schedule::Eager}, {"lazy", Schedule::Lazy}});
    if (choice) return *choice;
    return flag_setting("UNCANNY_CHECK").value_or(false) ? Schedule::Delayed : Schedule::Eager;
  }();
  return schedule;
}

Stream::Stream(int device, Schedule schedule)
    : device_(device), id_(next_stream_id++), schedule_(schedule) {}

uint64_t Stream::submit(std::shared_ptr<const Task> task) {
  // If threads race to submit, the position that observers are told may be a little early.
  Observers::notify(&Observer::submitted, point(submitted_ + 1), *task);
  const bool for_others = task->awaited_elsewhere();
  const bool held = schedule_ != Schedule::Eager && !for_others;
  if (for_others) note_work_for_others();
  watch_ctrl_c();
  Entry entry{std::move(task)};
  for (;;) {
    uint64_t position = 0;
    {
      const Locked<Workers> workers;
      require(!closed_, "stream {} was destroyed", id_);
      position = submitted_ + 1;
      const bool fits = position - completed_ <= kCapacity;
      if (fits || ctrl_c().is_recent) {
        if (!has_worker_) {
          start_worker();
          workers->streams.push_back(shared_from_this());
        }
        entry.submission = Submission::now();
        // The slot is empty except in a forked child; what was there is destroyed after the lock.
        std::swap(fits ? ring_[position % kCapacity] : overflow_[position], entry);
        last_ticket_ = ++workers->tickets;
        submitted_ = position;
        if (!held) release(position);
        if (schedule_ == Schedule::Delayed && position == released_ + 1) work_arrived_.notify_one();
        return position;
      }
    }
    wait_for_room(position);
  }
}

void Stream::wait_for_room(uint64_t position) {
  require(running_stream != this, "a host function cannot wait for the stream that it runs on");
  cancel_work_if_python_ended();
  // Waiting for half the queue spares both threads a wake-up for every task.
  while (!ctrl_c().is_recent &&
         !sleep_until(position - kCapacity / 2, Clock::now() + kInterruptionInterval)) {
    watch_ctrl_c();
  }
}

bool Stream::query(uint64_t position) {
  if (completed_ >= position) {
    Observers::notify(&Observer::host_saw, point(position));
    return true;
  }
  const Locked<Workers> workers;
  release(position);
  return false;
}

bool Stream::wait(uint64_t position, Deadline deadline) {
  if (!await(position, deadline)) return false;
  Observers::notify(&Observer::host_saw, point(position));
  return true;
}

void Stream::wait_regardless(uint64_t position) {
  sleep_until(position, kNever);
  Observers::notify(&Observer::host_saw, point(position));
}

bool Stream::await(uint64_t position, Deadline deadline) {
  if (completed_ >= position) return true;
  require(running_stream != this, "a host function cannot wait for the stream that it runs on");
  return wait_interruptibly(deadline, [&](Deadline until) { return sleep_until(position, until); });
}

/// A wait that nothing interrupts.
bool Stream::sleep_until(uint64_t position, Deadline deadline) {
  const auto reached = [&] { return completed_ >= position; };
  if (released_ < position) {
    const Locked<Workers> workers;
    release(position);
  }
  return spin_until(reached) || Locked<Workers>().wait(progressed_, deadline, [&] {
    wake_at(position);
    return reached();
  });
}

void Stream::synchronize(Deadline deadline) {
  if (!wait(end(), deadline)) {
    fail(ACL_ERROR_RT_STREAM_SYNC_TIMEOUT, "stream {} still had {} tasks to run at the timeout",
         id_, submitted_ - completed_);
  }
  if (const auto pending = pending_fault()) pending->report();
  Fault::report_owed();
}

void Stream::run_and_wait(std::shared_ptr<const Task> task) {
  require(running_stream != this, "a host function cannot wait for the stream that it runs on");
  const uint64_t position = submit(std::move(task));
  try {
    wait(position);
  } catch (const Error&) {
    withdraw(position);
    throw;
  }
}

void Stream::close() {
  const Locked<Workers> workers;
  closed_ = true;
  release(submitted_);
  work_arrived_.notify_one();
}

void Stream::execute(const Task& task) {
  const Point here = point(completed_ + 1);
  if (is_withdrawn(here.position)) return;
  std::shared_ptr<Fault> cause = fault();
  if (!cause) {
    cause = Fault::upstream_of(task);
    if (cause) set_fault(cause);
  }
  if (cause) {
    cause->add_loss(task, submission_);
    if (!task.runs_after_fault()) return;
  }
  try {
    const RunScope scope(here, task);
    run_unless_dry(task);
  } catch (const ::abi::__forced_unwind&) {
    throw;  // Python ends a thread this way when a host function wants the interpreter at exit.
  } catch (...) {
    if (is_withdrawn(here.position)) return;
    // What fails after a fault, or on being cancelled, is no new fault.
    cause = fault();
    if (!cause) cause = Fault::from_exception(here, task.name());
    cause->add_loss(task, submission_);
    set_fault(cause);
  }
}

Stream* Stream::running() { return running_stream; }

void Stream::synchronize_device(int device, Deadline deadline) {
  auto streams = Workers::snapshot();
  std::erase_if(streams, [&](const auto& stream) { return stream->device_ != device; });
  for (const auto& stream : streams) {
    if (!stream->wait(stream->end(), deadline)) stream->synchronize(deadline);
  }
  for (const auto& stream : streams) {
    if (const auto pending = stream->pending_fault()) pending->report();
  }
  Fault::report_pending(device);
  Fault::report_owed();
}

bool Stream::finish_queued_work() {
  const auto streams = Workers::snapshot();
  const bool had_work = std::ranges::any_of(
      streams, [](const auto& stream) { return stream->completed_ < stream->end(); });
  for (const auto& stream : streams) stream->wait(stream->end());
  return had_work;
}

void Stream::release_held_work() {
  const Locked<Workers> workers;
  for (const auto& stream : workers->streams) stream->release(stream->submitted_);
}

void Stream::keep_for_queued_work(const std::shared_ptr<const void>& resource) {
  const Locked<Workers> workers;
  for (const auto& stream : workers->streams) {
    const uint64_t position = stream->submitted_;
    stream->wake_at(position);
    if (stream->completed_ >= position) continue;
    stream->kept_.emplace_back(position, resource);
    stream->release(position);
  }
}

/// Called with the lock held, as are `release` and `wake_at`.
void Stream::start_worker() {
  [[maybe_unused]] static const int registered = std::atexit(Workers::settle_at_exit);
  ring_.resize(kCapacity);
  try {
    std::thread([self = shared_from_this()] { self->work(); }).detach();
  } catch (const std::system_error& error) {
    fail(ACL_ERROR_RT_NO_STREAM_RESOURCE, "the host refused a thread for stream {}: {}", id_,
         error.what());
  }
  has_worker_ = true;
}

void Stream::release(uint64_t position) {
  if (position <= released_) return;
  released_ = position;
  work_arrived_.notify_one();
}

/// Whoever calls this must look at `completed_` afterwards: the worker does the two in the other
/// order, so one of them sees the other.
void Stream::wake_at(uint64_t position) { wake_at_ = std::min(wake_at_.load(), position); }

void Stream::work() {
  pthread_setname_np(pthread_self(), "uncanny-stream");
  running_stream = this;
  ++busy_streams(device_);
  for (uint64_t position = completed_ + 1; wait_for_work(position); ++position) {
    // Moved out first, so that a fork never finds a slot in the middle of being destroyed.
    Entry entry = std::move(ring_[position % kCapacity]);
    if (!entry.task) {
      const Locked<Workers> workers;
      entry = std::move(overflow_.extract(position).mapped());
    }
    submission_ = entry.submission;
    execute(*entry.task);
    entry.task.reset();
    completed_ = position;
    if (position >= wake_at_) wake_waiters();
  }
  --busy_streams(device_);
  std::erase(Locked<Workers>()->streams, shared_from_this());
}

/// False once the stream is closed and empty.
bool Stream::wait_for_work(uint64_t position) {
  const auto arrived = [&] { return released_ >= position; };
  if (spin_until(arrived)) return true;
  --busy_streams(device_);
  Locked<Workers> workers;
  const auto may_go_on = [&] { return arrived() || closed_; };
  if (schedule_ == Schedule::Delayed) {
    workers.wait(work_arrived_, kNever, [&] { return submitted_ >= position || closed_; });
    if (!workers.wait(work_arrived_, Clock::now() + kDelay, may_go_on)) release(submitted_);
  } else {
    workers.wait(work_arrived_, kNever, may_go_on);
  }
  ++busy_streams(device_);
  return arrived();
}

void Stream::wake_waiters() {
  decltype(kept_) expired;  // Outlives the lock.
  {
    const Locked<Workers> workers;
    const auto needed = std::ranges::partition_point(
        kept_, [&](const auto& entry) { return entry.first <= completed_; });
    expired.assign(std::make_move_iterator(kept_.begin()), std::make_move_iterator(needed));
    kept_.erase(kept_.begin(), needed);
    wake_at_ = kept_.empty() ? kNobody : kept_.front().first;
  }
  progressed_.notify_all();
}

/// In a forked child, which has none of the parent's threads. The next task starts a new worker.
void Stream::forget_worker() {
  new (&work_arrived_) std::condition_variable;
  new (&progressed_) std::condition_variable;
  has_worker_ = false;
  if (completed_ == submitted_) return;
  faults_.push_back(std::make_shared<Fault>(
      point(submitted_), ACL_ERROR_RT_TS_ERROR,
      format("the work queued on stream {} before the fork does not run in the child", id_)));
  faulted_ = true;
  released_ = submitted_.load();
  completed_ = submitted_.load();
}

void run_on_host(int device, const Task& task) {
  if (const auto fault = Fault::upstream_of(task)) fault->report();
  Fault::report_owed();
  const BlockingCall call;
  const Point point{device, kHost, 0};
  Observers::notify(&Observer::submitted, point, task);
  const RunScope scope(point, task);
  run_unless_dry(task);
}

}  // namespace uncanny::runtime
