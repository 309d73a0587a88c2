// Captured work, which can be replayed any number of times.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "runtime/stream_slot.h"
#include "runtime/task.h"

namespace uncanny::runtime {

class Stream;
class ValueWait;

using Tasks = std::vector<std::shared_ptr<const Task>>;

/// By stream, a number of captured tasks.
using TaskCounts = std::map<int, uint64_t>;

/// Wraps a task that will outlive the checks made when it was submitted. If any memory that it
/// touches has been freed by the time of a run, that run fails.
std::shared_ptr<const Task> replayable(std::shared_ptr<const Task> task);

/// The task as a ValueWait, whether or not `replayable` has wrapped it. Null if it is none.
const ValueWait* as_value_wait(const Task& task);

/// Consecutive captured tasks. They can be exchanged for others, even while a replay is under way.
class TaskGroup {
 public:
  explicit TaskGroup(Tasks tasks) { set_tasks(std::move(tasks)); }

  std::shared_ptr<const Tasks> tasks() const;
  void set_tasks(Tasks tasks);

 private:
  std::shared_ptr<const Tasks> tasks_;
};

/// The tasks of all the captured streams, in the order of their submission. That order respects
/// every event between the streams, so one stream can replay it.
struct Recording {
  /// Tasks of one stream, with no wait for an event between them. A wait for a value begins one.
  struct Piece {
    int stream = 0;
    uint64_t tasks_before = 0;  ///< On its own stream.
    TaskCounts follows;         ///< On the others.
    std::shared_ptr<TaskGroup> group;
    bool updatable = false;
  };

  explicit Recording(int device);
  ~Recording();
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;

  const uint32_t id;
  const int device;
  const StreamSlot slot;
  bool finished = false;  ///< Nothing changes once this is set.
  bool awaited_elsewhere = false;
  std::vector<Piece> pieces;
  std::vector<void*> group_handles;  ///< They end with the recording.
};

/// Queues the whole recording as one task, so that its length is not bound by the stream's queue.
void replay(const std::shared_ptr<const Recording>& recording, Stream& stream);

}  // namespace uncanny::runtime
