"""Seeded ONNX graphs, made of the patterns that the fusion passes look for and of near misses:
other constants, ranks and axes, broadcasts that grow a result, and inner values with more uses."""

import math
import random

import numpy as np
from onnx import TensorProto, helper, numpy_helper


class RandomGraph:
    def __init__(self, seed):
        self.dice = random.Random(seed)
        self.numbers = np.random.default_rng(seed)
        self.nodes, self.weights, self.extra_outputs = [], [], []
        self.inputs, self.shapes = {}, {}
        self.has_odd_values = self.chance(0.35)
        self.odd_values = [0, math.nan, math.inf, -math.inf]
        self.is_dynamic = self.chance(0.3)
        self.result = self.node("Identity", self.build())
        # No types are inferred in a branch, so fusion cannot rely on them there.
        self.is_in_branch = seed % 6 == 0
        if self.is_in_branch:
            self.inputs["chooser"] = np.ones(1, "float32")

    def build(self):
        x = self.input([self.length() for _ in range(self.pick(1, 2, 3, 3, 4, 4))])
        for _ in range(self.pick(1, 1, 2, 3)):
            x = self.pick(*PATTERNS)(self, x)
            if math.prod(self.shapes[x]) not in range(1, 3000) or len(self.shapes[x]) > 4:
                break
        return x

    def model(self):
        def port(name, shape=None):
            return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

        inputs = [port(name, values.shape) for name, values in self.inputs.items()]
        outputs = [port(name) for name in dict.fromkeys([self.result, *self.extra_outputs])]
        nodes = self.nodes
        if self.is_in_branch:
            branch = helper.make_graph(nodes, "branch", [], outputs)
            outputs = [port(f"outer_{each.name}") for each in outputs]
            names = [each.name for each in outputs]
            nodes = [
                helper.make_node("Cast", ["chooser"], ["condition"], to=TensorProto.BOOL),
                helper.make_node(
                    "If", ["condition"], names, then_branch=branch, else_branch=branch
                ),
            ]
        graph = helper.make_graph(nodes, "g", inputs, outputs, self.weights)
        return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 20)], ir_version=10)

    def shape_flag(self):
        def lengths(shape):
            return ",".join("-1" if self.is_dynamic and self.chance(0.6) else str(n) for n in shape)

        shapes = (f"{name}:{lengths(values.shape)}" for name, values in self.inputs.items())
        return "--input_shape=" + ";".join(shapes)

    def chance(self, probability):
        return self.dice.random() < probability

    def pick(self, *choices):
        return self.dice.choice(choices)

    def length(self):
        return self.pick(1, 1, 2, 3, 4, 5, 8, 17)

    def name(self, shape):
        name = f"v{len(self.shapes)}"
        self.shapes[name] = tuple(shape)
        return name

    def normal(self, shape):
        return np.asarray(self.numbers.standard_normal(shape), "float32")

    def input(self, shape, values=None):
        name = self.name(shape)
        values = self.inputs[name] = self.normal(shape) if values is None else values
        if self.has_odd_values and self.chance(0.6):
            values.flat[self.dice.randrange(values.size)] = self.pick(*self.odd_values)
        return name

    def constant(self, values, dtype="float32"):
        values = np.asarray(values, dtype)
        name = self.name(values.shape)
        self.weights.append(numpy_helper.from_array(values, name))
        return name

    def tensor(self, shape):
        return self.constant(self.normal(shape)) if self.chance(0.6) else self.input(shape)

    def number(self, value):
        """Now and then another number, or one of a rank that may raise its result's."""
        value *= 1.25 if self.chance(0.04) else 1
        return self.constant(np.full([1] * self.pick(*[0] * 12, 1, 1, 4), value))

    def partner(self, x, usual):
        """A tensor that broadcasts with x: of the usual shape, or of any other."""
        if self.chance(0.6):
            return self.tensor(usual)
        shape = [self.pick(1, n) if n > 1 else self.pick(1, 3) for n in (1, *self.shapes[x])]
        return self.tensor(shape[self.dice.randint(0, len(shape)) :])

    def node(self, kind, *inputs, shape=None, **attributes):
        if shape is None:
            shape = np.broadcast_shapes(*(self.shapes[name] for name in inputs))
        if kind in ("Add", "Mul") and self.chance(0.5):
            inputs = inputs[::-1]
        name = self.name(shape)
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        if kind != "IsNaN" and self.chance(0.03):
            self.extra_outputs.append(name)
        return name

    def matmul(self, a, b):
        shape = (np.zeros(self.shapes[a]) @ np.zeros(self.shapes[b])).shape
        return self.node("MatMul", a, b, shape=shape)

    def reshape(self, x, shape):
        return self.node("Reshape", x, self.constant(shape, "int64"), shape=shape)

    def of_rank(self, x, least):
        shape = self.shapes[x]
        return x if len(shape) >= least else self.reshape(x, (1,) * (least - len(shape)) + shape)

    def last_axis(self, x):
        rank = len(self.shapes[x])
        return self.pick(-1, -1, rank - 1, rank - 1, self.dice.randrange(rank))

    def scaled(self, x, factor):
        if self.chance(0.5):
            return self.node("Mul", x, self.number(factor))
        return self.node("Div", x, self.number(1 / factor))

    def power(self, x, exponent):
        if self.chance(0.5):
            return self.node("Pow", x, self.constant(exponent))
        return self.node("Mul", x, x if exponent == 2 else self.node("Mul", x, x))


