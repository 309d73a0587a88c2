// The two phases of an aclnn call.

#include <algorithm>
#include <utility>

#include "base/log.h"
#include "ops/aclnn/call.h"
#include "ops/aclnn/plan_cache.h"
#include "ops/core/plan_task.h"
#include "ops/packages/installed.h"
#include "ops/rules/advice.h"
#include "runtime/address_space.h"
#include "runtime/context.h"
#include "runtime/stream.h"

namespace uncanny::ops {
namespace {

const Entry* first_entry = nullptr;

class OperatorTask final : public PlanTask {
 public:
  explicit OperatorTask(Executor executor)
      : PlanTask(executor.entry->name, std::move(executor.plan), std::move(executor.addresses)),
        bindings_(std::move(executor.bindings)) {}

  void run() const override {
    for (const Binding& binding : bindings_) {
      if (!binding.overrun.empty()) fault("address exception: {}", binding.overrun);
    }
    PlanTask::run();
  }

  bool can_link() const override {
    const auto fits = [](const Binding& binding) { return binding.overrun.empty(); };
    return PlanTask::can_link() && std::ranges::all_of(bindings_, fits);
  }

 private:
  void report_shape(int argument, const Dims& shape) const override {
    const std::scoped_lock lock(handle_mutex());
    bindings_[argument].tensor->reported_shape = shape.to_ints();
  }

  std::vector<Binding> bindings_;
};

NumberFormats formats_for(const Entry& entry, const RawArgument* arguments) {
  const auto value_of = [&](std::string_view name) {
    const auto found = std::ranges::find(entry.parameters, name, &ParameterInfo::name);
    return found == entry.parameters.end() ? 0
                                           : arguments[found - entry.parameters.begin()].integer;
  };
  NumberFormats formats = NumberFormats::of(runtime::chip());
  formats.begin_operator(entry.name, value_of("cubeMathType"), value_of("innerPrecise"));
  return formats;
}

void make_plan(const Entry& entry, const RawArgument* arguments, Executor& executor) {
  executor.plan = std::make_shared<Plan>();
  executor.plan->formats = formats_for(entry, arguments);
  const Plan::Scope scope(*executor.plan);
  Call call(entry, arguments, executor);
  entry.plan(call);
  call.finish();
  executor.plan->finish();
}

Executor executor_for(const Entry& entry, const RawArgument* arguments) {
  Executor executor{&entry};
  PlanLookup lookup(arguments, executor);
  if (lookup.find()) return executor;
  packages::folders();
  try {
    make_plan(entry, arguments, executor);
  } catch (const Error& error) {
    rules::rethrow_with_true_advice(error, [&] {
      Executor unused{&entry};
      make_plan(entry, arguments, unused);
    });
  }
  if (!executor.launcher) lookup.offer();
  return executor;
}

void submit(void* stream, Executor executor) {
  const Launcher launcher = std::move(executor.launcher);
  auto task = std::make_shared<OperatorTask>(std::move(executor));
  launcher ? launcher(stream, std::move(task)) : runtime::submit(stream, std::move(task));
}

/// ggml retiles its weights on the default stream as it loads them, and then uses them on another
/// without waiting. That goes unnoticed only while the device is faster than the host. Ours is not.
bool launch_must_wait(const Entry& entry, const void* stream) {
  return stream == nullptr && std::string_view(entry.name) == "aclnnTransMatmulWeight";
}

}  // namespace

Entry::Entry(const char* name, const char* source_file, std::span<const ParameterInfo> parameters,
             void (*plan)(Call&), Listed listed)
    : name(name),
      source_file(source_file),
      parameters(parameters),
      plan(plan),
      next(listed == Listed::Yes ? std::exchange(first_entry, this) : nullptr) {}

const Entry* Entry::first() { return first_entry; }

void Executor::bind(size_t argument, void* storage) {
  void* first = nullptr;
  bindings[argument].overrun.clear();
  if (storage != nullptr) {
    first = static_cast<std::byte*>(storage) + bindings[argument].offset;
    try {
      check_address(plan->arguments()[argument], first);
    } catch (const Error& error) {
      // A card knows nothing of an allocation's size until an operator runs off its end.
      const auto block = runtime::find_run(first, 1);
      if (!block || block->device == runtime::kHost) throw;
      bindings[argument].overrun = error.what();
    }
  }
  addresses[argument] = first;
}

int plan_call(const Entry& entry, const RawArgument* arguments, uint64_t* workspace_size,
              void** executor) {
  return guarded(entry.name, kAclnnCodes, [&] {
    if (log_enabled(LogLevel::Trace)) write_log_line(describe_call(entry, arguments));
    if (workspace_size == nullptr || executor == nullptr) {
      fail(ACLNN_ERR_PARAM_NULLPTR,
           "workspaceSize and executor must point to variables, but one is null");
    }
    auto planned = std::make_shared<Executor>(executor_for(entry, arguments));
    // Temporaries live in the worker's scratch memory, which stays warm from one call to the next.
    *workspace_size = 0;
    *executor = HandleTable<Executor>::instance().add(std::move(planned));
  });
}

void check_call(const Entry& entry, const RawArgument* arguments) {
  if (log_enabled(LogLevel::Trace)) write_log_line(describe_call(entry, arguments));
  executor_for(entry, arguments);
}

void plan_and_launch(const Entry& entry, const RawArgument* arguments, void* stream) {
  submit(stream, executor_for(entry, arguments));
}

int launch_call(const Entry& entry, void* executor, void* stream) {
  return guarded(entry.name, kAclnnCodes, [&] {
    log(LogLevel::Trace, "{}(executor={}, stream={})", entry.name, executor, stream);
    const auto planned = live<Executor>(executor, "executor");
    require(planned->entry == &entry, "executor must come from {}GetWorkspaceSize, but is {}'s",
            entry.name, planned->entry->name);
    if (planned->repeatable) {
      submit(stream, *planned);
    } else if (HandleTable<Executor>::instance().remove(executor)) {
      submit(stream, std::move(*planned));
    } else {
      refuse("executor serves one launch, and another thread has used it");
    }
    if (launch_must_wait(entry, stream)) {
      const auto found = runtime::find_stream(stream);
      found->wait(found->end());
    }
  });
}

}  // namespace uncanny::ops
