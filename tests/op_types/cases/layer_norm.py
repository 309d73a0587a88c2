import torch
from torch.nn import functional

from . import case, gradients, randn

EPSILON, ROW = 0.125, (3, 4)
x, other, gamma, beta = randn(2, *ROW), randn(2, *ROW), randn(*ROW), randn(*ROW)


def halves(*tensors):
    return [each.half() for each in tensors]


def normalized(x, gamma, beta, epsilon=EPSILON):
    return functional.layer_norm(x, ROW, eps=epsilon) * gamma + beta


def mean_and_rstd(x):
    variance, mean = torch.var_mean(x, (1, 2), correction=0, keepdim=True)
    return mean, (variance + EPSILON).rsqrt()


mean, rstd = mean_and_rstd(x)
variance = x.var((1, 2), correction=0, keepdim=True)
y, dy, *expected = gradients(normalized, x, gamma, beta)
settings = {"begin_norm_axis": 1, "epsilon": EPSILON}
case("LayerNorm", [x, gamma, beta], [y, mean, variance], **settings)
case("LayerNorm", halves(x, gamma, beta), halves(y, mean, variance), **settings)
case("LayerNormV3", halves(x, gamma, beta), halves(y, mean, rstd), **settings)
case("LayerNormV3", [x], normalized(x, 1, 0), **settings)
case("LayerNormV4", [x, ROW, gamma, beta], [y, mean, rstd], epsilon=EPSILON)
case(
    "LayerNormV4", [x.half(), ROW], [normalized(x, 1, 0).half(), mean, rstd], epsilon=EPSILON
).within(4e-3)
case("LayerNormGradV3", [dy, x, rstd, mean, gamma], expected)
case("LayerNormGradV3", [*halves(dy, x), rstd, mean, gamma.half()], halves(*expected))

# Parameters that begin before the normalised axes, or after the first of them.
for shape in [(2, *ROW), ROW[1:]]:
    scale, shift = randn(*shape), randn(*shape)
    y, dy, *expected = gradients(normalized, x, scale, shift)
    case("LayerNorm", [x, scale, shift], y, **settings)
    case("LayerNormGradV3", [dy, x, rstd, mean, scale], expected)

# No LayerNorm has left an epsilon for this variance.
_, dy, *expected = gradients(lambda *inputs: normalized(*inputs, 0), x * 3, gamma, beta)
case("LayerNormGrad", [dy, x * 3, variance * 9, mean * 3, gamma], expected)

mean, rstd = mean_and_rstd(x + other)
y, dy, dx, dgamma, dbeta = gradients(normalized, x + other, gamma, beta)
case("AddLayerNorm", halves(x, other, gamma, beta), [y.half(), mean, rstd], epsilon=EPSILON).within(
    4e-3
)
case(
    "AddLayerNorm",
    [x, other - gamma, gamma, beta, gamma],
    [y, mean, rstd, x + other],
    epsilon=EPSILON,
    additional_output=True,
)
case("AddLayerNormGrad", [dy, x, other, rstd, mean, gamma], [dx, dgamma, dbeta])
case("AddLayerNormGrad", [dy, x, other, rstd, mean, gamma, y], [dx + y, dgamma, dbeta])

mean, rstd = mean_and_rstd(x * 2 + other)
y, dy, dx, dother, dgamma, dbeta = gradients(
    lambda x, other, *rest: normalized(x * 2 + other, *rest), x, other, gamma, beta
)
case(
    "DeepNorm", halves(x, other, beta, gamma), [mean, rstd, y.half()], alpha=2.0, epsilon=EPSILON
).within(4e-3)
case("DeepNormGrad", [dy, x, other, gamma, mean, rstd], [dx, dother, dbeta, dgamma], alpha=2.0)

total = x + other
rstd = (total.square().mean((1, 2), keepdim=True) + EPSILON).rsqrt()
y, dy, dx, dgamma = gradients(lambda x, g: functional.rms_norm(x, ROW, g, EPSILON), total, gamma)
case("RmsNorm", halves(total, gamma), [y.half(), rstd], epsilon=EPSILON).within(4e-3)
case("RmsNormGrad", [dy, total, rstd, gamma], [dx, dgamma])
case("AddRmsNorm", [x, other, gamma], [y, rstd, total], epsilon=EPSILON)
case(
    "AddRmsNormCast", halves(x, other, gamma), [y, y.half(), rstd, total.half()], epsilon=EPSILON
).within(4e-3)
