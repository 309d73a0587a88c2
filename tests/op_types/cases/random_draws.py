"""Each bound is wide enough that right draws all but never break it."""

import torch

from . import Judged, case, gradients, on_host, randn

SHAPE = (50, 80)
SEEDS = {"seed": 3, "seed2": 5}
key, counter = on_host([7], torch.uint64), on_host([0, 10], torch.uint64)


def follows(cdf, dtype=torch.float32):
    def holds(draws):
        shares = cdf(draws.flatten().double().sort().values)
        return (shares - torch.linspace(0, 1, len(shares))).abs().max() < 0.05

    return Judged(torch.empty(SHAPE, dtype=dtype), holds)


def share_of_ones(share, dtype):
    def holds(draws):
        return set(draws.unique().tolist()) == {0, 1} and abs(draws.double().mean() - share) < 0.05

    return Judged(torch.empty(SHAPE, dtype=dtype), holds)


def bits_of(mask):
    return (mask[:, None] >> torch.arange(8) & 1).flatten()


def is_shuffled(values, count):
    return values.tolist() != list(range(count)) == sorted(values.tolist())


def drawn_from(weights, dtype):
    def holds(draws):
        shares = torch.nn.functional.one_hot(draws.long(), weights.shape[1]).double().mean(1)
        return (shares - weights / weights.sum(1, keepdim=True)).abs().max() < 0.07

    return Judged(torch.empty(len(weights), 2000, dtype=dtype), holds)


normal = torch.special.ndtr
for dtype in (torch.float32, torch.float16):
    case("RandomUniform", [SHAPE], follows(lambda x: x, dtype), dtype=dtype, **SEEDS)
    case("RandomStandardNormal", [SHAPE], follows(normal, dtype), dtype=dtype, **SEEDS)
    truncated = follows(
        lambda x: torch.where(x.abs() <= 2, (normal(x) - 0.02275) / 0.9545, 9), dtype
    )
    case("TruncatedNormal", [SHAPE], truncated, dtype=dtype, **SEEDS)
    inputs = [SHAPE, key, counter, 1]
    case("StatelessRandomUniformV2", inputs, follows(lambda x: x, dtype), dtype=dtype)
    case("StatelessRandomNormalV2", inputs, follows(normal, dtype), dtype=dtype)
    case("StatelessBernoulli", [SHAPE, 0.25, 7, 10], share_of_ones(0.25, dtype), dtype=dtype)

certain = torch.tensor([0.0, 1.0, 1.0])
case("StatelessBernoulli", [(2, 3), certain, 7, 10], certain.expand(2, 3))
case("CustStandardLaplace", [SHAPE], follows(torch.distributions.Laplace(0, 1).cdf), **SEEDS)
case(
    "CustCauchy",
    [],
    follows(torch.distributions.Cauchy(1, 2).cdf),
    size=SHAPE,
    median=1.0,
    sigma=2.0,
)

bounds = [on_host(each, torch.int32) for each in (-1, 3)]
integers = Judged(
    torch.empty(SHAPE, dtype=torch.int32), lambda y: y.unique().tolist() == [-1, 0, 1, 2]
)
case("RandomUniformInt", [SHAPE, *bounds], integers, **SEEDS)

weights = torch.tensor([[1.0, 0.0, 3.0], [2.0, 2.0, 1.0]])
case(
    "CustMultinomial", [weights, 2000], drawn_from(weights, torch.int32), dtype=torch.int32, **SEEDS
)
case("CustMultinomial", [weights, 0], torch.empty(2, 0, dtype=torch.int64))
case(
    "CustRandomCategorical",
    [weights.log(), 2000, 3],
    drawn_from(weights, torch.int32),
    dtype=torch.int32,
)
case(
    "MultinomialWithReplacement",
    [weights, 7, 10],
    drawn_from(weights, torch.int64),
    numsamples=2000,
    replacement=True,
)
both = Judged(torch.empty(2, dtype=torch.int64), lambda y: sorted(y.tolist()) == [0, 2])
case("MultinomialWithReplacement", [weights[0], 7, 10], both, numsamples=2)

