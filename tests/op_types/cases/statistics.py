import math

import torch
from torch.linalg import vector_norm
from torch.nn import functional

from . import case, gradients, randn

x = randn(3, 4, 5)
half = x.half()
mean = x.mean(1, keepdim=True).expand_as(x)

case("ReduceStd", [half], torch.std_mean(half))
case("ReduceStd", [x], torch.std_mean(x, 1, False, True), dim=[1], unbiased=False, keepdim=True)
settings = {"dim": [1], "correction": 2, "keepdim": True}
case("ReduceStdV2", [x], torch.std_mean(x, **settings), **settings)
case("ReduceStdWithMean", [half, mean.half()], half.std(**settings), **settings)
case(
    "ReduceStdWithMean",
    [x, mean],
    (x.var(1, correction=0) + 0.5).rsqrt(),
    dim=[1],
    unbiased=False,
    invert=True,
    epsilon=0.5,
)
case("ReduceStdV2Update", [half, mean.half()], half.var(**settings), **settings)
case("ReduceStdV2Update", [x, mean], x.std(1, correction=0), dim=[1], if_std=True, unbiased=False)

case("LpNormV2", [half], vector_norm(half))
case(
    "LpNormV2",
    [x],
    vector_norm(x, 1, 1, True).clamp(min=3),
    p=1,
    axes=[1],
    keepdim=True,
    epsilon=3.0,
)
case("LpNormV2", [x], x.abs().max(), p=math.inf)
case("LpNormReduceV2", [x], x.square().sum())
case("LpNormUpdateV2", [x.square()], x.abs().clamp(min=0.5), epsilon=0.5)
for p, order in [(0, 0), (1, 1), (-1.5, -1.5), (2**31 - 1, math.inf), (-(2**31), -math.inf)]:
    norm = vector_norm(x, order, (0, 2), True)
    total = norm**p if p == -1.5 else norm
    case("LpNormV2", [x], norm, p=float(p), axes=[0, 2], keepdim=True)
    case("LpNormReduceV2", [x], total, p=float(p), axes=[0, 2], keepdim=True)
    case("LpNormUpdateV2", [total], norm, p=float(p))

case("Renorm", [x], (x.renorm(2, 1, 3.5) / x)[:1, :, :1], p=2.0, dim=1, maxnorm=3.5)
case("Renorm", [half[0]], (x[0].renorm(1, 0, 4) / x[0])[:, :1].half(), p=1.0, dim=0, maxnorm=4.0)

case("L2Loss", [half], (x.square().sum() / 2).half())
case("SquareSumAll", [x, x[0]], [x.square().sum(), x[0].square().sum()])
case("L2Normalize", [half], half / vector_norm(half))
case("L2Normalize", [x], functional.normalize(x, dim=1, eps=2), axis=[1], eps=4.0)
y, dy, dx = gradients(lambda x: functional.normalize(x, dim=1), x)
case("L2NormalizeGrad", [x, y, dy], dx, dim=[1], eps=1e-6)
