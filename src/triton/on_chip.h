// Whether a kernel's tiles fit a card's on-chip buffers.
#pragma once

#include <cstdint>

#include "runtime/chip.h"
#include "triton/ir/ir.h"

namespace uncanny::triton {

/// The bits of the Unified Buffer that the kernel takes at least, or zero for one with a product,
/// whose tiles a card spreads over several cores.
int64_t least_unified_bits(const Module& module);

/// Applies the chip rule "on-chip", in the card's words. It refuses only what no compiler could
/// fit, and warns of what double buffering would not.
void check_on_chip_buffers(const Module& module, const runtime::Chip& chip, bool double_buffers);

}  // namespace uncanny::triton
