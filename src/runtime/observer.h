// The hooks through which tracing, checking and profiling watch the runtime.
#pragma once

#include <atomic>
#include <cstdint>

#include "base/settings.h"
#include "runtime/task.h"

namespace uncanny::runtime {

struct Block;
struct Notice;

/// A place in a stream: just after its `position`-th task. Stream numbers are never reused. Work
/// that the calling thread does itself, such as a blocking copy, has the stream kHost.
struct Point {
  int device = 0;
  int stream = 0;
  uint64_t position = 0;
};

/// Hooks are called from any thread, with none of the runtime's locks held, and must not throw.
class Observer {
 public:
  virtual ~Observer() = default;

  /// On the submitting thread, before the task can start.
  virtual void submitted(const Point& /*point*/, const Task& /*task*/) {}

  /// On the thread that runs the task. Neither is called for a task that is skipped.
  virtual void started(const Point& /*point*/, const Task& /*task*/) {}
  virtual void finished(const Point& /*point*/, const Task& /*task*/) {}

  /// Tasks that follow `later` in its stream will start only once `earlier` is reached.
  virtual void ordered(const Point& /*earlier*/, const Point& /*later*/) {}

  /// The host has learnt, by waiting or by asking, that a point was reached.
  virtual void host_saw(const Point& /*point*/) {}

  virtual void allocated(const Block& /*block*/) {}
  virtual void freed(const Block& /*block*/) {}

  /// A layer that the checker cannot see into has a finding for it.
  virtual void found(const Notice& /*finding*/) {}

 private:
  friend class Observers;
  Observer* next_ = nullptr;
};

/// UNCANNY_CHECK.
inline bool checking_is_on() {
  static const bool is_on = flag_setting("UNCANNY_CHECK").value_or(false);
  return is_on;
}

class Observers {
 public:
  /// The observer must live as long as the process.
  static void add(Observer& observer) {
    observer.next_ = first_;
    while (!first_.compare_exchange_weak(observer.next_, &observer)) {
    }
  }

  static bool any() { return first_.load(std::memory_order_acquire) != nullptr; }

  /// With no observer, this costs one load.
  template <class... Args>
  static void notify(void (Observer::*hook)(const Args&...), const Args&... args) {
    for (Observer* each = first_.load(std::memory_order_acquire); each; each = each->next_) {
      (each->*hook)(args...);
    }
  }

 private:
  static inline std::atomic<Observer*> first_ = nullptr;
};

}  // namespace uncanny::runtime
