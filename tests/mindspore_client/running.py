"""The tests' way to jobs.py, which runs in MindSpore's environment."""

import json
import os
from pathlib import Path

import numpy as np

from tests.client_environment import ClientEnvironment
from uncanny.tree import DEFAULTS, LOCATIONS

ROOT = Path(__file__).parents[2]
MINDSPORE = ClientEnvironment("mindspore")
NOTHING_SET = dict.fromkeys([*LOCATIONS, *DEFAULTS, "LD_LIBRARY_PATH"])


def installed_beside(folder):
    """The variables of a Python that only has Uncanny installed beside MindSpore."""
    (folder / "sitecustomize.py").write_text((ROOT / "python" / "uncanny.pth").read_text())
    return {**NOTHING_SET, "PYTHONPATH": f"{folder}:{ROOT / 'python'}:{ROOT}"}


def run(*command, **options):
    """With the tests importable."""
    path = os.pathsep.join([MINDSPORE.variables()["PYTHONPATH"], str(ROOT)])
    return MINDSPORE.run(*command, **{"PYTHONPATH": path, **options})


class Jobs:
    def __init__(self, device, folder, jobs, launcher=(), **settings):
        self.folder = folder
        program = ("python", "-m", "tests.mindspore_client.jobs")
        self.process = run(*launcher, *program, device, folder, *jobs, **settings)

    def __getitem__(self, job):
        outcome = json.loads((self.folder / f"{job}.json").read_text())
        assert "error" not in outcome, outcome["error"]
        return outcome["result"]


def assert_close(actual, expected, tolerance):
    np.testing.assert_allclose(actual, expected, rtol=tolerance, atol=tolerance)
