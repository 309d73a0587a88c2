// The compiler's own types and functions for registers. Each is one of the MicroAPI's.
#pragma once

#include "../small_floats.h"
#include "arithmetic.h"
#include "casts.h"
#include "masks.h"
#include "rearranging.h"
#include "unaligned.h"

using vector_bool = AscendC::Reg::MaskReg;
using vector_s8 = AscendC::Reg::RegTensor<int8_t>;
using vector_u8 = AscendC::Reg::RegTensor<uint8_t>;
using vector_s16 = AscendC::Reg::RegTensor<int16_t>;
using vector_u16 = AscendC::Reg::RegTensor<uint16_t>;
using vector_s32 = AscendC::Reg::RegTensor<int32_t>;
using vector_u32 = AscendC::Reg::RegTensor<uint32_t>;
using vector_f16 = AscendC::Reg::RegTensor<half>;
using vector_bf16 = AscendC::Reg::RegTensor<bfloat16_t>;
using vector_f32 = AscendC::Reg::RegTensor<float>;
using vector_f4e2m1x2 = AscendC::Reg::RegTensor<AscendC::machine::Float4Pair>;

#define UNCANNY_NAME(name, value) constexpr auto name = AscendC::value;
#define UNCANNY_PATTERN(name) UNCANNY_NAME(PAT_##name, Reg::MaskPattern::name)
#define UNCANNY_LOAD(name, Name) UNCANNY_NAME(name, Reg::LoadDist::DIST_##Name)
#define UNCANNY_STORE(name, Name) UNCANNY_NAME(name, Reg::StoreDist::DIST_##Name)

// clang-format off
UNCANNY_PATTERN(ALL) UNCANNY_PATTERN(VL1) UNCANNY_PATTERN(VL2) UNCANNY_PATTERN(VL3) UNCANNY_PATTERN(VL4)
UNCANNY_PATTERN(VL8) UNCANNY_PATTERN(VL16) UNCANNY_PATTERN(VL32) UNCANNY_PATTERN(VL64)
UNCANNY_PATTERN(VL128) UNCANNY_PATTERN(H) UNCANNY_PATTERN(Q) UNCANNY_PATTERN(ALLF)

UNCANNY_LOAD(NORM, NORM) UNCANNY_LOAD(BRC_B8, BRC_B8) UNCANNY_LOAD(BRC_B16, BRC_B16)
UNCANNY_LOAD(BRC_B32, BRC_B32) UNCANNY_LOAD(UNPK_B8, UNPACK_B8) UNCANNY_LOAD(UNPK_B16, UNPACK_B16)
UNCANNY_LOAD(E2B_B16, E2B_B16) UNCANNY_LOAD(E2B_B32, E2B_B32) UNCANNY_LOAD(DINTLV_B8, DINTLV_B8)
UNCANNY_LOAD(DINTLV_B16, DINTLV_B16) UNCANNY_LOAD(DINTLV_B32, DINTLV_B32)

UNCANNY_STORE(NORM_B8, NORM_B8) UNCANNY_STORE(NORM_B16, NORM_B16) UNCANNY_STORE(NORM_B32, NORM_B32)
UNCANNY_STORE(PK_B16, PACK_B16) UNCANNY_STORE(PK_B32, PACK_B32) UNCANNY_STORE(PK4_B32, PACK4_B32)

UNCANNY_NAME(MODE_ZEROING, Reg::MaskMergeMode::ZEROING) UNCANNY_NAME(MODE_MERGING, Reg::MaskMergeMode::MERGING)
UNCANNY_NAME(ROUND_R, RoundMode::CAST_RINT) UNCANNY_NAME(ROUND_A, RoundMode::CAST_ROUND)
UNCANNY_NAME(ROUND_F, RoundMode::CAST_FLOOR) UNCANNY_NAME(ROUND_C, RoundMode::CAST_CEIL)
UNCANNY_NAME(ROUND_Z, RoundMode::CAST_TRUNC)
UNCANNY_NAME(RS_ENABLE, Reg::SatMode::SAT) UNCANNY_NAME(RS_DISABLE, Reg::SatMode::NO_SAT)
UNCANNY_NAME(PART_EVEN, Reg::RegLayout::ZERO) UNCANNY_NAME(PART_ODD, Reg::RegLayout::ONE)
UNCANNY_NAME(PART_P0, Reg::RegLayout::ZERO) UNCANNY_NAME(PART_P1, Reg::RegLayout::ONE)
UNCANNY_NAME(PART_P2, Reg::RegLayout::TWO) UNCANNY_NAME(PART_P3, Reg::RegLayout::THREE)
UNCANNY_NAME(INC_ORDER, Reg::IndexOrder::INCREASE_ORDER)
#undef UNCANNY_STORE
#undef UNCANNY_LOAD
#undef UNCANNY_PATTERN
#undef UNCANNY_NAME

