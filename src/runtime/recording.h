// Captured work, which can be replayed any number of times.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "runtime/replayable.h"
#include "runtime/stream_slot.h"
#include "runtime/task.h"

namespace uncanny::runtime {

class Script;
class Stream;

/// By stream, a number of captured tasks.
using TaskCounts = std::map<int, uint64_t>;

/// Consecutive captured tasks. They can be exchanged for others, even while a replay is under way.
class TaskGroup {
 public:
  explicit TaskGroup(Tasks tasks) { set_tasks(std::move(tasks)); }

  std::shared_ptr<const Tasks> tasks() const;
  void set_tasks(Tasks tasks);

  /// Runs the tasks on the calling stream's worker.
  void run();

 private:
  std::shared_ptr<const Tasks> tasks_;
  std::shared_ptr<Script> script_;  ///< Made at their first run.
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
