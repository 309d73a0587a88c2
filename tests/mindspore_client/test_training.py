"""Networks, layers and optimisers on Ascend, against MindSpore's CPU back end."""

import re
from pathlib import Path

import pytest

from .running import ROOT, Jobs, assert_close, run

pytestmark = pytest.mark.slow


def table_keys(module):
    """Those modules import MindSpore, which this process lacks."""
    text = (Path(__file__).parent / module).read_text()
    keys = re.findall(r'^    "([\w-]+)": (?:\(|lambda)', text, re.M)
    assert keys, f"{module} has no table in the form that this expects"
    return keys


TUTORIALS = [
    f"training:tutorial:{mode}:{feed}"
    for mode in ("graph", "pynative")
    for feed in ("plain", "sink")
]
# By job, the tolerance.
COMPARED = {
    **{f"layers:layer:{name}": 1e-4 for name in table_keys("layers.py")},
    **{f"training:optimizer:{name}": 1e-4 for name in table_keys("training.py")},
    "training:sequences:transformer:graph": 1e-4,
    "training:sequences:LSTM:graph": 1e-4,
    "training:sequences:GRU:pynative": 1e-4,
    "training:resnet:pynative": 1e-4,
    # The CPU back end rounds positions to 1/1024.
    "layers:layer:bicubic": 5e-3,
}
# The CPU back end judges these in PyNative mode.
ALSO_AS_GRAPHS = ["training:resnet", "training:sequences:GRU"]
TWINS = [f"twins:both:{name}" for name in table_keys("twins.py")]
DROPOUTS = [f"layers:dropout:{kind}" for kind in ("elements", "channels", "mint")]


@pytest.fixture(scope="module")
def cpu(tmp_path_factory):
    return Jobs("CPU", tmp_path_factory.mktemp("cpu"), [TUTORIALS[0], *COMPARED])


@pytest.fixture(scope="module")
def ascend(tmp_path_factory):
    jobs = [*TUTORIALS, *COMPARED, *TWINS, *DROPOUTS, "training:overflow"]
    jobs += [f"{job}:graph" for job in ALSO_AS_GRAPHS]
    return Jobs("Ascend", tmp_path_factory.mktemp("ascend"), jobs)


@pytest.mark.parametrize("job", TUTORIALS)
def test_the_tutorial_follows_the_cpu(job, ascend, cpu):
    assert_close(ascend[job], cpu[TUTORIALS[0]], 1e-4)


@pytest.mark.parametrize("job", COMPARED)
def test_agrees_with_the_cpu(job, ascend, cpu):
    assert_close(ascend[job], cpu[job], COMPARED[job])


@pytest.mark.parametrize("job", ALSO_AS_GRAPHS)
def test_a_graph_agrees_with_pynative_mode(job, ascend):
    assert_close(ascend[f"{job}:graph"], ascend[f"{job}:pynative"], 1e-4)


@pytest.mark.parametrize("job", TWINS)
def test_agrees_with_its_twin(job, ascend):
    assert_close(*ascend[job], 2e-3 if "max-pool" in job else 1e-4)


@pytest.mark.parametrize("job", DROPOUTS)
def test_dropout(job, ascend):
    assert ascend[job] == [pytest.approx(0.75, abs=0.03), True, True]


def test_an_overflow_skips_the_step_and_lowers_the_scale(ascend):
    assert ascend["training:overflow"] == [[True, 64, False], [False, 64, True]]


@pytest.mark.parametrize("options", [[], ["--mixed-precision"]])
def test_lenet_learns_the_digits(options, tmp_path):
    output = run("python", ROOT / "examples" / "mindspore_digits.py", *options, cwd=tmp_path).stdout
    assert float(re.search(r"Accuracy: (.*)", output)[1]) > 0.95


@pytest.mark.parametrize("level", ["O1", "O2"])
def test_other_compilers_fail_and_say_what_to_use(level, tmp_path):
    script = Path(__file__).with_name("other_compilers.py")
    assert 'Use jit_level="O0"' in run("python", script, level, cwd=tmp_path, status=1).stderr


def test_the_doctor_is_content():
    assert "MindSpore network on Ascend agrees" in run("uncanny", "doctor").stdout
