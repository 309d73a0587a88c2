// Each device's record of whether arithmetic has overflowed, which loss scaling reads on the chips
// that have no infinities.
//
// Here an overflow gives an infinity or NaN. So once a program has used a device's status, the
// outputs of that device's plans are searched for them. Until then it costs one load for each plan.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "ops/core/plan.h"

namespace uncanny::ops {

/// A device has two, which are set together and cleared apart.
enum class FloatStatus : uint8_t { Normal = 1, Debug = 2 };

// These three add a step, for the device whose stream runs it.

void watch_for_overflows();
void clear_float_status(FloatStatus status);

/// A Bool of rank zero. If the device was not being watched it is true, with a warning: a step of
/// training that is skipped for nothing does no harm, and one that is taken after an overflow does.
Tensor read_float_status(FloatStatus status);

/// `Plan::run`, after which the running stream's device notes any overflow.
void run_noting_overflows(std::string_view operator_name, const Plan& plan,
                          std::span<void* const> addresses, ShapeSink report_shape,
                          void* arena = nullptr);

}  // namespace uncanny::ops
