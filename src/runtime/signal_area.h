#pragma once

#include <cstdint>

namespace uncanny::runtime {

/// What a card's cores signal each other through, and rtGetC2cCtrlAddr gives. Launchers pass it to
/// their kernels. Here each core has flags of its own, so nothing is kept there.
inline const void* signal_area() {
  static const int64_t area = 0;
  return &area;
}

}  // namespace uncanny::runtime
