// What a kernel asks about SIMT threads, and what they ask of their core.

#include "aicore/core.h"
#include "aicore/threads.h"

namespace AscendC::machine {

using namespace uncanny;
using aicore::Core;
using aicore::Threads;

namespace {

/// Null outside a SIMT function.
Threads* running_threads() {
  const Core* core = Core::current_if_any();
  return core == nullptr ? nullptr : core->threads.get();
}

Threads& threads_at(Site site) {
  Threads* threads = running_threads();
  if (threads == nullptr) {
    uncanny_aicore_fault("only a SIMT thread can run this",
                         "start its __simt_vf__ function with VF_CALL and a Dim3", site);
  }
  return *threads;
}

}  // namespace

void uncanny_aicore_run_threads(uint32_t x, uint32_t y, uint32_t z, void (*body)(const void*),
                                const void* closure, Site site) {
  Core& core = Core::current();
  const auto thread = [&] { body(closure); };
  core.execute("VF_CALL", Pipe::Scalar, site, [&] {
    core.require_vector_core_of_950();
    require(core.threads == nullptr, "a SIMT thread cannot start others");
    core.threads = std::make_unique<Threads>(core, Threads::Shape{x, y, z}, thread, site);
  });
  core.begin_compound_instruction("VF_CALL", Pipe::Vector, site, aicore::Language::AscendC);
  core.threads->run();
  core.threads.reset();
  core.end_compound_instruction(site);
}

void uncanny_aicore_enter_function(Progress& progress, uint32_t launch_bound) {
  if (launch_bound != 0 || running_threads() != nullptr)
    threads_at(progress.site).enter(progress, launch_bound);
}

void uncanny_aicore_leave_function(Progress& progress) {
  if (Threads* threads = running_threads()) threads->leave(progress);
}

uint32_t uncanny_aicore_thread_index(int axis, Site site) {
  const Threads& threads = threads_at(site);
  uint32_t index = threads.number();
  for (int inner = 0; inner < axis; ++inner) index /= threads.shape()[inner];
  return index % threads.shape()[axis];
}

uint32_t uncanny_aicore_thread_count(int axis, Site site) { return threads_at(site).shape()[axis]; }

uint32_t uncanny_aicore_lane(Site site) { return threads_at(site).number() % kWarpLanes; }

void uncanny_aicore_thread_barrier(Site site) { threads_at(site).wait_at_barrier(site); }

uint64_t uncanny_aicore_warp(const WarpCall& call, Site site) {
  return threads_at(site).join_warp(call, site);
}

void uncanny_aicore_thread_access(const void* address, size_t bytes, bool writes) {
  if (Threads* threads = running_threads())
    threads->check_access(address, static_cast<int64_t>(bytes), writes);
}

void uncanny_aicore_atomic_access(const void* address, size_t bytes, bool writes, Site site) {
  if (reinterpret_cast<uintptr_t>(address) % bytes != 0)
    uncanny_aicore_fault("an atomic function's address is not a multiple of its size", nullptr,
                         site);
  threads_at(site).check_access(address, static_cast<int64_t>(bytes), writes, true, site);
}

}  // namespace AscendC::machine
