// What the aclnn operators and the types over lists of tensors share.
#pragma once

#include <utility>
#include <vector>

#include "ops/core/expr.h"

namespace uncanny::ops {

/// One operand of a foreach operator, whichever way the caller gave it.
class Column {
 public:
  Column(const Tensors& tensors) : values_(tensors.begin(), tensors.end()) {}
  Column(const std::vector<Scalar>& numbers) : values_(numbers.begin(), numbers.end()) {}
  Column(std::vector<Expr> values) : values_(std::move(values)) {}
  Column(const Scalar& number) : values_{number}, is_shared_(true) {}

  /// A tensor of one number for all, or of one for each.
  Column(const Tensor& numbers) : is_shared_(numbers.numel() == 1) {
    require_rank(numbers, 0, 1);
    const Tensor row = numbers.flatten();
    for (int64_t i = 0; i < row.numel(); ++i) values_.emplace_back(row.select(0, i));
  }

  void require_length(size_t length) const {
    require(is_shared_ || values_.size() == length,
            "every list must have the length of out, {}, but one has {}", length, values_.size());
  }

  const Expr& operator[](size_t i) const { return values_[is_shared_ ? 0 : i]; }

 private:
  std::vector<Expr> values_;
  bool is_shared_ = false;
};

using Unary = Expr (*)(const Expr&);
using Binary = Expr (*)(const Expr&, const Expr&);
using Ternary = Expr (*)(const Expr&, const Expr&, const Expr&);
using Quaternary = Expr (*)(const Expr&, const Expr&, const Expr&, const Expr&);

Expr add_scaled(const Expr& a, const Expr& b, const Expr& alpha);
Expr subtract_scaled(const Expr& a, const Expr& b, const Expr& alpha);

/// The function for a roundMode of ForeachRoundOffNumber.
Unary rounding_of(int64_t mode);

}  // namespace uncanny::ops
