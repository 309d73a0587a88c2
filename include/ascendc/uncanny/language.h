// Ascend C's keywords, types and constants.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstdio>
#include <type_traits>

#include "kinds.h"
#include "machine.h"
#include "positions.h"

// The driver finds these marks after preprocessing, and makes each kernel launch itself.
#ifdef __UNCANNY_ASCENDC__
#define __global__ __uncanny_kernel
#define __mix__(cube, vector) __uncanny_cores(cube, vector)
#define __kfc_workspace__ __uncanny_workspace
#define __ubuf__ __uncanny_unified
#elif defined(ASCENDC_CPU_DEBUG)
#define __global__
#define __mix__(cube, vector)
#define __kfc_workspace__
#else
#define __global__ static_assert(false, "compile Ascend C with bisheng or ccec");
#endif
#define __cube__ __mix__(1, 0)
#define __vector__ __mix__(0, 1)
#define __aicore__
#define __host_aicore__
#define __host__
#define __force_inline__ inline
#define __forceinline__ inline
#define __gm__
#ifndef __ubuf__
#define __ubuf__
#endif
#define __cbuf__
#define __ca__
#define __cb__
#define __cc__
#define __fbuf__
#define GM_ADDR uint8_t*
#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

#define __fp16 _Float16

using half = _Float16;
using float16_t = half;
using float32_t = float;

struct bfloat16_t {
  uint16_t bits;

  bfloat16_t() = default;
  constexpr bfloat16_t(float value) : bits(0x7fc0) {
    const auto word = __builtin_bit_cast(uint32_t, value);
    if ((word & 0x7fffffffU) <= 0x7f800000U) bits = (word + 0x7fffU + ((word >> 16) & 1U)) >> 16;
  }
  constexpr operator float() const {
    return __builtin_bit_cast(float, static_cast<uint32_t>(bits) << 16);
  }
};

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_FIX, PIPE_ALL };
enum event_t {
  EVENT_ID0,
  EVENT_ID1,
  EVENT_ID2,
  EVENT_ID3,
  EVENT_ID4,
  EVENT_ID5,
  EVENT_ID6,
  EVENT_ID7
};

// An operator project generates these. Here the build gives -DTILING_KEY_VAR and -DTILING_TYPE.
#if !defined(TILING_KEY_VAR) && defined(ASCENDC_CPU_DEBUG)
inline uint64_t uncanny_tiling_key = 0;
#define TILING_KEY_VAR uncanny_tiling_key
#elif !defined(TILING_KEY_VAR)
#define TILING_KEY_VAR 0
#endif
#ifndef TILING_KEY_IS
#define TILING_KEY_IS(key) (TILING_KEY_VAR == (key))
#endif
#ifndef GET_TILING_DATA_WITH_STRUCT
#define GET_TILING_DATA_WITH_STRUCT(Type, name, address) \
  Type name = *reinterpret_cast<const Type*>(address)
#endif
#ifndef GET_TILING_DATA
#define GET_TILING_DATA(name, address) GET_TILING_DATA_WITH_STRUCT(TILING_TYPE, name, address)
#endif
#define GET_TILING_DATA_MEMBER(Type, member, name, address) \
  auto name = reinterpret_cast<const Type*>(address)->member
#ifdef TILING_TYPE
#define REGISTER_TILING_DEFAULT(Type) static_assert(sizeof(Type) > 0)
#else
#define REGISTER_TILING_DEFAULT(Type) using TILING_TYPE = Type
#endif

#define ascendc_assert(condition, ...)                                                           \
  ((condition) ? void()                                                                          \
               : ::AscendC::machine::uncanny_aicore_fault("the assertion " #condition " failed", \
                                                          nullptr, ::AscendC::machine::Site()))

/// A card ignores this one, so it counts only when checking.
#define ASSERT(condition) \
  ascendc_assert(!::AscendC::machine::uncanny_aicore_core().checking || (condition))

/// A card's compiler never sees this one's condition, which may name what does not exist.
#ifdef ASCENDC_CPU_DEBUG
#define ASCENDC_ASSERT(condition, ...) ASSERT(condition)
#else
#define ASCENDC_ASSERT(...)
#endif

template <class A, class B,
          class = std::enable_if_t<std::is_arithmetic_v<A> || std::is_same_v<A, half>>>
constexpr auto min(A a, B b) {
  return a < b ? a : b;
}

template <class A, class B,
          class = std::enable_if_t<std::is_arithmetic_v<A> || std::is_same_v<A, half>>>
constexpr auto max(A a, B b) {
  return a < b ? b : a;
}

inline uint64_t sbitset0(uint64_t value, int bit) { return value & ~(uint64_t{1} << bit); }
inline uint64_t sbitset1(uint64_t value, int bit) { return value | uint64_t{1} << bit; }

using std::abs;
using std::sqrt;

