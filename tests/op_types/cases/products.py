import torch

from . import case, randint, randn

a, b, bias = randn(3, 4), randn(4, 2), randn(2)
left, right = randint(-128, 128, 3, 4, dtype=torch.int8), randint(-128, 128, 4, 2, dtype=torch.int8)
for name in ["MatMul", "MatMulV2"]:
    case(name, [a, b], a @ b)
    case(name, [a.T, b.T, bias], a @ b + bias, transpose_x1=True, transpose_x2=True)
    case(name, [a.half(), b.half()], a.half() @ b.half())
    case(name, [left, right], left.int() @ right.int())

batch = randn(2, 3, 4)
for name in ["BatchMatMul", "BatchMatMulV2"]:
    case(name, [batch, b], batch @ b)
    case(name, [batch.mT, b.T, bias], batch @ b + bias, adj_x1=True, adj_x2=True)
    case(name, [batch.half(), b.half()], batch.half() @ b.half())

c = randn(3, 2)
case("GEMM", [a, b, c, 2.0, 0.5], 2 * a @ b + c / 2)
case("GEMM", [a.T, b.T, c * torch.nan, 1.0, 0.0], a @ b, transpose_a=True, transpose_b=True)
case("GEMM", [a.half(), b.half(), c.half(), 1.0, 1.0], torch.addmm(c.half(), a.half(), b.half()))

case("Dot", [a[0], a[1]], a[0] @ a[1])
case("Dot", [a[0].half(), a[1].half()], a[0].half() @ a[1].half())
case("Einsum", [[batch, b]], (batch @ b).sum(1), equation="bij,jk->bk", N=2)
case("Einsum", [[a.half()]], a.half().sum(0), equation="ij->j", N=1)