enum MemoryBarrier { VST_VLD, VLD_VST, VST_VST, VV_ALL };
// clang-format on

/// Loads and stores are complete here when they return.
inline void mem_bar(MemoryBarrier /*between*/) {}

inline vector_bool pset_b8(AscendC::Reg::MaskPattern lanes) {
  return AscendC::machine::patterned(lanes, 1);
}
inline vector_bool pset_b16(AscendC::Reg::MaskPattern lanes) {
  return AscendC::machine::patterned(lanes, 2);
}
inline vector_bool pset_b32(AscendC::Reg::MaskPattern lanes) {
  return AscendC::machine::patterned(lanes, 4);
}

// Offsets count elements.
template <class Lane, class T>
void vlds(AscendC::Reg::RegTensor<Lane>& dst, const T* src, int32_t offset,
          AscendC::Reg::LoadDist distribution, AscendC::Site site = AscendC::Site()) {
  using namespace AscendC::machine;
  load_registers(&dst, nullptr, in_unified(src, offset * sizeof(T)), distribution, site);
}

template <class Lane, class T>
void vlds(AscendC::Reg::RegTensor<Lane>& even, AscendC::Reg::RegTensor<Lane>& odd, const T* src,
          int32_t offset, AscendC::Reg::LoadDist distribution,
          AscendC::Site site = AscendC::Site()) {
  using namespace AscendC::machine;
  load_registers(&even, &odd, in_unified(src, offset * sizeof(T)), distribution, site);
}

template <class Lane, class T>
void vsts(const AscendC::Reg::RegTensor<Lane>& src, T* dst, int32_t offset,
          AscendC::Reg::StoreDist distribution, const vector_bool& mask,
          AscendC::Site site = AscendC::Site()) {
  using namespace AscendC::machine;
  store_registers(in_unified(dst, offset * sizeof(T)), &src, nullptr, distribution, sizeof(T), mask,
                  site);
}

#define UNCANNY_LIST(...) __VA_ARGS__
#define UNCANNY_RAW_REGISTERS(name, Name, parameters, arguments)                               \
  template <class T>                                                                           \
  void name(AscendC::Reg::RegTensor<T>& dst, UNCANNY_LIST parameters, const vector_bool& mask, \
            AscendC::Reg::MaskMergeMode mode = MODE_ZEROING,                                   \
            AscendC::Site site = AscendC::Site()) {                                            \
    mode == MODE_MERGING                                                                       \
        ? AscendC::Reg::Name<T, MODE_MERGING>(dst, UNCANNY_LIST arguments, mask, site)         \
        : AscendC::Reg::Name<T, MODE_ZEROING>(dst, UNCANNY_LIST arguments, mask, site);        \
  }
#define UNCANNY_OF_ONE(name, Name) \
  UNCANNY_RAW_REGISTERS(name, Name, (const AscendC::Reg::RegTensor<T>& a), (a))
#define UNCANNY_OF_TWO(name, Name)                                                            \
  UNCANNY_RAW_REGISTERS(                                                                      \
      name, Name, (const AscendC::Reg::RegTensor<T>& a, const AscendC::Reg::RegTensor<T>& b), \
      (a, b))
#define UNCANNY_AND_SCALAR(name, Name) \
  UNCANNY_RAW_REGISTERS(               \
      name, Name, (const AscendC::Reg::RegTensor<T>& a, AscendC::machine::Scalar<T> b), (a, b))

/// For a function that takes the same arguments as the MicroAPI's.
#define UNCANNY_RAW_SYNONYM(name, Name)                        \
  template <class T, class... Args>                            \
  void name(AscendC::Reg::RegTensor<T>& dst, Args&&... args) { \
    AscendC::Reg::Name(dst, args...);                          \
  }

