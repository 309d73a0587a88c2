#include "checks/checker.h"

#include <sys/prctl.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/entry_depth.h"
#include "base/log.h"
#include "checks/callers.h"
#include "checks/contents.h"
#include "checks/device_guard.h"
#include "checks/downloads.h"
#include "checks/leaks.h"
#include "checks/open_waits.h"
#include "checks/pinned_guard.h"
#include "checks/races.h"
#include "checks/tensor_blocks.h"
#include "checks/trial.h"
#include "runtime/address_space.h"
#include "runtime/capture.h"
#include "runtime/dry_run.h"
#include "runtime/locked.h"
#include "runtime/recording.h"
#include "runtime/shared_ranges.h"
#include "runtime/stream.h"
#include "runtime/traps.h"
#include "runtime/write_tracking.h"

namespace uncanny::checks {
namespace {

using namespace runtime;

struct Checks {
  /// The parent answers for its own findings, and its queued work does not run here.
  void after_fork() {
    findings = {};
    races = {};
    waits.after_fork();
    downloads = {};
    leaks = {};
    pinned.clear();
    device.after_fork();
  }

  Findings findings;
  Ordering ordering;
  Races races;
  OpenWaits waits{ordering, races, findings};
  PinnedGuard pinned;
  DeviceGuard device;
  Contents contents;
  Downloads downloads;
  TensorBlocks tensors;
  Leaks leaks;
};

std::atomic<bool> checking = false;
thread_local int running_tasks = 0;
thread_local std::optional<Trial> trial_of_running_task;

/// Whether this thread stands for a card, or for a driver that is serving a call.
bool may_touch_device_memory() {
  std::array<char, 16> name{};
  prctl(PR_GET_NAME, name.data());
  return is_inside_entry() || std::string_view(name.data()).starts_with("uncanny-");
}

bool on_protection_fault(uintptr_t address) {
  const Locked<Checks> checks;
  if (checks->pinned.trapped(address, checks->findings)) return true;
  const auto block = checks->device.trapped(address);
  if (block && !may_touch_device_memory()) {
    checks->findings.report_text(
        "device-pointer", "the host dereferences a device pointer", describe(*block),
        uncanny::format("{:#x} is {} bytes into {}\n    On a card this is a segmentation fault: "
                        "copy the bytes with aclrtMemcpy, or with Tensor.cpu.",
                        address, address - block->extent().begin, describe(*block)));
  }
  return block.has_value();
}

constexpr Trap kTrap{on_protection_fault, false};

void track(void* handle, std::string_view description, bool (*is_alive)(void*)) {
  if (auto caller = caller_that_must_release()) {
    Locked<Checks>()->leaks.acquired(handle, {std::string(description), *caller, is_alive});
  }
}

/// Ordinary host memory is left out: its addresses are reused without our knowing.
std::vector<Access> accesses_of(const Point& point, const Task& task,
                                const std::vector<Region>& regions) {
  std::vector<Access> accesses;
  for (const Region& region : regions) {
    Access access{point, std::string(task.name()), region};
    if (access.extent.empty()) continue;
    if (!find_run(reinterpret_cast<const void*>(access.extent.begin), 1)) continue;
    access.is_guess = task.guesses_regions();
    accesses.push_back(std::move(access));
  }
  return accesses;
}

bool writes_host_memory(const Region& region) {
  if (region.access == Region::Access::Read) return false;
  const auto block = find_run(region.first, 1);
  return !block || block->device == kHost;
}

/// Passes on the tainted ranges among what a starting task reads: to its results, or to a report.
void follow(std::vector<TaintedRead> reads, const Task& task, std::span<const Access> accesses) {
  // Most of a dry run's memory is never written, and a trial would commit it.
  if (is_dry_run()) return;
  std::erase_if(reads, [](const TaintedRead& read) {
    // Another process may have written shared memory, unseen from here.
    return any_shared(read.range.extent) || !read.range.first_difference();
  });
  if (reads.empty()) return;
  if (std::ranges::any_of(task.regions(), writes_host_memory)) {
    const Locked<Checks> checks;
    checks->downloads.started(reads.front(), checks->findings);
  } else if (task.is_pure()) {
    trial_of_running_task = Trial::run(task, accesses, reads);
  }
}

class Checker final : public Observer {
 public:
  void submitted(const Point& point, const Task& task) override {
    std::vector<Access> accesses = accesses_of(point, task, task.regions());
    const Locked<Checks> checks;
    if (dynamic_cast<const CopyForPeer*>(&task) != nullptr) {
      checks->contents.submitted_early(accesses);
      return;
    }
    for (Access& access : accesses) checks->tensors.submitted(access, checks->findings);
    if (as_value_wait(task)) {
      // Its word is meant to be written while it reads, so that is no race.
      for (const Access& word : accesses) checks->waits.opened(point, word.extent);
      return;
    }
    if (checks->waits.holds_back(point.stream)) {
      checks->contents.submitted_early(accesses);
    } else {
      checks->contents.submitted(accesses);
    }
    for (const Access& access : accesses) {
      if (checks->pinned.submitted(access)) catch_protection_faults(kTrap);
    }
    checks->waits.submitted(point, std::move(accesses));
  }

