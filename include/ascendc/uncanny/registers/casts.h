// Conversions between registers of two types.
#pragma once

#include "types.h"

namespace AscendC {
namespace MicroAPI {

/// Which of the narrow lanes that share a wide lane's bytes goes with it.
enum class RegLayout : int8_t { UNKNOWN = -1, ZERO, ONE, TWO, THREE };
enum class SatMode : int8_t { UNKNOWN = -1, NO_SAT, SAT };

struct CastTrait {
  RegLayout layoutMode = RegLayout::UNKNOWN;
  SatMode satMode = SatMode::UNKNOWN;
  MaskMergeMode mrgMode = MaskMergeMode::UNKNOWN;
  RoundMode roundMode = RoundMode::UNKNOWN;
};

}  // namespace MicroAPI

namespace machine {

template <class To, class From>
void cast_register(const char* name, MicroAPI::RegTensor<To>& dst,
                   const MicroAPI::RegTensor<From>& src, const Predicate& mask,
                   const MicroAPI::CastTrait& trait, Site site) {
  const RoundMode mode =
      trait.roundMode == RoundMode::UNKNOWN ? RoundMode::CAST_NONE : trait.roundMode;
  uncanny_aicore_register_cast(
      register_call<From>(name, Operation::Cast, &dst, src, src, mask, trait.mrgMode),
      {element_of<To>(), static_cast<int>(trait.layoutMode), static_cast<int>(mode),
       trait.satMode == MicroAPI::SatMode::SAT},
      site);
}

}  // namespace machine

namespace MicroAPI {

template <class To, class From, const CastTrait& kTrait>
void Cast(RegTensor<To>& dst, const RegTensor<From>& src, const MaskReg& mask, Site site = Site()) {
  machine::cast_register("Cast", dst, src, mask, kTrait, site);
}

/// Rounds to a whole number of the same floating type.
template <class T, RoundMode kRounding, MaskMergeMode kMode = MaskMergeMode::ZEROING>
void Truncate(RegTensor<T>& dst, const RegTensor<T>& src, const MaskReg& mask, Site site = Site()) {
  machine::cast_register("Truncate", dst, src, mask,
                         {RegLayout::UNKNOWN, SatMode::NO_SAT, kMode, kRounding}, site);
}

}  // namespace MicroAPI
}  // namespace AscendC
