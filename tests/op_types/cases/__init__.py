"""Calls of operator types, with what an independent reference gives. Each module here is loaded.

    case("Tril", [x], x.tril(1), diagonal=1)

An input is a tensor, None if it is left out, or a list of tensors for a list. A number or a tuple
stands for an int64 or float32 constant on the host, and `on_host` makes one of any tensor.
"""

import importlib
import pkgutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import torch

CASES = defaultdict(list)
_generator = torch.Generator()


@dataclass
class OnHost:
    tensor: torch.Tensor


@dataclass
class Judged:
    """An output with no one right value: `holds` judges it. `like` has its type and its shape."""

    like: torch.Tensor
    holds: Callable[[torch.Tensor], bool]


@dataclass
class Case:
    inputs: list
    expected: list  # By output, those of a list one after another. None is not asked for.
    attributes: dict
    updated: dict = field(default_factory=dict)
    tolerance: float | None = None

    def updating(self, **values):
        """What inputs, named as the type names them, must hold afterwards."""
        self.updated = values
        return self

    def within(self, tolerance):
        self.tolerance = tolerance
        return self


def on_host(values, dtype=None):
    return OnHost(torch.as_tensor(values, dtype=dtype))


def case(type_name, inputs, expected, /, **attributes):
    outputs = list(expected) if isinstance(expected, list | tuple) else [expected]
    constants = [on_host(x) if isinstance(x, int | float | tuple) else x for x in inputs]
    CASES[type_name].append(Case(constants, outputs, attributes))
    return CASES[type_name][-1]


def randn(*shape, dtype=torch.float32):
    return torch.randn(shape, generator=_generator).to(dtype)


def rand(*shape, dtype=torch.float32):
    return torch.rand(shape, generator=_generator).to(dtype)


def randint(low, high, *shape, dtype=torch.int64):
    return torch.randint(low, high, shape, generator=_generator).to(dtype)


def gradients(function, *inputs):
    """The output, a gradient for it, and what autograd makes of that for each of the inputs."""
    leaves = [x.detach().requires_grad_() for x in inputs]
    output = function(*leaves)
    upstream = randn(*output.shape, dtype=output.dtype)
    return output.detach(), upstream, *torch.autograd.grad(output, leaves, upstream)


def load_cases():
    for module in pkgutil.iter_modules(__path__):
        _generator.manual_seed(0)
        importlib.import_module(f"{__name__}.{module.name}")
    return dict(CASES)
