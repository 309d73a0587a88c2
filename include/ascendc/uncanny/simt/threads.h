// SIMT functions: how they are declared and started, and how their threads know one another.
#pragma once

#include "../language.h"
#include "machine.h"

// The driver finds these marks, and has each such function keep track of its progress.
#ifdef __UNCANNY_ASCENDC__
#define __simt_vf__ __uncanny_simt_entry
#define __simt_callee__ __uncanny_simt_callee
#define __launch_bounds__(...) __uncanny_launch_bound(__VA_ARGS__)
#else
#define __simt_vf__ static_assert(false, "compile SIMT functions with bisheng or ccec");
#define __simt_callee__
#define __launch_bounds__(...)
#endif
#define LAUNCH_BOUND(...) __launch_bounds__(__VA_ARGS__)

struct dim3 {
  uint32_t x, y, z;

  constexpr dim3(uint32_t along_x = 1, uint32_t along_y = 1, uint32_t along_z = 1)
      : x(along_x), y(along_y), z(along_z) {}
};

namespace AscendC {
namespace machine {

/// The driver puts one in each SIMT function, in which loops are nested `kLoops` deep.
template <int kLoops>
class Tracker {
 public:
  /// Lives for one turn of a loop.
  class Turn {
   public:
    [[gnu::always_inline]] Turn(Tracker& tracker, int depth)
        : tracker_(tracker), depth_(depth), loop_(tracker.progress_.site) {
      ++tracker_.steps_[2 * depth_ + 1];
    }
    [[gnu::always_inline]] ~Turn() {
      ++tracker_.steps_[2 * depth_ + 1];
      tracker_.return_to(depth_, loop_);
    }

   private:
    Tracker& tracker_;
    int depth_;
    Site loop_;
  };

  [[gnu::always_inline]] explicit Tracker(uint32_t launch_bound, Site site = Site())
      : progress_{nullptr, steps_, 2, site} {
    uncanny_aicore_enter_function(progress_, launch_bound);
  }
  [[gnu::always_inline]] ~Tracker() { uncanny_aicore_leave_function(progress_); }

  [[gnu::always_inline]] void reach(int depth, uint32_t statement, Site site = Site()) {
    steps_[2 * depth] = statement;
    steps_[2 * depth + 1] = 0;
    return_to(depth, site);
  }

 private:
  [[gnu::always_inline]] void return_to(int depth, Site site) {
    progress_.length = 2 * depth + 2;
    progress_.site = site;
  }

  uint32_t steps_[2 * kLoops + 2] = {};
  Progress progress_;
};

/// A shape that remembers where it was written, since a default cannot follow a pack of arguments.
struct ThreadShape {
  dim3 shape;
  Site site;

  ThreadShape(dim3 given, Site where = Site()) : shape(given), site(where) {}
};

template <class Body>
void run_threads(const ThreadShape& threads, const Body& body) {
  uncanny_aicore_run_threads(
      threads.shape.x, threads.shape.y, threads.shape.z,
      [](const void* closure) { (*static_cast<const Body*>(closure))(); }, &body, threads.site);
}

template <class First = void, class... Rest>
constexpr bool kStartsWithShape = std::is_same_v<std::decay_t<First>, dim3>;

/// Each vector core counts as a block, in a mixed kernel too.
inline uint32_t block_index_along(int axis, Site /*site*/) { return axis == 0 ? GetBlockIdx() : 0; }
inline uint32_t block_count_along(int axis, Site /*site*/) {
  return axis == 0 ? GetBlockNum() * GetTaskRation() : 1;
}

using AxisQuery = uint32_t (*)(int, Site);

template <AxisQuery kQuery, int kAxis>
struct Axis {
  operator uint32_t() const { return kQuery(kAxis, Site()); }
};

template <AxisQuery kQuery>
struct Axes {
  Axis<kQuery, 0> x;
  Axis<kQuery, 1> y;
  Axis<kQuery, 2> z;
};

/// The driver puts this round `threadIdx.x` and its kin, so that `auto` and templates see a number.
template <AxisQuery kQuery, int kAxis>
uint32_t value_of(const Axis<kQuery, kAxis>& /*axis*/, Site site = Site()) {
  return kQuery(kAxis, site);
}

/// For a kernel's own variable of such a name.
template <class T>
constexpr T& value_of(T& member) {
  return member;
}

}  // namespace machine

template <auto kFunction, class... Args>
void VF_CALL(machine::ThreadShape threads, Args... args) {
  machine::run_threads(threads, [&] { kFunction(args...); });
}

/// With no threads, it calls a function of registers.
template <auto kFunction, class... Args,
          class = std::enable_if_t<!machine::kStartsWithShape<Args...>>>
void VF_CALL(Args&&... args) {
  kFunction(args...);
}

namespace Simt {

using Dim3 = dim3;
using AscendC::VF_CALL;

template <int kAxis = 0>
uint32_t GetThreadIdx(Site site = Site()) {
  static_assert(kAxis >= 0 && kAxis < 3, "threads have three axes");
  return machine::uncanny_aicore_thread_index(kAxis, site);
}

template <int kAxis = 0>
uint32_t GetThreadNum(Site site = Site()) {
  static_assert(kAxis >= 0 && kAxis < 3, "threads have three axes");
  return machine::uncanny_aicore_thread_count(kAxis, site);
}

inline uint32_t GetBlockIdx() { return machine::block_index_along(0, Site()); }
inline uint32_t GetBlockNum() { return machine::block_count_along(0, Site()); }
constexpr int32_t GetWarpSize() { return machine::kWarpLanes; }

inline void ThreadBarrier(Site site = Site()) { machine::uncanny_aicore_thread_barrier(site); }
inline void ThreadFence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }

}  // namespace Simt
}  // namespace AscendC

#define asc_vf_call VF_CALL
using AscendC::VF_CALL;

inline constexpr AscendC::machine::Axes<AscendC::machine::uncanny_aicore_thread_index> threadIdx{};
inline constexpr AscendC::machine::Axes<AscendC::machine::uncanny_aicore_thread_count> blockDim{};
inline constexpr AscendC::machine::Axes<AscendC::machine::block_index_along> blockIdx{};
inline constexpr AscendC::machine::Axes<AscendC::machine::block_count_along> gridDim{};
constexpr int32_t warpSize = AscendC::machine::kWarpLanes;

inline void asc_syncthreads(AscendC::Site site = AscendC::Site()) {
  AscendC::Simt::ThreadBarrier(site);
}
inline void __syncthreads(AscendC::Site site = AscendC::Site()) { asc_syncthreads(site); }
inline void __sync_workitems(AscendC::Site site = AscendC::Site()) { asc_syncthreads(site); }
inline void asc_threadfence() { AscendC::Simt::ThreadFence(); }
inline void asc_threadfence_block() { asc_threadfence(); }
inline void __threadfence() { asc_threadfence(); }
inline void __threadfence_block() { asc_threadfence(); }
