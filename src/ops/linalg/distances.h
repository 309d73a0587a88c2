#pragma once

#include "ops/core/expr.h"

namespace uncanny::ops {

/// The derivative of a distance by one of its gaps. Clients write a p of infinity as -1.
Expr distance_slope(const Expr& gap, const Tensor& distance, double p);

/// PyTorch's pdist: the distance from each row to each later one.
Tensor pairwise_distances(const Tensor& points, double p);

}  // namespace uncanny::ops
