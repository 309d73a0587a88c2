// Keeps a rule's error from promising too much.
#pragma once

#include "base/error.h"
#include "base/function_ref.h"

namespace uncanny::ops::rules {

/// A rule's error says that UNCANNY_RULES=warn would run on. This makes the attempt again with no
/// rules, and drops that advice if it still fails. Any other error is thrown as it is.
[[noreturn]] void rethrow_with_true_advice(const Error& error, FunctionRef<void()> attempt);

}  // namespace uncanny::ops::rules
