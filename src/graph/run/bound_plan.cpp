#include "graph/run/bound_plan.h"

#include "ops/core/math.h"
#include "ops/core/reduce.h"

namespace uncanny::graph {

ops::Tensor BoundPlan::declare(std::string_view name, const Type& type) {
  type.bytes();  // Refuses absurd sizes.
  addresses.push_back(nullptr);
  return plan.add_argument(name, type.dtype, type.shape, contiguous_strides(type.shape));
}

ops::Tensor BoundPlan::bind(std::string_view name, const Array& array) {
  const ops::Tensor tensor = declare(name, array);
  addresses.back() = array.data.get();
  kept.push_back(array);
  return tensor;
}

Array BoundPlan::deliver(const ops::Expr& value, DType dtype) {
  Array result = Array::allocate({dtype, value.shape()});
  assign(bind("a result", result), value);
  return result;
}

void BoundPlan::run() const {
  plan.run(addresses, [](int, const Dims&) { internal_error("nobody expects a reported shape"); });
}

Array compute(const Arrays& inputs, FunctionRef<ops::Expr(const ops::Tensors&)> body) {
  BoundPlan bound;
  const ops::Plan::Scope scope(bound.plan);
  ops::Tensors tensors;
  for (const Array& input : inputs) tensors.push_back(bound.bind("an operand", input));
  const ops::Expr value = body(tensors);
  Array result = bound.deliver(value, value.dtype());
  bound.plan.finish();
  bound.run();
  return result;
}

Array saturated(const Array& array, DType narrow) {
  return compute({array}, [&](const ops::Tensors& x) {
    const double limit = ops::largest_finite(narrow);
    return cast(where(is_inf(x[0]), x[0], clamp(x[0], -limit, limit)), narrow);
  });
}

Range range_in(const Array& array, DType narrow) {
  if (array.numel() == 0) return Range::Within;
  const Array found = compute({array}, [](const ops::Tensors& x) {
    const ops::Expr size = abs(x[0]);
    return amax(where(size <= ops::largest_finite(DType::Float32), size, 0), all_axes(x[0]));
  });
  const double largest = found.item().real();
  if (largest > ops::largest_finite(narrow)) return Range::Beyond;
  // bfloat16 has the exponents of float32.
  if (largest == 0 || narrow != DType::Float16) return Range::Within;
  constexpr double kHalfOfLeast = 0x1p-25;
  constexpr double kLeastNormal = 0x1p-14;
  if (largest <= kHalfOfLeast) return Range::Vanishing;
  return largest < kLeastNormal ? Range::Subnormal : Range::Within;
}

}  // namespace uncanny::graph
