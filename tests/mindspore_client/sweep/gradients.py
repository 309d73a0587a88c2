"""The gradient of a recorded call, and a check of it that needs no other back end."""

import mindspore as ms
import numpy as np

from .calls import brief, instance
from .subjects import is_random
from .values import Array, arrays, freeze, leaves, thaw

STEP = 1e-2


def differentiable(call):
    return [
        position
        for position, value in enumerate(call.arguments)
        if isinstance(value, Array) and value.dtype == "Float32" and not value.is_parameter
    ]


def jittered(call):
    """The arguments, moved off the kinks and ties that examples like."""
    arguments, generator = list(call.arguments), np.random.default_rng(0)
    for position in differentiable(call):
        data = arguments[position].data
        moved = data * generator.uniform(0.8, 0.97, data.shape) + generator.uniform(0.01, 0.02)
        arguments[position] = Array(moved.astype(np.float32), "Float32")
    return arguments


def element_weights(shape):
    return np.random.default_rng(1).uniform(0.5, 1.5, shape)


def weighted_total(function, call):
    """A scalar in which each element of the first floating result has a weight of its own."""

    def total(*arguments):
        results = leaves(function(*arguments, **thaw(call.keywords)))
        first = next(x for x in results if isinstance(x, ms.Tensor) and x.dtype == ms.float32)
        return (first * ms.Tensor(element_weights(first.shape), ms.float32)).sum()

    return total


def has_gradient(name, call):
    floating = any(array.dtype == "Float32" for array in arrays(call.result))
    updates = any(array.is_parameter for array in arrays(call.arguments))
    return floating and differentiable(call) and not updates and not is_random(name)


def gradient(name, call):
    """At the jittered arguments, by them and then by the layer's weights. Or an error's text."""
    try:
        function = instance(name, call)
        weights = function.trainable_params() if isinstance(function, ms.nn.Cell) else None
        total = weighted_total(function, call)
        slopes = ms.grad(total, tuple(differentiable(call)), weights or None)
        return freeze(slopes(*thaw(jittered(call))))
    except Exception as error:
        return brief(error)


def slope_agrees(name, call):
    """Whether the gradient predicts a central difference in one direction."""
    total, start = weighted_total(instance(name, call), call), jittered(call)
    ahead, behind, predicted, size = list(start), list(start), 0.0, 0.0
    for position, slope in zip(differentiable(call), arrays(call.gradient)):
        if position > 0 and not slope.data.any():
            continue  # MindSpore treats targets and running statistics as constants.
        data = start[position].data
        step = STEP * np.nan_to_num(data) * np.random.default_rng(2).uniform(0.1, 0.3, data.shape)
        ahead[position] = Array((data + step).astype(np.float32), "Float32")
        behind[position] = Array((data - step).astype(np.float32), "Float32")
        predicted += 2 * float((slope.data * step).sum())
        size += 2 * float(np.abs(slope.data * step).sum())
    high, low = float(total(*thaw(ahead))), float(total(*thaw(behind)))
    if not np.isfinite([high, low]).all():
        return None
    return abs(high - low - predicted) <= 0.02 * size + 1e-6 * (1 + abs(high))
