// Operations across a warp's 32 lanes. The lanes that reach one together take part in it.
#pragma once

#include "threads.h"

namespace AscendC::machine {

template <class T>
T across_warp(const char* name, WarpCall::Kind kind, T value, uint32_t source_lane,
              Operation operation, Site site) {
  static_assert(sizeof(T) <= sizeof(uint64_t), "a lane passes at most eight bytes");
  WarpCall call{name, kind, 0, source_lane, operation};
  __builtin_memcpy(&call.value, &value, sizeof(T));
  const uint64_t result = uncanny_aicore_warp(call, site);
  __builtin_memcpy(static_cast<void*>(&value), &result, sizeof(T));
  return value;
}

inline uint32_t ballot(const char* name, bool vote, Site site) {
  return across_warp<uint32_t>(name, WarpCall::Kind::Ballot, vote, 0, Operation::Copy, site);
}

template <class T>
T fold_warp(const char* name, Operation operation, T value, Site site) {
  static_assert(sizeof(T) <= sizeof(float), "a warp reduces types of at most four bytes");
  if constexpr (std::is_integral_v<T>) {
    return across_warp<int64_t>(name, WarpCall::Kind::FoldIntegers, value, 0, operation, site);
  } else {
    return static_cast<T>(
        across_warp<float>(name, WarpCall::Kind::FoldFloats, value, 0, operation, site));
  }
}

enum class Shuffle : uint8_t { FromLane, Up, Down, Xor };

/// Lanes form groups of `width`. One whose source would lie past its group keeps its own value.
inline uint32_t source_lane(Shuffle shuffle, uint32_t operand, uint32_t width, Site site) {
  if (width == 0 || width > kWarpLanes || (width & (width - 1)) != 0)
    uncanny_aicore_fault("a shuffle's width must be a power of two, up to 32", nullptr, site);
  const uint32_t lane = uncanny_aicore_lane(site);
  const uint32_t place = lane % width;
  const uint32_t first = lane - place;
  if (shuffle == Shuffle::FromLane) return first + operand % width;
  if (shuffle == Shuffle::Up) return operand <= place ? lane - operand : lane;
  if (shuffle == Shuffle::Down) return operand < width - place ? lane + operand : lane;
  return (lane ^ operand) < first + width ? lane ^ operand : lane;
}

}  // namespace AscendC::machine

#define UNCANNY_SHUFFLE(name, How)                                                              \
  template <class T>                                                                            \
  T name(T value, uint32_t operand, uint32_t width = warpSize,                                  \
         AscendC::Site site = AscendC::Site()) {                                                \
    using namespace AscendC::machine;                                                           \
    return across_warp(#name, WarpCall::Kind::Shuffle, value,                                   \
                       source_lane(Shuffle::How, operand, width, site), Operation::Copy, site); \
  }

#define UNCANNY_WARP_FOLD(name, What)                                                          \
  template <class T>                                                                           \
  T name(T value, AscendC::Site site = AscendC::Site()) {                                      \
    return AscendC::machine::fold_warp(#name, AscendC::machine::Operation::What, value, site); \
  }

/// `test` is applied to a word with a bit for each lane whose predicate is `counted`.
#define UNCANNY_VOTE(name, Result, counted, test)                            \
  inline Result name(bool predicate, AscendC::Site site = AscendC::Site()) { \
    return AscendC::machine::ballot(#name, predicate == counted, site) test; \
  }

#define UNCANNY_ACTIVE_LANES(name, unused)                     \
  inline uint32_t name(AscendC::Site site = AscendC::Site()) { \
    return AscendC::machine::ballot(#name, true, site);        \
  }

#define UNCANNY_SPELLINGS(DEFINE, Name, name, ...) \
  namespace AscendC::Simt {                        \
  DEFINE(Name, __VA_ARGS__)                        \
  }                                                \
  DEFINE(__##name, __VA_ARGS__)                    \
  DEFINE(asc_##name, __VA_ARGS__)

UNCANNY_SPELLINGS(UNCANNY_SHUFFLE, WarpShflSync, shfl, FromLane)
UNCANNY_SPELLINGS(UNCANNY_SHUFFLE, WarpShflUpSync, shfl_up, Up)
UNCANNY_SPELLINGS(UNCANNY_SHUFFLE, WarpShflDownSync, shfl_down, Down)
UNCANNY_SPELLINGS(UNCANNY_SHUFFLE, WarpShflXorSync, shfl_xor, Xor)
UNCANNY_SPELLINGS(UNCANNY_WARP_FOLD, WarpReduceAddSync, reduce_add, Add)
UNCANNY_SPELLINGS(UNCANNY_WARP_FOLD, WarpReduceMaxSync, reduce_max, Max)
UNCANNY_SPELLINGS(UNCANNY_WARP_FOLD, WarpReduceMinSync, reduce_min, Min)
UNCANNY_SPELLINGS(UNCANNY_VOTE, WarpBallotSync, ballot, uint32_t, true, )
UNCANNY_SPELLINGS(UNCANNY_VOTE, WarpAnySync, any, int32_t, true, != 0)
UNCANNY_SPELLINGS(UNCANNY_VOTE, WarpAllSync, all, int32_t, false, == 0)
UNCANNY_SPELLINGS(UNCANNY_ACTIVE_LANES, WarpActiveMask, activemask, )
#undef UNCANNY_SPELLINGS
#undef UNCANNY_ACTIVE_LANES
#undef UNCANNY_VOTE
#undef UNCANNY_WARP_FOLD
#undef UNCANNY_SHUFFLE
