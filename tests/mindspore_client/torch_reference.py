"""The networks of stepping.py in PyTorch and float64, as the judge of each recorded step."""

import numpy as np
import torch
from torch import nn

from .update_rules import RULES, State

CLASSES = 10
# Of the size of a step's change to a parameter.
TOLERANCE = 3e-4
# Of the parameter's greatest size so far, since it and the optimiser's state are float32, and of
# the step's largest change, since the terms of a gradient may cancel.
ROUNDING = 3e-7


class Residual(nn.Sequential):
    def forward(self, x):
        return x + super().forward(x)


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(CLASSES, 16)
        self.mix = nn.Linear(16, 16)
        self.norm = nn.LayerNorm(16, 1e-3)

    def forward(self, tokens):
        features = self.embedding(tokens)
        for _ in range(2):
            features = self.norm(features + self.mix(features).tanh())
        return features.mean(1) @ self.embedding.weight.T


def with_head(width, *layers):
    return nn.Sequential(*layers, nn.Flatten(), nn.Linear(width, CLASSES))


def same(inputs, outputs, side, groups=1):
    return nn.Conv2d(inputs, outputs, side, padding="same", groups=groups, bias=False)


def convolutional():
    return with_head(128, same(3, 8, 3), nn.BatchNorm2d(8), nn.LeakyReLU(0.2), nn.AvgPool2d(2))


def residual():
    depthwise = same(8, 8, 3, groups=8), nn.BatchNorm2d(8), nn.PReLU(8)
    block = Residual(*depthwise, same(8, 8, 1), nn.BatchNorm2d(8))
    return with_head(32, same(3, 8, 3), block, nn.AdaptiveAvgPool2d(2))


def upsampling():
    layers = nn.ConvTranspose2d(3, 4, 4, 2, 1, bias=False), nn.GroupNorm(2, 4), nn.SiLU()
    return with_head(128, *layers, nn.Conv2d(4, 2, 2, 2))


def of_mint_layers():
    first = nn.Conv2d(3, 4, 3, bias=False), nn.BatchNorm2d(4), nn.GELU()
    return with_head(144, *first, nn.Linear(6, 6), nn.LayerNorm(6))


def perceptron():
    first = nn.Linear(12, 16, bias=False), nn.BatchNorm1d(16), nn.GELU("tanh")
    return with_head(16, *first, nn.Linear(16, 16), nn.LayerNorm(16), nn.Tanh())


def transformer():
    layer = nn.TransformerEncoderLayer(16, 4, 32, dropout=0.0, batch_first=True)
    return with_head(96, nn.Embedding(CLASSES, 16), layer)


NETWORKS = {
    "convolutional": convolutional,
    "residual": residual,
    "upsampling": upsampling,
    "mint": of_mint_layers,
    "perceptron": perceptron,
    "tied": Tied,
    "transformer": transformer,
}


def next_parameters(network, rule, states, before, inputs, labels):
    statistics = [each for each in network.buffers() if each.is_floating_point()]
    tensors = dict(zip(before, [*network.parameters(), *statistics], strict=True))
    for name, tensor in tensors.items():
        tensor.data, tensor.grad = torch.tensor(np.array(before[name])), None
    scores = network(torch.tensor(np.array(inputs)))
    nn.functional.cross_entropy(scores, torch.tensor(labels)).backward()
    after = {name: tensor.detach().numpy() for name, tensor in tensors.items()}
    for name, tensor in tensors.items():
        if tensor.requires_grad:
            states[name].step += 1
            after[name] = rule(after[name], tensor.grad.numpy(), states[name])
    return after


def assert_steps_are_right(record, network_name, optimizer_name):
    """Each step starts from the recorded parameters, so that rounding errors do not add up."""
    network, rule = NETWORKS[network_name]().double(), RULES[optimizer_name]
    recorded = record["states"]
    assert len(recorded) == len(record["batches"]) + 1 > 2
    states = {name: State(name) for name in recorded[0]}
    for step, batch in enumerate(record["batches"]):
        before, after = recorded[step : step + 2]
        expected = next_parameters(network, rule, states, before, *batch)
        changes = {name: np.linalg.norm(expected[name] - before[name]) for name in expected}
        for name, change in changes.items():
            error = np.linalg.norm(expected[name] - after[name])
            size = max(np.linalg.norm(state[name]) for state in recorded[: step + 2])
            rounding = ROUNDING * (size + max(changes.values()))
            assert error <= TOLERANCE * change + rounding, (
                f"step {step + 1} changes {name} by {change:.2g}, with an error of {error:.2g}"
            )
