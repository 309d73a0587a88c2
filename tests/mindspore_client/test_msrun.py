"""Several ranks under msrun, against one process."""

import json
import socket

import numpy as np
import pytest

from .running import ROOT, Jobs, assert_close, run
from .torch_reference import assert_steps_are_right

pytestmark = pytest.mark.slow


def msrun(size, mode, folder):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = [f"--worker_num={size}", f"--local_worker_num={size}", f"--master_port={port}"]
    script = ROOT / "tests" / "mindspore_client" / "ranks.py"
    run("msrun", *options, "--master_addr=127.0.0.1", "--join=True", script, mode, cwd=folder)
    return [json.loads((folder / f"{rank}.json").read_text()) for rank in range(size)]


@pytest.fixture(scope="module")
def losses_of_one_process(tmp_path_factory):
    return Jobs("CPU", tmp_path_factory.mktemp("cpu"), ["ranks:train"])["ranks:train"]


@pytest.mark.parametrize("mode", ["data_parallel", "auto_parallel"])
def test_two_ranks_train_as_one(mode, losses_of_one_process, tmp_path):
    assert_close(np.mean(msrun(2, mode, tmp_path), axis=0), losses_of_one_process, 1e-4)


def test_each_step_of_each_worker_is_right(tmp_path):
    for record in msrun(2, "steps", tmp_path):
        assert_steps_are_right(record, "convolutional", "Momentum")


def test_a_product_is_sharded_over_eight_ranks(tmp_path):
    for ours, expected in msrun(8, "shard", tmp_path):
        assert_close(ours, expected, 1e-5)
