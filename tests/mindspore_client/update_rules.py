"""The optimisers of stepping.py in NumPy, from the formulas in MindSpore's manual.

Each takes a weight, its gradient and its `State`, and returns the new weight.
"""

from functools import partial

import numpy as np


class State(dict):
    """What an optimiser keeps for one weight."""

    def __init__(self, name):
        self.step = 0
        self.decays = "gamma" not in name and "beta" not in name

    def accumulate(self, key, value, keep=1, start=0):
        self[key] = keep * self.get(key, start) + value
        return self[key]

    def average(self, key, value, keep, start=0):
        return self.accumulate(key, (1 - keep) * value, keep, start)

    def decay(self, weight):
        return 0.1 * weight * self.decays

    def moments(self, gradient):
        return self.average("mean", gradient, 0.9), self.average("variance", gradient**2, 0.999)

    def corrections(self):
        return 1 - 0.9**self.step, 1 - 0.999**self.step


def adadelta(weight, gradient, state):
    squares = state.average("squares", gradient**2, 0.9)
    change = np.sqrt((state.get("changes", 0) + 1e-2) / (squares + 1e-2)) * gradient
    state.average("changes", change**2, 0.9)
    return weight - change


def adagrad(weight, gradient, state):
    return weight - 0.1 * gradient / np.sqrt(state.accumulate("squares", gradient**2, start=0.1))


def adam(weight, gradient, state, amsgrad=False):
    mean, variance = state.moments(gradient if amsgrad else gradient + state.decay(weight))
    if amsgrad:
        variance = state["largest"] = np.maximum(state.get("largest", 0), variance)
    first, second = state.corrections()
    return weight - 0.05 * second**0.5 / first * mean / (np.sqrt(variance) + 1e-3)


def adamax(weight, gradient, state):
    mean = state.average("mean", gradient, 0.9)
    state["largest"] = np.maximum(0.999 * state.get("largest", 0), np.abs(gradient))
    return weight - 0.05 / state.corrections()[0] * mean / (state["largest"] + 1e-3)


def adam_weight_decay(weight, gradient, state):
    mean, variance = state.moments(gradient)
    return weight - 0.02 * (mean / (np.sqrt(variance) + 1e-3) + state.decay(weight))


def ftrl(weight, gradient, state):
    before = state.get("squares", 0.1)
    after = state.accumulate("squares", gradient**2, start=0.1)
    linear = state.accumulate("linear", gradient - (after**0.5 - before**0.5) / 0.1 * weight)
    return (np.clip(linear, -0.001, 0.001) - linear) / (after**0.5 / 0.1 + 2 * 0.01)


def lamb(weight, gradient, state):
    (mean, variance), (first, second) = state.moments(gradient), state.corrections()
    direction = mean / first / (np.sqrt(variance / second) + 1e-3) + state.decay(weight)
    return weight - 0.1 * np.linalg.norm(weight) / np.linalg.norm(direction) * direction


def momentum(weight, gradient, state):
    return weight - 0.3 * state.accumulate("velocity", gradient, 0.9)


def nesterov(weight, gradient, state):
    gradient = gradient + state.decay(weight)
    return weight - 0.2 * (gradient + 0.9 * state.accumulate("velocity", gradient, 0.9))


def rmsprop(weight, gradient, state, centered=False):
    variance = state.average("squares", gradient**2, 0.9, start=1)
    if centered:
        variance = variance - state.average("mean", gradient, 0.9) ** 2
    return weight - state.accumulate("velocity", 0.2 * gradient / np.sqrt(variance + 1e-10), 0.5)


def sgd(weight, gradient, state):
    damped = gradient if state.step == 1 else 0.9 * gradient
    return weight - 0.3 * state.accumulate("velocity", damped, 0.9)


RULES = {
    "Adadelta": adadelta,
    "Adagrad": adagrad,
    "Adam": adam,
    "AdaMax": adamax,
    "AdamWeightDecay": adam_weight_decay,
    "AMSGrad": partial(adam, amsgrad=True),
    "CenteredRMSProp": partial(rmsprop, centered=True),
    "FTRL": ftrl,
    "Lamb": lamb,
    "Momentum": momentum,
    "Nesterov": nesterov,
    "RMSProp": rmsprop,
    "SGD": sgd,
}
