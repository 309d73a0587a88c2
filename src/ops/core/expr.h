// Lazy elementwise expressions. A whole expression becomes one pass over memory: each cache-sized
// block is widened, run through one loop per function, and narrowed once.
#pragma once

#include <initializer_list>
#include <type_traits>

#include "ops/core/scalar.h"
#include "ops/core/tensor.h"

namespace uncanny::ops {

struct Node;

/// Tensors and numbers combined by the functions of math.h, with PyTorch's broadcasting and type
/// promotion. Nothing is rounded on the way: a Float16 expression is computed in float throughout.
///
/// It reads its tensors each time it is evaluated, so `eval` one that is costly and used twice, and
/// one that is used after its tensors have been overwritten.
class Expr {
 public:
  Expr(const Tensor& tensor);
  Expr(const Scalar& number);

  template <class T>
    requires std::is_arithmetic_v<T>
  Expr(T number) : Expr(Scalar(number)) {}

  explicit Expr(const Node& node) : node_(&node) {}

  DType dtype() const;
  const Dims& shape() const;
  const Node& node() const { return *node_; }

 private:
  const Node* node_;
};

/// The type in which values of `dtype` are computed: Float32 for the half types, Int64 for integers
/// and bool, Complex128 for complex types.
DType compute_type(DType dtype);

/// Of a floating type.
double largest_finite(DType dtype);

/// Float32 for integers and bool; any other type itself.
DType floating_type(DType dtype);

/// PyTorch's result_type: within a category, dimensions outrank rank zero, which outranks numbers.
DType result_type(std::initializer_list<Expr> operands);

/// Converts, rounding or truncating as a store into that type would.
Expr cast(const Expr& value, DType dtype);

/// Gives the value another type for promotion's sake, without rounding it.
Expr retype(const Expr& value, DType dtype);

/// Computes into a new contiguous tensor.
Tensor eval(const Expr& value);
Tensor eval(const Expr& value, DType dtype);

/// The value's own tensor, with its strides, if it is only that. Otherwise `eval`.
Tensor as_tensor(const Expr& value, DType dtype);

/// A contiguous tensor of these values. It is the tensor itself if that will do, so do not write to
/// it. A tensor that was left out stays so.
Tensor dense(const Tensor& tensor);
Tensor dense(const Tensor& tensor, DType dtype);

/// `dense` in the compute type: what a hand-written loop wants.
Tensor widened(const Tensor& tensor);

/// Writes to any view, broadcasting and converting as needed. The value may overlap the target.
void assign(const Tensor& target, const Expr& value);

/// Hands a result to the caller. The shapes must agree but for axes of length one, and the result
/// must not be of a higher category than `out`. Does nothing if `out` was left out. A tensor that
/// the plan made is computed in the caller's memory when it can be, so this is normally free.
void store(const Tensor& out, const Expr& value);

/// A result whose shape depends on values.
struct Bounded {
  Tensor values;  ///< Contiguous, with room for the most that there can be. The first ones count.
  Tensor shape;   ///< Int64, one entry per axis.
};

/// Writes to the start of `out`, and reports the shape.
void store(const Tensor& out, const Bounded& value);

}  // namespace uncanny::ops
