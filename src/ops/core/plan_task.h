// A plan as a task on a stream.
#pragma once

#include <memory>
#include <string_view>
#include <vector>

#include "ops/core/plan.h"
#include "runtime/linking.h"
#include "runtime/task.h"

namespace uncanny::ops {

class PlanTask : public runtime::Task, public runtime::Linkable {
 public:
  /// `name` must be in static storage. `addresses` is as for `Plan::run`.
  PlanTask(std::string_view name, std::shared_ptr<const Plan> plan, std::vector<void*> addresses)
      : name_(name), plan_(std::move(plan)), addresses_(std::move(addresses)) {}

  std::string_view name() const override { return name_; }
  std::vector<runtime::Region> regions() const override;
  void for_each_write(FunctionRef<void(runtime::Extent)> visit) const override;
  bool is_pure() const override { return true; }
  void run() const override;

  bool can_link() const override;
  std::unique_ptr<runtime::LinkedTasks> link(std::span<const Linkable* const> tasks) const override;

 protected:
  /// Called on the stream's worker for each output whose shape depends on values.
  virtual void report_shape(int argument, const Dims& shape) const = 0;

 private:
  friend class LinkedPlans;

  const Plan::Argument* null_argument() const;

  std::string_view name_;
  std::shared_ptr<const Plan> plan_;
  std::vector<void*> addresses_;
};

/// For work on a stream, since the call that could have refused has long returned.
template <class Work>
void with_errors_as_faults(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.code() == Error::kInvalidArgument) fault("{}", error.what());
    throw;
  }
}

/// Refuses an address at which the argument would leave device memory.
void check_address(const Plan::Argument& argument, const void* first);

}  // namespace uncanny::ops
