"""MindSpore orders a graph's kernels as on a card's host, on any host and however it is started."""

import os
import subprocess

import pytest

from tests.rotation import turn
from uncanny.tree import Tree

from .running import MINDSPORE, NOTHING_SET, ROOT, Jobs, installed_beside
from .torch_reference import assert_steps_are_right

# With kernels out of order, the first has a wrong gradient and the second does not run.
CASES = [("convolutional", "Momentum", "graph"), ("perceptron", "Momentum", "scaled")]
TRAINING = [":".join(["stepping:train", *case]) for case in CASES]
TREE = Tree.find().root
# By name: the launcher, and the variables. Only the first two can import Uncanny's package.
STARTS = {
    "import hook": lambda folder: ((), installed_beside(folder)),
    "uncanny run": lambda folder: (
        ("python", "-m", "uncanny", "run"),
        {**NOTHING_SET, "PYTHONPATH": f"{ROOT / 'python'}:{ROOT}"},
    ),
    "set_env.sh": lambda folder: (
        ("bash", "-c", f'source "{TREE}/set_env.sh" && exec "$@"', "bash"),
        {**NOTHING_SET, "PYTHONPATH": ROOT},
    ),
    "library path": lambda folder: (
        (),
        {**NOTHING_SET, "PYTHONPATH": ROOT, "LD_LIBRARY_PATH": TREE / "lib64"},
    ),
}


def library(path, source):
    command = ["gcc", "-shared", "-fPIC", "-x", "c", "-", "-o", path]
    subprocess.run(command, input=source, text=True, check=True)
    return path


def host_with(cores, folder):
    """Variables under which the C++ library counts so many cores."""
    counter = library(folder / "cores.so", f"int get_nprocs(void) {{ return {cores}; }}")
    return {"LD_PRELOAD": counter}


def assert_trains_rightly(jobs):
    for job, case in zip(TRAINING, CASES, strict=True):
        assert_steps_are_right(jobs[job], *case[:2])


@pytest.mark.parametrize("cores", [1, *turn([2, 3, 4, 11, 12, 23, 192], 7)])
def test_any_number_of_cores_on_one_processor(cores, tmp_path):
    looks = ["threads:ticks_during_products", "threads:cores_that_others_see"]
    pinned = ("taskset", "--cpu-list", min(os.sched_getaffinity(0)))
    settings = host_with(cores, tmp_path)
    jobs = Jobs("Ascend", tmp_path, ["threads:cpu_kernel", *TRAINING, *looks], pinned, **settings)
    assert jobs["threads:cpu_kernel"]
    assert_trains_rightly(jobs)
    assert jobs["threads:cores_that_others_see"] == cores
    computing, waiting = jobs["threads:ticks_during_products"]
    assert waiting < computing / 3


@pytest.mark.parametrize("start", turn(STARTS, len(STARTS)))
def test_any_way_of_starting(start, tmp_path):
    launcher, variables = STARTS[start](tmp_path)
    settings = variables | host_with(2, tmp_path)
    assert_trains_rightly(Jobs("Ascend", tmp_path, TRAINING, launcher, **settings))


@pytest.mark.parametrize(("cores", "is_refused"), [(11, True), (12, False)])
def test_a_release_that_cannot_be_helped_is_refused_on_a_small_host(cores, is_refused, tmp_path):
    announce = "_ZN2ge13StatusFactory8InstanceEv"
    plugin = library(
        tmp_path / "libmindspore_ascend.so.2",
        f"void {announce}(void); __attribute__((constructor)) void load() {{ {announce}(); }}",
    )
    program = f"""if True:
        import ctypes
        from uncanny.tree import Tree, recent_error
        ours = ctypes.CDLL(str(Tree.find().core_library), ctypes.RTLD_GLOBAL)
        ctypes.CDLL("{plugin}")
        print(recent_error(ours) if ours.aclrtSetDevice(0) else "opened")
    """
    said = MINDSPORE.run("python", "-c", program, **host_with(cores, tmp_path)).stdout
    assert (
        "wrong gradients on a host with fewer than 12 cores" if is_refused else "opened"
    ) in said
