// Flags and barriers, between pipes and between cores. A core's instructions run in program order,
// so those between pipes only tell the checker what order a card would be held to.
#pragma once

#include "tensors.h"

#define UNCANNY_EVENT(from, to) from##_##to = PIPE_##from * 8 + PIPE_##to

namespace AscendC::machine {

constexpr Pipe pipe_of(pipe_t pipe) {
  constexpr Pipe kEach[] = {Pipe::Scalar, Pipe::Vector, Pipe::Cube, Pipe::Mte1,
                            Pipe::Mte2,   Pipe::Mte3,   Pipe::Fix};
  return pipe < PIPE_ALL ? kEach[pipe] : Pipe::All;
}

}  // namespace AscendC::machine

inline void set_flag(pipe_t from, pipe_t to, int id, AscendC::Site site = AscendC::Site()) {
  using AscendC::machine::pipe_of;
  uncanny_aicore_set_flag(pipe_of(from), pipe_of(to), id, site);
}

inline void wait_flag(pipe_t from, pipe_t to, int id, AscendC::Site site = AscendC::Site()) {
  using AscendC::machine::pipe_of;
  uncanny_aicore_wait_flag(pipe_of(from), pipe_of(to), id, site);
}

inline void pipe_barrier(pipe_t pipe) {
  using AscendC::machine::Pipe;
  if (pipe == PIPE_ALL) uncanny_aicore_await(Pipe::All, uncanny_aicore_signal(Pipe::All));
}

