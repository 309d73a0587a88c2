// The entry points for factorisations and solvers.

#include "base/choices.h"
#include "ops/aclnn/entry.h"
#include "ops/linalg/factorize.h"

namespace uncanny::ops {

ACLNN(Inverse, (In, self), (Out, out)) { store(out, inverse(self)); }

ACLNN(Slogdet, (In, self), (Out, signOut), (Out, logOut)) {
  const auto [sign, log_magnitude] = slogdet(self);
  store(signOut, sign);
  store(logOut, log_magnitude);
}

ACLNN(Logdet, (In, self), (Out, out)) {
  require_floating(self);
  const auto [sign, log_magnitude] = slogdet(self);
  store(out, log(sign) + log_magnitude);
}

ACLNN(LinalgCholesky, (In, self), (bool, upper), (Out, out)) {
  require_rank(self, 2, Dims::kCapacity);
  store(out, upper ? cholesky(self.transpose()).transpose() : cholesky(self));
}

ACLNN(TriangularSolve, (In, self), (In, A), (bool, upper), (bool, transpose), (bool, unitriangular),
      (Out, xOut), (Out, mOut)) {
  const Tensor solution = triangular_solve(self, A, upper, transpose, unitriangular);
  assign(mOut, A);
  store(xOut, solution);
}

ACLNN(LinalgQr, (In, self), (int64_t, mode), (Out, Q), (Out, R)) {
  using enum QrMode;
  const auto [q, r] =
      qr(self,
         from_code<QrMode>("mode", mode,
                           {{0, "reduced", Reduced}, {1, "complete", Complete}, {2, "r", OnlyR}}));
  if (q.defined()) store(Q, q);
  store(R, r);
}

ACLNN(Qr, (In, self), (bool, some), (Out, Q), (Out, R)) {
  const auto [q, r] = qr(self, some ? QrMode::Reduced : QrMode::Complete);
  store(Q, q);
  store(R, r);
}

ACLNN(Svd, (In, input), (bool, fullMatrices), (bool, computeUV), (Out, sigma), (MaybeOut, u),
      (MaybeOut, v)) {
  const SvdMode vectors = fullMatrices ? SvdMode::Full : SvdMode::Reduced;
  const SvdFactors factors = svd(input, computeUV ? vectors : SvdMode::OnlyValues);
  store(sigma, factors.s);
  if (!computeUV) return;
  store(u, factors.u);
  store(v, factors.v);
}

}  // namespace uncanny::ops
