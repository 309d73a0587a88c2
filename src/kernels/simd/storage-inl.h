// Loads and stores between float vectors and the three floating storage types.
// Like every -inl.h file, this is included once per Highway target.

#if defined(UNCANNY_KERNELS_SIMD_STORAGE_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_KERNELS_SIMD_STORAGE_INL_H
#undef UNCANNY_KERNELS_SIMD_STORAGE_INL_H
#else
#define UNCANNY_KERNELS_SIMD_STORAGE_INL_H
#endif

#include <hwy/highway.h>

#include <cstdint>
#include <cstring>
#include <type_traits>

#include "base/half.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using FloatTag = hn::ScalableTag<float>;
using Floats = hn::Vec<FloatTag>;
inline constexpr FloatTag kFloats;

/// Floats per vector. We build for no target whose vectors have a run-time length.
inline constexpr int64_t kLanes = hn::MaxLanes(kFloats);

// Three quarters of the vector registers hold the sums of a register tile: 24 of 32, or 12 of 16.
inline constexpr bool kHas32Registers =
    HWY_ARCH_ARM_A64 || (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3);
inline constexpr int kTileVectors = kHas32Registers ? 4 : 2;
inline constexpr int64_t kPanelColumns = kTileVectors * kLanes;

/// Highway's emulation of the half conversions loses NaN, so other targets go lane by lane.
inline constexpr bool kConvertsHalves = (HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2) ||
                                        (HWY_ARCH_ARM_A64 && (HWY_TARGET & HWY_ALL_NEON) != 0);

HWY_INLINE Floats splat(float value) { return hn::Set(kFloats, value); }

/// Takes a line away from other cores' caches, which would otherwise hold up the store to it.
HWY_INLINE void prefetch_to_write(const void* address) {
#if HWY_ARCH_X86
  // The built-in gives a plain prefetch for our targets. Older processors ignore this one.
  asm("prefetchw %a0" : : "p"(address));
#else
  __builtin_prefetch(address, 1);
#endif
}

HWY_INLINE Floats load(const float* source) { return hn::LoadU(kFloats, source); }

HWY_INLINE Floats load(const BFloat16* source) {
  const hn::Rebind<hwy::bfloat16_t, FloatTag> narrow;
  return hn::PromoteTo(kFloats,
                       hn::LoadU(narrow, reinterpret_cast<const hwy::bfloat16_t*>(source)));
}

HWY_INLINE Floats load(const Half* source) {
  if constexpr (kConvertsHalves) {
    const hn::Rebind<hwy::float16_t, FloatTag> narrow;
    return hn::PromoteTo(kFloats,
                         hn::LoadU(narrow, reinterpret_cast<const hwy::float16_t*>(source)));
  } else {
    float lanes[kLanes];
    for (int64_t i = 0; i < kLanes; ++i) lanes[i] = source[i];
    return load(lanes);
  }
}

HWY_INLINE void store(Floats values, float* target) { hn::StoreU(values, kFloats, target); }

HWY_INLINE void store(Floats values, BFloat16* target) {
  const hn::Rebind<hwy::bfloat16_t, FloatTag> narrow;
  hn::StoreU(hn::DemoteTo(narrow, values), narrow, reinterpret_cast<hwy::bfloat16_t*>(target));
}

HWY_INLINE void store(Floats values, Half* target) {
  if constexpr (kConvertsHalves) {
    const hn::Rebind<hwy::float16_t, FloatTag> narrow;
    hn::StoreU(hn::DemoteTo(narrow, values), narrow, reinterpret_cast<hwy::float16_t*>(target));
  } else {
    float lanes[kLanes];
    store(values, lanes);
    for (int64_t i = 0; i < kLanes; ++i) target[i] = lanes[i];
  }
}

/// Loads `count` <= kLanes values and touches no memory past them. The other lanes are zero.
template <class T>
HWY_INLINE Floats load_first(const T* source, int64_t count) {
  if constexpr (std::is_same_v<T, float>) {
    return hn::LoadN(kFloats, source, count);
  } else {
    const hn::Rebind<uint16_t, FloatTag> bits;
    T lanes[kLanes];
    hn::StoreU(hn::LoadN(bits, &source->bits, count), bits, &lanes->bits);
    return load(lanes);
  }
}

/// Stores the first `count` <= kLanes values.
template <class T>
HWY_INLINE void store_first(Floats values, T* target, int64_t count) {
  if constexpr (std::is_same_v<T, float>) {
    hn::StoreN(values, kFloats, target, count);
  } else {
    const hn::Rebind<uint16_t, FloatTag> bits;
    T lanes[kLanes];
    store(values, lanes);
    hn::StoreN(hn::LoadU(bits, &lanes->bits), bits, &target->bits, count);
  }
}

/// target[i] = function(sources[i]...) for i < count. The target may be one of the sources.
template <class Function, class Target, class... Source>
HWY_INLINE void transform(int64_t count, const Function& function, Target* target,
                          const Source*... sources) {
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) store(function(load(sources + i)...), target + i);
  if (i < count)
    store_first(function(load_first(sources + i, count - i)...), target + i, count - i);
}

}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
