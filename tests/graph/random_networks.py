"""Seeded convolutional networks: the blocks of published ones, in any order and at odd sizes."""

import math

import numpy as np
from random_graphs import RandomGraph, activation


class RandomNetwork(RandomGraph):
    def build(self):
        self.has_odd_values = False
        sizes = self.pick([9, 14], [28, 30], [61, 47], [1, 5], [70], [300])
        x = self.input([self.pick(1, 1, 2, 3), self.pick(3, 16), *sizes])
        x = convolve(self, x, self.width(), self.pick(1, 3, 4))
        for _ in range(self.pick(2, 3, 5)):
            x = self.pick(*BLOCKS)(self, x)
            if math.prod(self.shapes[x]) > 200_000:
                break
        return x

    # Nothing here may change an image's shape by broadcasting.
    def partner(self, x, usual):
        return self.tensor(usual)

    def number(self, value):
        return self.constant(value)

    def width(self):
        return self.pick(8, 12, 16, 24, 32, 35, 72)

    def integers(self, *values):
        return self.constant(values, "int64")


def convolve(g, x, filters, side=1, stride=1, groups=1, dilation=1):
    batch, channels, *sizes = g.shapes[x]
    rank, reach = len(sizes), (side - 1) * dilation + 1
    kernel = g.normal([filters, channels // groups, *[side] * rank])
    weights = [g.constant(kernel / math.sqrt(kernel[0].size))]
    weights += [g.constant(g.normal([filters]))] if g.chance(0.7) else []
    window = {"strides": [stride] * rank, "dilations": [dilation] * rank, "group": groups}
    pads = [(reach - 1) // 2] * rank + [reach // 2] * rank
    shape = (batch, filters, *(-(-size // stride) for size in sizes))
    return g.node("Conv", x, *weights, shape=shape, pads=pads, **window)


def plain(g, x):
    window = {"stride": g.pick(1, 1, 2), "dilation": g.pick(1, 1, 1, 2, 9)}
    return activation(g, convolve(g, x, g.pick(2, g.width(), g.width()), g.pick(1, 3), **window))


def residual(g, x):
    return activation(g, g.node("Add", x, convolve(g, x, g.shapes[x][1], g.pick(1, 3))))


def grouped(g, x):
    groups, each = g.pick(2, 3, 6), g.pick(2, 4, 8, 20)
    return convolve(g, convolve(g, x, groups * 8), groups * each, 3, g.pick(1, 2), groups)


def excited(g, x):
    batch, channels, *sizes = g.shapes[x]
    means = g.node("GlobalAveragePool", x, shape=(batch, channels, *[1] * len(sizes)))
    gates = convolve(g, g.node("Relu", convolve(g, means, 4)), channels)
    return g.node("Mul", x, g.node("Sigmoid", gates))


def inverted_residual(g, x):
    wide = g.pick(20, 72, 96, 200)
    y = activation(g, convolve(g, x, wide))
    y = activation(g, convolve(g, y, wide, g.pick(3, 5), g.pick(1, 2), wide))
    return convolve(g, excited(g, y) if g.chance(0.5) else y, g.width())


def joined(g, x, y):
    batch, channels, *sizes = g.shapes[x]
    return g.node("Concat", x, y, axis=1, shape=(batch, channels + g.shapes[y][1], *sizes))


def densely_connected(g, x):
    pieces = [x]
    for _ in range(g.pick(1, 3)):
        count = g.shapes[x][1]
        statistics = [*(g.normal(count) for _ in range(3)), g.normal(count) ** 2 + 0.5]
        y = g.node("BatchNormalization", x, *map(g.constant, statistics), shape=g.shapes[x])
        y = convolve(g, convolve(g, g.node("Relu", y), 32), 16, 3)
        pieces.append(y)
        if g.chance(0.5):
            x = joined(g, x, y)
        else:
            x = g.node(
                "Concat", *pieces, axis=1, shape=(g.shapes[x][0], count + 16, *g.shapes[x][2:])
            )
    return x


def split_and_joined(g, x):
    x = activation(g, convolve(g, x, 32))
    shape = (g.shapes[x][0], 16, *g.shapes[x][2:])
    bounds = [(g.integers(n), g.integers(n + 16), g.integers(1)) for n in (0, 16)]
    first, second = (g.node("Slice", x, *each, shape=shape) for each in bounds)
    return joined(g, residual(g, second), g.pick(first, x))


def pooled(g, x):
    batch, channels, *sizes = g.shapes[x]
    side, stride, rank = g.pick(3, 5), g.pick(1, 2), len(sizes)
    shape = (batch, channels, *(-(-size // stride) for size in sizes))
    window = {"kernel_shape": [side] * rank, "strides": [stride] * rank}
    kind = g.pick("MaxPool", "AveragePool")
    return g.node(kind, x, shape=shape, pads=[side // 2] * 2 * rank, **window)


def resized(g, x):
    batch, channels, *sizes = g.shapes[x]
    scales = g.constant([1, 1, *[2] * len(sizes)])
    mode = g.pick("nearest", "linear") if len(sizes) == 2 else "nearest"
    shape = (batch, channels, *(2 * size for size in sizes))
    return g.node("Resize", x, "", scales, shape=shape, mode=mode)


def padded(g, x):
    before, after = ([0, *(g.pick(0, 1, 2) for _ in g.shapes[x][1:])] for _ in range(2))
    shape = [sum(parts) for parts in zip(before, g.shapes[x], after)]
    return g.node("Pad", x, g.integers(*before, *after), shape=shape)


def normalised_by_pixel(g, x):
    batch, channels, *sizes = g.shapes[x]
    order, shape = [0, *range(2, 2 + len(sizes)), 1], (batch, *sizes, channels)
    y = g.node("Transpose", x, perm=order, shape=shape)
    y = g.node("LayerNormalization", y, g.constant(g.normal([channels])), shape=shape, epsilon=0.1)
    return g.node("Add", x, g.node("Transpose", y, perm=np.argsort(order), shape=g.shapes[x]))


BLOCKS = [
    *[inverted_residual, plain] * 2,
    *[densely_connected, excited, grouped, normalised_by_pixel, padded, pooled],
    *[residual, resized, split_and_joined],
]
