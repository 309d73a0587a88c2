import math

import torch
from torch import linalg

from . import Judged, case, gradients, randn

a, b = randn(3, 4, 3), randn(3, 4, 3)
case("Cross", [a, b], linalg.cross(a, b, dim=0))
case("Cross", [a.half(), b[:1].half()], linalg.cross(a, b[:1]).half(), dim=-1)
case("Ger", [a[0, 0], b[0, :, 0]], a[0, 0].outer(b[0, :, 0]))

x1, x2 = randn(2, 3, 5), randn(2, 4, 5)
pairs = torch.broadcast_tensors(x1[:, :, None], x2[:, None])
for p, written in [(2, 2.0), (1.5, 1.5), (math.inf, -1.0)]:
    distances, upstream, of_x1 = gradients(lambda x, p=p: torch.cdist(x, x2, p), x1)
    case("Cdist", pairs, distances, p=written)
    grad, cdist = (each[..., None].expand(pairs[0].shape) for each in (upstream, distances))
    case("CdistGrad", [grad, *pairs, cdist], of_x1, p=written)
case("Cdist", [each.half() for each in pairs], torch.cdist(x1, x2).half())
case("Pdist", [x2[0]], torch.pdist(x2[0], 3), p=3.0)
case("Pdist", [x2[0].half()], torch.pdist(x2[0]).half())

square, rhs = randn(2, 3, 3) + 4 * torch.eye(3), randn(2, 3, 2)
case("MatrixInverse", [square], square.inverse())
case("MatrixInverse", [square], square.mT.inverse(), adjoint=True)
case("MatrixSolve", [square, rhs], linalg.solve(square, rhs))
case("MatrixSolve", [square, rhs], linalg.solve(square.mT, rhs), adjoint=True)
case("MatrixTriangularSolve", [square, rhs], linalg.solve(square.tril(), rhs))
case(
    "MatrixTriangularSolve",
    [square, rhs],
    linalg.solve(square.triu().mT, rhs),
    lower=False,
    adjoint=True,
)
case("MatrixDeterminant", [-square], (-square).det())
case("LogMatrixDeterminant", [-square], list((-square).slogdet()))

positive = square @ square.mT
factor = linalg.cholesky(positive)
case("Cholesky", [positive], factor)
case("CustCholeskySolve", [rhs, factor], linalg.solve(positive, rhs))
case("CustCholeskySolve", [rhs, factor.mT], linalg.solve(positive, rhs), upper=True)
case("CustCholeskyInverse", [factor[0]], positive[0].inverse())
case("CustCholeskyInverse", [factor[0].T], positive[0].inverse(), upper=True)


def up_to_signs(expected):
    return Judged(expected, lambda actual: torch.allclose(actual.abs(), expected.abs(), atol=1e-4))


tall = randn(2, 3, 2)
case("Qr", [tall], list(linalg.qr(tall)))
case("Qr", [tall], list(linalg.qr(tall, "complete")), full_matrices=True)
for full in [False, True]:
    u, sigma, vh = linalg.svd(tall, full)
    case("Svd", [tall], [sigma, up_to_signs(u), up_to_signs(vh.mT)], full_matrices=full)
case("Svd", [tall], sigma, compute_uv=False)
