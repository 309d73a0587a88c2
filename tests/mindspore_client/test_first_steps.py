"""The short test: the tutorial's program, in a Python that only has Uncanny installed beside it."""

import re

import numpy as np
import pytest

from .running import Jobs, assert_close, installed_beside

JOBS = [
    "training:tensors",
    "training:tutorial:graph:sink",
    "training:printing",
    "layers:masks",
    "layers:layer_norm_of_small_values",
]
# MindSpore 2.10.0 with device_target="CPU". test_training.py compares with a live run of it.
CPU_LOSSES = [2.570075, 2.555569, 2.532129, 2.274404, 2.406899, 2.397227]
CHECKER = ("uncanny", "run", "--check")


@pytest.fixture(scope="module")
def ascend(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mindspore")
    return Jobs("Ascend", folder, JOBS, **installed_beside(folder))


def test_tensors(ascend):
    actual, expected = ascend["training:tensors"]
    assert actual == expected


def test_a_graph_trains_on_sunk_data(ascend):
    assert_close(ascend["training:tutorial:graph:sink"][:6], CPU_LOSSES, 1e-4)


def test_a_graph_prints(ascend):
    assert ascend["training:printing"] == 82
    assert re.search(r"from the graph\s.*42", ascend.process.stdout)


def test_masks_index(ascend):
    assert ascend["layers:masks"] == [True] * 3


def test_layer_norm_keeps_epsilon_out_of_its_variance_and_in_its_gradient(ascend):
    for actual, expected in ascend["layers:layer_norm_of_small_values"]:
        np.testing.assert_allclose(actual, expected, rtol=1e-4)


def test_nothing_warns_of_the_toolkit(ascend):
    complaints = r"\[(ERROR|CRITICAL)\]|Dynamically load|Environment Variable"
    assert not re.search(complaints, ascend.process.stderr), ascend.process.stderr


def test_the_checker_and_the_lazy_schedule_find_nothing(tmp_path):
    job = "training:tutorial:graph:sink"
    checked = Jobs("Ascend", tmp_path, [job], launcher=CHECKER, UNCANNY_SCHEDULE="lazy")
    assert_close(checked[job][:6], CPU_LOSSES, 1e-4)
    assert "[uncanny] check" not in checked.process.stderr
