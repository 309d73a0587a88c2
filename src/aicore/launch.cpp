// A kernel launch as a task, which runs its blocks a wave at a time.

#include <algorithm>
#include <optional>
#include <span>
#include <utility>

#include "acl/error_codes/rt_error_codes.h"
#include "aicore/block_races.h"
#include "aicore/core.h"
#include "aicore/wave.h"
#include "base/log.h"
#include "ops/rules/kernel_arguments.h"
#include "register/uncanny/host_interface.h"
#include "runtime/address_space.h"
#include "runtime/chip.h"
#include "runtime/context.h"
#include "runtime/observer.h"
#include "runtime/signal_area.h"
#include "runtime/stream.h"

namespace uncanny::aicore {
namespace {

using runtime::kMostBlocks;

struct Configuration {
  uint32_t blocks;
  void* stream;
};

thread_local std::optional<Configuration> next_launch;
thread_local const uncanny_host::KernelRun* next_run = nullptr;
thread_local int launch_status = 0;

class KernelTask final : public runtime::Task {
 public:
  explicit KernelTask(const Kernel& kernel)
      : kernel_(kernel), closure_(kernel.closure, kernel.destroy) {}

  /// Checks the launch. `by_hand` is for a kernel that was called as a plain function.
  void prepare(uint32_t blocks, bool by_hand) {
    require(blocks >= 1 && blocks <= kMostBlocks,
            "the number of blocks must be from 1 to {}, but is {}", kMostBlocks, blocks);
    require(kernel_.cube_cores + kernel_.vector_cores > 0,
            "a block must have a cube core or a vector core, but this kernel states neither");
    blocks_ = blocks;
    for (size_t position = 0; position < kernel_.parameter_count; ++position) {
      const void* pointer = kernel_.pointers[position];
      if (pointer == nullptr || pointer == runtime::signal_area()) continue;
      const auto reach = runtime::kernel_reach(pointer, runtime::Region::Access::Write);
      const auto address = reinterpret_cast<intptr_t>(pointer);
      const bool was_cut = by_hand && (address >> 32 == 0 || address >> 32 == -1);
      require(reach.has_value(), "argument {} must point to device memory, but is {}{}",
              position + 1, pointer,
              was_cut ? ". It looks cut to 32 bits: with ctypes, set the function's argtypes, with "
                        "c_void_p for each pointer"
                      : "");
      reach_.push_back(*reach);
    }
  }

  /// For an operator package's kernel, which runs as a step of another task.
  void run_here(const uncanny_host::KernelRun& launch) {
    blocks_ = launch.blocks;
    package_launch_ = launch;
    run();
  }

  std::string_view name() const override { return kernel_.name; }
  std::vector<runtime::Region> regions() const override { return reach_; }
  bool guesses_regions() const override { return true; }

  void run() const override {
    const bool checking = runtime::checking_is_on();
    thread_local std::vector<std::unique_ptr<Core>> cores;
    const auto body = [&] { kernel_.run(kernel_.closure); };
    const int64_t group = kernel_.cube_cores + kernel_.vector_cores;
    const int64_t at_once =
        kernel_.cube_cores > 0 ? runtime::chip().cube_cores
                               : std::max(runtime::chip().vector_cores, runtime::chip().cube_cores);
    BlockRaces races;
    for (int64_t first = 0; first < blocks_; first += at_once) {
      const int64_t count = std::min(at_once, blocks_ - first) * group;
      while (std::ssize(cores) < count) cores.push_back(std::make_unique<Core>());
      for (int64_t i = 0; i < count; ++i) {
        cores[i]->start(identity(first + i / group, i % group, checking), body);
        cores[i]->info.tiling_key = package_launch_.key;
        cores[i]->info.workspace = static_cast<uint8_t*>(package_launch_.workspace);
      }
      run_wave(std::span(cores).first(count), group);
      for (int64_t i = 0; checking && i < count; ++i) races.add(*cores[i]);
    }
    races.check();
  }

 private:
  /// A block's cube core comes before its vector cores.
  CoreInfo identity(int64_t block, int64_t member, bool checking) const {
    if (member < kernel_.cube_cores) return {block, blocks_, 0, 1, true, checking};
    const int64_t sub_block = member - kernel_.cube_cores;
    return {block * kernel_.vector_cores + sub_block,
            blocks_,
            sub_block,
            kernel_.vector_cores,
            false,
            checking};
  }

  Kernel kernel_;
  std::unique_ptr<void, void (*)(void*)> closure_;
  int64_t blocks_ = 0;
  uncanny_host::KernelRun package_launch_{};
  std::vector<runtime::Region> reach_;
};

void launch(const Kernel& kernel) {
  const auto task = std::make_shared<KernelTask>(kernel);
  const std::optional<Configuration> configuration = std::exchange(next_launch, std::nullopt);
  task->prepare(configuration ? configuration->blocks : 1, !configuration);
  if (configuration) {
    // The reports are of Triton's kernels.
    ops::rules::check_devices_of_arguments(*task, configuration->stream,
                                           ops::rules::Strength::Warns);
    runtime::submit(configuration->stream, task);
    return;
  }
  // A plain call names no stream, so it must follow the work of all, and be over when it returns.
  runtime::Stream::finish_queued_work();
  runtime::submit(nullptr, task);
  runtime::find_stream(nullptr)->synchronize();
}

}  // namespace
}  // namespace uncanny::aicore

void uncanny_host::uncanny_aicore_run_next_here(const KernelRun* run) {
  uncanny::aicore::next_run = run;
}

namespace AscendC::machine {

using namespace uncanny;

void uncanny_aicore_configure(uint32_t blocks, void* stream) {
  aicore::next_launch = {blocks, stream};
}

void uncanny_aicore_launch(const Kernel& kernel) {
  constexpr ErrorCodes kCodes{ACL_ERROR_RT_PARAM_INVALID, ACL_ERROR_RT_MEMORY_ALLOCATION,
                              ACL_ERROR_RT_INTERNAL_ERROR};
  aicore::launch_status = guarded(kernel.name, kCodes, [&] {
    if (const auto* run = std::exchange(aicore::next_run, nullptr))
      return aicore::KernelTask(kernel).run_here(*run);
    try {
      aicore::launch(kernel);
    } catch (const Error& error) {
      // `<<<>>>` returns nothing, so a refusal would go unseen.
      log(LogLevel::Warning, "the kernel {} ({}) failed: {}", kernel.name,
          aicore::describe(kernel.site), error.what());
      throw;
    }
  });
}

int uncanny_aicore_launch_status() { return std::exchange(aicore::launch_status, 0); }

uint32_t uncanny_aicore_core_count(bool vector) {
  uint32_t count = 0;
  guarded("GetCoreNum", {1, 1, 1},
          [&] { count = vector ? runtime::chip().vector_cores : runtime::chip().cube_cores; });
  return count;
}

uint64_t uncanny_aicore_capacity(Memory memory) {
  uint64_t bytes = 0;
  guarded("GetCoreMemSize", {1, 1, 1}, [&] { bytes = aicore::capacity_of(memory); });
  return bytes;
}

}  // namespace AscendC::machine
