// The part of the interface between compiled kernels and the library that runs SIMT threads.
// Kernels that were compiled earlier rely on it: add to it, but change nothing.
#pragma once

#include "../machine.h"

namespace AscendC::machine {

constexpr uint32_t kWarpLanes = 32;
constexpr uint32_t kMostThreads = 2048;

/// How far a thread has got in one call of a function. `steps` has a pair of numbers for each loop
/// that it is in, and one for its statement: the place in the source, and a count of the turns or
/// calls that have begun or ended there. Of two threads, the one with the smaller steps is behind.
struct Progress {
  Progress* caller;
  uint32_t* steps;
  uint32_t length;
  Site site;
};

struct WarpCall {
  enum class Kind : uint8_t { Shuffle, Ballot, FoldFloats, FoldIntegers };

  const char* name;
  Kind kind;
  uint64_t value;        ///< The bits of a float or an int64_t, for a fold.
  uint32_t source_lane;  ///< Of a shuffle.
  Operation operation;   ///< Of a fold: Add, Max or Min.
};

#pragma GCC visibility push(default)
extern "C" {

/// Runs `body(closure)` in x * y * z threads, as one instruction of the vector pipe.
void uncanny_aicore_run_threads(uint32_t x, uint32_t y, uint32_t z, void (*body)(const void*),
                                const void* closure, Site site);

/// `launch_bound` is zero for a function that only other SIMT functions call.
void uncanny_aicore_enter_function(Progress& progress, uint32_t launch_bound);
void uncanny_aicore_leave_function(Progress& progress);

uint32_t uncanny_aicore_thread_index(int axis, Site site);
uint32_t uncanny_aicore_thread_count(int axis, Site site);
uint32_t uncanny_aicore_lane(Site site);
void uncanny_aicore_thread_barrier(Site site);

/// Waits until no other lane of the warp can still come to this call. Those that have come take
/// part.
uint64_t uncanny_aicore_warp(const WarpCall& call, Site site);

/// The compiler puts this before each access through a pointer. Outside a thread it does nothing.
void uncanny_aicore_thread_access(const void* address, size_t bytes, bool writes);

/// The same for the read or the write of an atomic function, which races with no other block's.
void uncanny_aicore_atomic_access(const void* address, size_t bytes, bool writes, Site site);
}
#pragma GCC visibility pop

}  // namespace AscendC::machine
