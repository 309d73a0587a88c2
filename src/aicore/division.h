// A card's cores do not trap when they divide an integer by zero, and published kernels do so where
// they have no work. The host would end the process.
#pragma once

#include "aicore/core.h"

namespace uncanny::aicore {

/// Runs a kernel's code. Such a division in it gives a quotient with all bits set and no remainder,
/// and the first is warned of. `last` is kept up to date with the kernel's last instruction.
void forgiving_divisions(const Site& last, FunctionRef<void()> kernel);

}  // namespace uncanny::aicore
