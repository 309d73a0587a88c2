#include "ops/core/plan_task.h"

#include "ops/core/linked_plans.h"
#include "ops/core/overflow.h"

namespace uncanny::ops {
namespace {

using Access = runtime::Region::Access;

bool is_used(const Plan::Argument& argument) {
  return (argument.is_read || argument.is_written) && argument.extent.high > argument.extent.low;
}

Access access_of(const Plan::Argument& argument) {
  if (!argument.is_written) return Access::Read;
  return argument.is_read ? Access::ReadWrite : Access::Write;
}

}  // namespace

std::vector<runtime::Region> PlanTask::regions() const {
  std::vector<runtime::Region> regions;
  for (size_t i = 0; i < addresses_.size(); ++i) {
    const Plan::Argument& argument = plan_->arguments()[i];
    if (!is_used(argument)) continue;
    regions.push_back({addresses_[i], size_of(argument.view.dtype), argument.view.shape,
                       argument.view.strides, access_of(argument), argument.name});
  }
  return regions;
}

void PlanTask::for_each_write(FunctionRef<void(runtime::Extent)> visit) const {
  for (size_t i = 0; i < addresses_.size(); ++i) {
    const Plan::Argument& argument = plan_->arguments()[i];
    const auto first = reinterpret_cast<uintptr_t>(addresses_[i]);
    if (argument.is_written) visit({first + argument.extent.low, first + argument.extent.high});
  }
}

const Plan::Argument* PlanTask::null_argument() const {
  for (size_t i = 0; i < addresses_.size(); ++i) {
    if (addresses_[i] == nullptr && is_used(plan_->arguments()[i])) return &plan_->arguments()[i];
  }
  return nullptr;
}

void PlanTask::run() const {
  if (const auto* argument = null_argument())
    fault("{} was launched with a null device address", argument->name);
  with_errors_as_faults([&] {
    run_watching_results(name_, *plan_, addresses_,
                         [&](int argument, const Dims& shape) { report_shape(argument, shape); });
  });
}

bool PlanTask::can_link() const { return null_argument() == nullptr && !plan_->formats.watches(); }

std::unique_ptr<runtime::LinkedTasks> PlanTask::link(std::span<const Linkable* const> tasks) const {
  return std::make_unique<LinkedPlans>(tasks);
}

void check_address(const Plan::Argument& argument, const void* first) {
  const auto [low, high] = argument.extent;
  if (low == high) return;
  try {
    runtime::check_device_range(static_cast<const std::byte*>(first) + low, high - low,
                                argument.name);
  } catch (const Error& error) {
    refuse("{}", error.what());
  }
}

}  // namespace uncanny::ops
