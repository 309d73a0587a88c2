// The entry points for products of matrices and vectors.
//
// cubeMathType has its effect through the plan's number formats.

#include "ops/aclnn/entry.h"
#include "ops/matmul/matmul.h"

namespace uncanny::ops {
namespace {

/// out = beta * addend + alpha * a * b, rounded once to the type of `out`.
void store_product(const Tensor& out, const Tensor& a, const Tensor& b, const Tensor& addend = {},
                   const Scalar& beta = 1, const Scalar& alpha = 1) {
  const DType promoted = promote(a.dtype, b.dtype);
  const bool same_kind = category_of(out.dtype) == category_of(promoted);
  // PyTorch converts the factors to the operands' kind.
  const auto factor = [&](const Scalar& x) { return is_integer(promoted) ? x.integer() : x; };
  store(out, matmul(a, b,
                    {.alpha = factor(alpha),
                     .beta = factor(beta),
                     .bias = addend,
                     .dtype = same_kind ? out.dtype : promoted}));
}

void require_ranks(const Tensor& a, int a_rank, const Tensor& b, int b_rank) {
  require_rank(a, a_rank);
  require_rank(b, b_rank);
}

void addmm(const Tensor& out, const Tensor& self, const Tensor& mat1, const Tensor& mat2,
           const Scalar& beta, const Scalar& alpha) {
  require_ranks(mat1, 2, mat2, 2);
  store_product(out, mat1, mat2, self, beta, alpha);
}

void baddbmm(const Tensor& out, const Tensor& self, const Tensor& batch1, const Tensor& batch2,
             const Scalar& beta, const Scalar& alpha) {
  require_ranks(batch1, 3, batch2, 3);
  store_product(out, batch1, batch2, self, beta, alpha);
}

/// The sum over the batch is one product whose depth runs through the batch too.
void addbmm(const Tensor& out, const Tensor& self, const Tensor& batch1, const Tensor& batch2,
            const Scalar& beta, const Scalar& alpha) {
  require_ranks(batch1, 3, batch2, 3);
  require_shape(batch2, {batch1.size(0), batch1.size(2), batch2.size(2)});
  const int64_t depth = batch2.size(0) * batch2.size(1);
  store_product(out, batch1.transpose(0, 1).reshape({batch1.size(1), depth}),
                batch2.reshape({depth, batch2.size(2)}), self, beta, alpha);
}

}  // namespace

ACLNN(Matmul, (In, self), (In, mat2), (Out, out), (int8_t, cubeMathType)) {
  store_product(out, self, mat2);
}

ACLNN(Mm, (In, self), (In, mat2), (Out, out), (int8_t, cubeMathType)) {
  require_ranks(self, 2, mat2, 2);
  store_product(out, self, mat2);
}

ACLNN(BatchMatMul, (In, self), (In, mat2), (Out, out), (int8_t, cubeMathType)) {
  require_ranks(self, 3, mat2, 3);
  store_product(out, self, mat2);
}

ACLNN(MatmulWeightNz, (In, self), (In, mat2), (Out, out), (int8_t, cubeMathType)) {
  store_product(out, self, mat2);
}

ACLNN(BatchMatMulWeightNz, (In, self), (In, mat2), (Out, out), (int8_t, cubeMathType)) {
  require_ranks(self, 3, mat2, 3);
  store_product(out, self, mat2);
}

ACLNN(AddmmWeightNz, (In, self), (In, mat1), (In, mat2), (Number, beta), (Number, alpha),
      (Out, out), (int8_t, cubeMathType)) {
  addmm(out, self, mat1, mat2, beta, alpha);
}

ACLNN(Mv, (In, self), (In, vec), (Out, out), (int8_t, cubeMathType)) {
  require_ranks(self, 2, vec, 1);
  store_product(out, self, vec);
}

ACLNN(Dot, (In, self), (In, tensor), (Out, out)) {
  require_ranks(self, 1, tensor, 1);
  store_product(out, self, tensor);
}

ACLNN(Addmm, (In, self), (In, mat1), (In, mat2), (Number, beta), (Number, alpha), (Out, out),
      (int8_t, cubeMathType)) {
  addmm(out, self, mat1, mat2, beta, alpha);
}

ACLNN(InplaceAddmm, (InOut, selfRef), (In, mat1), (In, mat2), (Number, beta), (Number, alpha),
      (int8_t, cubeMathType)) {
  addmm(selfRef, selfRef, mat1, mat2, beta, alpha);
}

ACLNN(Baddbmm, (In, self), (In, batch1), (In, batch2), (Number, beta), (Number, alpha), (Out, out),
      (int8_t, cubeMathType)) {
  baddbmm(out, self, batch1, batch2, beta, alpha);
}

ACLNN(InplaceBaddbmm, (InOut, selfRef), (In, batch1), (In, batch2), (Number, beta), (Number, alpha),
      (int8_t, cubeMathType)) {
  baddbmm(selfRef, selfRef, batch1, batch2, beta, alpha);
}

ACLNN(Addbmm, (In, self), (In, batch1), (In, batch2), (Number, beta), (Number, alpha), (Out, out),
      (int8_t, cubeMathType)) {
  addbmm(out, self, batch1, batch2, beta, alpha);
}

ACLNN(InplaceAddbmm, (InOut, selfRef), (In, batch1), (In, batch2), (Number, beta), (Number, alpha),
      (int8_t, cubeMathType)) {
  addbmm(selfRef, selfRef, batch1, batch2, beta, alpha);
}

ACLNN(Addmv, (In, self), (In, mat), (In, vec), (Number, alpha), (Number, beta), (Out, out),
      (int8_t, cubeMathType)) {
  require_ranks(mat, 2, vec, 1);
  store_product(out, mat, vec, self, beta, alpha);
}

}  // namespace uncanny::ops