namespace AscendC {

using machine::Site;
using TEventID = int8_t;

constexpr int32_t MIX = 0;
constexpr int32_t AIC = 1;
constexpr int32_t AIV = 2;

/// Two to a byte, the first in the low bits.
struct int4b_t {
  uint8_t pair;
};

enum class TPosition : uint8_t { UNCANNY_POSITIONS };
using QuePosition = TPosition;

enum class RoundMode : uint8_t {
  CAST_NONE,
  CAST_RINT,
  CAST_FLOOR,
  CAST_CEIL,
  CAST_ROUND,
  CAST_TRUNC,
  CAST_ODD,
  UNKNOWN  ///< For a register's Cast that has nothing to round.
};
enum class CMPMODE : uint8_t { LT, GT, EQ, LE, GE, NE };
enum class SELMODE : uint8_t { VSEL_CMPMASK_SPR, VSEL_TENSOR_SCALAR_MODE, VSEL_TENSOR_TENSOR_MODE };
enum class MaskMode : uint8_t { NORMAL, COUNTER };
enum class ReduceOrder : uint8_t {
  ORDER_VALUE_INDEX,
  ORDER_INDEX_VALUE,
  ORDER_ONLY_VALUE,
  ORDER_ONLY_INDEX
};
enum class CacheLine : uint8_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint8_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };
enum class CacheMode : uint8_t { CACHE_MODE_DISABLE, CACHE_MODE_NORMAL };

constexpr uint16_t ONE_BLK_SIZE = 32;
constexpr uint16_t ONE_REPEAT_BYTE_SIZE = 256;
constexpr int32_t MAX_REPEAT_TIMES = 255;
constexpr uint8_t DEFAULT_BLK_NUM = 8;
constexpr uint16_t DEFAULT_C0_SIZE = 32;
constexpr int32_t TWO = 2;
constexpr uint8_t DEFAULT_BLK_STRIDE = 1;
constexpr uint8_t DEFAULT_REPEAT_STRIDE = 8;
constexpr uint8_t BRCB_BROADCAST_NUMBER = 8;
constexpr uint8_t ONE_BYTE_BIT_SIZE = 8;
constexpr int32_t BLOCK_CUBE = 16;
constexpr int32_t B16_BYTE_SIZE = 2;
constexpr int32_t B32_BYTE_SIZE = 4;
constexpr int32_t B64_BYTE_SIZE = 8;
constexpr int32_t B16_DATA_NUM_PER_BLOCK = 16;
constexpr int32_t B32_DATA_NUM_PER_BLOCK = 8;
constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128;
constexpr int32_t B32_DATA_NUM_PER_REPEAT = 64;
constexpr uint32_t ONE_REPEAT_HALF_SIZE = 128;
constexpr uint32_t ONE_REPEAT_FLOAT_SIZE = 64;
constexpr float PI = 3.14159265358979F;
constexpr uint64_t FULL_MASK = ~uint64_t{0};
constexpr uint64_t MASK_PLACEHOLDER = 0;
constexpr uint64_t RESERVED_WORKSPACE = 16 << 20;
/// The Unified Buffer, less 8 KiB that a card's library keeps.
#if defined(__CCE_AICORE__) && __CCE_AICORE__ != 220
constexpr uint32_t TOTAL_VEC_LOCAL_SIZE = 248 << 10;
#else
constexpr uint32_t TOTAL_VEC_LOCAL_SIZE = 184 << 10;
#endif

template <class A, class B>
using IsSameType = std::is_same<A, B>;

template <bool kCondition, class Then, class Else>
using Conditional = std::conditional<kCondition, Then, Else>;

template <class T, class... Choices>
constexpr bool SupportType() {
  return (std::is_same_v<T, Choices> || ...);
}

namespace Std {
using ::max;
using ::min;
using std::conditional;
using std::conditional_t;
using std::enable_if;
using std::enable_if_t;
using std::is_same;
using std::is_same_v;
}  // namespace Std

constexpr uint32_t DivCeil(uint32_t a, uint32_t b) { return (a + b - 1) / b; }
constexpr uint32_t Ceil(uint32_t a, uint32_t b) { return DivCeil(a, b); }
constexpr uint32_t AlignUp(uint32_t a, uint32_t b) { return DivCeil(a, b) * b; }
constexpr int32_t CeilDivision(int32_t a, int32_t b) { return b == 0 ? 0 : (a + b - 1) / b; }

inline float ToFloat(bfloat16_t value) { return value; }
inline bfloat16_t ToBfloat16(float value) { return value; }

/// The position of the lowest bit that equals `kBit`, or -1.
template <int kBit>
int64_t ScalarGetSFFValue(uint64_t value) {
  return __builtin_ffsll(static_cast<int64_t>(kBit == 0 ? ~value : value)) - 1;
}

template <int kBit>
int64_t ScalarGetCountOfValue(uint64_t value) {
  return __builtin_popcountll(kBit == 0 ? ~value : value);
}

inline int64_t ScalarCountLeadingZero(uint64_t value) {
  return value == 0 ? 64 : __builtin_clzll(value);
}

