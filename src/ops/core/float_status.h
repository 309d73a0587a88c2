// Each device's record of whether arithmetic has overflowed, which loss scaling reads on the chips
// that have no infinities.
#pragma once

#include <cstdint>

#include "ops/core/tensor.h"

namespace uncanny::ops {

/// A device has two, which are set together and cleared apart.
enum class FloatStatus : uint8_t { Normal = 1, Debug = 2 };

// These three add a step, for the device whose stream runs it.

void watch_for_overflows();
void clear_float_status(FloatStatus status);

/// A Bool of rank zero. If the device was not being watched it is true, with a warning: a step of
/// training that is skipped for nothing does no harm, and one that is taken after an overflow does.
Tensor read_float_status(FloatStatus status);

/// Whether the running stream's device has used its status, and an overflow would change it.
bool float_status_is_watched();

void note_overflow();

}  // namespace uncanny::ops
