// Plans over arrays.
#pragma once

#include <vector>

#include "base/function_ref.h"
#include "graph/ir/array.h"
#include "ops/core/expr.h"
#include "ops/core/plan.h"

namespace uncanny::graph {

/// A plan, and an address for each of its arguments. Names must outlive it.
struct BoundPlan {
  /// An argument whose address is set before each run. It is the last of `addresses`.
  ops::Tensor declare(std::string_view name, const Type& type);

  /// An argument that is always this array.
  ops::Tensor bind(std::string_view name, const Array& array);

  /// A new array, which each run fills with the value.
  Array deliver(const ops::Expr& value, DType dtype);

  /// Runs a finished plan that reports no shapes, in the thread's scratch memory.
  void run() const;

  ops::Plan plan;
  std::vector<void*> addresses;
  Arrays kept;
};

/// Runs operators on arrays at once.
Array compute(const Arrays& inputs, FunctionRef<ops::Expr(const ops::Tensors&)> body);

/// A Float32 array in a 16-bit type. As on a card, finite values beyond its range become its
/// largest, so that a mask of -3e38 stays a number.
Array saturated(const Array& array, DType narrow);

/// How the largest finite magnitude of a Float32 array fares in a 16-bit type.
enum class Range : uint8_t {
  Vanishing,  ///< It rounds to zero.
  Subnormal,  ///< It loses digits.
  Within,
  Beyond,  ///< `saturated` would limit it.
};
Range range_in(const Array& array, DType narrow);

}  // namespace uncanny::graph
