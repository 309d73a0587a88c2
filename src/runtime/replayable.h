// Tasks that are run again and again, long after they were submitted.
#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <span>
#include <vector>

#include "runtime/linking.h"
#include "runtime/task.h"

namespace uncanny::runtime {

class Stream;
class ValueWait;

using Tasks = std::vector<std::shared_ptr<const Task>>;

/// Wraps a task that will outlive the checks made when it was submitted. If any memory that it
/// touches has been freed by the time of a run, that run fails.
std::shared_ptr<const Task> replayable(std::shared_ptr<const Task> task);

/// The task as a ValueWait, whether or not `replayable` has wrapped it. Null if it is none.
const ValueWait* as_value_wait(const Task& task);

/// Replayable tasks, with those linked that can be.
class Script {
 public:
  explicit Script(std::shared_ptr<const Tasks> tasks);

  /// On the stream's worker. The effect is that of `Stream::execute` on each task.
  void run(Stream& stream);

 private:
  struct Passage {
    std::span<const std::shared_ptr<const Task>> tasks;
    std::unique_ptr<LinkedTasks> linked;  ///< Or null.
    std::atomic<uint64_t> checked_at = UINT64_MAX;

    bool has_its_memory();
  };

  std::shared_ptr<const Tasks> tasks_;
  std::deque<Passage> passages_;
};

}  // namespace uncanny::runtime
