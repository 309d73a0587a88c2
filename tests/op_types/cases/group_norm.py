import torch
from torch.nn import functional

from . import case, gradients, randn

x, gamma, beta = randn(2, 6, 3), randn(6), randn(6)
settings = {"num_groups": 3, "eps": 0.125}
variance, mean = torch.var_mean(x.view(2, 3, -1), 2, correction=0)
rstd = (variance + 0.125).rsqrt()
y, dy, *expected = gradients(lambda x, *p: functional.group_norm(x, 3, *p, 0.125), x, gamma, beta)

inputs = [x, gamma, beta]
case("GroupNorm", inputs, [y, mean, variance], **settings)
case("GroupNorm", [x.half(), gamma, beta], [y.half(), mean.half(), variance.half()], **settings)
case("GroupNormV2", inputs, [y, mean, rstd], **settings)
case("GroupNormSwish", inputs, [y, mean, rstd], activate_swish=False, **settings)
case("GroupNormSwish", inputs, y * (2 * y).sigmoid(), swish_scale=2.0, **settings)
case("GroupNormSilu", inputs, [functional.silu(y), mean, rstd], **settings)
case("GroupNormGrad", [dy, mean, rstd, x, gamma], expected, num_groups=3)
