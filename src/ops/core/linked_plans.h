// The plans of a captured graph as one list of steps, with every address worked out.
#pragma once

#include <mutex>
#include <vector>

#include "ops/core/plan_task.h"

namespace uncanny::ops {

class LinkedPlans final : public runtime::LinkedTasks {
 public:
  explicit LinkedPlans(std::span<const runtime::Linkable* const> tasks);

  void run(size_t& finished) override;

 private:
  /// Its entries in the lists below follow those of the operator before.
  struct Operator {
    const PlanTask* task;
    const Plan* plan;
    size_t slots;
    size_t steps;
    size_t writes;
  };

  /// The weights that pass between two runs of a step drive it from the caches. These lists are
  /// read in order, so that what the next step needs can be fetched during this one.
  struct LinkedStep {
    const Step* step;
    const void* closure;
  };

  void place_slots(std::byte* arena);

  std::vector<Operator> operators_;
  std::vector<LinkedStep> steps_;
  std::vector<runtime::Extent> writes_;
  int64_t arena_bytes_ = 0;  ///< The operators use it in turn.

  std::mutex running_;
  std::vector<std::byte*> slots_;
  std::byte* placed_in_ = nullptr;  ///< The arena that `slots_` point into.
};

}  // namespace uncanny::ops
