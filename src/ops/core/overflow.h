// Our arithmetic gives infinities and NaNs. Results are searched for them where a chip saturates,
// where the checker is to name the operator, and once a program has used the float status.
// Otherwise this costs one load for each plan.
#pragma once

#include <span>
#include <string_view>

#include "ops/core/plan.h"

namespace uncanny::ops {

/// False for an operator that only moves or places values, such as the infinities of a mask, unless
/// it narrows them.
bool may_overflow(std::string_view operator_name, const Tensors& inputs, const Tensor& output);

/// Adds a step that treats a result of the operator being planned, in place, as the plan's formats
/// say.
void watch_result(const Tensor& result, const Tensors& inputs);

/// `Plan::run`, and then the same for all that the plan has written.
void run_watching_results(std::string_view operator_name, const Plan& plan,
                          std::span<void* const> addresses, ShapeSink report_shape,
                          void* arena = nullptr);

}  // namespace uncanny::ops
