#include "runtime/capture.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <utility>
#include <vector>

#include "acl/error_codes/rt_error_codes.h"
#include "base/error.h"
#include "base/handle_table.h"
#include "runtime/control_task.h"
#include "runtime/locked.h"
#include "runtime/recording.h"
#include "runtime/stream.h"

namespace uncanny::runtime {
namespace {

thread_local CaptureMode thread_mode = CaptureMode::AllThreads;

/// Captures and updates under way. While there are none, nothing here takes a lock.
std::atomic<int> diversions = 0;

struct Capture {
  /// A Recording::Piece in the making. Only a task group has a handle.
  struct Piece {
    int stream = 0;
    uint64_t tasks_before = 0;
    TaskCounts follows;
    Tasks tasks;
    void* group = nullptr;
  };

  struct Member {
    uint64_t tasks = 0;
    TaskCounts follows;  ///< The tasks of other streams that its next one follows.
    std::optional<Tasks> open_group;
  };

  void add(int stream, std::shared_ptr<const Task> task) {
    Member& member = members.at(stream);
    if (!member.open_group && (as_value_wait(*task) || !last_piece_continues(stream))) {
      pieces.push_back({stream, member.tasks, member.follows});
    }
    (member.open_group ? *member.open_group : pieces.back().tasks).push_back(std::move(task));
    ++member.tasks;
  }

  void add_group(int stream, void* handle, size_t size) {
    const Member& member = members.at(stream);
    pieces.push_back({stream, member.tasks - size, member.follows, {}, handle});
    group_handles.push_back(handle);
  }

  bool last_piece_continues(int stream) const {
    return !pieces.empty() && !pieces.back().group && pieces.back().stream == stream &&
           pieces.back().follows == members.at(stream).follows;
  }

  /// Throws unless the first stream follows all that was captured.
  void check_complete() {
    for (auto& [stream, member] : members) {
      if (member.open_group) {
        fail(ACL_ERROR_RT_PARAM_INVALID, "stream {} has not ended its task group", stream);
      }
      if (stream != origin && members.at(origin).follows[stream] < member.tasks) {
        fail(ACL_ERROR_RT_STREAM_UNJOINED,
             "stream {} has captured work that stream {}, where the capture began, never waits for",
             stream, origin);
      }
    }
  }

  int origin = 0;
  CaptureMode mode = CaptureMode::AllThreads;
  std::thread::id thread;
  std::map<int, Member> members;
  std::vector<Piece> pieces;
  std::vector<void*> group_handles;
  bool awaited_elsewhere = false;
};

struct Update {
  std::shared_ptr<TaskGroup> group;
  Tasks tasks;
};

struct Captures {
  auto find(const Stream& stream) {
    return std::ranges::find_if(
        active, [&](const auto& entry) { return entry.second.members.contains(stream.id()); });
  }

  auto require_captured(const Stream& stream) {
    const auto entry = find(stream);
    if (entry == active.end()) {
      fail(ACL_ERROR_RT_PARAM_INVALID, "stream {} is not being captured", stream.id());
    }
    return entry;
  }

  bool diverts(const Stream& stream) {
    return find(stream) != active.end() || updates.contains(stream.id());
  }

  void require_undiverted(const Stream& stream) {
    if (diverts(stream)) {
      fail(ACL_ERROR_RT_STREAM_CAPTURED, "stream is captured: stream {} is already recording",
           stream.id());
    }
  }

