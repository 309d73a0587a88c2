#include "runtime/recording.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "acl/error_codes/rt_error_codes.h"
#include "base/error.h"
#include "base/handle_table.h"
#include "runtime/address_space.h"
#include "runtime/capture.h"
#include "runtime/control_task.h"
#include "runtime/locked.h"
#include "runtime/stream.h"
#include "runtime/stream_value.h"

namespace uncanny::runtime {
namespace {

std::atomic<uint32_t> next_recording_id = 1;

/// Its lock guards the tasks of all groups.
struct Groups {};

using Piece = Recording::Piece;

/// Whether a piece begins with a wait that would block.
bool must_wait(const Piece& piece) {
  const auto tasks = piece.group->tasks();
  const ValueWait* wait = tasks->empty() ? nullptr : as_value_wait(*tasks->front());
  // A word that was freed cannot be read. Running the wait says so.
  return wait != nullptr && find_run(wait->regions().front().first, 1) && !wait->is_met();
}

/// One run of a recording, in the order of capture. Only where a captured stream waits for a value
/// do the others overtake it, since one of them may be what writes that value.
class Replay {
 public:
  void run(const Recording& recording) {
    for (const Piece& piece : recording.pieces) offer(piece);
    while (!postponed_.empty()) {
      await_words([&] { return !std::ranges::all_of(waiting_, must_wait, pointee); });
      waiting_.clear();
      stopped_at_.clear();
      for (const Piece* piece : std::exchange(postponed_, {})) offer(*piece);
    }
  }

 private:
  static const Piece& pointee(const Piece* piece) { return *piece; }

  void offer(const Piece& piece) {
    if (!follows_postponed(piece)) {
      if (!must_wait(piece)) {
        // The group is looked at only now, since an earlier task may have waited for its update.
        piece.group->run();
        return;
      }
      waiting_.push_back(&piece);
    }
    postponed_.push_back(&piece);
    stopped_at_.try_emplace(piece.stream, piece.tasks_before);
  }

  bool follows_postponed(const Piece& piece) const {
    return std::ranges::any_of(stopped_at_, [&](const auto& stop) {
      const auto needed = piece.follows.find(stop.first);
      return stop.first == piece.stream ||
             (needed != piece.follows.end() && needed->second > stop.second);
    });
  }

  std::vector<const Piece*> postponed_;
  std::vector<const Piece*> waiting_;  ///< Those that only their own wait holds back.
  TaskCounts stopped_at_;              ///< How far each stream with a postponed piece has run.
};

void announce(const Recording& recording, const Point& point) {
  for (const Piece& piece : recording.pieces) {
    const auto tasks = piece.group->tasks();
    for (const auto& task : *tasks) Observers::notify(&Observer::submitted, point, *task);
  }
}

}  // namespace

std::shared_ptr<const Tasks> TaskGroup::tasks() const {
  const Locked<Groups> lock;
  return tasks_;
}

void TaskGroup::set_tasks(Tasks tasks) {
  auto other = std::make_shared<const Tasks>(std::move(tasks));
  std::shared_ptr<Script> outdated;
  const Locked<Groups> lock;
  tasks_.swap(other);
  script_.swap(outdated);
}

void TaskGroup::run() {
  const auto script = [&] {
    const Locked<Groups> lock;
    if (!script_) script_ = std::make_shared<Script>(tasks_);
    return script_;
  }();
  script->run(*Stream::running());
}

Recording::Recording(int device) : id(next_recording_id++), device(device), slot(device) {}

Recording::~Recording() {
  for (void* handle : group_handles) HandleTable<TaskGroup>::instance().remove(handle);
}

void replay(const std::shared_ptr<const Recording>& recording, Stream& stream) {
  if (!recording->finished) {
    fail(ACL_ERROR_RT_PARAM_INVALID, "modelRI cannot run while it is being captured");
  }
  if (recording->device != stream.device()) {
    fail(ACL_ERROR_RT_MODEL_CONTEXT,
         "stream must be on device {}, where modelRI was captured, but is on device {}",
         recording->device, stream.device());
  }
  if (Observers::any() && !is_captured(stream))
    announce(*recording, stream.point(stream.end() + 1));
  const auto run_all = [recording] { Replay().run(*recording); };
  enqueue(stream, control_task("replay", run_all, recording->awaited_elsewhere));
}

}  // namespace uncanny::runtime
