#pragma once

#include <string_view>

#include "ops/core/expr.h"

namespace uncanny::ops {

/// Which two entries of the last axis make a pair that is rotated. The values are aclnn's.
enum class Pairing : uint8_t {
  Halves,           ///< i and i + n / 2, as in GPT-NeoX and Llama.
  Neighbours,       ///< 2i and 2i + 1, as in GPT-J.
  Quarters,         ///< Halves, within each half.
  NeighboursApart,  ///< Neighbours in the input, which become halves in the result.
};

Pairing pairing_from_code(int64_t mode);
Pairing pairing_from_name(std::string_view name);

/// Rotary position embedding, in the type of `x`. `cos` and `sin` broadcast to its shape.
Tensor rotate_pairs(const Tensor& x, const Tensor& cos, const Tensor& sin, Pairing pairing);

/// The same, where the product with a square matrix gives each entry its partner.
Expr rotate_by_matrix(const Tensor& x, const Tensor& cos, const Tensor& sin, const Tensor& matrix);

/// Rotates as much of each last axis as `cos` covers. `layout` is aclnn's code.
void rotate_in_place(const Tensors& targets, const Tensor& cos, const Tensor& sin, int64_t layout,
                     Pairing pairing);

struct RotaryGradients {
  Tensor x;
  Tensor cos;
  Tensor sin;
};

/// If `x` is left out, so are the gradients of `cos` and `sin`.
RotaryGradients rotary_gradients(const Tensor& grad, const Tensor& x, const Tensor& cos,
                                 const Tensor& sin, Pairing pairing);

}  // namespace uncanny::ops
