#pragma once

#include <string_view>

#include "base/function_ref.h"
#include "ops/core/tensor.h"

namespace uncanny::ops {

/// NumPy's einsum. Operands are contracted from the left, each pair by one matrix product.
/// `check_product` sees the matrices of each product that sums over an axis.
Tensor einsum(std::string_view equation, const Tensors& operands,
              FunctionRef<void(const Tensor&, const Tensor&)> check_product);

}  // namespace uncanny::ops