def gelu(g, x):
    # Its tail is zero or tiny by the rounding, and infinity times one or the other differs.
    g.odd_values = [0, math.nan]
    if g.chance(0.5):
        curve = g.node("Erf", g.scaled(x, 0.5**0.5))
    else:
        cubic = g.node("Add", x, g.scaled(g.power(x, 3), 0.044715))
        curve = g.node("Tanh", g.scaled(cubic, (2 / math.pi) ** 0.5))
    gate = g.node("Add", curve, g.number(1))
    if g.chance(0.5):
        return g.scaled(g.node("Mul", x, gate), 0.5)
    return g.node("Mul", g.scaled(x, 0.5), gate)


def swish(g, x):
    source = g.partner(x, g.shapes[x]) if g.chance(0.1) else x
    if g.chance(0.5):
        return g.node("Mul", x, g.node("Sigmoid", source))
    return g.node("Mul", x, g.node("HardSigmoid", source, alpha=g.pick(1 / 6, 1 / 6, 0.2)))


def activation(g, x):
    kind = g.pick("Relu", "Clip", "LeakyRelu", "Sigmoid", "Tanh", "HardSwish", "Gelu", gelu, swish)
    if kind == "Clip":
        low, high = g.pick((0, 6), (-0.5, 0.5), (1, -1), (-math.inf, 0))
        return g.node("Clip", x, g.constant(low), g.constant(high))
    if kind == "LeakyRelu":
        return g.node(kind, x, alpha=g.pick(0.1, 0.0, -0.5, 2.0))
    return kind(g, x) if callable(kind) else g.node(kind, x)


def normalised(g, x):
    x = g.of_rank(x, 1)
    axis = g.last_axis(x)
    if g.chance(0.25):
        ones = g.constant(np.ones(g.shapes[x][axis:]))
        return g.node("LayerNormalization", x, ones, axis=axis, shape=g.shapes[x])

    def mean(values):
        shape = np.zeros(g.shapes[values]).sum(axis, keepdims=True).shape
        return g.node("ReduceMean", values, g.constant([axis], "int64"), shape=shape)

    centred = g.node("Sub", x, mean(x))
    variance = g.node("Add", mean(g.power(centred, 2)), g.number(g.pick(1e-3, 0.1)))
    return g.node("Div", centred, g.node("Sqrt", variance))


def layer_norm(g, x):
    x = normalised(g, x)
    for kind in g.pick([], ["Mul"], ["Add"], ["Mul", "Add"], ["Mul", "Add"], ["Add", "Mul"]):
        x = g.node(kind, x, g.partner(x, g.shapes[x][-1:]))
    return x


def gated_layer_norm(g, x):
    row = (*g.shapes[x][:-2], 1, *g.shapes[x][-1:])[-max(len(g.shapes[x]), 1) :]
    branch = g.partner(x, g.shapes[x])
    gate = g.input(row) if g.chance(0.7) else branch
    residual = g.node("Add", x, g.node("Mul", branch, gate))
    y = normalised(g, residual)
    y = g.node("Mul", y, g.node("Add", g.number(1), g.input(row)))
    y = g.node("Add", y, residual if g.chance(0.1) else g.partner(y, row))
    return g.node("Sub", y, residual) if g.chance(0.5) else y