  std::map<void*, Capture> active;  ///< By the handle of the Recording.
  std::map<int, Update> updates;    ///< By stream.
};

auto& recordings() { return HandleTable<Recording>::instance(); }
auto& groups() { return HandleTable<TaskGroup>::instance(); }

/// Returns whether the task was taken by a capture or an update.
bool divert(const Stream& stream, const std::shared_ptr<const Task>& task) {
  if (diversions == 0 || !Locked<Captures>()->diverts(stream)) return false;
  const auto kept = replayable(task);
  const Locked<Captures> captures;
  if (const auto update = captures->updates.find(stream.id()); update != captures->updates.end()) {
    update->second.tasks.push_back(kept);
    return true;
  }
  const auto entry = captures->find(stream);
  if (entry == captures->active.end()) return false;
  entry->second.add(stream.id(), kept);
  entry->second.awaited_elsewhere |= task->awaited_elsewhere();
  return true;
}

void finish(Capture& capture, Recording& recording) {
  recording.group_handles = capture.group_handles;
  capture.check_complete();
  for (Capture::Piece& piece : capture.pieces) {
    const bool updatable = piece.group != nullptr;
    auto group = updatable ? groups().find(piece.group)
                           : std::make_shared<TaskGroup>(std::move(piece.tasks));
    recording.pieces.push_back(
        {piece.stream, piece.tasks_before, std::move(piece.follows), std::move(group), updatable});
  }
  recording.awaited_elsewhere = capture.awaited_elsewhere;
  recording.finished = true;
}

}  // namespace

std::optional<uint64_t> enqueue(Stream& stream, std::shared_ptr<const Task> task) {
  if (divert(stream, task)) return std::nullopt;
  return stream.submit(std::move(task));
}

void begin_capture(const Stream& stream, CaptureMode mode) {
  Locked<Captures>()->require_undiverted(stream);
  void* handle = recordings().add(std::make_shared<Recording>(stream.device()));
  Capture capture{stream.id(), mode, std::this_thread::get_id()};
  capture.members[stream.id()] = {};
  Locked<Captures>()->active.emplace(handle, std::move(capture));
  ++diversions;
}

void* end_capture(const Stream& stream) {
  auto ended = [&] {
    const Locked<Captures> captures;
    const auto entry = captures->require_captured(stream);
    require(entry->second.origin == stream.id(),
            "stream must be stream {}, where the capture began, but is stream {}",
            entry->second.origin, stream.id());
    return captures->active.extract(entry);
  }();
  --diversions;
  const auto recording = recordings().find(ended.key());
  require(recording != nullptr, "the modelRI was destroyed during its capture");
  try {
    finish(ended.mapped(), *recording);
  } catch (const Error&) {
    recordings().remove(ended.key());
    throw;
  }
  return ended.key();
}

void* recording_of(const Stream& stream) {
  if (diversions == 0) return nullptr;
  const Locked<Captures> captures;
  const auto entry = captures->find(stream);
  return entry == captures->active.end() ? nullptr : entry->first;
}

bool capture_under_way() { return diversions != 0 && !Locked<Captures>()->active.empty(); }

void refuse_if_captured(const Stream& stream, std::string_view action) {
  if (diversions == 0 || !Locked<Captures>()->diverts(stream)) return;
  fail(ACL_ERROR_RT_STREAM_CAPTURED,
       "stream is captured: the work of stream {} is being recorded and not run, so it cannot {}",
       stream.id(), action);
}

void refuse_wait_if_captured(const Stream& stream) {
  if (is_captured(stream)) {
    refuse_if_captured(stream, "be waited for, as reading a result on the host does");
  }
}

void refuse_during_capture(int code) {
  if (diversions == 0 || thread_mode == CaptureMode::NoThread) return;
  const Locked<Captures> captures;
  for (const auto& [handle, capture] : captures->active) {
    const bool binds_all =
        capture.mode == CaptureMode::AllThreads && thread_mode == CaptureMode::AllThreads;
    if (binds_all ||
        (capture.mode != CaptureMode::NoThread && capture.thread == std::this_thread::get_id())) {
      fail(code,
           "a blocking call is not permitted while stream {} is captured, since a replay would "
           "leave it out. Use the asynchronous form, or the relaxed capture mode",
           capture.origin);
    }
  }
}

CaptureMode exchange_thread_mode(CaptureMode mode) { return std::exchange(thread_mode, mode); }

std::optional<CaptureMark> mark_capture(const Stream& stream) {
  if (diversions == 0) return std::nullopt;
  const Locked<Captures> captures;
  const auto entry = captures->find(stream);
  if (entry == captures->active.end()) return std::nullopt;
  const Capture::Member& member = entry->second.members.at(stream.id());
  CaptureMark mark{entry->first, member.follows};
  mark.tasks_before[stream.id()] = member.tasks;
  return mark;
}

bool is_active(const CaptureMark& mark) {
  return Locked<Captures>()->active.contains(mark.recording);
}

void follow_mark(const Stream& stream, const CaptureMark& mark) {
  const Locked<Captures> captures;
  const auto entry = captures->active.find(mark.recording);
  if (entry == captures->active.end()) return;
  if (captures->find(stream) != entry) captures->require_undiverted(stream);
  auto& known = entry->second.members[stream.id()].follows;
  for (const auto& [other, count] : mark.tasks_before) {
    if (other != stream.id()) known[other] = std::max(known[other], count);
  }
}

void begin_group(const Stream& stream) {
  const Locked<Captures> captures;
  auto& open = captures->require_captured(stream)->second.members.at(stream.id()).open_group;
  if (open) {
    fail(ACL_ERROR_RT_PARAM_INVALID, "stream {} is already in a task group", stream.id());
  }
  open.emplace();
}

void* end_group(const Stream& stream) {
  auto tasks = std::exchange(
      Locked<Captures>()->require_captured(stream)->second.members.at(stream.id()).open_group, {});
  if (!tasks) {
    fail(ACL_ERROR_RT_PARAM_INVALID, "stream {} is in no task group", stream.id());
  }
  const size_t size = tasks->size();
  void* handle = groups().add(std::make_shared<TaskGroup>(std::move(*tasks)));
  Locked<Captures>()->require_captured(stream)->second.add_group(stream.id(), handle, size);
  return handle;
}

void begin_update(const Stream& stream, void* group) {
  const auto found = groups().find(group);
  require(found != nullptr, "handle must be a task group of a live modelRI, but is {}", group);
  const Locked<Captures> captures;
  captures->require_undiverted(stream);
  captures->updates.emplace(stream.id(), Update{found, {}});
  ++diversions;
}

void end_update(Stream& stream) {
  auto entry = Locked<Captures>()->updates.extract(stream.id());
  if (!entry) {
    fail(ACL_ERROR_RT_PARAM_INVALID, "stream {} is updating no task group", stream.id());
  }
  --diversions;
  const Update& update = entry.mapped();
  const size_t captured = update.group->tasks()->size();
  require(update.tasks.size() == captured,
          "an update must have as many tasks as its group, {}, but has {}", captured,
          update.tasks.size());
  stream.submit(
      control_task("update task group", [update] { update.group->set_tasks(update.tasks); }));
}

}  // namespace uncanny::runtime
