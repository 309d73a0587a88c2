// The types for inverses, determinants, solvers and factorisations.

#include "ops/linalg/factorize.h"
#include "ops/matmul/matmul.h"
#include "ops/schema/declare.h"
#include "ops/shape/shape.h"

namespace uncanny::ops {
namespace {

/// The x for which (factor factor^T) x = b, or (factor^T factor) x = b for an upper factor.
Tensor cholesky_solve(const Tensor& b, const Tensor& factor, bool upper) {
  return triangular_solve(triangular_solve(b, factor, upper, upper, false), factor, upper, !upper,
                          false);
}

}  // namespace

OP_TYPE(MatrixInverse, (In, x), (Out, y), (Flag, adjoint, false), (Like, Inverse)) {
  return cast(inverse(adjoint ? x.transpose() : x), x.dtype);
}

OP_TYPE(MatrixSolve, (In, matrix), (In, rhs), (Out, y), (Flag, adjoint, false)) {
  require_rank(rhs, 2, Dims::kCapacity);
  return matmul(inverse(adjoint ? matrix.transpose() : matrix), dense(rhs, DType::Float64),
                {.dtype = matrix.dtype});
}

OP_TYPE(MatrixTriangularSolve, (In, matrix), (In, rhs), (Out, y), (Flag, lower, true),
        (Flag, adjoint, false), (Like, TriangularSolve, "A self")) {
  return cast(triangular_solve(rhs, matrix, !lower, adjoint, false), matrix.dtype);
}

OP_TYPE(MatrixDeterminant, (In, x), (Out, y)) {
  const SignedLogDeterminant parts = slogdet(x);
  return cast(parts.sign * exp(parts.log_magnitude), x.dtype);
}

OP_TYPE(LogMatrixDeterminant, (In, x), (Out, sign), (Out, y), (Like, Slogdet)) {
  const SignedLogDeterminant parts = slogdet(x);
  return {cast(parts.sign, x.dtype), cast(parts.log_magnitude, x.dtype)};
}

OP_TYPE(Cholesky, (In, x), (Out, y), (Like, LinalgCholesky)) { return cast(cholesky(x), x.dtype); }

/// x1 is the right-hand side, and x2 the factor.
OP_TYPE(CustCholeskySolve, (In, x1), (In, x2), (Out, y), (Flag, upper, false)) {
  return cast(cholesky_solve(x1, x2, upper), x1.dtype);
}

OP_TYPE(CustCholeskyInverse, (In, x), (Out, y), (Flag, upper, false)) {
  return cast(cholesky_solve(identity_matrix(x.size(-1), x.size(-1), x.dtype), x, upper), x.dtype);
}

OP_TYPE(Qr, (In, x), (Out, q), (Out, r), (Flag, full_matrices, false)) {
  const QrFactors factors = qr(x, full_matrices ? QrMode::Complete : QrMode::Reduced);
  return {cast(factors.q, x.dtype), cast(factors.r, x.dtype)};
}

/// Without compute_uv, clients pass outputs of any shape for u and v, and do not read them.
OP_TYPE(Svd, (In, x), (Out, sigma), (Out, u), (Out, v), (Flag, compute_uv, true),
        (Flag, full_matrices, false)) {
  if (!compute_uv) {
    return {cast(svd(x, SvdMode::OnlyValues).s, x.dtype), Unspecified{}, Unspecified{}};
  }
  const SvdFactors factors = svd(x, full_matrices ? SvdMode::Full : SvdMode::Reduced);
  return {cast(factors.s, x.dtype), cast(factors.u, x.dtype), cast(factors.v, x.dtype)};
}

}  // namespace uncanny::ops
