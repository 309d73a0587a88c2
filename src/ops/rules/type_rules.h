// Rules of operator types that they inherit from no aclnn operator.
#pragma once

#include <span>

#include "ops/rules/rule.h"

namespace uncanny::ops::rules {

/// Their `operators` name types, and their `tensors` those types' inputs. The first rule that a
/// tensor breaks is the one reported.
std::span<const TensorRule> type_rules();

}  // namespace uncanny::ops::rules
