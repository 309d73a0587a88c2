"""Jobs that train networks, for comparison with the CPU back end."""

from pathlib import Path

import mindspore as ms
import numpy as np
from mindspore import nn, ops
from mindspore.train import Callback, CheckpointConfig, LossMonitor, Model, ModelCheckpoint

from bench.mindspore_resnet import resnet50

from .jobs import normal, set_mode, with_fixed_weights

STEPS = 6
# stepping.py has the rest.
OPTIMIZERS = {
    "ASGD": lambda weights: nn.ASGD(weights, 0.1),
    "Decay": lambda weights: nn.SGD(weights, 0.1, momentum=0.9, dampening=0.1, weight_decay=0.1),
    "Schedule": lambda weights: nn.SGD(weights, nn.CosineDecayLR(0.01, 0.1, 4)),
}
MOST_ELEMENTS = 1000


def padded_convolution(inputs, outputs, side, stride=1):
    return nn.Conv2d(inputs, outputs, side, stride, padding=side // 2, pad_mode="pad")


class SmallResNet(nn.Cell):
    """Has the layers of the tutorial's network."""

    def __init__(self):
        super().__init__()
        self.stem = nn.SequentialCell(
            padded_convolution(3, 64, 7, 2), nn.BatchNorm2d(64), nn.ReLU()
        )
        halves = [[padded_convolution(64, 64, 3), nn.BatchNorm2d(64)] for _ in range(2)]
        self.block = nn.SequentialCell(*halves[0], nn.ReLU(), *halves[1])
        self.pool = nn.AdaptiveAvgPool2d(1)
        self.head = nn.Dense(64, 10)

    def construct(self, images):
        features = self.stem(images)
        pooled = self.pool(ops.relu(self.block(features) + features))
        return self.head(pooled.view(pooled.shape[0], -1))


class SequenceClassifier(nn.Cell):
    def __init__(self, body, width, is_recurrent):
        super().__init__()
        self.embedding = nn.Embedding(50, 16)
        self.body = body
        self.is_recurrent = is_recurrent
        self.head = nn.Dense(width, 10)

    def construct(self, tokens):
        features = self.body(self.embedding(tokens))
        if self.is_recurrent:
            features = features[0]
        return self.head(features.mean(1))


class Losses(Callback):
    def __init__(self):
        self.values = []

    def on_train_step_end(self, run_context):
        self.values.append(float(run_context.original_args().net_outputs))


def labels(count):
    return (np.arange(count, dtype=np.int32) * 7) % 10


def batches(features, size):
    rows = ms.dataset.NumpySlicesDataset((features, labels(len(features))), shuffle=False)
    return rows.batch(size, drop_remainder=True)


def tensors():
    """Our results, and NumPy's."""
    x, y = normal(3, 4), normal(3, 4, seed=1)
    ours = ms.Tensor(x) + ms.Tensor(y), ops.relu(ms.Tensor(x))
    return [each.asnumpy().tolist() for each in ours], [(x + y).tolist(), x.clip(0).tolist()]


def tutorial(mode, feed):
    """The losses, the accuracy, and the loss of a new network that has read the checkpoint."""
    set_mode(mode)
    sinks, images = feed == "sink", normal(8 * STEPS, 3, 16, 16)
    network, losses, folder = with_fixed_weights(SmallResNet()), Losses(), f"{mode}-{feed}"
    optimizer = nn.Adam(network.trainable_params(), learning_rate=1e-3)
    model = Model(network, loss_fn=nn.CrossEntropyLoss(), optimizer=optimizer, metrics={"acc"})
    saving = CheckpointConfig(save_checkpoint_steps=STEPS, keep_checkpoint_max=1)
    callbacks = [LossMonitor(10), losses, ModelCheckpoint("resnet", folder, saving)]
    if sinks:  # Callbacks see only the last step of each sinking.
        model.train(STEPS, batches(images, 8), callbacks, dataset_sink_mode=True, sink_size=1)
    else:
        model.train(1, batches(images, 8), callbacks, dataset_sink_mode=False)
    accuracy = model.eval(batches(images, 8), dataset_sink_mode=sinks)["acc"]
    set_mode("pynative")
    restored = SmallResNet()
    ms.load_checkpoint(str(max(Path(folder).glob("*.ckpt"))), restored)
    loss = ops.cross_entropy(restored(ms.Tensor(images[:8])), ms.Tensor(labels(8)))
    return [*losses.values, float(accuracy), float(loss)]


def elements(network):
    """Of every parameter. Those of a large one are evenly spaced."""
    values = [each.asnumpy().ravel() for each in network.get_parameters()]
    return np.concatenate([each[:: 1 + each.size // MOST_ELEMENTS] for each in values]).tolist()


def three_steps(network, inputs, optimizer):
    """For each step, the loss and then the parameters."""
    step = nn.TrainOneStepCell(nn.WithLossCell(network, nn.CrossEntropyLoss()), optimizer)
    step.set_train()
    batch = ms.Tensor(inputs), ms.Tensor(labels(len(inputs)))
    return [[float(step(*batch)), *elements(network)] for _ in range(3)]


def resnet(mode):
    set_mode(mode)
    network = resnet50(10)
    optimizer = nn.Momentum(network.trainable_params(), 1e-3, 0.9)
    return three_steps(network, normal(4, 3, 64, 64), optimizer)


def sequences(kind, mode):
    set_mode(mode)
    if kind == "transformer":
        layer = nn.TransformerEncoderLayer(16, 4, 32, dropout=0.0, batch_first=True)
        network = SequenceClassifier(nn.TransformerEncoder(layer, 2), 16, False)
    else:
        layer = getattr(nn, kind)(16, 16, 2, batch_first=True, bidirectional=True)
        network = SequenceClassifier(layer, 32, True)
    optimizer = nn.SGD(with_fixed_weights(network).trainable_params(), 0.1, momentum=0.9)
    tokens = np.random.default_rng(0).integers(50, size=(8, 6), dtype=np.int32)
    return three_steps(network, tokens, optimizer)


def optimizer(name):
    network = with_fixed_weights(nn.Dense(6, 10))
    return three_steps(network, normal(8, 6), OPTIMIZERS[name](network.trainable_params()))


def overflow():
    """For a step that overflows and one that does not: the flag, the scale, and any change."""
    set_mode("graph")
    network = with_fixed_weights(nn.Dense(6, 10))
    step = nn.TrainOneStepWithLossScaleCell(
        nn.WithLossCell(network.to_float(ms.float16), nn.CrossEntropyLoss()),
        nn.Momentum(network.trainable_params(), 0.1, 0.9),
        nn.DynamicLossScaleUpdateCell(2.0**30, 2**24, 100),
    )
    seen = []
    for _ in range(2):
        before = network.weight.asnumpy().copy()
        _, overflowed, _ = step(ms.Tensor(normal(8, 6)), ms.Tensor(labels(8)))
        changed = not np.array_equal(before, network.weight.asnumpy())
        seen.append([bool(overflowed), float(step.scale_sense), changed])
    return seen


def printing():
    @ms.jit
    def show(x):
        print("from the graph", x + 1)
        return x * 2

    return float(show(ms.Tensor(41.0)))
