// What the operator types for matrix products and convolutions have in common.
#pragma once

#include <optional>

#include "ops/core/tensor.h"

namespace uncanny::ops {

/// The matrix unit takes such operands, although aclnn's plain products refuse them.
inline bool are_int8(const Tensor& a, const Tensor& b) {
  return a.dtype == DType::Int8 && b.dtype == DType::Int8;
}

/// Whether they give Int32 sums, with at most a list of integers to add.
inline bool has_integer_sums(const Tensor& a, const Tensor& b, const Tensor& bias, DType result) {
  return are_int8(a, b) && result == DType::Int32 &&
         (!bias.defined() || (bias.rank() == 1 && is_integer(bias.dtype)));
}

/// The element type of a product: the one that the caller has chosen, if there is one.
inline DType product_type(const Tensor& a, const Tensor& b, std::optional<DType> chosen) {
  return chosen.value_or(are_int8(a, b) ? DType::Int32 : promote(a.dtype, b.dtype));
}

}  // namespace uncanny::ops