namespace machine {

template <class T, class = void>
constexpr bool kNamesItsElement = false;

template <class T>
constexpr bool kNamesItsElement<T, std::void_t<decltype(T::kElement)>> = true;

template <class T>
constexpr Element element_of() {
  if constexpr (kNamesItsElement<T>) return T::kElement;
  if constexpr (std::is_same_v<T, int4b_t>) return Element::Int4;
  if constexpr (std::is_same_v<T, half>) return Element::Float16;
  if constexpr (std::is_same_v<T, bfloat16_t>) return Element::BFloat16;
  if constexpr (std::is_floating_point_v<T>)
    return sizeof(T) == 4 ? Element::Float32 : Element::Float64;
  constexpr bool kSigned = std::is_signed_v<T>;
  if (sizeof(T) == 1) return kSigned ? Element::Int8 : Element::UInt8;
  if (sizeof(T) == 2) return kSigned ? Element::Int16 : Element::UInt16;
  if (sizeof(T) == 4) return kSigned ? Element::Int32 : Element::UInt32;
  return kSigned ? Element::Int64 : Element::UInt64;
}

template <class T>
constexpr uint64_t bytes_of(uint64_t count) {
  return std::is_same_v<T, int4b_t> ? count / 2 : count * sizeof(T);
}

/// Keeps an argument out of template deduction.
template <class T>
using Exactly = typename std::common_type<T>::type;

inline double round_as(RoundMode mode, double value) {
  if (mode == RoundMode::CAST_FLOOR) return __builtin_floor(value);
  if (mode == RoundMode::CAST_CEIL) return __builtin_ceil(value);
  if (mode == RoundMode::CAST_ROUND) return __builtin_round(value);
  return mode == RoundMode::CAST_TRUNC ? __builtin_trunc(value) : __builtin_nearbyint(value);
}

/// A number that a card's compiler offers as a variable.
template <int64_t CoreInfo::* kField>
struct Register {
  operator int64_t() const { return uncanny_aicore_core().*kField; }
};

template <int64_t CoreInfo::* kField>
int64_t printable(Register<kField> value) {
  return value;
}

template <class T>
auto printable(T value) {
  if constexpr (std::is_same_v<T, half> || std::is_same_v<T, bfloat16_t>) {
    return static_cast<double>(static_cast<float>(value));
  } else {
    return value;
  }
}

}  // namespace machine

template <class From, class To, RoundMode kMode>
To ScalarCast(From value) {
  return static_cast<To>(std::is_integral_v<To> ? machine::round_as(kMode, value) : value);
}

inline int64_t GetBlockIdx() { return machine::uncanny_aicore_core().block_index; }
inline int64_t GetBlockNum() { return machine::uncanny_aicore_core().block_count; }
inline int64_t GetSubBlockIdx() { return machine::uncanny_aicore_core().sub_block; }
inline int64_t GetTaskRation() { return machine::uncanny_aicore_core().task_ratio; }
inline int64_t GetSubBlockNum() { return GetTaskRation(); }

/// The start of this block's `count` elements.
template <class T>
uint8_t* ParamOffset(uint8_t* first, uint64_t count) {
  return first + GetBlockIdx() * count * sizeof(T);
}

inline void SetSysWorkspace(uint8_t* workspace) {
  machine::uncanny_aicore_core().workspace = workspace;
}
inline void SetSysWorkspaceForce(uint8_t* workspace) { SetSysWorkspace(workspace); }
inline uint8_t* GetSysWorkSpacePtr() { return machine::uncanny_aicore_core().workspace; }
inline uint8_t* GetUserWorkspace(uint8_t* workspace) { return workspace + RESERVED_WORKSPACE; }

/// A card's instruction cache has no counterpart here.
inline void ICachePreLoad(int64_t /*length*/) {}

#define PRELOAD(length) ::AscendC::ICachePreLoad(length)

inline void Trap(Site site = Site()) {
  machine::uncanny_aicore_fault("the kernel called Trap", nullptr, site);
}

template <class... Args>
void printf(const char* pattern, Args... args) {
  std::printf(pattern, machine::printable(args)...);
  std::fflush(stdout);
}

template <class... Args>
void PRINTF(const char* pattern, Args... args) {
  AscendC::printf(pattern, args...);
}

}  // namespace AscendC

/// The language's first name.
namespace tik2 {
using namespace AscendC;
}

inline constexpr AscendC::machine::Register<&AscendC::machine::CoreInfo::block_index> block_idx;
inline constexpr AscendC::machine::Register<&AscendC::machine::CoreInfo::block_count> block_num;

#if !defined(__UNCANNY_ASCENDC__)
#define g_coreType (ASCEND_IS_AIC ? ::AscendC::AIC : ::AscendC::AIV)
#else
#ifndef UNCANNY_CORE_TYPE
#define UNCANNY_CORE_TYPE MIX
#endif
constexpr int32_t g_coreType = AscendC::UNCANNY_CORE_TYPE;
// The preprocessor reports a macro's use, and the driver then compiles for each kind of core.
#define g_coreType g_coreType
#endif
