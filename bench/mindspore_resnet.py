"""ResNet-50 in MindSpore. As a program, it trains one step for each line that it reads.

python -m bench.mindspore_resnet Ascend|CPU BATCH SIDE THREADS
"""

import sys
from typing import Any

import mindspore as ms
import numpy as np
from mindspore import nn

from bench.answers import ANSWER


def normalised_convolution(inputs: int, outputs: int, side: int, stride: int = 1) -> list[Any]:
    convolution = nn.Conv2d(inputs, outputs, side, stride, pad_mode="pad", padding=side // 2)
    return [convolution, nn.BatchNorm2d(outputs)]


class Bottleneck(nn.Cell):  # type: ignore[misc]
    def __init__(self, inputs: int, width: int, stride: int) -> None:
        super().__init__()
        self.body = nn.SequentialCell(
            *normalised_convolution(inputs, width, 1),
            nn.ReLU(),
            *normalised_convolution(width, width, 3, stride),
            nn.ReLU(),
            *normalised_convolution(width, 4 * width, 1),
        )
        self.shortcut = nn.Identity()
        if inputs != 4 * width:
            self.shortcut = nn.SequentialCell(normalised_convolution(inputs, 4 * width, 1, stride))
        self.relu = nn.ReLU()

    def construct(self, x: Any) -> Any:
        return self.relu(self.body(x) + self.shortcut(x))


class Mean(nn.Cell):  # type: ignore[misc]
    def construct(self, x: Any) -> Any:
        return x.mean((2, 3))


def resnet50(classes: int = 1000) -> Any:
    layers = [*normalised_convolution(3, 64, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2, "same")]
    channels = 64
    for width, count in ((64, 3), (128, 4), (256, 6), (512, 3)):
        for block in range(count):
            layers.append(Bottleneck(channels, width, 2 if block == 0 and width > 64 else 1))
            channels = 4 * width
    network = nn.SequentialCell(*layers, Mean(), nn.Dense(channels, classes))
    generator = np.random.default_rng(0)
    for parameter in network.trainable_params():
        if parameter.ndim > 1:
            values = generator.standard_normal(parameter.shape, np.float32)
            parameter.set_data(ms.Tensor(values / np.float32(values[0].size ** 0.5)))
        elif parameter.name.endswith("bias"):
            parameter.set_data(ms.Tensor(np.zeros(parameter.shape, np.float32)))
        elif parameter.name.endswith("body.7.gamma"):
            # Blocks that start near the identity keep rounding errors from growing.
            parameter.set_data(ms.Tensor(np.full(parameter.shape, 0.1, np.float32)))
    return network


def main(device: str, batch: str, side: str, threads: str) -> None:
    ms.set_device(device)
    ms.set_context(mode=ms.GRAPH_MODE)
    if device == "CPU":
        ms.device_context.cpu.op_tuning.threads_num(int(threads))
    network, generator = resnet50(), np.random.default_rng(1)
    optimizer = nn.Momentum(network.trainable_params(), 1e-4, 0.9)
    step = nn.TrainOneStepCell(nn.WithLossCell(network, nn.CrossEntropyLoss()), optimizer)
    step.set_train()
    shape = (int(batch), 3, int(side), int(side))
    images = ms.Tensor(generator.standard_normal(shape, np.float32))
    labels = ms.Tensor(generator.integers(1000, size=int(batch), dtype=np.int32))
    for _ in sys.stdin:
        loss = float(step(images, labels))
        if device == "Ascend":
            ms.runtime.synchronize()
        print(f"{ANSWER}{loss}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
