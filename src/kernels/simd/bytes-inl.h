// Loads of 8-bit integers into float vectors.

#if defined(UNCANNY_KERNELS_SIMD_BYTES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef UNCANNY_KERNELS_SIMD_BYTES_INL_H
#undef UNCANNY_KERNELS_SIMD_BYTES_INL_H
#else
#define UNCANNY_KERNELS_SIMD_BYTES_INL_H
#endif

#include "kernels/simd/lanes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace uncanny::kernels::HWY_NAMESPACE {

template <class Byte>
HWY_INLINE Floats load_bytes(const Byte* source, int64_t lanes) {
  const hn::Rebind<Byte, FloatTag> bytes;
  const auto values = lanes == kLanes ? hn::LoadU(bytes, source) : hn::LoadN(bytes, source, lanes);
  return hn::ConvertTo(kFloats, hn::PromoteTo(hn::RebindToSigned<FloatTag>(), values));
}

}  // namespace uncanny::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
