// The types for cross and outer products, and for distances.

#include <algorithm>
#include <limits>

#include "ops/linalg/distances.h"
#include "ops/linalg/vector_products.h"
#include "ops/reduction/reduction.h"
#include "ops/schema/declare.h"

namespace uncanny::ops {
namespace {

/// Cross's `dim` for the first axis of length three.
constexpr int64_t kAnyAxis = -65530;

}  // namespace

OP_TYPE(Cross, (In, x1), (In, x2), (Out, y), (Int, dim, kAnyAxis), (Like, LinalgCross)) {
  if (dim != kAnyAxis) return cross(x1, x2, dim);
  const Dims shape = broadcast_shapes(x1.shape, x2.shape);
  const int64_t axis = std::ranges::find(shape, 3) - shape.begin();
  require(axis < shape.size(), "some dimension must have length 3, but the shape is {}", shape);
  return cross(x1, x2, axis);
}

OP_TYPE(Ger, (In, x1), (In, x2), (Out, y)) { return x1.unsqueeze(-1) * x2.unsqueeze(-2); }

// For Cdist and its gradient, the caller broadcasts every input to [..., rows of x1, rows of x2,
// columns], and writes a p of infinity as -1.

OP_TYPE(Cdist, (Lazy, x1), (Lazy, x2), (Out, y), (Real, p, 2)) {
  require(p >= 0 || p == -1, "p must be -1 (infinity) or not negative, but is {}", p);
  const Expr gaps = x1 - x2;
  require(is_floating(gaps.dtype()), "x1 and x2 must be floating, but are {}", gaps.dtype());
  const double order = p == -1 ? std::numeric_limits<double>::infinity() : p;
  return cast(vector_norm(gaps, order, {existing_axis(-1, gaps.shape())}), gaps.dtype());
}

OP_TYPE(CdistGrad, (Lazy, grad), (Lazy, x1), (Lazy, x2), (In, cdist), (ShapedOut, y),
        (Real, p, 2)) {
  const Tensor gradient = sum(grad * distance_slope(x1 - x2, cdist, p), {-2});
  // Only the output shows along which axes of the batch the caller broadcast x1.
  return cast(y ? sum_to(gradient, *y) : gradient, x1.dtype());
}

OP_TYPE(Pdist, (In, x), (Out, y), (Real, p, 2)) { return cast(pairwise_distances(x, p), x.dtype); }

}  // namespace uncanny::ops
