// Building expressions: shapes and types.

#include "ops/core/expr.h"

#include <cmath>
#include <limits>
#include <optional>

#include "base/tiny_floats.h"
#include "ops/core/plan.h"
#include "ops/core/primitive.h"

namespace uncanny::ops {
namespace {

Node& new_node(Node::Kind kind, DType dtype) {
  Node& node = Plan::current().add_node();
  node.kind = kind;
  node.dtype = dtype;
  return node;
}

Expr change_type(Node::Kind kind, const Expr& value, DType dtype) {
  if (value.dtype() == dtype && !value.node().is_number) return value;
  Node& node = new_node(kind, dtype);
  node.shape = value.shape();
  node.operands = {&value.node()};
  return Expr(node);
}

/// The type of a result whose weaker operands matter only by their category.
DType yield_to(DType strong, DType weak, bool weak_is_number) {
  if (category_of(weak) <= category_of(strong)) return strong;
  if (is_complex(weak) && is_floating(strong)) return complex_of(strong);
  if (!weak_is_number || is_integer(weak)) return weak;
  return is_complex(weak) ? DType::Complex64 : DType::Float32;
}

/// The compute type for which the primitive has a loop.
DType loop_type(const Primitive& primitive, DType dtype) {
  // Masks mostly meet floats, and floats have the vectorised loops.
  if (dtype == DType::Bool && primitive.f32 != nullptr) return DType::Float32;
  DType compute = compute_type(dtype);
  if (compute == DType::Float32 && primitive.f32 == nullptr) compute = DType::Float64;
  require(primitive.loop_for(compute) != nullptr, "{} not implemented for {}", primitive.name,
          dtype);
  return compute;
}

}  // namespace

Expr::Expr(const Tensor& tensor) {
  require(tensor.defined(), "a tensor that this call needs is null");
  Node& node = new_node(Node::Kind::Load, tensor.dtype);
  node.shape = tensor.shape;
  node.tensor = tensor;
  node.steps_before = Plan::current().step_count();
  node_ = &node;
}

Expr::Expr(const Scalar& number) {
  Node& node = new_node(Node::Kind::Constant, number.dtype());
  node.value = number;
  node.is_number = true;
  node_ = &node;
}

DType Expr::dtype() const { return node_->dtype; }

const Dims& Expr::shape() const { return node_->shape; }

DType compute_type(DType dtype) {
  if (is_complex(dtype)) return DType::Complex128;
  if (!is_floating(dtype)) return DType::Int64;
  return dtype == DType::Float64 ? dtype : DType::Float32;
}

double largest_finite(DType dtype) {
  if (is_tiny_float(dtype)) return tiny_format(dtype).largest;
  if (dtype == DType::Float16) return 65504;
  if (dtype == DType::BFloat16) return 0x1.fep127;
  return dtype == DType::Float32 ? std::numeric_limits<float>::max()
                                 : std::numeric_limits<double>::max();
}

DType floating_type(DType dtype) {
  return category_of(dtype) < Category::Floating ? DType::Float32 : dtype;
}

DType result_type(std::initializer_list<Expr> operands) {
  std::optional<DType> dimensioned;
  std::optional<DType> rank_zero;
  std::optional<DType> number;
  for (const Expr& operand : operands) {
    auto& kind =
        operand.node().is_number ? number : (operand.shape().empty() ? rank_zero : dimensioned);
    kind = promote(kind.value_or(operand.dtype()), operand.dtype());
  }
  if (!dimensioned && !rank_zero) return number.value_or(DType::Bool);
  DType result = dimensioned ? *dimensioned : *rank_zero;
  if (dimensioned && rank_zero) result = yield_to(result, *rank_zero, false);
  return number ? yield_to(result, *number, true) : result;
}

Expr cast(const Expr& value, DType dtype) {
  // Promotion takes any integer to any floating type, though that may have too few bits for it.
  const bool keeps_bits = category_of(value.dtype()) == category_of(dtype) ||
                          (!is_half(dtype) && !is_tiny_float(dtype) &&
                           (!is_integer(value.dtype()) || size_of(value.dtype()) < 4));
  const bool exact = promote(value.dtype(), dtype) == dtype && keeps_bits;
  return change_type(exact ? Node::Kind::Retype : Node::Kind::Round, value, dtype);
}

Expr retype(const Expr& value, DType dtype) {
  return change_type(Node::Kind::Retype, value, dtype);
}

kernels::BlockKernel Primitive::loop_for(DType compute) const {
  if (compute == DType::Float32) return f32;
  if (compute == DType::Float64) return f64;
  return compute == DType::Int64 ? i64 : c128;
}

Expr apply_as(const Primitive& primitive, DType operand_type, DType result_type,
              std::initializer_list<Expr> operands) {
  Node& node = new_node(Node::Kind::Apply, result_type);
  node.compute = loop_type(primitive, operand_type);
  node.kernel = primitive.loop_for(node.compute);
  node.is_number = true;
  size_t position = 0;
  for (const Expr& operand : operands) {
    node.operands.at(position++) = &operand.node();
    node.shape = broadcast_shapes(node.shape, operand.shape());
    node.is_number = node.is_number && operand.node().is_number;
  }
  return Expr(node);
}

Expr apply(const Primitive& primitive, Yields yields, std::initializer_list<Expr> operands) {
  DType dtype = result_type(operands);
  if (yields == Yields::Floating) dtype = floating_type(dtype);
  if (yields != Yields::Truth) {
    return apply_as(primitive, dtype, yields == Yields::Real ? real_of(dtype) : dtype, operands);
  }
  if (operands.size() != 2 || category_of(dtype) < Category::Floating) {
    return apply_as(primitive, dtype, DType::Bool, operands);
  }
  // A type without infinity would round it to a number, which then would count as infinite.
  const auto rounded = [dtype](const Expr& operand) {
    const Node& node = operand.node();
    const bool is_infinity = node.kind == Node::Kind::Constant && std::isinf(node.value.real());
    return is_infinity ? operand : cast(operand, dtype);
  };
  const Expr* pair = operands.begin();
  return apply_as(primitive, dtype, DType::Bool, {rounded(pair[0]), rounded(pair[1])});
}

}  // namespace uncanny::ops
