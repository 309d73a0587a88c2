// Making mask registers, and combining them.
#pragma once

#include "types.h"

namespace AscendC {
namespace MicroAPI {

/// All, the first few, every third or fourth, the first half or quarter, or none.
enum class MaskPattern : uint8_t {
  ALL,
  VL1,
  VL2,
  VL3,
  VL4,
  VL8,
  VL16,
  VL32,
  VL64,
  VL128,
  M3,
  M4,
  H,
  Q,
  ALLF
};

}  // namespace MicroAPI

namespace machine {

inline Predicate patterned(MicroAPI::MaskPattern pattern, int lane_bytes) {
  using MicroAPI::MaskPattern;
  const int lanes = kRegisterBytes / lane_bytes;
  const int counts[] = {lanes, 1, 2, 3, 4, 8, 16, 32, 64, 128, 0, 0, lanes / 2, lanes / 4, 0};
  Predicate mask = Predicate::leading(counts[static_cast<int>(pattern)], lane_bytes);
  if (pattern == MaskPattern::M3 || pattern == MaskPattern::M4) {
    for (int lane = 0; lane < lanes; lane += pattern == MaskPattern::M3 ? 3 : 4)
      mask.set(lane * lane_bytes, true);
  }
  return mask;
}

}  // namespace machine

namespace MicroAPI {

template <class T, MaskPattern kPattern = MaskPattern::ALL>
MaskReg CreateMask() {
  return machine::patterned(kPattern, sizeof(T));
}

/// Turns on as many lanes as are left, and takes them off the count.
template <class T>
MaskReg UpdateMask(uint32_t& left) {
  const uint32_t taken = min(left, uint32_t{RegTensor<T>::kLanes});
  left -= taken;
  return MaskReg::leading(taken, sizeof(T));
}

#define UNCANNY_MASK_LOGIC(Name, symbol)                                                       \
  inline void Name(MaskReg& dst, const MaskReg& a, const MaskReg& b, const MaskReg& mask) {    \
    for (int i = 0; i < 4; ++i) dst.words[i] = (a.words[i] symbol b.words[i]) & mask.words[i]; \
  }

// clang-format off
UNCANNY_MASK_LOGIC(And, &) UNCANNY_MASK_LOGIC(Or, |) UNCANNY_MASK_LOGIC(Xor, ^)
UNCANNY_MASK_LOGIC(MaskAnd, &) UNCANNY_MASK_LOGIC(MaskOr, |) UNCANNY_MASK_LOGIC(MaskXor, ^)
#undef UNCANNY_MASK_LOGIC

inline void Not(MaskReg& dst, const MaskReg& src, const MaskReg& mask) { Xor(dst, src, mask, mask); }
// clang-format on
inline void MaskNot(MaskReg& dst, const MaskReg& src, const MaskReg& mask) { Not(dst, src, mask); }

/// `a` where the mask is on, else `b`.
inline void Select(MaskReg& dst, const MaskReg& a, const MaskReg& b, const MaskReg& mask) {
  for (int i = 0; i < 4; ++i)
    dst.words[i] = (a.words[i] & mask.words[i]) | (b.words[i] & ~mask.words[i]);
}

inline void MaskSel(MaskReg& dst, const MaskReg& a, const MaskReg& b, const MaskReg& mask) {
  Select(dst, a, b, mask);
}

}  // namespace MicroAPI
}  // namespace AscendC