// clang-format off
UNCANNY_OF_TWO(vadd, Add) UNCANNY_OF_TWO(vsub, Sub) UNCANNY_OF_TWO(vmul, Mul) UNCANNY_OF_TWO(vdiv, Div)
UNCANNY_OF_TWO(vmax, Max) UNCANNY_OF_TWO(vmin, Min) UNCANNY_OF_TWO(vand, And) UNCANNY_OF_TWO(vor, Or)
UNCANNY_OF_TWO(vxor, Xor)
UNCANNY_AND_SCALAR(vadds, Adds) UNCANNY_AND_SCALAR(vmuls, Muls) UNCANNY_AND_SCALAR(vmaxs, Maxs)
UNCANNY_AND_SCALAR(vmins, Mins) UNCANNY_AND_SCALAR(vshls, ShiftLefts) UNCANNY_AND_SCALAR(vshrs, ShiftRights)
UNCANNY_OF_ONE(vabs, Abs) UNCANNY_OF_ONE(vneg, Neg) UNCANNY_OF_ONE(vrelu, Relu) UNCANNY_OF_ONE(vnot, Not)
UNCANNY_OF_ONE(vexp, Exp) UNCANNY_OF_ONE(vln, Ln) UNCANNY_OF_ONE(vsqrt, Sqrt)
UNCANNY_RAW_REGISTERS(vdup, Duplicate, (AscendC::machine::Scalar<T> value), (value))
UNCANNY_RAW_SYNONYM(vsel, Select) UNCANNY_RAW_SYNONYM(vselr, Gather)
UNCANNY_RAW_SYNONYM(vintlv, Interleave) UNCANNY_RAW_SYNONYM(vdintlv, DeInterleave)
UNCANNY_RAW_SYNONYM(vcadd, ReduceSum) UNCANNY_RAW_SYNONYM(vcgadd, ReduceSumWithDataBlock)
UNCANNY_RAW_SYNONYM(vcmax, ReduceMax) UNCANNY_RAW_SYNONYM(vcgmax, ReduceMaxWithDataBlock)
UNCANNY_RAW_SYNONYM(vcmin, ReduceMin) UNCANNY_RAW_SYNONYM(vcgmin, ReduceMinWithDataBlock)
#undef UNCANNY_RAW_SYNONYM
#undef UNCANNY_AND_SCALAR
#undef UNCANNY_OF_TWO
#undef UNCANNY_OF_ONE
#undef UNCANNY_RAW_REGISTERS
#undef UNCANNY_LIST

template <class T>
void vci(AscendC::Reg::RegTensor<T>& dst, AscendC::machine::Scalar<T> first,
         AscendC::Reg::IndexOrder /*order*/ = INC_ORDER) {
  AscendC::Reg::Arange(dst, first);
}
// clang-format on

namespace AscendC::machine {

inline void take_option(Reg::CastTrait& trait, Reg::RegLayout part) { trait.layoutMode = part; }
inline void take_option(Reg::CastTrait& trait, Reg::SatMode mode) { trait.satMode = mode; }
inline void take_option(Reg::CastTrait& trait, Reg::MaskMergeMode mode) { trait.mrgMode = mode; }
inline void take_option(Reg::CastTrait& trait, RoundMode mode) { trait.roundMode = mode; }

/// A mask that remembers where it was written, since a default cannot follow a pack of arguments.
struct LocatedMask {
  const Predicate& mask;
  Site site;

  LocatedMask(const Predicate& given, Site where = Site()) : mask(given), site(where) {}
};

}  // namespace AscendC::machine

/// Each pair of types takes those of the rounding, the saturation and the part that it needs.
template <class To, class From, class... Options>
void vcvt(AscendC::Reg::RegTensor<To>& dst, const AscendC::Reg::RegTensor<From>& src,
          AscendC::machine::LocatedMask lanes, Options... options) {
  AscendC::Reg::CastTrait trait;
  (AscendC::machine::take_option(trait, options), ...);
  AscendC::machine::cast_register("vcvt", dst, src, lanes.mask, trait, lanes.site);
}
