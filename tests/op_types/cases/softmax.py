import torch

from . import case, gradients, randn

x = randn(2, 3, 4, 4)
half = x.half()

case("SoftmaxV2", [x], x.softmax(-1))
case("SoftmaxV2", [half], half.softmax(1), axes=[1])
case("SoftmaxV2", [half], half.float().softmax(-1), half_to_float=True)
case("LogSoftmaxV2", [half], half.log_softmax(1), axes=[1])

y, upstream, dx = gradients(lambda x: x.softmax(1), x)
case("SoftmaxGrad", [y, upstream], dx, axes=[1])
y, upstream, dx = gradients(lambda x: x.log_softmax(1), x)
case("LogSoftmaxGrad", [upstream, y], dx, axis=[1])

mask = (randn(2, 1, 4, 4) > 0) & ~torch.eye(4, dtype=torch.bool)
later = torch.ones(4, 4, dtype=torch.bool).triu(1)
for given, hidden in [(mask, mask), (None, later)]:
    settings = {"scale": 0.5, "fixed_triu_mask": given is None}
    y, upstream, dx = gradients(lambda x, m=hidden: (x / 2).masked_fill(m, -1e4).softmax(-1), x)
    case("ScaledMaskedSoftmax", [half, given], y.half(), **settings)
    case("ScaledMaskedSoftmaxGrad", [upstream, y, given], dx, **settings)

window_mask, bias = randn(2, 4, 4), randn(3, 4, 4)
case("MaskedSoftmaxWithRelPosBias", [half, None, bias.half()], (x + bias).softmax(-1).half())
case(
    "MaskedSoftmaxWithRelPosBias",
    [x, window_mask, bias],
    (x * 2 + window_mask[:, None] + bias).softmax(-1),
    scale_value=2.0,
)
