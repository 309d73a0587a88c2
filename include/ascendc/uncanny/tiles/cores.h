// A barrier across a launch's cores.
#pragma once

#include "../flags.h"

namespace pto {

enum class SyncCoreType : uint8_t { AIVOnly, AICOnly, Mix };

/// Cores of a kind that is not named go straight on.
template <SyncCoreType kCores>
void SYNCALL(AscendC::Site site = AscendC::Site()) {
  using namespace AscendC::machine;
  if constexpr (kCores != SyncCoreType::AICOnly) {
    AscendC::SyncAll<kCores == SyncCoreType::AIVOnly>(site);
  } else if (uncanny_aicore_core().is_cube) {
    pipe_barrier(PIPE_ALL);
    uncanny_aicore_set_cross_flag(kToOwnKind, kSyncKindFlag, site);
    uncanny_aicore_wait_cross_flag(kSyncKindFlag, site);
  }
}

}  // namespace pto
