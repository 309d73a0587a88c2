#include "runtime/replayable.h"

#include <algorithm>
#include <exception>
#include <typeinfo>
#include <utility>

#include "runtime/address_space.h"
#include "runtime/fault.h"
#include "runtime/observer.h"
#include "runtime/stream.h"
#include "runtime/stream_value.h"

namespace uncanny::runtime {
namespace {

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

  bool has_its_memory() const {
    return std::ranges::all_of(
        ranges_, [](const Range& range) { return find_run(range.first, range.bytes).has_value(); });
  }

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

/// Stands for a task that threw among linked ones, so that the stream treats it like any other.
class FailedTask final : public Task {
 public:
  FailedTask(const Task& task, std::exception_ptr error) : task_(task), error_(std::move(error)) {}

  std::string_view name() const override { return task_.name(); }
  std::vector<Region> regions() const override { return task_.regions(); }
  bool is_pure() const override { return task_.is_pure(); }
  void run() const override { std::rethrow_exception(error_); }

 private:
  const Task& task_;
  std::exception_ptr error_;
};

const Linkable* as_linkable(const Task& task) {
  const auto* wrapper = dynamic_cast<const ReplayableTask*>(&task);
  const auto* linkable = wrapper ? dynamic_cast<const Linkable*>(&wrapper->wrapped()) : nullptr;
  return linkable != nullptr && linkable->can_link() ? linkable : nullptr;
}

}  // namespace

std::shared_ptr<const Task> replayable(std::shared_ptr<const Task> task) {
  return std::make_shared<ReplayableTask>(std::move(task));
}

const ValueWait* as_value_wait(const Task& task) {
  const auto* wrapper = dynamic_cast<const ReplayableTask*>(&task);
  return dynamic_cast<const ValueWait*>(wrapper ? &wrapper->wrapped() : &task);
}

Script::Script(std::shared_ptr<const Tasks> tasks) : tasks_(std::move(tasks)) {
  for (std::span rest(*tasks_); !rest.empty(); rest = rest.subspan(passages_.back().tasks.size())) {
    std::vector<const Linkable*> alike;
    for (const auto& task : rest) {
      const Linkable* next = as_linkable(*task);
      const Linkable* first = alike.empty() ? next : alike.front();
      if (next == nullptr || typeid(*next) != typeid(*first)) break;
      alike.push_back(next);
    }
    Passage& passage = passages_.emplace_back();
    passage.tasks = rest.first(std::max<size_t>(alike.size(), 1));
    if (alike.size() > 1) passage.linked = alike.front()->link(alike);
  }
}

bool Script::Passage::has_its_memory() {
  const uint64_t now = blocks_removed();
  if (checked_at == now) return true;
  const bool has_all = std::ranges::all_of(tasks, [](const auto& task) {
    return static_cast<const ReplayableTask&>(*task).has_its_memory();
  });
  if (has_all) checked_at = now;
  return has_all;
}

void Script::run(Stream& stream) {
  for (Passage& passage : passages_) {
    size_t finished = 0;
    // Observers and faults need to see each task.
    if (passage.linked && !Observers::any() && !stream.fault() && !Fault::any_is_pending() &&
        passage.has_its_memory()) {
      try {
        passage.linked->run(finished);
      } catch (const std::exception&) {
        stream.execute(FailedTask(*passage.tasks[finished++], std::current_exception()));
      }
    }
    for (const auto& task : passage.tasks.subspan(finished)) stream.execute(*task);
  }
}

}  // namespace uncanny::runtime
