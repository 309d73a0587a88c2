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
#include "runtime/locked.h"
#include "runtime/machine.h"
#include "runtime/status.h"
#include "runtime/write_tracking.h"

namespace uncanny::runtime {

/// The streams that have a worker. Its lock is the one that all streams share.
struct Workers {
  /// Latest submission first. The lazy schedule finishes streams in this order, so that a consumer
  /// which forgot to wait runs before its producer.
  static std::vector<std::shared_ptr<Stream>> snapshot() {
    const Locked<Workers> workers;
    auto streams = workers->streams;
    std::ranges::sort(streams, std::greater(), &Stream::last_ticket_);
    return streams;
  }

  /// Tasks must not run while the process takes its static objects apart. One that is stuck, on a
  /// peer for example, must not keep the process alive either.
  static void settle_at_exit() {
    const Deadline deadline = Clock::now() + std::chrono::seconds(2);
    for (const auto& stream : snapshot()) {
      if (stream.get() != Stream::running()) stream->await(stream->released_, deadline);
    }
  }

  void after_fork() {
    for (const auto& stream : streams) stream->forget_worker();
    // Destroying a task may take a lock that this thread still holds from before the fork.
    inherited.insert(inherited.end(), streams.begin(), streams.end());
    streams.clear();
  }

  std::vector<std::shared_ptr<Stream>> streams;
  std::vector<std::shared_ptr<Stream>> inherited;
  uint64_t tickets = 0;
};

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
  const bool held = schedule_ != Schedule::Eager && !task->awaited_elsewhere();
  for (;;) {
    uint64_t position = 0;
    {
      const Locked<Workers> workers;
      require(!closed_, "stream {} was destroyed", id_);
      position = submitted_ + 1;
      if (position - completed_ <= kCapacity) {
        if (!has_worker_) {
          start_worker();
          workers->streams.push_back(shared_from_this());
        }
        // The slot is empty except in a forked child; what was there is destroyed after the lock.
        ring_[position % kCapacity].swap(task);
        last_ticket_ = ++workers->tickets;
        submitted_ = position;
        if (!held) release(position);
        if (schedule_ == Schedule::Delayed && position == released_ + 1) work_arrived_.notify_one();
        return position;
      }
    }
    // Waiting for half the queue spares both threads a wake-up for every task.
    await(position - kCapacity / 2);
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

bool Stream::await(uint64_t position, Deadline deadline) {
  const auto reached = [&] { return completed_ >= position; };
  if (reached()) return true;
  require(running_stream != this, "a host function cannot wait for the stream that it runs on");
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
  if (const auto pending = fault()) pending->report();
}

void Stream::close() {
  const Locked<Workers> workers;
  closed_ = true;
  release(submitted_);
  work_arrived_.notify_one();
}

void Stream::abandon() {
  abandoned_ = true;
  close();
}

std::shared_ptr<Fault> Stream::fault() const {
  if (!faulted_) return nullptr;
  const Locked<Workers> workers;
  faulted_ = fault_->pending();
  return faulted_ ? fault_ : nullptr;
}

void Stream::set_fault(std::shared_ptr<Fault> fault) {
  const Locked<Workers> workers;
  if (fault_ && fault_->pending()) return;
  fault_ = std::move(fault);
  faulted_ = true;
}

void Stream::execute(const Task& task) {
  if ((abandoned_ || fault()) && !task.runs_after_fault()) return;
  const Point here = point(completed_ + 1);
  try {
    const RunScope scope(here, task);
    task.run();
  } catch (const ::abi::__forced_unwind&) {
    throw;  // Python ends a thread this way when a host function wants the interpreter at exit.
  } catch (...) {
    set_fault(Fault::from_exception(here, task.name()));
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
    if (const auto pending = stream->fault()) pending->report();
  }
}

void Stream::finish_queued_work() {
  for (const auto& stream : Workers::snapshot()) stream->wait(stream->end());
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
    auto& task = ring_[position % kCapacity];
    execute(*task);
    // Moved out first, so that a fork never finds a slot in the middle of being destroyed.
    std::exchange(task, nullptr).reset();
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
  fault_ = std::make_shared<Fault>(
      point(submitted_), ACL_ERROR_RT_TS_ERROR,
      format("the work queued on stream {} before the fork does not run in the child", id_));
  faulted_ = true;
  released_ = submitted_.load();
  completed_ = submitted_.load();
}

void run_on_host(int device, const Task& task) {
  const Point point{device, kHost, 0};
  Observers::notify(&Observer::submitted, point, task);
  const RunScope scope(point, task);
  task.run();
}

}  // namespace uncanny::runtime
