"""Jobs that train small networks, and return every parameter before and after each step.

Scales start small and rates are large, so that a kernel that reads a weight after its update
changes a gradient by much. torch_reference.py has the same networks.
"""

import mindspore as ms
import numpy as np
from mindspore import mint, nn, ops
from mindspore.train import LambdaCallback

from .jobs import normal, set_mode

STEPS, BATCH, CLASSES = 4, 8, 10
IMAGES, ROWS, TOKENS = (3, 8, 8), (12,), "tokens"
OPTIMIZERS = {
    "Adadelta": lambda weights: nn.Adadelta(weights, epsilon=1e-2),
    "Adagrad": lambda weights: nn.Adagrad(weights, learning_rate=0.1),
    "Adam": lambda weights: nn.Adam(weights, 0.05, eps=1e-3, weight_decay=0.1),
    "AdaMax": lambda weights: nn.AdaMax(weights, 0.05, eps=1e-3),
    "AdamWeightDecay": lambda weights: nn.AdamWeightDecay(
        weights, 0.02, weight_decay=0.1, eps=1e-3
    ),
    "AMSGrad": lambda weights: nn.Adam(weights, 0.05, eps=1e-3, use_amsgrad=True),
    "CenteredRMSProp": lambda weights: nn.RMSProp(weights, 0.2, momentum=0.5, centered=True),
    "FTRL": lambda weights: nn.FTRL(weights, learning_rate=0.1, l1=0.001, l2=0.01),
    "Lamb": lambda weights: nn.Lamb(weights, 0.1, eps=1e-3, weight_decay=0.1),
    "Momentum": lambda weights: nn.Momentum(weights, 0.3, 0.9),
    "Nesterov": lambda weights: nn.Momentum(weights, 0.2, 0.9, 0.1, use_nesterov=True),
    "RMSProp": lambda weights: nn.RMSProp(weights, 0.2, momentum=0.5),
    "SGD": lambda weights: nn.SGD(weights, 0.3, momentum=0.9, dampening=0.1),
}


class Residual(nn.Cell):
    def __init__(self, *layers):
        super().__init__()
        self.body = nn.SequentialCell(*layers)

    def construct(self, x):
        return x + self.body(x)


class Tied(nn.Cell):
    """Uses each weight twice, so several kernels must read it before its update."""

    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(CLASSES, 16)
        self.mix = nn.Dense(16, 16)
        self.norm = nn.LayerNorm((16,), epsilon=1e-3)

    def construct(self, tokens):
        features = self.embedding(tokens)
        for _ in range(2):
            features = self.norm(features + ops.tanh(self.mix(features)))
        return ops.dense(features.mean(1), self.embedding.embedding_table)


def with_head(width, *layers):
    return nn.SequentialCell(*layers, nn.Flatten(), nn.Dense(width, CLASSES))


def convolutional():
    layers = nn.Conv2d(3, 8, 3), nn.BatchNorm2d(8), nn.LeakyReLU(0.2), nn.AvgPool2d(2, 2)
    return with_head(128, *layers)


def residual():
    depthwise = nn.Conv2d(8, 8, 3, group=8), nn.BatchNorm2d(8), nn.PReLU(8)
    block = Residual(*depthwise, nn.Conv2d(8, 8, 1), nn.BatchNorm2d(8))
    return with_head(32, nn.Conv2d(3, 8, 3), block, nn.AdaptiveAvgPool2d(2))


def upsampling():
    layers = nn.Conv2dTranspose(3, 4, 4, 2, "pad", 1), nn.GroupNorm(2, 4), nn.SiLU()
    return with_head(128, *layers, nn.Conv2d(4, 2, 2, 2, "valid", has_bias=True))


def of_mint_layers():
    first = mint.nn.Conv2d(3, 4, 3, bias=False), mint.nn.BatchNorm2d(4), mint.nn.GELU()
    return with_head(144, *first, mint.nn.Linear(6, 6), mint.nn.LayerNorm(6))


def perceptron():
    first = nn.Dense(12, 16, has_bias=False), nn.BatchNorm1d(16), nn.GELU()
    return with_head(16, *first, nn.Dense(16, 16), nn.LayerNorm((16,), epsilon=1e-5), nn.Tanh())