namespace AscendC {

enum class HardEvent : uint8_t {
  UNCANNY_EVENT(MTE2, MTE1),
  UNCANNY_EVENT(MTE1, MTE2),
  UNCANNY_EVENT(MTE1, M),
  UNCANNY_EVENT(M, MTE1),
  UNCANNY_EVENT(MTE2, V),
  UNCANNY_EVENT(V, MTE2),
  UNCANNY_EVENT(MTE3, V),
  UNCANNY_EVENT(V, MTE3),
  UNCANNY_EVENT(M, V),
  UNCANNY_EVENT(V, M),
  UNCANNY_EVENT(V, V),
  UNCANNY_EVENT(MTE3, MTE1),
  UNCANNY_EVENT(MTE1, MTE3),
  UNCANNY_EVENT(MTE1, V),
  UNCANNY_EVENT(V, MTE1),
  UNCANNY_EVENT(MTE2, M),
  UNCANNY_EVENT(M, MTE2),
  UNCANNY_EVENT(M, FIX),
  UNCANNY_EVENT(FIX, M),
  UNCANNY_EVENT(MTE3, MTE2),
  UNCANNY_EVENT(MTE2, MTE3),
  UNCANNY_EVENT(S, V),
  UNCANNY_EVENT(V, S),
  UNCANNY_EVENT(S, MTE2),
  UNCANNY_EVENT(MTE2, S),
  UNCANNY_EVENT(S, MTE3),
  UNCANNY_EVENT(MTE3, S),
  UNCANNY_EVENT(MTE2, FIX),
  UNCANNY_EVENT(FIX, MTE2),
  UNCANNY_EVENT(FIX, S),
  UNCANNY_EVENT(M, S),
  UNCANNY_EVENT(FIX, MTE3),
  UNCANNY_EVENT(MTE1, FIX),
  UNCANNY_EVENT(FIX, MTE1),
};
#undef UNCANNY_EVENT

template <HardEvent kEvent>
void SetFlag(int32_t id, Site site = Site()) {
  set_flag(static_cast<pipe_t>(static_cast<int>(kEvent) / 8),
           static_cast<pipe_t>(static_cast<int>(kEvent) % 8), id, site);
}

template <HardEvent kEvent>
void WaitFlag(int32_t id, Site site = Site()) {
  wait_flag(static_cast<pipe_t>(static_cast<int>(kEvent) / 8),
            static_cast<pipe_t>(static_cast<int>(kEvent) % 8), id, site);
}

template <pipe_t kPipe>
void PipeBarrier() {
  pipe_barrier(kPipe);
}

namespace machine {
/// The 950's mode for flags between a cube core and one of its vector cores.
constexpr uint8_t kPairMode = 4;
}  // namespace machine

template <uint8_t kMode, pipe_t kPipe>
void CrossCoreSetFlag(uint16_t id, Site site = Site()) {
  if (kMode == machine::kPairMode)
    return uncanny_aicore_set_pair_flag(machine::pipe_of(kPipe), id, site);
  machine::uncanny_aicore_set_cross_flag_on(machine::pipe_of(kPipe), kMode,
                                            id % machine::kSyncKindFlag, site);
}

template <uint8_t kMode = 0, pipe_t kPipe = PIPE_S>
void CrossCoreWaitFlag(uint16_t id, Site site = Site()) {
  if (kMode == machine::kPairMode) return uncanny_aicore_wait_pair_flag(id, site);
  machine::uncanny_aicore_wait_cross_flag(id % machine::kSyncKindFlag, site);
}

inline void WaitEvent(uint16_t id, Site site = Site()) { CrossCoreWaitFlag(id, site); }

/// Where a card keeps its cross-core flags. Here each core has its own.
inline void SetSyncBaseAddr(uint64_t /*address*/) {}

enum class MemDsbT : uint8_t { ALL, DDR, UB, SEQ };

/// Waits for the scalar unit's own accesses, which are complete here when they return.
template <MemDsbT kMemory>
void DataSyncBarrier() {
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

template <bool kVectorOnly = true>
void SyncAll(Site site = Site()) {
  const int id = kVectorOnly ? machine::kSyncKindFlag : machine::kSyncAllFlag;
  pipe_barrier(PIPE_ALL);
  machine::note<machine::Trait::MeetsAll>();
  if (kVectorOnly && machine::uncanny_aicore_core().is_cube) return;
  machine::uncanny_aicore_set_cross_flag(kVectorOnly ? machine::kToOwnKind : machine::kToAllCores,
                                         id, site);
  machine::uncanny_aicore_wait_cross_flag(id, site);
}

/// The form in software, which needs none of its workspaces here.
template <bool kVectorOnly = true>
void SyncAll(const GlobalTensor<int32_t>& /*global*/, const LocalTensor<int32_t>& /*local*/,
             int32_t cores = 0, Site site = Site()) {
  if (cores == 0) return SyncAll<kVectorOnly>(site);
  pipe_barrier(PIPE_ALL);
  if (!machine::uncanny_aicore_core().is_cube) machine::uncanny_aicore_meet(cores, site);
}

namespace machine {

/// IBSet's and IBWait's workspace starts as zeros, and has 32 bytes for each block and event.
inline void exchange_signal(const char* name, const GlobalTensor<int32_t>& signals, int32_t block,
                            int32_t event, int32_t expected, Site site) {
  if (uncanny_aicore_core().is_cube) return;
  const int64_t slot = event * GetBlockNum() * GetTaskRation() + block;
  pipe_barrier(PIPE_ALL);
  uncanny_aicore_exchange(name, signals[slot * B32_DATA_NUM_PER_BLOCK].operand(), expected,
                          1 - expected, site);
}

}  // namespace machine

template <bool kVectorOnly = true>
void IBSet(const GlobalTensor<int32_t>& signals, const LocalTensor<int32_t>& /*room*/,
           int32_t block, int32_t event, Site site = Site()) {
  machine::exchange_signal("IBSet", signals, block, event, 0, site);
}

template <bool kVectorOnly = true>
void IBWait(const GlobalTensor<int32_t>& signals, const LocalTensor<int32_t>& /*room*/,
            int32_t block, int32_t event, Site site = Site()) {
  machine::exchange_signal("IBWait", signals, block, event, 1, site);
}

template <pipe_t kFrom, pipe_t kTo>
struct TQueSync {
  void SetFlag(TEventID id, Site site = Site()) { set_flag(kFrom, kTo, id, site); }
  void WaitFlag(TEventID id, Site site = Site()) { wait_flag(kFrom, kTo, id, site); }
};

}  // namespace AscendC