  void started(const Point& point, const Task& task) override {
    ++running_tasks;
    const std::vector<Region> regions = task.regions();
    const std::vector<Access> accesses = accesses_of(point, task, regions);
    std::vector<TaintedRead> reads;
    {
      const Locked<Checks> checks;
      checks->waits.started(point);
      checks->pinned.running(regions, +1);
      // A task may reach further than it says, and then it is the trap that lets it in.
      if (checks->device.started(regions)) catch_protection_faults(kTrap);
      reads = checks->contents.started(point, accesses);
    }
    follow(std::move(reads), task, accesses);
  }

  void finished(const Point& point, const Task& task) override {
    --running_tasks;
    const std::vector<Region> regions = task.regions();
    const std::optional<Trial> trial = std::exchange(trial_of_running_task, std::nullopt);
    const std::vector<TaintedRange> tainted =
        trial ? trial->tainted_results() : std::vector<TaintedRange>{};
    const Locked<Checks> checks;
    for (const TaintedRange& result : tainted) checks->contents.taint(result);
    if (as_value_wait(task)) checks->waits.closed(point, extent_of(regions.front()));
    checks->pinned.running(regions, -1);
    checks->device.finished();
    // The host has waited for what it did itself.
    if (point.stream == kHost) close_device_memory(*checks);
  }

  void ordered(const Point& earlier, const Point& later) override {
    Locked<Checks>()->waits.ordered(earlier, later);
  }

  void host_saw(const Point& point) override {
    const Locked<Checks> checks;
    checks->waits.host_saw(point);
    checks->ordering.host_saw(point);
    checks->races.settle(checks->ordering);
    checks->pinned.settle(checks->ordering);
    checks->downloads.settle(checks->ordering, checks->findings);
    close_device_memory(*checks);
  }

  void allocated(const Block& block) override {
    const bool is_allocation = block.origin == Block::Origin::Allocated;
    if (is_allocation && Stream::running() == nullptr) track(block.first, describe(block), nullptr);
    const Locked<Checks> checks;
    checks->contents.forget(block.extent());
    if (block.device != kHost) {
      catch_protection_faults(kTrap);
      checks->device.allocated(block);
    }
    if (!is_allocation) return;
    if (block.device == kHost) {
      checks->pinned.allocated(block.extent());
    } else if (running_tasks == 0) {
      // A task fills what it allocates, as a model does an output that was given no memory.
      checks->contents.handed_out(block.extent());
    }
  }

  void freed(const Block& block) override {
    const Locked<Checks> checks;
    checks->races.freed(block.extent(), checks->findings);
    checks->pinned.freed(block.extent());
    checks->device.freed(block);
    checks->contents.forget(block.extent());
    checks->tensors.freed(block.extent());
    checks->leaks.released(block.first);
  }

  void found(const Notice& finding) override {
    Locked<Checks>()->findings.report_text(finding.name, finding.subject, "", finding.message);
  }

 private:
  static void close_device_memory(Checks& checks) {
    if (checks.device.settle()) catch_protection_faults(kTrap);
  }
};

void report_leaks() {
  const auto held = Locked<Checks>()->leaks.take();
  for (const auto& [handle, resource] : held) {
    if (resource.is_alive != nullptr && !resource.is_alive(handle)) continue;
    const bool is_memory = resource.is_alive == nullptr;
    Locked<Checks>()->findings.report_text(
        "leak",
        is_memory ? "memory is never freed"
                  : uncanny::format("{} is never destroyed", resource.description),
        resource.caller, uncanny::format("{}, from {}", resource.description, resource.caller));
  }
}

void conclude(int status, void* /*unused*/) {
  constexpr int kFoundSomething = 66;
  // A program that fails seldom tidies up.
  if (status == 0) report_leaks();
  const uint64_t count = count_findings();
  if (count == 0) return;
  write_log_line(format("check: {} finding{}", count, count == 1 ? "" : "s"));
  // glibc goes on with the remaining handlers, and ends with the newer status.
  if (status == 0) std::exit(kFoundSomething);
}

/// A handler that is registered this late runs after every static destructor, which may still free.
[[gnu::destructor]] void conclude_last() {
  if (checking) on_exit(conclude, nullptr);
}

}  // namespace

void start_checker() {
  WriteWatch::leave_protection_to_checker();
  Observers::add(*new Checker);
  checking = true;
}

void note_suballocation(Extent extent) {
  if (!checking) return;
  const bool for_graph = capture_under_way();
  const Locked<Checks> checks;
  checks->tensors.handed_out(extent, for_graph);
  if (!checks->tensors.is_graph_memory(extent)) checks->contents.handed_out(extent);
}

void note_suballocation_freed(const void* first) {
  if (checking) Locked<Checks>()->tensors.given_back(reinterpret_cast<uintptr_t>(first));
}

void note_created(std::string_view what, void* handle, bool (*is_alive)(void*)) {
  if (checking) track(handle, what, is_alive);
}

void note_destroyed(void* handle) {
  if (checking) Locked<Checks>()->leaks.released(handle);
}

uint64_t count_findings() { return Locked<Checks>()->findings.count(); }

void forget_kinds_of_findings() { Locked<Checks>()->findings.forget_kinds(); }

}  // namespace uncanny::checks
