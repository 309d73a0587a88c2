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

class ReplayableTask final : public Task {
 public:
  explicit ReplayableTask(std::shared_ptr<const Task> task)
      : task_(std::move(task)), checked_at_(blocks_removed()) {
    for (const Region& region : task_->regions()) {
      const Extent extent = extent_of(region);
      const Range range{extent.bytes().data(), extent.size(), region.name};
      if (find_run(range.first, range.bytes)) ranges_.push_back(range);
    }
  }

  const Task& wrapped() const { return *task_; }

  std::string_view name() const override { return task_->name(); }
  std::vector<Region> regions() const override { return task_->regions(); }
  void for_each_write(FunctionRef<void(Extent)> visit) const override {
    task_->for_each_write(visit);
  }
  bool guesses_regions() const override { return task_->guesses_regions(); }
  bool is_pure() const override { return task_->is_pure(); }
  bool runs_after_fault() const override { return task_->runs_after_fault(); }

  void run() const override {
    // A free after this check keeps its pages until the replay is over.
    if (const uint64_t now = blocks_removed(); now != checked_at_) {
      for (const Range& range : ranges_) check_device_range(range.first, range.bytes, range.name);
      checked_at_ = now;
    }
    task_->run();
  }

 private:
  struct Range {
    const void* first;
    uint64_t bytes;
    std::string_view name;
  };

  std::shared_ptr<const Task> task_;
  std::vector<Range> ranges_;
  mutable std::atomic<uint64_t> checked_at_;
};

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
        const auto tasks = piece.group->tasks();
        for (const auto& task : *tasks) Stream::running()->execute(*task);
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

std::shared_ptr<const Task> replayable(std::shared_ptr<const Task> task) {
  return std::make_shared<ReplayableTask>(std::move(task));
}

const ValueWait* as_value_wait(const Task& task) {
  const auto* wrapper = dynamic_cast<const ReplayableTask*>(&task);
  return dynamic_cast<const ValueWait*>(wrapper ? &wrapper->wrapped() : &task);
}

std::shared_ptr<const Tasks> TaskGroup::tasks() const {
  const Locked<Groups> lock;
  return tasks_;
}

void TaskGroup::set_tasks(Tasks tasks) {
  auto other = std::make_shared<const Tasks>(std::move(tasks));
  const Locked<Groups> lock;
  tasks_.swap(other);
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
