// Instructions that move lanes within and between registers.
#pragma once

#include "types.h"

namespace AscendC::MicroAPI {

enum class IndexOrder : uint8_t { INCREASE_ORDER };

/// Whether the number of lanes that were kept is noted, for the next unaligned store.
enum class GatherMaskMode : uint8_t { NO_STORE_REG, STORE_REG };

template <class T, IndexOrder kOrder = IndexOrder::INCREASE_ORDER>
void Arange(RegTensor<T>& dst, const machine::Scalar<T>& first) {
  using Sum = std::conditional_t<std::is_integral_v<T>, uint64_t, float>;
  for (int i = 0; i < dst.kLanes; ++i)
    dst.lanes[i] = static_cast<T>(static_cast<Sum>(first.value) + i);
}

/// a0 b0 a1 b1 and so on, through `low` and then `high`.
template <class T>
void Interleave(RegTensor<T>& low, RegTensor<T>& high, RegTensor<T> a, RegTensor<T> b) {
  for (int i = 0; i < a.kLanes; ++i) {
    low.lanes[i] = (i % 2 == 0 ? a : b).lanes[i / 2];
    high.lanes[i] = (i % 2 == 0 ? a : b).lanes[(a.kLanes + i) / 2];
  }
}

/// The inverse of Interleave.
template <class T>
void DeInterleave(RegTensor<T>& even, RegTensor<T>& odd, RegTensor<T> low, RegTensor<T> high) {
  for (int i = 0; i < low.kLanes; ++i) {
    const T* pair = (2 * i < low.kLanes ? low : high).lanes + 2 * i % low.kLanes;
    even.lanes[i] = pair[0];
    odd.lanes[i] = pair[1];
  }
}

/// The low half of each lane goes into one half of `dst`. The other half becomes zero.
template <class Narrow, class Wide, HighLowPart kHalf = HighLowPart::LOWEST>
void Pack(RegTensor<Narrow>& dst, RegTensor<Wide> src) {
  static_assert(
      std::is_integral_v<Narrow> && std::is_integral_v<Wide> && sizeof(Wide) == 2 * sizeof(Narrow),
      "Pack halves the width of integers");
  dst = machine::zeroed_register<Narrow>();
  for (int i = 0; i < src.kLanes; ++i)
    dst.lanes[(kHalf == HighLowPart::LOWEST ? 0 : src.kLanes) + i] =
        static_cast<Narrow>(src.lanes[i]);
}

template <class Wide, class Narrow, HighLowPart kHalf = HighLowPart::LOWEST>
void UnPack(RegTensor<Wide>& dst, RegTensor<Narrow> src) {
  static_assert(
      std::is_integral_v<Narrow> && std::is_integral_v<Wide> && sizeof(Wide) == 2 * sizeof(Narrow),
      "UnPack doubles the width of integers");
  for (int i = 0; i < dst.kLanes; ++i)
    dst.lanes[i] = src.lanes[(kHalf == HighLowPart::LOWEST ? 0 : dst.kLanes) + i];
}

/// An index past the last lane wraps round.
template <class T, class Index>
void Gather(RegTensor<T>& dst, RegTensor<T> src, const RegTensor<Index>& indices) {
  static_assert(std::is_unsigned_v<Index> && sizeof(Index) == sizeof(T),
                "Gather takes unsigned indices of its operand's width");
  for (int i = 0; i < dst.kLanes; ++i) dst.lanes[i] = src.lanes[indices.lanes[i] % dst.kLanes];
}

/// Packs the lanes that are on. The rest become zero.
template <class T, GatherMaskMode kMode = GatherMaskMode::NO_STORE_REG>
void Squeeze(RegTensor<T>& dst, RegTensor<T> src, const MaskReg& mask, Site site = Site()) {
  dst = machine::zeroed_register<T>();
  int kept = 0;
  for (int i = 0; i < dst.kLanes; ++i) {
    if (mask.has(i * sizeof(T))) dst.lanes[kept++] = src.lanes[i];
  }
  if (kMode == GatherMaskMode::NO_STORE_REG) return;
  int32_t& noted = machine::uncanny_aicore_registers().squeezed_bytes;
  if (noted >= 0) {
    uncanny_aicore_fault("the lanes that the last STORE_REG kept have not been stored",
                         "follow each with a StoreUnAlign that has no count", site);
  }
  noted = kept * sizeof(T);
}

template <class T, GatherMaskMode kMode = GatherMaskMode::NO_STORE_REG>
void GatherMask(RegTensor<T>& dst, const RegTensor<T>& src, const MaskReg& mask,
                Site site = Site()) {
  Squeeze<T, kMode>(dst, src, mask, site);
}

}  // namespace AscendC::MicroAPI
