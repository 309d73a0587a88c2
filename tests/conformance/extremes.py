"""An entry's samples again, with NaN, infinities, exact zeros or extreme magnitudes in them."""

import copy
import math
import random

import torch

SAMPLES_FOR_EACH = 4


def _sprinkled(value, share):
    def disturb(values):
        chosen = torch.rand(values.shape) < share
        chosen.view(-1)[torch.randint(values.numel(), ())] = True
        return values.masked_fill(chosen, value)

    return disturb


DISTURBANCES = {
    "NaN": _sprinkled(math.nan, 0.05),
    "inf": _sprinkled(math.inf, 0.05),
    "-inf": _sprinkled(-math.inf, 0.05),
    "zeros": _sprinkled(0, 0.5),
    "huge": lambda values: values * 1e25,
    "large": lambda values: values * 1e3,
    "tiny": lambda values: values * 1e-25,
    "spread": lambda values: values * 10 ** (16 * torch.rand(values.shape) - 8),
}


def _float_positions(sample):
    """Where the floating tensors with some elements are, among the input and the arguments."""
    return [
        position
        for position, value in enumerate((sample.input, *sample.args))
        if torch.is_tensor(value)
        and value.is_floating_point()
        and value.layout == torch.strided
        and value.numel() > 0
    ]


def extreme_variants(samples):
    """(label, sample) pairs, in each of which one tensor is disturbed. They are seeded."""
    choices = [(sample, position) for sample in samples for position in _float_positions(sample)]
    chooser = random.Random(0)
    variants = []
    for name, disturb in DISTURBANCES.items():
        for sample, position in chooser.sample(choices, min(SAMPLES_FOR_EACH, len(choices))):
            values = [sample.input, *sample.args]
            plain = values[position]
            values[position] = disturb(plain.detach()).requires_grad_(plain.requires_grad)
            variant = copy.copy(sample)
            variant.input, variant.args = values[0], tuple(values[1:])
            variants.append((f"{name} in {position}", variant))
    return variants
