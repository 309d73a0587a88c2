"""Every parameter after each step of training, against PyTorch and the optimisers' formulas."""

from itertools import product

import pytest

from tests.rotation import turn

from .running import Jobs
from .torch_reference import NETWORKS, assert_steps_are_right
from .update_rules import RULES

ALWAYS = [
    ("convolutional", "Momentum", "graph"),
    ("residual", "Adam", "scaled"),
    ("perceptron", "Nesterov", "dynamic"),
    ("mint", "Momentum", "sunk"),
    ("tied", "AdamWeightDecay", "jit"),
    ("transformer", "SGD", "pynative"),
]
OTHERS = [
    *product(NETWORKS, RULES, ["graph", "pynative"]),
    *product(NETWORKS, ["Momentum"], ["jit", "scaled", "dynamic", "sunk"]),
]
# With a dynamic batch, MindSpore infers the shape [4] for AvgPool's gradient, and ends in an error.
OTHERS.remove(("convolutional", "Momentum", "dynamic"))
CASES = list(dict.fromkeys(ALWAYS + turn(OTHERS, 23)))


def job(*case):
    return ":".join(["stepping:train", *case])


@pytest.fixture(scope="module")
def ascend(tmp_path_factory):
    jobs = [job(*case) for case in CASES]
    return Jobs("Ascend", tmp_path_factory.mktemp("steps"), jobs, timeout=3600)


@pytest.mark.parametrize(("network", "optimizer", "driver"), CASES)
def test_each_step_is_right(network, optimizer, driver, ascend):
    assert_steps_are_right(ascend[job(network, optimizer, driver)], network, optimizer)