def transformer():
    layer = nn.TransformerEncoderLayer(16, 4, 32, dropout=0.0, batch_first=True)
    return with_head(96, nn.Embedding(CLASSES, 16), layer)


# By name: what makes the network, and one of its inputs.
NETWORKS = {
    "convolutional": (convolutional, IMAGES),
    "residual": (residual, IMAGES),
    "upsampling": (upsampling, IMAGES),
    "mint": (of_mint_layers, IMAGES),
    "perceptron": (perceptron, ROWS),
    "tied": (Tied, TOKENS),
    "transformer": (transformer, TOKENS),
}


def cell_step(loss, optimizer):
    return nn.TrainOneStepCell(loss, optimizer)


def scaled_step(loss, optimizer):
    """Its update is in a branch, which MindSpore inlines into the graph."""
    scaling = nn.DynamicLossScaleUpdateCell(1024, 2, 2)
    return nn.TrainOneStepWithLossScaleCell(loss, optimizer, scaling)


def compiled_function(loss, optimizer):
    slopes = ms.grad(loss, None, optimizer.parameters)

    @ms.jit
    def step(inputs, labels):
        return optimizer(slopes(inputs, labels))

    return step


# By name: the mode, and what makes a step of a loss and an optimiser.
DRIVERS = {
    "graph": ("graph", cell_step),
    "pynative": ("pynative", cell_step),
    "jit": ("pynative", compiled_function),
    "scaled": ("graph", scaled_step),
    "dynamic": ("graph", cell_step),
}


def batch(shape, size, seed):
    generator = np.random.default_rng(seed)
    labels = generator.integers(CLASSES, size=size, dtype=np.int32)
    if shape == TOKENS:
        return generator.integers(CLASSES, size=(size, 6), dtype=np.int32), labels
    return generator.standard_normal((size, *shape), np.float32), labels


def small_network(name):
    network = NETWORKS[name][0]()
    for seed, parameter in enumerate(network.trainable_params()):
        parameter.set_data(ms.Tensor(normal(*parameter.shape, seed=seed) / 10))
    return network


def parameters(network):
    """The weights, and then the running statistics."""
    statistics = [each for each in network.untrainable_params() if each.dtype == ms.float32]
    return {each.name: each.asnumpy().tolist() for each in network.trainable_params() + statistics}


def record(states, batches):
    return {"states": states, "batches": [[x.tolist(), y.tolist()] for x, y in batches]}


def train(network_name, optimizer_name, driver):
    if driver == "sunk":
        return train_on_sunk_data(network_name, optimizer_name)
    mode, make_step = DRIVERS[driver]
    set_mode(mode)
    network, is_dynamic = small_network(network_name), driver == "dynamic"
    loss = nn.WithLossCell(network, nn.CrossEntropyLoss()).set_train()
    step = make_step(loss, OPTIMIZERS[optimizer_name](network.trainable_params()))
    batches = [batch(NETWORKS[network_name][1], BATCH + i * is_dynamic, i) for i in range(STEPS)]
    if is_dynamic:
        examples = map(ms.Tensor, batches[0])
        step.set_inputs(*(ms.Tensor(shape=(None, *x.shape[1:]), dtype=x.dtype) for x in examples))
    states = [parameters(network)]
    for inputs, labels in batches:
        step(ms.Tensor(inputs), ms.Tensor(labels))
        states.append(parameters(network))
    return record(states, batches)


def train_on_sunk_data(network_name, optimizer_name):
    set_mode("graph")
    network = small_network(network_name)
    optimizer = OPTIMIZERS[optimizer_name](network.trainable_params())
    batches = [batch(NETWORKS[network_name][1], BATCH, i) for i in range(STEPS)]
    data = ms.dataset.GeneratorDataset(batches, ["x", "y"], shuffle=False)
    states = [parameters(network)]
    noting = LambdaCallback(on_train_step_end=lambda _: states.append(parameters(network)))
    model = ms.Model(network, nn.CrossEntropyLoss(), optimizer)
    model.train(STEPS, data, noting, dataset_sink_mode=True, sink_size=1)
    return record(states, batches)
