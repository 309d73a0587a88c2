import torch

from . import case, on_host, rand, randint, randn

x = randn(2, 3, 4)
half = x.half()
no_axes = on_host([], torch.int64)

for name, reduce, noop_by_default in [
    ("ReduceSum", torch.sum, True),
    ("ReduceMean", torch.mean, True),
    ("ReduceProd", lambda x, dim, keepdim=False: x.log().sum(dim, keepdim).exp(), True),
    ("ReduceMax", torch.amax, False),
    ("ReduceMin", torch.amin, False),
    ("ReduceLogSumExp", torch.logsumexp, False),
]:
    positive = rand(2, 3, 4) + 0.5
    total = reduce(positive, (0, 1, 2))
    case(name, [positive, (0, -1)], reduce(positive, (0, 2)))
    case(name, [positive.half(), 1], reduce(positive, 1, True).half(), keep_dims=True)
    case(name, [positive, no_axes], positive if noop_by_default else total)
    case(
        name,
        [positive, None],
        total if noop_by_default else positive,
        noop_with_empty_axes=not noop_by_default,
    )

whole = randint(-9, 9, 3, 4, dtype=torch.int32)
case("ReduceSum", [whole, torch.tensor([1])], whole.sum(1, dtype=torch.int32))
case("ReduceMean", [whole, (1,)], whole.float().mean(1).int())
case("ReduceMax", [whole, (0,)], whole.amax(0))

for name, reduce in [("ReduceAll", torch.all), ("ReduceAny", torch.any)]:
    case(name, [x > 0, (1,)], reduce(x > 0, 1, True), keep_dims=True)
    case(name, [x > -9, no_axes], reduce(x > -9))
    case(name, [x > 0], x > 0, noop_with_empty_axes=True)

case("ReduceMeanWithCast", [half, (1,)], half.mean(1, dtype=torch.float32), dtype=torch.float32)
case("ReduceMeanWithCast", [x], x.mean((0, 1, 2), True), keep_dims=True, noop_with_empty_axes=False)
case("ReduceMeanD", [half], half.mean((0, 2), True), axes=[0, 2], keep_dims=True)
case("ReduceMeanD", [x], x.mean(), axes=[])
case("ReduceMeanD", [x], x, axes=[], noop_with_empty_axes=True)
case("ReduceProdD", [whole], whole.prod(0, True, dtype=torch.int32), axes=[0], keep_dims=True)
for name, reduce in {
    "ReduceSumD": torch.sum,
    "ReduceMaxD": torch.amax,
    "ReduceMinD": torch.amin,
}.items():
    case(name, [x], reduce(x, (0, 2), True), axes=[0, -1], keep_dims=True)
    case(name, [half], reduce(half, 1), axes=[1])

# Scans

for name, scan, first in [
    ("Cumsum", torch.cumsum, 0),
    ("Cumprod", torch.cumprod, 1),
    ("CumulativeLogsumexp", torch.logcumsumexp, torch.finfo(torch.float32).min),
]:
    case(name, [x, -1], scan(x, -1))
    case(name, [half, 1], scan(half.float().flip(1), 1).flip(1).half(), reverse=True)
    later = torch.cat([scan(x.flip(1), 1).flip(1)[:, 1:], torch.full((2, 1, 4), first)], 1)
    case(name, [x, 1], later, exclusive=True, reverse=True)
    case(name, [x[0, 0, 0], 0], x[0, 0, 0])
case("Cumsum", [whole, 0], whole.cumsum(0, dtype=torch.int32))

case("Cummax", [half], half.cummax(1), dim=1)
case("Cummin", [x], [x.cummin(-1).values, x.cummin(-1).indices.int()], axis=-1)

for name, find in [("ArgMaxV2", torch.argmax), ("ArgMin", torch.argmin)]:
    case(name, [x, 1], find(x, 1))
    case(name, [x, -1], find(x, -1, True).int(), dtype=torch.int32, keep_dims=True)

for name, find in [("ArgMaxWithValue", torch.max), ("ArgMinWithValue", torch.min)]:
    case(name, [x], [find(x, 0).indices.int(), find(x, 0).values], dimension=0)
    values, indices = find(half, -2, True)
    case(name, [half], [indices.int(), values], dimension=-2, keep_dims=True)