order = Judged(torch.empty(30, dtype=torch.int32), lambda y: is_shuffled(y, 30))
case("StatelessRandperm", [30, 7, 10], order, dtype=torch.int32)
case("CustRandomShuffle", [torch.arange(30, dtype=torch.int32)], order, **SEEDS)
padded = Judged(
    torch.empty(32, dtype=torch.int64),
    lambda y: is_shuffled(y[:30], 30) and y[30:].tolist() == [-2, -2],
)
case("CustRandperm", [(30,)], padded, max_length=32, pad=-2, dtype=torch.int64)

packed = Judged(
    torch.empty(512, dtype=torch.uint8), lambda y: abs(bits_of(y).double().mean() - 0.25) < 0.05
)
case("DropOutGenMask", [SHAPE, 0.25], packed, **SEEDS)
case("StatelessDropOutGenMask", [SHAPE, 0.25, 7, 1, (0, 10)], packed)
case("StatelessDropOutGenMask", [SHAPE, 0.25, 7, 0], packed)
case("DropOutGenMaskV3", [SHAPE, 0.25], share_of_ones(0.25, torch.uint8), **SEEDS)
case(
    "DropOutGenMaskV4", [SHAPE, 0.25], share_of_ones(0.25, torch.uint8), dtype=torch.uint8, **SEEDS
)

mask = torch.tensor([0b10110010, 0b1101] + [0] * 14, dtype=torch.uint8)
for x in (randn(3, 4), randn(3, 4, dtype=torch.float16)):
    kept = x * bits_of(mask)[:12].view(3, 4) / 0.25
    case("DropOutDoMask", [x, mask, 0.25], kept)
    case("DropOutDoMaskV3", [x, bits_of(mask).byte(), 0.25], kept)
case("DropOutDoMask", [x, mask * 0, 0.0], x * 0)


def softmax_with_dropout(dtype, axis):
    x1, x2, keeps = randn(3, 4, dtype=dtype), randn(3, 4, dtype=dtype), bits_of(mask).byte()
    settings = {"alpha": 0.5, "input_keep_prob": 0.25}

    def softmax(x2):
        return (x1.float() + 0.5 * x2.float()).softmax(axis)

    def forward(x2):
        return (softmax(x2) * keeps[:12].view(3, 4) / 0.25).to(dtype)

    y1 = softmax(x2).to(dtype)
    y2, upstream, grad = gradients(forward, x2)
    case("AxpyWithSoftmaxAndDropOutDoMask", [x1, x2, keeps], [y1, y2], axis=[axis], **settings)
    case("DropoutWithMulsAndSoftmaxGrad", [upstream, keeps, y1], grad, axes=[axis], **settings)


softmax_with_dropout(torch.float32, 0)
softmax_with_dropout(torch.float16, -1)


def by_channel(value, dtype):
    def holds(y):
        is_whole = y.equal(y[..., :1, :1].expand_as(y))
        return is_whole and share_of_ones(0.25, dtype).holds(y.double() / value)

    return Judged(torch.empty(*SHAPE, 2, 2, dtype=dtype), holds)


x = torch.ones(*SHAPE, 2, 2, dtype=torch.float16)
case(
    "CustDropout2D", [x], [by_channel(4, torch.float16), by_channel(1, torch.bool)], keep_prob=0.25
)

marks = torch.tensor([[True, False, True], [False, False, True]])
places = marks.nonzero().int()
case("RandomChoiceWithMask", [marks], [places, torch.ones(3, dtype=torch.bool)])
outputs = [torch.cat([places, places.new_zeros(5, 2)]), torch.arange(8) < 3]
case("RandomChoiceWithMask", [marks], outputs, count=8, **SEEDS)
scattered = Judged(
    torch.empty(40, 1, dtype=torch.int32),
    lambda y: len(y.unique()) == 40 and (y % 2 == 1).all() and y.min() < 200 < y.max(),
)
case("RandomChoiceWithMask", [torch.arange(400) % 2 == 1], scattered, count=40)

labels = torch.arange(300, dtype=torch.int32) % 3 - 1
for size, fraction, counts in [(100, 0.25, [200, 75, 25]), (160, 0.75, [140, 60, 100])]:
    sampled = Judged(
        labels,
        lambda y, counts=counts: (
            (y + 1).bincount().tolist() == counts
            and ((y == labels) | (y == -1)).all()
            and (y[250:] == 0).any()
        ),
    )
    case("SubSample", [labels], sampled, batch_size_per_images=size, positive_fraction=fraction)
