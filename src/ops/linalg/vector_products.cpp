// Cross and outer products.

#include "ops/linalg/vector_products.h"

#include "ops/aclnn/entry.h"
#include "ops/elementwise/arithmetic.h"

namespace uncanny::ops {
namespace {

Expr outer(const Tensor& a, const Tensor& b) {
  require_rank(a, 1);
  require_rank(b, 1);
  return a.unsqueeze(1) * b;
}

Expr add_outer(const Tensor& self, const Tensor& a, const Tensor& b, const Scalar& beta,
               const Scalar& alpha) {
  const Expr product = retype(outer(a, b), promote(self.dtype, promote(a.dtype, b.dtype)));
  const Tensor addend = self.expand(product.shape());
  const Expr scaled = add(retype(false, product.dtype()), product, alpha);
  // With beta zero, NaNs in `self` do not spread.
  return beta.is(0) ? scaled : add(scaled, addend, beta);
}

}  // namespace

Tensor cross(const Tensor& a, const Tensor& b, int64_t axis) {
  const Dims shape = broadcast_shapes(a.shape, b.shape);
  const Tensor left = a.expand(shape);
  const Tensor right = b.expand(shape);
  require(left.size(axis) == 3, "dimension {} must have length 3, but the shapes are {} and {}",
          axis, a.shape, b.shape);
  const Tensor result = empty(shape, result_type({a, b}));
  for (int i = 0; i < 3; ++i) {
    const int j = (i + 1) % 3;
    const int k = (i + 2) % 3;
    assign(result.select(axis, i), left.select(axis, j) * right.select(axis, k) -
                                       left.select(axis, k) * right.select(axis, j));
  }
  return result;
}

ACLNN(LinalgCross, (In, self), (In, other), (int64_t, dim), (Out, out)) {
  store(out, cross(self, other, dim));
}

ACLNN(Ger, (In, self), (In, vec2), (Out, out)) { store(out, outer(self, vec2)); }

ACLNN(Addr, (In, self), (In, vec1), (In, vec2), (Number, beta), (Number, alpha), (Out, out)) {
  store(out, add_outer(self, vec1, vec2, beta, alpha));
}

ACLNN(InplaceAddr, (InOut, selfRef), (In, vec1), (In, vec2), (Number, beta), (Number, alpha)) {
  store(selfRef, add_outer(selfRef, vec1, vec2, beta, alpha));
}

}  // namespace uncanny::ops
