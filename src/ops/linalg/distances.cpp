// Distances between all pairs of rows. The differences are reduced as they are formed.

#include "ops/linalg/distances.h"

#include <algorithm>
#include <cmath>

#include "base/parallel.h"
#include "kernels/linalg/distances.h"
#include "ops/aclnn/entry.h"
#include "ops/reduction/reduction.h"

namespace uncanny::ops {
namespace {

/// [..., rows of a, rows of b, columns].
Expr differences(const Tensor& a, const Tensor& b) {
  for (const Tensor& points : {a, b}) {
    require_floating(points);
    require_rank(points, 2, Dims::kCapacity - 1);
  }
  require(a.shape[-1] == b.shape[-1], "{} and {} must have as many columns, but have {} and {}",
          name_of(a), name_of(b), a.shape[-1], b.shape[-1]);
  return a.unsqueeze(-2) - b.unsqueeze(-3);
}

/// The sums of the differences' magnitudes or squares, of this shape.
Tensor tuned_power_sums(const Tensor& given_a, const Tensor& given_b, const Dims& shape,
                        bool squares) {
  const Dims batch = shape.slice(0, -2);
  const Tensor a = given_a.expand(join(batch, given_a.shape.slice(-2)));
  const Tensor b = given_b.expand(join(batch, given_b.shape.slice(-2)));
  const Tensor sums = empty(shape, DType::Float32);
  step({a, b}, {sums}, [=](const Frame& frame) {
    parallel_each(batch.product(), [&](int64_t index) {
      const Dims at = unravel(index, batch);
      const auto matrix = [&](const Tensor& points) {
        return kernels::Matrix{frame.in(points), points.dtype, points.strides[-2],
                               points.strides[-1]}
            .shifted(dot(at, points.strides));
      };
      kernels::sum_differences({shape[-2], shape[-1], a.shape[-1], matrix(a), matrix(b), squares},
                               frame.out<float>(sums) + dot(at, sums.strides));
    });
  });
  return sums;
}

Expr distances(const Tensor& a, const Tensor& b, double p) {
  require(p >= 0, "p must not be negative, but is {}", p);
  const Expr gaps = differences(a, b);
  const bool fills_tiles = a.shape[-2] >= 3 && b.shape[-2] >= 8;
  if ((p == 1 || p == 2) && fills_tiles && widens_to_float(a.dtype) && widens_to_float(b.dtype)) {
    return norm_from_power_sum(tuned_power_sums(a, b, gaps.shape().slice(0, -1), p == 2), p);
  }
  return vector_norm(gaps, p, {-1});
}

/// The entries above the diagonal of a square matrix, row by row.
Tensor above_diagonal(const Tensor& square) {
  const int64_t side = square.shape[0];
  const Tensor result = empty({side * (side - 1) / 2}, square.dtype);
  step({square}, {result}, [=](const Frame& frame) {
    visit_floating(square.dtype, [&]<class T>(T) {
      T* next = frame.out<T>(result);
      for (int64_t row = 0; row < side; ++row) {
        next = std::copy_n(frame.in<T>(square) + row * side + row + 1, side - row - 1, next);
      }
    });
  });
  return result;
}

}  // namespace

Expr distance_slope(const Expr& gap, const Tensor& distance, double p) {
  if (p == -1 || std::isinf(p)) return sign(gap) * (cast(abs(gap), distance.dtype) == distance);
  require(p >= 0, "p must be -1 (infinity) or not negative, but is {}", p);
  if (p == 0) return sign(gap) * 0;
  if (p == 1) return sign(gap);
  const Expr ratio = gap / distance;
  return where(logical_or(gap == 0, distance == 0), 0,
               p == 2 ? ratio : sign(gap) * pow(abs(ratio), p - 1));
}

Tensor pairwise_distances(const Tensor& points, double p) {
  require_rank(points, 2);
  return above_diagonal(eval(distances(points, points, p)));
}

ACLNN(Cdist, (In, x1), (In, x2), (float, p), (int64_t, computeMode), (Out, out)) {
  store(out, distances(x1, x2, p));
}

ACLNN(CdistBackward, (In, grad), (In, x1), (In, x2), (In, cdist), (float, p), (Out, out)) {
  const Expr gaps = differences(x1, x2);
  require_shape(grad, gaps.shape().slice(0, -1));
  require_shape(cdist, grad.shape);
  store(out, sum(grad.unsqueeze(-1) * distance_slope(gaps, cdist.unsqueeze(-1), p), {-2}));
}

ACLNN(Pdist, (In, self), (float, p), (Out, out)) { store(out, pairwise_distances(self, p)); }

}  // namespace uncanny::ops
