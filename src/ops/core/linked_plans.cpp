#include "ops/core/linked_plans.h"

#include <algorithm>

#include "base/integer_math.h"
#include "base/scratch.h"
#include "ops/core/arena_layout.h"
#include "ops/core/float_status.h"
#include "runtime/write_tracking.h"

namespace uncanny::ops {
namespace {

/// The start of a closure, which has its tensors' shapes.
constexpr int kFetchedBytes = 512;

}  // namespace

LinkedPlans::LinkedPlans(std::span<const runtime::Linkable* const> tasks)
    : arena_bytes_(kArenaAlignment) {
  for (const runtime::Linkable* linkable : tasks) {
    const auto& task = dynamic_cast<const PlanTask&>(*linkable);
    const Plan& plan = *task.plan_;
    Ints detours(plan.shortcuts_.size());
    const int64_t detour_bytes = plan.find_detours(task.addresses_, detours.data());
    arena_bytes_ =
        std::max(arena_bytes_, round_up(plan.arena_bytes_, kArenaAlignment) + detour_bytes);
    const size_t steps_before = steps_.size();
    const size_t writes_before = writes_.size();
    for (const Step& step : plan.steps_) {
      if (plan.is_needed(step, detours.data())) steps_.push_back({&step, step.closure.get()});
    }
    task.for_each_write([&](runtime::Extent extent) { writes_.push_back(extent); });
    operators_.push_back({&task, &plan, plan.slots_.size(), steps_.size() - steps_before,
                          writes_.size() - writes_before});
    slots_.resize(slots_.size() + plan.slots_.size());
  }
  steps_.push_back({});  // For the last step to fetch.
}

void LinkedPlans::place_slots(std::byte* arena) {
  std::byte** slots = slots_.data();
  for (const Operator& each : operators_) {
    const Plan& plan = *each.plan;
    Ints detours(plan.shortcuts_.size());
    plan.find_detours(each.task->addresses_, detours.data());
    plan.place_slots(each.task->addresses_, detours.data(), arena,
                     arena + round_up(plan.arena_bytes_, kArenaAlignment), slots);
    slots += each.slots;
  }
  placed_in_ = arena;
}

void LinkedPlans::run(size_t& finished) {
  // Two streams may replay one graph at once.
  const std::unique_lock lock(running_, std::try_to_lock);
  if (!lock || float_status_is_watched()) return;
  const Scratch<std::byte> arena(arena_bytes_);
  if (arena.data() != placed_in_) place_slots(arena.data());

  std::byte* const* slots = slots_.data();
  const LinkedStep* step = steps_.data();
  const runtime::Extent* writes = writes_.data();
  for (const Operator& each : operators_) {
    const auto report_shape = [&](int argument, const Dims& shape) {
      each.task->report_shape(argument, shape);
    };
    const PlanRun run{*each.plan, slots, report_shape};
    std::for_each_n(writes, each.writes, runtime::note_write);
    for (const LinkedStep* end = step + each.steps; step < end; ++step) {
      __builtin_prefetch(step[1].step);
      for (int offset = 0; offset < kFetchedBytes; offset += 64) {
        __builtin_prefetch(
            reinterpret_cast<const void*>(reinterpret_cast<uintptr_t>(step[1].closure) + offset));
      }
      with_errors_as_faults([&] { run_step(*step->step, run); });
    }
    writes = std::for_each_n(writes, each.writes, runtime::note_write);
    slots += each.slots;
    ++finished;
  }
}

}  // namespace uncanny::ops
