// What only the Ascend 950 has. A build for another chip never reads this.
#pragma once

#include "compact_copies.h"
#include "radix_sort.h"
#include "registers/intrinsics.h"
#include "simt/atomics.h"
#include "simt/maths.h"
#include "simt/vectors.h"
#include "simt/warps.h"
#include "small_floats.h"

using fp8_e4m3fn_t = AscendC::machine::Float8<AscendC::machine::Element::Float8E4M3>;
using fp8_e5m2_t = AscendC::machine::Float8<AscendC::machine::Element::Float8E5M2>;
using float8_e4m3_t = fp8_e4m3fn_t;
using float8_e5m2_t = fp8_e5m2_t;

inline void set_intra_block(pipe_t pipe, int id, AscendC::Site site = AscendC::Site()) {
  uncanny_aicore_set_pair_flag(AscendC::machine::pipe_of(pipe), id, site);
}

/// A card holds back only the pipe that is named. Here the whole core waits.
inline void wait_intra_block(pipe_t /*pipe*/, int id, AscendC::Site site = AscendC::Site()) {
  uncanny_aicore_wait_pair_flag(id, site);
}

namespace AscendC {

template <class T>
void Fill(const GlobalTensor<T>& dst, uint64_t count, machine::Exactly<T> value,
          Site site = Site()) {
  InitGlobalMemory(dst, count, value, site);
}

}  // namespace AscendC
