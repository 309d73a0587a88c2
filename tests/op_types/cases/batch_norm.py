import torch
from torch.nn import functional

from . import case, gradients, rand, randn

EPSILON, MOMENTUM = 0.125, 0.25
OTHERS = (0, 2, 3)
x, weight, bias = randn(4, 3, 2, 5) + 1, randn(3), randn(3)
running_mean, running_var = randn(3), rand(3) + 0.5
variance, mean = torch.var_mean(x, OTHERS, correction=0)
rstd = (variance + EPSILON).rsqrt()
next_mean, next_var = running_mean.clone(), running_var.clone()
functional.batch_norm(x, next_mean, next_var, None, None, True, MOMENTUM)


def inferred(x, weight, bias):
    return functional.batch_norm(x, running_mean, running_var, weight, bias, eps=EPSILON)


def trained(x, weight, bias):
    return functional.batch_norm(x, None, None, weight, bias, True, eps=EPSILON)


parameters = [weight, bias, running_mean, running_var]
y, dy, dx, dweight, dbias = gradients(inferred, x, weight, bias)
case("BNInfer", [x, *parameters], y, epsilon=EPSILON)
case("BNInfer", [x.half(), *parameters], y.half(), epsilon=EPSILON)
case("BatchNormV3", [x, *parameters], y, epsilon=EPSILON, is_training=False)
case(
    "BatchNorm",
    [x, *parameters],
    [y, running_mean, running_var, running_mean, running_var],
    epsilon=EPSILON,
    data_format="NCHW",
    is_training=False,
)
case("BNInferGrad", [dy, weight, running_var], dx, epsilon=EPSILON)
case("BNInferGrad", [dy.half(), weight, running_var], dx.half(), epsilon=EPSILON)
case(
    "BatchNormGradV3",
    [dy, x, weight, running_mean, running_var],
    [dx, dweight, dbias],
    is_training=False,
    epsilon=EPSILON,
)

y, dy, dx, dweight, dbias = gradients(trained, x, weight, bias)
sums = [x.sum(OTHERS), x.square().sum(OTHERS)]
outputs = [y, next_mean, next_var, mean, variance]
case("BatchNormV3", [x, *parameters], outputs, epsilon=EPSILON, momentum=MOMENTUM).updating(
    running_mean=next_mean, running_var=next_var
)
case(
    "BatchNorm",
    [x.movedim(1, -1), weight, bias],
    [y.movedim(1, -1), mean, x.var(OTHERS), mean, variance],
    epsilon=EPSILON,
)
case("BNTrainingReduce", [x], sums)
case("BNTrainingReduce", [x.half()], sums).within(4e-3)
case("BNTrainingUpdate", [x, *sums, *parameters], outputs, epsilon=EPSILON, factor=MOMENTUM)
case("BNTrainingUpdateGrad", [dy, x, mean, variance], [dweight, dbias], epsilon=EPSILON)
case("BNTrainingReduceGrad", [dy, x, dweight, dbias, weight, mean, variance], dx, epsilon=EPSILON)
case("BatchNormGradV3", [dy, x, weight, None, None, mean, rstd], [dx, dweight, dbias])

# The same batch, of which one device has one sample and another three.

parts = x.split([1, 3])
counts = torch.tensor([10, 30], dtype=torch.int32)
by_channel = counts[:, None].expand(2, 3).float()
total_count = by_channel.sum(0, keepdim=True)
means = torch.stack([each.mean(OTHERS) for each in parts])
rstds = torch.stack([(each.var(OTHERS, correction=0) + EPSILON).rsqrt() for each in parts])
part_sums = [torch.stack([(each**power).sum(OTHERS) for each in parts]) for power in (1, 2)]

case(
    "SyncBatchNormGatherStats",
    [*part_sums, counts, running_mean, running_var],
    [mean, rstd, next_mean, next_var],
    momentum=MOMENTUM,
    eps=EPSILON,
).updating(mean=next_mean, variance=next_var)
case("ReduceMeanWithCount", [means, by_channel, total_count], mean[None], axes=[0], keep_dims=True)
case(
    "SyncBatchNormGatherStatsWithCounts",
    [means, rstds, by_channel, mean.expand(2, 3), total_count, running_var[None]],
    [rstd[None], next_var[None]],
    momentum=MOMENTUM,
    epsilon=EPSILON,
)
case("SyncBNTrainingUpdate", [mean, running_mean], next_mean, momentum=MOMENTUM)

centred_sum = (dy * (x - mean[:, None, None])).sum(OTHERS)
case(
    "SyncBatchNormBackwardReduce", [dbias, (dy * x).sum(OTHERS), mean, rstd], [centred_sum, dweight]
)
statistics = [mean, rstd, weight, dbias / 40, centred_sum / 40]
case(
    "SyncBatchNormBackwardElemt", [dy, x, *(s[:, None, None].expand_as(x) for s in statistics)], dx
)