def attention(g, query):
    query = g.of_rank(query, 1)
    *batch, width = g.shapes[query]

    def leading():
        return g.pick(batch[:-1], batch[:-1], [g.pick(1, n) for n in batch[:-1]], batch[1:-1])

    is_vector = len(batch) > 0 and g.chance(0.1)
    keys = g.tensor([width] if is_vector else [*leading(), width, g.length()])
    factor = g.pick(0.3, 0.3, -0.5)
    query = g.scaled(query, factor) if g.chance(0.25) else query
    keys = g.scaled(keys, factor) if g.chance(0.25) and not is_vector else keys
    scores = g.matmul(query, keys)
    scores = g.scaled(scores, factor) if g.chance(0.6) else scores
    if g.chance(0.4):
        mask = np.zeros(g.shapes[scores][-2:], "float32")
        hidden = g.pick(-math.inf, -math.inf, np.finfo("float32").min)
        mask[g.numbers.random(mask.shape) < 0.3] = hidden
        mask[g.dice.randrange(len(mask))] = g.pick(hidden, 0)
        scores = g.node("Add", scores, g.input(mask.shape, mask))
    elif g.chance(0.5):
        scores = g.node("Add", scores, g.partner(scores, g.shapes[scores]))
    weights = g.node("Softmax", scores, axis=g.last_axis(scores))
    if g.chance(0.5):
        zero = g.number(g.pick(0, 0, 0, 0.5))
        weights = g.node("Where", g.node("IsNaN", weights), zero, weights)
    *batch, count = g.shapes[weights]
    value = g.tensor([count] if g.chance(0.1) else [*leading(), count, g.length()])
    return g.matmul(weights, value)


def epilogue(g, x):
    for _ in range(g.pick(0, 1, 1, 2, 3)):
        x = g.node("Add", x, g.partner(x, g.pick(g.shapes[x], g.shapes[x][-1:])))
    return activation(g, x) if g.chance(0.6) else x


def product(g, x):
    x = g.of_rank(x, 1)
    width, columns = g.shapes[x][-1], g.length()
    if len(g.shapes[x]) == 2 and g.chance(0.5):
        shape, flips = (g.shapes[x][0], columns), g.chance(0.5)
        weights = g.tensor([columns, width] if flips else [width, columns])
        bias = [g.tensor(g.pick([columns], shape, [1]))] if g.chance(0.6) else []
        factors = {"alpha": g.pick(1.0, 0.5), "beta": g.pick(1.0, 2.0)}
        return epilogue(g, g.node("Gemm", x, weights, *bias, shape=shape, transB=flips, **factors))
    return epilogue(g, g.matmul(x, g.tensor(g.pick([width], *[[width, columns]] * 3))))


def convolution(g, x):
    x = g.of_rank(x, 3)
    batch, channels, *sizes = g.shapes[x]
    groups, side = g.pick(1, 1, channels), g.pick(1, 3)
    outputs = groups * g.pick(1, 2, 4)
    kernel = g.normal([outputs, channels // groups, *[side] * len(sizes)])
    weights = g.constant(kernel) if g.chance(0.9) else g.input(kernel.shape)
    bias = [g.tensor([outputs])] if g.chance(0.5) else []
    window = {"group": groups, "pads": [side // 2] * 2 * len(sizes)}
    y = g.node("Conv", x, weights, *bias, shape=(batch, outputs, *sizes), **window)
    for kind in g.dice.choices(["BatchNormalization", "Mul", "Add"], k=g.pick(0, 1, 1, 2)):
        if kind == "BatchNormalization" and len(g.shapes[y]) >= 2:
            count = g.shapes[y][1]
            statistics = [*(g.normal(count) for _ in range(3)), g.normal(count) ** 2 + 0.1]
            y = g.node(kind, y, *map(g.constant, statistics), shape=g.shapes[y])
        elif kind == "Mul" and g.has_odd_values:
            factors = g.normal([outputs, *[1] * len(sizes)])
            factors.flat[0] = g.pick(0, math.inf)
            y = g.node(kind, y, g.constant(factors))
        else:
            y = g.node(kind, y, g.partner(y, [outputs, *[1] * len(sizes)]))
    return epilogue(g, y)


def sliced(g, x):
    x = g.of_rank(x, 1)
    shape = list(g.shapes[x])
    axis = g.dice.randrange(len(shape))
    size, step = shape[axis], g.pick(1, 2, -1, -1, -3)
    start, end = (g.pick(-100, 100, g.dice.randint(-size - 1, size)) for _ in range(2))
    shape[axis] = len(range(size)[max(start, -size) : end : step])
    bounds = (g.constant([n], "int64") for n in (start, end, axis, step))
    return g.node("Slice", x, *bounds, shape=shape)


def padded(g, x):
    x = g.of_rank(x, 1)
    before, after = ([g.dice.randrange(min(n, 3)) for n in g.shapes[x]] for _ in range(2))
    shape = [sum(parts) for parts in zip(before, g.shapes[x], after)]
    mode = g.pick("constant", "reflect", "edge", "wrap")
    return g.node("Pad", x, g.constant(before + after, "int64"), mode=mode, shape=shape)


PATTERNS = [
    *[attention, convolution, product] * 2,
    *[gated_layer_norm, gelu, layer_norm, padded, sliced, swish],
]
