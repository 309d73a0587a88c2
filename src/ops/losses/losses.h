// What the losses share.
#pragma once

#include <string_view>

#include "ops/core/expr.h"

namespace uncanny::ops {

/// The values are those of the C interface, and of PyTorch.
enum class Reduction : uint8_t { None = 0, Mean = 1, Sum = 2 };

/// Refuses an unknown code.
Reduction reduction_from(int64_t code);

/// Their names, as the choices of an attribute.
constexpr const char* kReductions = "mean sum none";

Reduction reduction_named(std::string_view name);

/// The loss that the losses of the single elements make.
Expr reduce_loss(const Expr& losses, Reduction reduction);

}  // namespace uncanny::ops
