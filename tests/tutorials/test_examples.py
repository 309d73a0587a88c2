"""The portable programs that the guide to tutorials points to, where no other test runs them."""

import runpy
import sys

import pytest

from tests.models.agreement import ROOT
from tests.runtime.programs import run
from uncanny.client_messages import fallbacks
from uncanny.migration.cli import main as migrate

EXAMPLES = ROOT / "examples"


@pytest.fixture
def output_of(capfd, monkeypatch):
    """Runs a script in this process, which has already paid for importing torch."""

    def run_script(path, *arguments):
        monkeypatch.setattr(sys, "argv", [str(path), *arguments])
        runpy.run_path(str(path), run_name="__main__")
        printed = capfd.readouterr()
        assert fallbacks(printed.err) == []
        return printed.out

    return run_script


def test_compare_with_cpu(output_of):
    rows = output_of(EXAMPLES / "compare_with_cpu.py", "--repeats=1", "--largest=512").splitlines()
    errors = [float(row.split()[-1]) for row in rows[2:]]
    assert len(errors) == 9
    assert max(errors) <= 1e-5


def test_mixed_precision(output_of):
    assert "Right: 100 of 100" in output_of(EXAMPLES / "mixed_precision.py")


@pytest.mark.slow
def test_mixed_precision_has_no_race():
    result = run([sys.executable, EXAMPLES / "mixed_precision.py"], UNCANNY_CHECK=1)
    assert "Right: 100 of 100" in result.stdout
    assert "[uncanny]" not in result.stderr


def test_fused_conv_sigmoid(output_of):
    shape, error = output_of(EXAMPLES / "fused_conv_sigmoid.py").splitlines()
    assert shape == "Shape: [1, 64, 30, 30]"
    assert float(error.split()[-1]) <= 1e-3


def test_a_migrated_script_runs_on_the_npu(output_of):
    assert migrate([f"--input={EXAMPLES}/migration/fit_on_cuda.py", "--output=fit.py"]) == 0
    assert output_of("fit.py").endswith("y = 3.00 x + 2.00, on npu:0\n")
